#include "compare/rounding.h"

#include <ATen/TensorSubclassLikeUtils.h>
#include <absl/cleanup/cleanup.h>

#include <cmath>
#include <span>

#include "intercept/arguments.h"
#include "subject/slots.h"

namespace cct {
namespace {

// Whole numbers are mostly exact, and formulas compare with them.
template <class Real>
void nudge(const at::Tensor& tensor, Real towards) {
  if (!tensor.is_cpu()) {
    const at::Tensor memory = tensor.tensor_data();
    const at::Tensor copy = memory.cpu();
    nudge(copy, towards);
    memory.copy_(copy);
    return;
  }
  for (Real& value :
       std::span(static_cast<Real*>(tensor.mutable_data_ptr()), tensor.nbytes() / sizeof(Real))) {
    if (value != std::trunc(value)) value = std::nextafter(value, towards);
  }
}

}  // namespace

RoundingScope::RoundingScope(int mode) : mode_(mode) { std::fesetround(mode); }

RoundingScope::~RoundingScope() { std::fesetround(outer_); }

void RoundingScope::on_call(const c10::OperatorHandle& op, Stack& stack,
                            c10::function_ref<void()> proceed) {
  if (is_in_pointwise_ || !op.hasTag(at::Tag::pointwise) || op.schema().hasAnyAliasInfo()) {
    return proceed();
  }
  const std::span<const c10::IValue> given = arguments_of(op, stack);
  const Stack arguments(given.begin(), given.end());
  {
    is_in_pointwise_ = true;
    const absl::Cleanup leave = [this] { is_in_pointwise_ = false; };
    proceed();
  }
  const float towards = mode_ == FE_UPWARD ? INFINITY : -INFINITY;
  for (const c10::IValue& result : results_of(op, stack)) {
    for_each_tensor(result, [&](const at::Tensor& tensor) {
      if (!is_dense(tensor) || tensor.is_lazy() || at::isTensorSubclassLike(tensor) ||
          !tensor.is_non_overlapping_and_dense()) {
        return;
      }
      // Some return their argument where they have nothing to do.
      if (any_tensor(arguments, [&](const at::Tensor& other) {
            return other.has_storage() && other.is_alias_of(tensor);
          }))
        return;
      const c10::ScalarType real = c10::toRealValueType(tensor.scalar_type());
      if (real == at::kFloat) nudge<float>(tensor, towards);
      if (real == at::kDouble) nudge<double>(tensor, towards);
    });
  }
}

}  // namespace cct
