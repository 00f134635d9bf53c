#pragma once

#include <cct/compiler.h>

#include <filesystem>

namespace torch::jit {
struct Module;
}  // namespace torch::jit

namespace cct {

// A model that is compiled already.
class SavedModel : public Subject {
 public:
  virtual Compiler::Abilities abilities() const = 0;
  // The model as it is deployed, where that is not how it runs as a reference.
  virtual SubjectPtr optimized() const { return nullptr; }
};

SubjectPtr script_subject(const torch::jit::Module& module, std::string name);

// These throw LibTorch's own errors.
SubjectPtr load_script(const std::filesystem::path& path);
SubjectPtr load_package(const std::filesystem::path& path);

}  // namespace cct
