#pragma once

#include <absl/status/statusor.h>

#include "subject/case.h"

namespace cct {

// A script that shows the result's first finding with PyTorch alone, and raises until that is
// mended. `setup` is the statements that define the operator.
absl::StatusOr<std::string> python_script(const Case& given, const Result& result,
                                          const Options& options,
                                          const std::vector<std::string>& setup);

// The same for a failure under torch.compile, of any subject but one that is written in Python.
// `title` heads the script.
absl::StatusOr<std::string> torch_compile_script(const Subject& subject, const Sample& sample,
                                                 const Options& options, const std::string& title,
                                                 std::vector<std::string> setup);

}  // namespace cct
