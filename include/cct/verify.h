#pragma once

#include <cct/compare.h>
#include <cct/compiler.h>
#include <cct/module.h>
#include <cct/result.h>
#include <cct/subject.h>

#include <filesystem>
#include <functional>
#include <utility>

namespace torch::jit {
struct Module;
}  // namespace torch::jit

namespace cct {

/// Either side of a comparison. It is never changed: each run has copies of its parameters and
/// buffers, and no `.grad` is written.
class Model {
 public:
  Model(SubjectPtr subject);
  /// A TorchScript module. As the reference it runs unoptimized, with eager's autograd.
  Model(const torch::jit::Module& module);

  /// A function or a lambda whose parameters have concrete types.
  template <class Function>
    requires requires(Function function) { std::function(function); }
  Model(Function function) : Model(function_subject("callable", std::move(function))) {}

  /// A `torch::nn` module, by its holder or a `shared_ptr`.
  template <class Module>
    requires requires(Module module) { module->named_parameters(); }
  Model(const Module& module)
      : Model(module_subject(module->name(), module), module->parameters()) {}

  const SubjectPtr& subject() const { return subject_; }

 private:
  Model(SubjectPtr subject, const Tensors& parameters);

  SubjectPtr subject_;
};

/// A saved TorchScript module, or an AOTInductor package (`.pt2`), which has no gradients. Throws,
/// naming the file, if it is neither.
Model load_model(const std::filesystem::path& path);

struct VerifyOptions {
  Comparison comparison{};
  uint64_t seed = 0;  ///< For the gradients through the outputs, and for random operators.
};

/// Compares the outputs, and the arguments and buffers after the call. The candidate is another
/// model, or what a compiler makes of the reference: `find_compiler("torchscript")`.
Result verify(const Model& reference, const Model& candidate, const Stack& inputs,
              const VerifyOptions& options = {});
Result verify(const Model& reference, const Compiler& candidate, const Stack& inputs,
              const VerifyOptions& options = {});

/// Also sends a random gradient through every output, and compares by name the gradients of the
/// parameters and of the inputs that require one. Never `pass` if there were none to compare.
Result verify_backward(const Model& reference, const Model& candidate, const Stack& inputs,
                       const VerifyOptions& options = {});
Result verify_backward(const Model& reference, const Compiler& candidate, const Stack& inputs,
                       const VerifyOptions& options = {});

}  // namespace cct
