#include "checks/meta/borrowed_kernels.h"

#include <ATen/ATen.h>

#include "intercept/arguments.h"
#include "intercept/registration.h"
#include "subject/operators.h"
#include "subject/slots.h"
#include "wrapper/operator_facts.h"

namespace cct {
namespace {

using c10::DispatchKey;

Stack zeros_on(c10::Device device, std::span<const c10::IValue> values) {
  return map_tensors({values.begin(), values.end()}, [&](const at::Tensor& like) {
    at::Tensor made =
        at::empty_strided(like.sizes(), like.strides(), like.options().device(device));
    if (made.is_cpu()) bytes_of(made.storage()).zero_();
    return made;
  });
}

void run_on_zeros(const c10::OperatorHandle& op, Stack* stack) try {
  const Unobserved inside;
  const std::span<c10::IValue> arguments = arguments_of(op, *stack);
  const Stack given(arguments.begin(), arguments.end());
  const Stack zeros = zeros_on(c10::kCPU, given);
  std::ranges::copy(zeros, arguments.begin());
  op.callBoxed(stack);

  const std::span<c10::IValue> results = results_of(op, *stack);
  std::ranges::move(zeros_on(c10::kMeta, results), results.begin());
  const OperatorFacts facts(op);
  for (size_t i = 0; i < results.size(); ++i) {
    const std::optional<OperatorFacts::Alias>& alias = facts.result_aliases[i];
    if (!alias) continue;
    TORCH_CHECK(alias->is_written);
    const at::Tensor& written = zeros[alias->argument].toTensor();
    const at::Tensor& original = given[alias->argument].toTensor();
    if (original.sizes() != written.sizes()) {
      original.resize_(written.sizes()).as_strided_(written.sizes(), written.strides());
    }
    results[i] = original;
  }
} catch (const c10::Error&) {
  TORCH_CHECK(false, BorrowedKernels::kRefusal);
}

}  // namespace

void BorrowedKernels::on_call(const c10::OperatorHandle& op, Stack& /*stack*/,
                              c10::function_ref<void()> proceed) {
  if (!runs_on_meta(op) && !is_users(op.operator_name().name) && !depends_on_data(op)) {
    kernels_.push_back(c10::Dispatcher::singleton().registerImpl(
        op.operator_name(), DispatchKey::Meta,
        c10::KernelFunction::makeFromBoxedFunction<run_on_zeros>(), std::nullopt, nullptr, "cct"));
  }
  proceed();
}

bool depends_on_data(const c10::OperatorHandle& op) {
  return op.hasTag(at::Tag::data_dependent_output) || op.hasTag(at::Tag::dynamic_output_shape);
}

bool runs_on_meta(const c10::OperatorHandle& op) {
  return has_kernel(op, {DispatchKey::Meta, DispatchKey::CompositeImplicitAutograd,
                         DispatchKey::CompositeExplicitAutograd,
                         DispatchKey::CompositeExplicitAutogradNonFunctional});
}

}  // namespace cct
