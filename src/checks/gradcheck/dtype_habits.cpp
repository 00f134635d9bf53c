#include "checks/gradcheck/dtype_habits.h"

#include <ATen/ScalarOps.h>

#include <cfloat>

#include "checks/experiment/forensics.h"
#include "intercept/arguments.h"
#include "intercept/observer.h"
#include "subject/operators.h"

namespace cct {
namespace {

bool views_a_float_as_integers(const c10::OperatorHandle& op, std::span<const c10::IValue> args) {
  return op.operator_name().overload_name == "dtype" && op.operator_name().name == "aten::view" &&
         is_inexact(args[0].toTensor()) &&
         c10::isIntegralType(args[1].toScalarType(), /*includeBool=*/true);
}

// Passes each floating-point number that an operator is given through a function.
class NumberArguments final : private Observer {
 public:
  explicit NumberArguments(std::function<double(double)> change) : change_(std::move(change)) {}

  bool saw_generator = false;
  bool saw_bits_read = false;

 private:
  void on_call(const c10::OperatorHandle& op, Stack& stack,
               c10::function_ref<void()> proceed) override {
    saw_bits_read = saw_bits_read || views_a_float_as_integers(op, arguments_of(op, stack));
    for (c10::IValue& argument : arguments_of(op, stack)) {
      const Unobserved own_work;
      saw_generator = saw_generator || argument.isGenerator();
      if (argument.isDouble()) argument = change_(argument.toDouble());
      if (!argument.isTensor() || !is_wrapped_double(argument.toTensor())) continue;
      const auto number = argument.toTensor().item<double>();
      const double changed = change_(number);
      if (std::abs(changed - number) > 0) argument = at::native::wrapped_scalar_tensor(changed);
    }
    proceed();
  }

  static bool is_wrapped_double(const at::Tensor& tensor) {
    return tensor.defined() && tensor.unsafeGetTensorImpl()->is_wrapped_number() &&
           tensor.is_cpu() && tensor.scalar_type() == at::kDouble;
  }

  std::function<double(double)> change_;
  ObserverScope scope_{*this};
};

// As `finfo` calls them.
struct Limits {
  double eps;
  double tiny;
  double max;
};

Limits limits_of(c10::ScalarType dtype) {
  if (dtype == at::kDouble) return {DBL_EPSILON, DBL_MIN, DBL_MAX};
  const double tiny = Format(dtype).least_normal;
  return {epsilon(dtype), tiny, (2 - epsilon(dtype)) * 2 / tiny};
}

// The one of `constants` that is to a narrower dtype what `number` is to `wide`, or else `number`.
double counterpart(double number, c10::ScalarType wide, const std::set<double>& constants) {
  if (std::isnan(number) || constants.contains(number)) return number;
  const auto [wide_eps, wide_tiny, wide_max] = limits_of(wide);
  for (const c10::ScalarType narrow : {at::kFloat, at::kHalf, at::kBFloat16}) {
    const auto [eps, tiny, max] = limits_of(narrow);
    const double ratio = eps / wide_eps;
    const double of_max = std::abs(number) > std::sqrt(wide_max) ? number / wide_max * max : NAN;
    for (const double guess : {number * ratio, number * std::sqrt(ratio), 1 - (1 - number) * ratio,
                               number * (tiny / wide_tiny), of_max}) {
      if (!std::isfinite(guess)) continue;
      const double slack = std::abs(guess) * epsilon(at::kFloat) / 4;
      const auto found = constants.lower_bound(guess - slack);
      if (found != constants.end() && *found <= guess + slack) return *found;
    }
  }
  return number;
}

}  // namespace

DtypeHabits::DtypeHabits(Baseline& own) : own_(own), draws_(own.drew_random_numbers()) {
  if (!is_users(own.subject().name())) return;
  const NumberArguments watch([this](double number) {
    if (!std::isnan(number)) constants_.insert(number);
    return number;
  });
  throw_in([&] { own.reruns().reference({}); });
  draws_ = draws_ || watch.saw_generator;
  reads_bits_ = watch.saw_bits_read;
}

Reruns DtypeHabits::reruns() const {
  Reruns reruns = own_.reruns();
  reruns.drew_random_numbers = draws_;
  if (constants_.empty()) return reruns;
  reruns.reference = [this, again = reruns.reference](const Perturbation& perturbation) {
    const std::optional<c10::ScalarType> wide = perturbation.widened;
    if (!wide) return again(perturbation);
    const NumberArguments narrowed(
        [&](double number) { return counterpart(number, *wide, constants_); });
    return again(perturbation);
  };
  return reruns;
}

}  // namespace cct
