#include "compare/witnesses.h"

#include <ATen/ATen.h>

#include <algorithm>
#include <span>

#include "compare/closeness.h"
#include "compare/magnitudes.h"
#include "compare/rounding.h"
#include "compare/values.h"
#include "exec/filled_memory.h"

namespace cct {
namespace {

// Once a subject is known to be noisy, these many draws show even its rare values.
constexpr int64_t kMostDraws = 256;
constexpr int64_t kFewestDraws = 16;
constexpr int64_t kMostElementsDrawn = int64_t{1} << 22;

// With no help from a run in double precision, rounding is believed up to these errors.
constexpr double kBelievedResidue = 1.25e-6;
constexpr double kBelievedShare = 4e-6;

// Undefined unless the run has a tensor there, of the same sizes.
at::Tensor find_in(const Steps& run, const Witnesses::Place& place) {
  const at::Tensor found =
      place.step < run.size() ? find_tensor(run[place.step], place.name) : at::Tensor();
  const bool fits = found.defined() && !found.is_nested() && found.sizes() == place.tensor.sizes();
  return fits ? found : at::Tensor();
}

// A run that cannot be made excuses nothing.
Steps attempt(const std::function<Steps()>& run) {
  try {
    return run ? run() : Steps{};
  } catch (const std::exception&) {
    return {};
  }
}

at::Tensor distance(const at::Tensor& a, const at::Tensor& b) {
  return magnitudes_of(as_doubles(a) - as_doubles(b));
}

int64_t count_elements(const Steps& run) {
  int64_t count = 1;
  for (const NamedTensors& step : run) {
    for (const NamedTensor& item : step) count += item.tensor.defined() ? item.tensor.numel() : 0;
  }
  return count;
}

// `distances` has a row for each draw. An element may go half as far again as it was seen to. Among
// many elements some have not shown their rare values yet, and the draws that stand out from all
// the others say how far those are.
at::Tensor reach_of(const at::Tensor& distances) {
  constexpr double kMargin = 1.5;
  const at::Tensor farthest = std::get<0>(distances.topk(2, /*dim=*/0));
  const at::Tensor surprise = (farthest[0] - kMargin * farthest[1]).clamp_min(0);
  return kMargin * farthest[0] + kMargin * surprise.nan_to_num(0, 0, 0).max();
}

}  // namespace

at::Tensor find_tensor(const NamedTensors& tensors, std::string_view name) {
  const auto found = std::ranges::find(tensors, name, &NamedTensor::name);
  return found == tensors.end() ? at::Tensor() : found->tensor;
}

Reruns reruns_of(const Subject& subject, const Sample& sample, const Execution::Setup& usual,
                 const std::function<Steps(Execution::Setup)>& run) {
  const auto changed = [run, usual](bool precise, uint64_t draw) {
    Execution::Setup setup = usual;
    setup.precise = precise || usual.precise;
    setup.draw = draw;
    return run(std::move(setup));
  };
  return {std::bind_front(changed, true, 0), std::bind_front(changed, false),
          subject.may_be_random(), main_dtype(sample)};
}

Steps Witnesses::rerun(uint64_t draw) const {
  return reruns_.again ? attempt([&] { return reruns_.again(draw); }) : Steps{};
}

void Witnesses::draw_until(size_t count) {
  const FilledMemory unlike_the_first(FilledMemory::With::Zeros);
  while (draws_.size() < count) draws_.push_back(rerun(draws_.size() + 1));
}

at::Tensor Witnesses::truth(const Place& place) {
  if (!precise_) precise_ = attempt(reruns_.precise);
  return find_in(*precise_, place);
}

at::Tensor Witnesses::rounding_error(const Place& place) {
  while (rounded_.size() < kDirectedRoundings.size()) {
    const RoundingScope directed(kDirectedRoundings.at(rounded_.size()));
    rounded_.push_back(rerun(0));
  }
  const at::Tensor magnitudes = magnitudes_of(place.tensor);
  at::Tensor moved = at::zeros_like(magnitudes);
  for (const Steps& run : rounded_) {
    const at::Tensor other = find_in(run, place);
    if (other.defined()) moved = at::maximum(moved, distance(other, place.tensor));
  }
  // A device ignores the mode in its sums, so a modest error against the truth stands in for that.
  if (const at::Tensor exact = place.tensor.is_cpu() ? at::Tensor() : truth(place);
      exact.defined() && exact.numel() > 0) {
    const double modest = std::sqrt(epsilon(place.tensor.scalar_type()));
    moved = at::maximum(
        moved, at::minimum(distance(exact, place.tensor).max(),
                           modest * element_scales(magnitudes).clamp_max(magnitudes.max())));
  }
  // What is left of a zero in one element could as well be left in any other.
  moved = at::maximum(moved, (moved * (magnitudes <= 8 * kBelievedResidue)).max());
  at::Tensor believed = (element_scales(magnitudes) * kBelievedShare).clamp_min(kBelievedResidue);
  if ((moved <= believed).all().item<bool>()) return moved;
  // A noisy subject is as far from any other run, in whatever precision.
  if (const at::Tensor exact = truth(place); exact.defined() && !noise(place).defined()) {
    believed = at::maximum(believed, distance(exact, place.tensor).max());
  }
  return at::minimum(moved, believed);
}

at::Tensor Witnesses::noise(const Place& place) {
  const auto differs = [&](const Steps& run) {
    const at::Tensor other = find_in(run, place);
    return other.defined() && find_mismatch(other, place.tensor, Tolerance{}).has_value();
  };
  draw_until(1);
  const int64_t affordable =
      std::clamp(kMostElementsDrawn / count_elements(draws_.front()), kFewestDraws, kMostDraws);
  if (reruns_.may_be_random && !differs(draws_.front())) {
    draw_until(std::min<int64_t>(kRepeatsToSeeNoise, affordable));
  }
  if (std::ranges::none_of(draws_, differs)) return {};
  draw_until(reruns_.may_be_random ? affordable : 2);

  const at::Tensor reference = as_doubles(place.tensor);
  at::Tensor unwritten =
      reference.is_complex() ? at::real(reference).contiguous() : reference.clone();
  for (double& value : std::span(unwritten.mutable_data_ptr<double>(), unwritten.numel())) {
    value = FilledMemory::is_junk(value) ? INFINITY : 0;
  }
  Tensors distances = {unwritten};
  for (const Steps& run : draws_) {
    const at::Tensor other = find_in(run, place);
    if (!other.defined()) continue;
    const at::Tensor values = as_doubles(other);
    distances.push_back(magnitudes_of(values - reference)
                            .masked_fill(values.isfinite() != reference.isfinite(), INFINITY)
                            .maximum(unwritten));
  }
  return reach_of(at::stack(distances));
}

bool Witnesses::draws_a_factor(const Place& place) {
  if (!noise(place).defined()) return false;
  const at::Tensor nonzero = magnitudes_of(place.tensor) > 0;
  return std::ranges::any_of(draws_, [&](const Steps& run) {
    const at::Tensor other = find_in(run, place);
    return other.defined() && scale_factor(other, place.tensor, nonzero).has_value();
  });
}

}  // namespace cct
