#pragma once

#include "base/random.h"
#include "fuzz/evaluation.h"

namespace cct::fuzz {

// A program that is being written. Each node runs as it is added, and stays only if its results are
// worth going on with, so the program is valid at every step.
class Draft {
 public:
  // Sees the program just before its last node first runs, in case that node never returns.
  using Witness = std::function<void(const Program&)>;

  Draft(uint64_t seed, Witness witness);

  const Program& program() const { return program_; }
  const Evaluation& evaluation() const { return evaluation_; }
  const at::Tensor& tensor(Value value) const { return evaluation_.tensor(value); }
  size_t input_count() const;

  // The inputs, and the results that later nodes may use.
  const std::vector<Value>& values() const { return values_; }

  // Takes a copy of `tensor`.
  Value add_leaf(const at::Tensor& tensor, bool is_input, bool requires_grad);

  // Runs the node, and returns those of its results that are finite, small and not among `unused`.
  // If there are none the draft is spoiled, and the enclosing `attempt` must fail.
  std::vector<Value> add_node(Node node, const Ints& unused = {});

  void mark_nonsmooth(const std::string& why);

  // Calls `change`, and undoes all that it did if it returns false.
  bool attempt(c10::function_ref<bool()> change);

 private:
  bool run_last_node();

  Program program_;
  std::vector<Value> values_;
  Evaluation evaluation_;
  Witness witness_;
  GeneratorScope generator_;
  // Writes and random draws, which only running the program again from its start can undo.
  int64_t effects_ = 0;
};

}  // namespace cct::fuzz
