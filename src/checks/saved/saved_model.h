#pragma once

#include <filesystem>

#include "checks/reference/compared_model.h"

namespace torch::jit {
struct Module;
}  // namespace torch::jit

namespace cct {

SubjectPtr script_subject(const torch::jit::Module& module, std::string name);

// These throw LibTorch's own errors.
SubjectPtr load_script(const std::filesystem::path& path);
SubjectPtr load_package(const std::filesystem::path& path);

}  // namespace cct
