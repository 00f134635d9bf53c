#pragma once

#include <absl/status/statusor.h>

#include "fuzz/program.h"
#include "report/reproducer.h"

namespace cct::fuzz {

// A C++ program that runs `check` on `program`, prints the result, and exits with 1 while it fails.
// With no check it only calls the program, for one that crashes in eager. `title` heads the file.
absl::StatusOr<std::string> standalone_source(const Program& program, const Check* check,
                                              const ReproducerContext& context,
                                              std::string_view title);

}  // namespace cct::fuzz
