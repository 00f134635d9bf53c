#pragma once

#include <absl/status/statusor.h>

#include <filesystem>
#include <string>
#include <vector>

#include "subject/case.h"

namespace cct {

// How a case was run.
struct ReproducerContext {
  Options options{};
  std::vector<std::string> libraries{};  // The paths given to --load.
};

// C++ statements that declare `cct::Options options`, and set it up to run `check` as the run did.
std::vector<std::string> options_statements(const Check& check, const Options& of_the_run);

// A GoogleTest source that runs `check` on the case, and fails until the fault is mended.
// `result` is what the check found, for the comment at its top.
absl::StatusOr<std::string> reproducer_source(const Case& test_case, const Check& check,
                                              const Result& result,
                                              const ReproducerContext& context);

// The statements that give a Python script these operators.
std::vector<std::string> python_setup(const std::vector<std::string>& operators,
                                      const ReproducerContext& context);

std::filesystem::path reproducer_case_file(const std::filesystem::path& directory,
                                           const std::string& case_name);

// Writes `<case>.<check>.cpp` unless the check needs Python, and for an operator `<case>.jsonl`
// and `<case>.<check>.py`. Makes the directory, and returns a line about each file for the user.
// Safe to call from several workers at once.
absl::StatusOr<std::vector<std::string>> write_reproducer(const std::filesystem::path& directory,
                                                          const Case& test_case, const Check& check,
                                                          const Result& result,
                                                          const ReproducerContext& context);

}  // namespace cct
