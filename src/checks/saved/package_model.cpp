#include <torch/csrc/inductor/aoti_package/model_package_loader.h>

#include "checks/saved/saved_model.h"
#include "subject/slots.h"

namespace cct {
namespace {

using Loader = torch::inductor::AOTIModelPackageLoader;

class PackageInstance : public Instance {
 public:
  explicit PackageInstance(std::shared_ptr<Loader> loader) : loader_(std::move(loader)) {}

  Stack call(Stack args, c10::ArrayRef<at::Tensor> /*state*/) override {
    const c10::AutoGradMode no_grad(false);
    const Tensors outputs = loader_->run(tensors_of(flatten_outputs(args)));
    return {outputs.begin(), outputs.end()};
  }

 private:
  std::shared_ptr<Loader> loader_;
};

// An AOTInductor package. Its weights are its own, and its outputs are flat.
class PackageModel : public ComparedModel {
 public:
  explicit PackageModel(const std::filesystem::path& path)
      : name_(path.filename().string()), loader_(std::make_shared<Loader>(path.string())) {}

  std::string name() const override { return name_; }
  Compiler::Abilities abilities() const override { return {.gradients = false}; }

  std::unique_ptr<Instance> instantiate(c10::Device /*device*/,
                                        c10::ScalarType /*dtype*/) const override {
    return std::make_unique<PackageInstance>(loader_);
  }

 private:
  std::string name_;
  std::shared_ptr<Loader> loader_;
};

}  // namespace

SubjectPtr load_package(const std::filesystem::path& path) {
  // Unless asked to check them, the compiled code reads inputs of any sizes and dtypes as if they
  // were those that it was compiled for.
  setenv("AOTI_RUNTIME_CHECK_INPUTS", "1", /*overwrite=*/0);
  return std::make_shared<PackageModel>(path);
}

}  // namespace cct
