#pragma once

#include <ATen/core/dispatch/Dispatcher.h>
#include <cct/sample.h>

#include <compare>
#include <optional>
#include <set>
#include <string>
#include <vector>

namespace cct::fuzz {

// A tensor of a program: one of its leaves, or one result of one of its nodes.
struct Value {
  static constexpr size_t kLeaf = SIZE_MAX;

  size_t node = kLeaf;
  size_t index = 0;

  bool is_leaf() const { return node == kLeaf; }
  auto operator<=>(const Value&) const = default;
};

// An input is a slot of the program's sample. Every input doubles the permutations that a
// compliance check runs, so most leaves are constants, which are always plain.
struct Leaf {
  at::Tensor tensor{};
  bool is_input = true;
};

// Where a value goes among a call's arguments.
struct Operand {
  size_t argument = 0;
  std::optional<size_t> element{};  // Its place in a list.
  Value value{};
};

// More operands have sizes that derive from each other's, such as four gates to a hidden unit, and
// some kernels overrun their buffers if those do not agree.
inline constexpr size_t kMaxOperandsToResize = 3;

// One operator call. A node that writes does so to its first operand.
struct Node {
  c10::OperatorHandle op;
  Stack args{};  // Every argument, with undefined tensors where the operands go.
  std::vector<Operand> operands{};

  bool writes() const { return op.schema().is_mutable(); }
};

// Straight-line code. It never writes a leaf, so copies of it share their tensors.
struct Program {
  uint64_t seed = 0;  // What it was generated from, and what checks draw their gradients from.
  std::vector<Leaf> leaves{};
  std::vector<Node> nodes{};
  std::vector<Value> outputs{};
  std::string nonsmooth{};        // As in `Sample`.
  std::set<std::string> kinds{};  // Of its values when it was generated: dtypes, and "empty".
};

// A call of the operator `name` on `self`, followed by `rest` and then the schema's defaults.
Node make_node(std::string_view name, Value self, Stack rest = {});

// The node's arguments with `tensors`, one for each operand, in their places.
Stack bind_operands(const Node& node, c10::ArrayRef<at::Tensor> tensors);

// Calls the operator, and returns the tensors among its results.
Tensors call_node(const Node& node, c10::ArrayRef<at::Tensor> tensors);

// Attention does not check that its keys and values are as many, and overruns its buffers if not.
bool is_attention(const c10::OperatorHandle& op);

// "program/17".
std::string program_name(uint64_t seed);

// "x0" for an input, "c1" for a constant, "v2" for a node's first result and "v2_1" for its second.
std::string value_name(const Program& program, Value value);

// Each node's operator, in order.
std::vector<std::string> operators_of(const Program& program);

// Calls `visit` on every operand and output.
void for_each_use(Program& program, const std::function<void(Value&)>& visit);

// The program without the nodes and leaves that no output and no write needs.
Program pruned(Program program);

// Changes the operands of the node at this position, just before its call.
using OperandEdit = std::function<void(size_t node, Tensors& operands)>;

// The program as a subject, and its inputs as that subject's sample. `revalued` is as in
// `Revalued`.
SubjectPtr program_subject(Program program, OperandEdit edit = nullptr,
                           std::vector<Sample> revalued = {});
Sample program_sample(const Program& program);

}  // namespace cct::fuzz
