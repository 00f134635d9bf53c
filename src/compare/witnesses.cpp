#include "compare/witnesses.h"

#include <ATen/ATen.h>

#include <ranges>
#include <span>

#include "compare/closeness.h"
#include "compare/policy.h"
#include "exec/filled_memory.h"

namespace cct {
namespace {

Steps attempt(c10::function_ref<Steps()> run) {
  try {
    return run();
  } catch (const std::exception&) {
    return {};
  }
}

// Widest first. Many kernels take half and single precision, and no double.
std::vector<c10::ScalarType> dtypes_wider_than(c10::ScalarType dtype) {
  if (epsilon(dtype) > epsilon(at::kFloat)) return {at::kDouble, at::kFloat};
  return {at::kDouble};
}

// `distances` has a row for each draw. Among many elements some have not shown their rare values
// yet, and the draws that stand out from all the others say how far those are.
at::Tensor reach_of(const at::Tensor& distances) {
  const at::Tensor farthest = std::get<0>(distances.topk(2, /*dim=*/0));
  const at::Tensor surprise = (farthest[0] - policy::kMargin * farthest[1]).nan_to_num(0, 0, 0);
  return policy::kSpreadMargin * (farthest[0] + surprise.clamp_min(0).max());
}

}  // namespace

at::Tensor find_tensor(const NamedTensors& tensors, std::string_view name) {
  const auto found = std::ranges::find(tensors, name, &NamedTensor::name);
  return found == tensors.end() ? at::Tensor() : found->tensor;
}

at::Tensor Witnesses::find(const Place& place, Kind kind, size_t index, double unit,
                           c10::function_ref<Steps()> run) {
  const auto [entry, is_new] = runs_.try_emplace({kind, index, unit});
  Steps& steps = entry->second;
  if (is_new) {
    steps = attempt(run);
    int64_t elements = 0;
    for (NamedTensors& step : steps) {
      for (auto& [name, tensor] : step) {
        if (!tensor.defined()) continue;
        tensor = tensor.detach();
        elements += tensor.numel();
      }
    }
    elements_in_a_run_ = std::max(elements_in_a_run_, elements);
  }
  const at::Tensor found =
      place.step < steps.size() ? find_tensor(steps[place.step], place.name) : at::Tensor();
  const bool fits = found.defined() && !found.is_nested() && !found.is_meta() &&
                    found.sizes() == place.tensor.sizes() &&
                    found.is_complex() == place.tensor.is_complex();
  return fits ? found : at::Tensor();
}

size_t Witnesses::affordable(size_t runs) const {
  return std::clamp<size_t>(policy::kMostElementsKept / elements_in_a_run_, policy::kFewestRuns,
                            runs);
}

at::Tensor Witnesses::widened(const Place& place, c10::ScalarType dtype) {
  return find(place, Kind::Widened, 0, epsilon(dtype), [&] { return reruns_.reference({dtype}); });
}

std::optional<c10::ScalarType> Witnesses::widest_dtype(const Place& place) {
  for (const c10::ScalarType dtype : dtypes_wider_than(place.tensor.scalar_type())) {
    if (widened(place, dtype).defined()) return dtype;
  }
  return std::nullopt;
}

at::Tensor Witnesses::widest(const Place& place) {
  const std::optional<c10::ScalarType> dtype = widest_dtype(place);
  return dtype ? widened(place, *dtype) : at::Tensor();
}

at::Tensor Witnesses::truth(const Place& place) {
  return reruns_.drew_random_numbers ? at::Tensor() : widest(place);
}

Format Witnesses::format_of(const Place& place, c10::ScalarType dtype) {
  if (!arithmetic_)
    arithmetic_ = arithmetic_of([&] { attempt([&] { return reruns_.reference({}); }); });
  const Format narrow(arithmetic_->narrowest, arithmetic_->longest_sum);
  if (epsilon(dtype) == 0) return narrow;
  const Format own(dtype, arithmetic_->longest_sum);
  if (narrow.unit <= own.unit) return own;
  // Only a tensor that the narrow values go into has their precision.
  const at::Tensor tainted = find(place, Kind::Tainted, 0, 0, [&] {
    Format coarser = narrow;
    coarser.unit *= policy::kMoveUnits;
    const RandomRounding rounding(narrow.dtype, coarser, 0);
    return reruns_.reference({});
  });
  return tainted.defined() && !agree_in_last_digits(tainted, place.tensor, own) ? narrow : own;
}

at::Tensor Witnesses::moved(const Place& place, const Format& format, size_t index, Ties ties) {
  return find(place, ties == Ties::Kept ? Kind::Moved : Kind::OffTies, index, format.unit, [&] {
    return reruns_.reference({.move = moving(policy::kMoveUnits * format.unit, index, ties)});
  });
}

void Witnesses::add_moved_run(Envelope& envelope, const Place& place, const Format& format,
                              size_t index, Ties ties) {
  const at::Tensor run = moved(place, format, index, ties);
  const auto wide =
      sides_ == Sides::TwoDtypes && run.defined() ? widest_dtype(place) : std::nullopt;
  if (!wide) return envelope.widen(run, place.tensor);
  const Kind kind = ties == Ties::Kept ? Kind::MovedAndWidened : Kind::OffTiesAndWidened;
  const at::Tensor its_truth = find(place, kind, index, format.unit, [&] {
    return reruns_.reference({.widened = wide,
                              .move = moving(policy::kMoveUnits * format.unit, index, ties),
                              .moves_first = true});
  });
  if (!its_truth.defined()) return;
  envelope.widen(as_doubles(run) - as_doubles(its_truth),
                 as_doubles(place.tensor) - as_doubles(widened(place, *wide)));
}

void Witnesses::add_first_runs(Envelope& envelope, const Place& place, const Format& format) {
  for (size_t i = 0; i < policy::kFirstRuns; ++i) {
    add_moved_run(envelope, place, format, i);
  }
}

// Moved inputs show the noise inside a kernel. Random rounding shows what a narrow type absorbs,
// as 1 does of a small number, however the inputs move.
void Witnesses::add_other_runs(Envelope& envelope, const Place& place, const Format& format) {
  const std::optional<c10::ScalarType> wide = widest_dtype(place);
  at::Tensor earlier;
  for (size_t i = policy::kFirstRuns; i < affordable(policy::kAllRuns); ++i) {
    if (i % 2 == 0 || !wide) {
      add_moved_run(envelope, place, format, i);
      continue;
    }
    const at::Tensor rounded = find(place, Kind::Rounded, i, format.unit, [&] {
      const RandomRounding rounding(*wide, format, i);
      const double share = sides_ == Sides::TwoDtypes ? 0 : policy::kMoveUnits * format.unit;
      return reruns_.reference({wide, rounding.after(moving(share, i))});
    });
    // What all of them have alike is no noise: a formula may look for a result that was rounded.
    envelope.widen(rounded, std::exchange(earlier, rounded));
  }

  // A kernel's own error is rounding as far as the rounding mode moves it too. Neither is enough
  // alone: the kernel may be wrong in one dtype, and `round` obeys the mode outright.
  const at::Tensor exact = truth(place);
  if (!exact.defined()) return;
  const at::Tensor own = as_doubles(place.tensor);
  const at::Tensor error = as_doubles(exact) - own;
  for (const int mode : DirectedRounding::kModes) {
    const at::Tensor run = find(place, Kind::Directed, mode, 0, [&] {
      const DirectedRounding rounding(mode);
      return reruns_.reference({});
    });
    if (!run.defined()) continue;
    const at::Tensor share = (magnitudes_of(as_doubles(run) - own) / error.abs()).clamp_max(1);
    envelope.widen(at::where(error.isfinite() & (error != 0), own + error * share, own), own);
  }
}

void Witnesses::add_runs_off_ties(Envelope& envelope, const Place& place, const Format& format) {
  for (size_t i = 0; i < policy::kFewestRuns; ++i) {
    add_moved_run(envelope, place, format, i, Ties::Broken);
  }
}

std::pair<at::Tensor, at::Tensor> Witnesses::both_widened(const Place& place, const Format& format,
                                                          bool beside) {
  if (!reruns_.candidate) return {};
  for (const c10::ScalarType dtype : dtypes_wider_than(format.dtype)) {
    const auto of = [&](Kind kind, const RunAgain& side) {
      const double share = beside ? policy::kMoveUnits * format.unit : 0;
      return find(place, kind, beside ? 1 : 0, epsilon(dtype) + share,
                  [&] { return side({dtype, beside ? moving(share, 0) : nullptr}); });
    };
    const at::Tensor expected = of(Kind::Widened, reruns_.reference);
    const at::Tensor actual =
        expected.defined() ? of(Kind::Candidate, reruns_.candidate) : expected;
    if (actual.defined()) return {actual, expected};
  }
  return {};
}

void Witnesses::forget_candidate() {
  std::erase_if(runs_,
                [](const auto& run) { return std::get<Kind>(run.first) == Kind::Candidate; });
}

at::Tensor Witnesses::drawn(const Place& place, size_t draw) {
  return find(place, Kind::Drawn, draw, 0, [&] {
    const FilledMemory unlike_the_first(FilledMemory::With::Zeros);
    return reruns_.reference({.draw = draw});
  });
}

bool Witnesses::is_repeatable(const Place& place) {
  const at::Tensor again = drawn(place, 0);
  if (!again.defined() || identical(again, place.tensor)) return true;
  // Sums in parallel may differ by their rounding.
  const Format format(place.tensor.scalar_type());
  return Envelope(place.tensor, {}, format).fit(again, place.tensor).rms <=
         policy::kElementUnits * format.unit;
}

at::Tensor Witnesses::noise(const Place& place) {
  const auto differs = [&](size_t draw) {
    const at::Tensor other = drawn(place, draw);
    return other.defined() && find_mismatch(other, place.tensor, Tolerance{}).has_value();
  };
  const size_t repeats = reruns_.may_be_random ? affordable(policy::kRepeatsToSeeNoise) : 1;
  if (std::ranges::none_of(std::views::iota(size_t{1}, repeats + 1), differs)) return {};

  const at::Tensor reference = as_doubles(place.tensor);
  at::Tensor unwritten =
      reference.is_complex() ? at::real(reference).contiguous() : reference.clone();
  for (double& value : std::span(unwritten.mutable_data_ptr<double>(), unwritten.numel())) {
    value = FilledMemory::is_junk(value) ? INFINITY : 0;
  }
  Tensors distances = {unwritten};
  for (size_t draw = 1; draw <= (reruns_.may_be_random ? affordable(policy::kMostDraws) : 2);
       ++draw) {
    const at::Tensor other = drawn(place, draw);
    if (!other.defined()) continue;
    const at::Tensor values = as_doubles(other);
    distances.push_back(magnitudes_of(values - reference)
                            .masked_fill(values.isfinite() != reference.isfinite(), INFINITY)
                            .maximum(unwritten));
  }
  return reach_of(at::stack(distances));
}

}  // namespace cct
