#pragma once

#include "checks/dynamo/flags.h"

// `compiled`, `stages` and `verify`, where the compiler is torch.compile.
namespace cct {

// In order, for this backend.
std::vector<std::string> stages_of(const std::string& backend);

// Holds the subject under torch.compile to the subject. Throws if that does.
Result compare_torch_compiled(const Subject& subject, const Sample& sample,
                              const DynamoSettings& settings);

// `compare_models`, for a candidate that may have torch.compile anywhere in it.
Result compare_python_models(const Subject& reference, const Subject& candidate,
                             const Sample& sample, const DynamoSettings& settings);

}  // namespace cct
