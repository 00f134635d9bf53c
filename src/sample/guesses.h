#pragma once

#include <cct/sample.h>

#include <string>
#include <vector>

namespace cct {

// One thing to decide about a call, such as a tensor's shape or a flag's value.
struct Choice {
  size_t options = 1;  // Likeliest first.
  // How many other options are worth a sample of their own, once some call is accepted.
  size_t variety = 0;
  bool is_optional_tensor = false;  // Then option 0 leaves it out.
  bool is_last_resort = false;      // Changed only after all others have been.
  bool is_fixed = false;            // The search never changes it.
};

// An option for each choice.
using Guess = std::vector<size_t>;

// The calls that may be tried on a schema. Arguments' names only order the options.
class GuessSpace {
 public:
  explicit GuessSpace(const c10::FunctionSchema& schema);
  ~GuessSpace();

  const std::vector<Choice>& choices() const { return choices_; }

  // Why the schema cannot be guessed at. Empty if it can.
  const std::string& obstacle() const { return obstacle_; }

  // A guess's number has its options as digits, so the likeliest guess is 0.
  size_t number_of(const Guess& guess) const;
  Guess guess_numbered(size_t number) const;

  // The guess with a tensor argument that does not require grad.
  Guess with_constant(Guess guess, size_t argument) const;

  // The guess with a constant argument of the kind that is likeliest for it instead.
  Guess without_constant(Guess guess, size_t argument) const;

  // The guess with this dtype for its tensors of values.
  Guess with_dtype(Guess guess, c10::ScalarType dtype) const;

  // The guesses that differ from this one only in the values of its integer tensors.
  std::vector<Guess> with_other_indices(const Guess& guess) const;

  Stack arguments(const Guess& guess, uint64_t seed) const;

 private:
  struct Plan;

  Plan plan_for(const c10::Argument& argument);
  size_t add_choice(Choice choice);

  std::vector<Choice> choices_;
  size_t numbers_used_ = 1;
  std::vector<Plan> plans_;
  size_t dims_seen_ = 0;
  std::string obstacle_;
};

}  // namespace cct
