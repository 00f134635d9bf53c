// Functionalization as a compiler: the transform behind `torch.func.functionalize`, which replaces
// every write with an operator that returns a new tensor.

#include <ATen/FunctionalTensorWrapper.h>
#include <ATen/functorch/DynamicLayer.h>
#include <absl/cleanup/cleanup.h>
#include <cct/compiler.h>

#include "base/text.h"
#include "base/torch_errors.h"
#include "compare/closeness.h"
#include "subject/slots.h"

namespace cct {
namespace {

namespace functional = at::functionalization::impl;

Tensors call_functionalized(const Executable& call, const Tensors& inputs, Tensors& wrappers) {
  const int64_t level = at::functorch::initAndPushDynamicLayer(
      at::functorch::TransformType::Functionalize, std::nullopt, std::nullopt, std::nullopt,
      std::nullopt, /*functionalize_add_back_views=*/true);
  const absl::Cleanup pop = [] { at::functorch::popDynamicLayerAndDeleteMetadata(); };
  for (const at::Tensor& input : inputs) {
    wrappers.push_back(functional::to_functional_tensor(input));
    functional::unsafeGetFunctionalWrapper(wrappers.back())->set_level(level);
  }
  return call(wrappers);
}

at::Tensor unwrap(const at::Tensor& tensor) {
  if (!tensor.defined() || !functional::isFunctionalTensor(tensor)) return tensor;
  functional::sync(tensor);
  return functional::from_functional_tensor(tensor);
}

Tensors differentiable_copies(const Tensors& inputs) {
  Tensors copies = copy_tensors(inputs);
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (!inputs[i].requires_grad()) continue;
    // A leaf that requires grad is never written.
    copies[i] = inputs[i].is_leaf() ? inputs[i] : copies[i].copy_(inputs[i]);
  }
  return copies;
}

void write_back(const Tensors& inputs, size_t index, const at::Tensor& value) {
  const at::Tensor& input = inputs[index];
  if (value.is_same(input) || identical(value, input)) return;
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (i != index && inputs[i].is_alias_of(input)) {
      throw Unsupported("it writes an input that shares memory with another");
    }
  }
  if (value.sizes() != input.sizes()) throw Unsupported("it changes the sizes of an input");
  input.copy_(value);
}

Tensors run_functionalized(const Executable& call, const Tensors& inputs) {
  // The graph may save what it reads, so it must not read the tensors that `write_back` writes.
  const Tensors copies = differentiable_copies(inputs);
  Tensors wrappers;
  Tensors outputs;
  try {
    outputs = call_functionalized(call, copies, wrappers);
  } catch (const c10::Error& error) {
    if (says(message_of(error), TorchError::BeyondFunctionalization))
      throw Unsupported(message_of(error));
    throw;
  }
  const functional::FunctionalizationReapplyViewsGuard views(true);
  for (at::Tensor& output : outputs) output = unwrap(output);
  for (size_t i = 0; i < inputs.size(); ++i) write_back(inputs, i, unwrap(wrappers[i]));
  return outputs;
}

class Functionalize : public Compiler {
 public:
  std::string name() const override { return "functionalize"; }
  Abilities abilities() const override { return {.quick = true}; }

  Executable compile(const EagerModel& model) const override {
    return [call = model.call](const Tensors& inputs) { return run_functionalized(call, inputs); };
  }
};

const bool has_functionalize = register_compiler(std::make_unique<Functionalize>());

}  // namespace
}  // namespace cct
