#pragma once

#include <bitset>

#include "fuzz/program.h"

namespace cct::fuzz {

// Note [Fair writes]
// A program that writes one input's data into a tensor made from another breaks composite
// compliance itself, and one that overwrites what autograd saved breaks its own backward. Neither
// says anything about the operators, so the generator and the shrinker make only fair writes:
//   - the destination is certain to be wrapped whenever any other operand is;
//   - it shares no memory with a leaf, with another operand, or with itself;
//   - every alias of it is one that the schemas declare and that autograd tracks;
//   - no backward formula needs what it held before.

// A program's values in an eager run, which can go on as the program grows.
class Evaluation {
 public:
  // Runs the nodes that have not run yet. Throws if one does, or if it makes an unfair write.
  void catch_up(const Program& program);

  // Forgets what `program` no longer has. That cannot undo a write.
  void cut_back_to(const Program& program);

  const at::Tensor& tensor(Value value) const { return fact(value).tensor; }
  size_t result_count(size_t node) const { return results_[node].size(); }

  // The conditions of Note [Fair writes]: on the destination, on each other operand, and, after the
  // write, on backward.
  bool can_write_to(Value destination) const;
  bool can_write_from(Value source, Value destination) const;
  bool kept_saved_tensors() const;

  // A check tells rounding from a fault by running the program again in double precision. A program
  // whose main dtype is double already would get no such run, so it may have no narrower value.
  bool can_be_widened(const Program& program) const;

 private:
  using InputSet = std::bitset<64>;

  struct Fact {
    at::Tensor tensor{};
    InputSet may_wrap{};       // It is plain unless one of these inputs is wrapped.
    InputSet must_wrap{};      // It is wrapped if one of these is.
    bool pins_memory = false;  // Nothing that shares its memory may be written.
  };

  const Fact& fact(Value value) const;
  bool any_fact(c10::function_ref<bool(const Fact&)> holds) const;
  void run(const Node& node);
  Fact describe(at::Tensor result, const Node& node) const;

  std::vector<Fact> leaves_;
  std::vector<std::vector<Fact>> results_;
};

// Whether the program has an input, gives finite outputs in eager, and makes only fair writes.
// If its values are to be compared, it must also be one that can be widened.
bool is_valid(const Program& program, bool compares_values = true);

}  // namespace cct::fuzz
