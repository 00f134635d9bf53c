#pragma once

#include <absl/status/statusor.h>

#include "subject/case.h"

namespace cct {

// A script that shows the result's first finding with PyTorch alone, and raises until that is
// mended. `setup` is the statements that define the operator.
absl::StatusOr<std::string> python_script(const Case& test_case, const Result& result,
                                          const std::vector<std::string>& setup);

}  // namespace cct
