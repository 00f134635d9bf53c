#pragma once

#include <ATen/core/function_schema.h>

#include <string>

namespace cct {

// A line of a case file for the user to fill in. Does no tensor work.
std::string case_template(const c10::FunctionSchema& schema);

}  // namespace cct
