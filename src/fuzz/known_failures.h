#pragma once

#include <ATen/core/dispatch/Dispatcher.h>
#include <cct/registry.h>

#include <map>

#include "run/expectations/expectations.h"

namespace cct::fuzz {

// What known failures go by, without the program at hand.
struct Ingredients {
  std::vector<std::string> operators{};
  std::vector<std::string> kinds{};  // As in `Program`. None if they are not known.
};

// A fault of LibTorch's that only programs show, so that no entry can expect it.
struct ProgramFailure {
  std::string operators = "*";  // The program calls one of these.
  std::string kinds = "*";      // One of its values is of one of these kinds.
  std::string message = "*";    // Globs for `Finding::message`, or for the reason of an error.
  std::string phase = "*";
  ExpectedFailure failure{};
};

// Those of the checks with these options. TorchScript's faults excuse no other compiler.
std::vector<ProgramFailure> libtorch_program_failures(const Options& options);

// Whether the call goes past the end of a buffer. What follows cannot be repeated, and may hit a
// later program, so no program makes such a call.
bool is_known_to_overrun(const c10::OperatorHandle& op, c10::ArrayRef<at::Tensor> operands);

// Note [Whose fault]
// A known failure of LibTorch's excuses none of the user's code, and one of a user's operator
// excuses no other of theirs. So where a program calls some other operator of the user's, a failure
// is known only if its stack shows that autograd itself made the call that the expectation names.
// Any other is shrunk first, and is known if the program then does without that operator.

// The failures that a campaign counts without reporting them. An expectation for an operator covers
// programs that call it, whatever its samples and dtypes.
class KnownFailures {
 public:
  // Leaves out what is for another LibTorch, or another device or compiler than these options'.
  explicit KnownFailures(const Options& options = {});

  void add(ProgramFailure known);
  void add(const Expectation& line);
  void add(const Registry& registry);

  // The reason given for this failure in such a program, or null if it is new.
  const std::string* find(const std::string& check, const Finding& failure,
                          const Ingredients& program) const;

 private:
  ExpectationScope scope_;
  std::multimap<std::string, ExpectedFailure> by_operator_;
  std::vector<ProgramFailure> by_pattern_;
};

}  // namespace cct::fuzz
