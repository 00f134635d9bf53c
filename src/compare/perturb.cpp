#include "compare/perturb.h"

#include <ATen/ATen.h>
#include <ATen/TensorSubclassLikeUtils.h>

#include <bit>

#include "base/random.h"
#include "base/text.h"
#include "compare/policy.h"
#include "intercept/arguments.h"
#include "intercept/registration.h"
#include "subject/operators.h"

namespace cct {
namespace {

// The same for a value and its negative, wherever they lie.
double chance_of(double value, uint64_t seed) {
  return Random(std::bit_cast<uint64_t>(std::abs(value)) ^ Random(seed).next()).uniform(-1, 1);
}

bool has_own_memory(const at::Tensor& tensor) {
  return is_dense(tensor) && has_arithmetic(tensor.scalar_type()) && !tensor.is_lazy() &&
         !at::isTensorSubclassLike(tensor) && tensor.is_non_overlapping_and_dense();
}

// In place and unseen by autograd. A complex number is two values.
void change_values(const at::Tensor& tensor, c10::function_ref<double(double)> change) {
  const Unobserved own_work;
  const at::Tensor memory = tensor.tensor_data();
  const at::Tensor on_cpu = memory.cpu();
  AT_DISPATCH_FLOATING_TYPES_AND2(
      at::kHalf, at::kBFloat16, c10::toRealValueType(tensor.scalar_type()), "change_values", [&] {
        for (scalar_t& value : std::span(static_cast<scalar_t*>(on_cpu.mutable_data_ptr()),
                                         on_cpu.nbytes() / sizeof(scalar_t))) {
          // The largest number is a mask, which must neither overflow nor go unrecognized.
          const double most = std::numeric_limits<scalar_t>::max();
          if (!(std::abs(static_cast<double>(value)) < most)) continue;
          value = static_cast<scalar_t>(std::clamp(change(value), -most, most));
        }
      });
  if (!tensor.is_cpu()) memory.copy_(on_cpu);
}

TensorChange on_copies(std::function<void(const at::Tensor&)> change) {
  return by_storage([change = std::move(change)](const at::Tensor& whole) {
    if (!has_own_memory(whole)) return whole;
    at::Tensor copy = copy_tensors(whole).front();
    change(copy);
    return copy;
  });
}

// What LibTorch's own kernels call is their own matter, unless they are replaced by those calls.
void proceed_opaquely(const c10::OperatorHandle& op, c10::function_ref<void()> proceed) {
  std::optional<Unobserved> inside;
  if (!is_users(op.operator_name().name) && !decomposes(op)) inside.emplace();
  proceed();
}

class ArithmeticGauge final : public Observer {
 public:
  void on_call(const c10::OperatorHandle& op, Stack& stack,
               c10::function_ref<void()> proceed) override {
    int64_t elements = 1;
    int64_t terms = 1;
    any_tensor(arguments_of(op, stack), [&](const at::Tensor& tensor) {
      if (!is_dense(tensor) || tensor.dim() == 0) return false;
      elements = std::max(elements, tensor.numel());
      terms = std::max(terms, std::ranges::max(tensor.sizes()));
      return false;
    });
    proceed_opaquely(op, proceed);
    if (op.schema().hasAnyAliasInfo() && !op.schema().is_mutable()) return;
    // These make or move values, and add nothing up.
    const bool may_sum =
        !op.hasTag(at::Tag::pointwise) && !decomposes(op) &&
        !matches_any("*copy*,*clone*,*_like*,*::new_*,*fill*,*view*", op.schema().name());
    any_tensor(results_of(op, stack), [&](const at::Tensor& tensor) {
      if (!is_dense(tensor) || tensor.numel() == 0 || !is_inexact(tensor)) return false;
      if (has_arithmetic(tensor.scalar_type()) &&
          epsilon(tensor.scalar_type()) > epsilon(seen.narrowest))
        seen.narrowest = tensor.scalar_type();
      if (may_sum)
        seen.longest_sum = std::max({seen.longest_sum, terms, elements / tensor.numel()});
      return false;
    });
  }

  Arithmetic seen;
};

}  // namespace

RunAgain run_again(const Execution::Setup& usual, std::function<Steps(Execution::Setup)> run) {
  return [usual, run = std::move(run)](const Perturbation& perturbation) {
    Execution::Setup setup = usual;
    if (perturbation.widened) setup.widened = perturbation.widened;
    setup.move = perturbation.move;
    setup.moves_first = perturbation.moves_first;
    setup.draw = perturbation.draw;
    return run(std::move(setup));
  };
}

TensorChange moving(double share, uint64_t seed, Ties ties) {
  return on_copies([=, random = Random(seed)](const at::Tensor& copy) mutable {
    // Above this, most of the dtype's numbers would count as round.
    const double most_round = 1 / (16 * epsilon(copy.scalar_type()));
    change_values(copy, [&](double value) {
      const bool is_round = 2 * value == std::trunc(2 * value) && std::abs(value) < most_round;
      if (ties == Ties::Kept && is_round) return value;
      const double chance = ties == Ties::Kept ? chance_of(value, seed) : random.uniform(-1, 1);
      return value + (value == 0 ? 1 : value) * share * (chance + std::copysign(1, chance)) / 2;
    });
  });
}

Arithmetic arithmetic_of(c10::function_ref<void()> run) {
  ArithmeticGauge gauge;
  const ObserverScope scope(gauge);
  run();
  return gauge.seen;
}

RandomRounding::RandomRounding(c10::ScalarType dtype, const Format& format, uint64_t seed)
    : dtype_(dtype), format_(format), seed_(seed) {}

TensorChange RandomRounding::after(TensorChange first) const {
  return [first = std::move(first), then = on_copies([this](const at::Tensor& copy) {
                                      round(copy);
                                    })](const at::Tensor& tensor) { return then(first(tensor)); };
}

void RandomRounding::on_call(const c10::OperatorHandle& op, Stack& stack,
                             c10::function_ref<void()> proceed) {
  const std::span<const c10::IValue> given = arguments_of(op, stack);
  const Stack arguments(given.begin(), given.end());
  proceed_opaquely(op, proceed);
  any_tensor(results_of(op, stack), [&](const at::Tensor& result) {
    const auto is_its_base = [&](const at::Tensor& argument) {
      return argument.has_storage() && argument.is_alias_of(result);
    };
    // A view may be of a tensor that the user holds.
    if (has_own_memory(result) &&
        (op.schema().is_mutable() || !any_tensor(arguments, is_its_base))) {
      round(result);
    }
    return false;
  });
}

void RandomRounding::round(const at::Tensor& tensor) const {
  if (c10::toRealValueType(tensor.scalar_type()) != dtype_) return;
  const int coarseness = std::ilogb(2 * format_.unit);
  change_values(tensor, [&](double value) {
    const double step =
        std::ldexp(1, std::ilogb(std::max(std::abs(value), format_.least_normal)) + coarseness);
    const double steps = std::abs(value) / step;
    // What underflows by far is zero, and exp(-1000) is not to become a number again.
    const bool is_up = steps > 0x1p-4 && chance_of(value, ~seed_) > 0;
    return std::copysign(step * (is_up ? std::ceil(steps) : std::floor(steps)), value);
  });
}

}  // namespace cct
