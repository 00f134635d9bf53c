#pragma once

#include <cct/result.h>

#include <algorithm>
#include <stdexcept>

#include "subject/advice_table.h"

namespace cct {

// A key of `kAdvice`. One that is not there does not compile.
struct AdviceKey {
  consteval AdviceKey(const char* key) : row(std::ranges::find(kAdvice, key, &Advice::key)) {
    if (row == kAdvice.end()) throw std::invalid_argument("there is no such advice");
  }

  const Advice* row;
};

// The advice for C++, with `word` in place of its `$`.
std::string advice(AdviceKey key, std::string_view word = "");

// That whose key is the rule alone. Empty if there is none.
std::string usual_advice(std::string_view rule);

// Rewords the fix of a finding whose line is in Python, or that has none and is about an operator
// with a kernel there.
void advise_in_its_language(Finding& finding, bool has_python_kernel);

}  // namespace cct
