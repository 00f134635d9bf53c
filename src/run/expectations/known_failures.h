#pragma once

#include <cct/registry.h>

#include <map>

#include "run/expectations/expectations.h"

namespace cct {

// What known failures go by, without the program at hand.
struct Ingredients {
  std::vector<std::string> operators{};
  std::vector<std::string> kinds{};  // As in the fuzzer's `Program`. None if they are not known.
};

// A fault of LibTorch's that only programs show, so that no entry can expect it.
struct ProgramFailure {
  std::string operators = "*";  // The program calls one of these.
  std::string kinds = "*";      // One of its values is of one of these kinds.
  std::string message = "*";    // Globs for `Finding::message`, or for the reason of an error.
  std::string phase = "*";
  ExpectedFailure failure{};
};

// Those that hold under this --compiler. TorchScript's faults excuse no other compiler.
std::vector<ProgramFailure> libtorch_program_failures(std::string_view compiler);

// Whether LibTorch's autograd made the offending call. False for a finding with no stack.
bool is_autograds_call(const Finding& failure);

// Note [Whose fault]
// A known failure of LibTorch's excuses none of the user's code, and one of a user's operator
// excuses no other of theirs. So where a program calls some other operator of the user's, a failure
// is known only if its stack shows that autograd itself made the call that the expectation names.
// Any other is shrunk first, and is known if the program then does without that operator.

// The failures that a program inherits from the operators that it calls. An expectation for an
// operator covers programs that call it, whatever its samples and dtypes.
class KnownFailures {
 public:
  // Leaves out what is for another LibTorch, or another device or compiler than these options'.
  explicit KnownFailures(const Options& options = {});

  void add(ProgramFailure known);
  void add(const Expectation& line);
  // What the registry's entries expect, and `libtorch_program_failures`.
  void add_built_in();

  // The reason given for this failure in such a program, or null if it is new.
  const std::string* find(const std::string& check, const Finding& failure,
                          const Ingredients& program) const;

 private:
  ExpectationScope scope_;
  std::multimap<std::string, ExpectedFailure> by_operator_;
  std::vector<ProgramFailure> by_pattern_;
};

}  // namespace cct
