#pragma once

#include <cct/registry.h>

#include <map>

#include "run/expectations.h"

namespace cct::fuzz {

// A fault of LibTorch's that only programs show, so that no entry can expect it.
struct ProgramFailure {
  std::string operators = "*";  // The program calls one of these.
  std::string message = "*";    // Matches `Finding::message`, or the reason of an error.
  ExpectedFailure failure{};
};

std::vector<ProgramFailure> libtorch_program_failures();

// The failures that a campaign counts without reporting them. An expectation for an operator covers
// every program that calls it, whatever its samples and dtypes.
class KnownFailures {
 public:
  void add(ProgramFailure known);
  void add(const Expectation& line);
  void add(const Registry& registry);

  // The reason given for this failure in a program with these operators, or null if it is new.
  const std::string* find(const std::string& check, const Finding& failure,
                          const std::vector<std::string>& operators) const;

 private:
  std::multimap<std::string, ExpectedFailure> by_operator_;
  std::vector<ProgramFailure> by_pattern_;
};

}  // namespace cct::fuzz
