#include "search/way_in.h"

#include <absl/strings/str_cat.h>

#include "base/torch_errors.h"
#include "search/frontier.h"
#include "search/roles.h"

namespace cct::search {
namespace {

// In the units of `Attempts`.
constexpr double kWork = 6000;
constexpr double kWorkForEachArgument = 1000;
constexpr double kMostWork = 20'000;
constexpr double kWorkForABetterWay = 800;

constexpr size_t kTurnsBeforeChance = 100;
constexpr size_t kTriesToGrow = 150;

// Why it would be a poor guess to derive all the others from. Empty if it is a good one.
std::string flaw_of(const Attempt& attempt) {
  const auto& [sketch, outcome] = attempt;
  if (!outcome.is_valid()) return outcome.complaint;
  if (outcome.has_nan) return "the result has NaN in it";
  if (outcome.has_infinity) return "the result is infinite";
  if (outcome.is_unwritten && sketch.holds_places()) return "the result is partly unwritten";
  if (std::ranges::count(sketch.tensors(), 0, &TensorSketch::numel) > 0) return "an input is empty";
  return outcome.has_no_elements ? "the result is empty" : "";
}

bool is_as_good(const Attempt& other, const Attempt& known) {
  return other.is_usable() && other.outcome.is_differentiable >= known.outcome.is_differentiable &&
         (flaw_of(other).empty() || !flaw_of(known).empty());
}

size_t count_ones(const Sketch& sketch) {
  size_t ones = 0;
  for (const TensorSketch* tensor : sketch.tensors()) ones += std::ranges::count(tensor->sizes, 1);
  return ones;
}

// The attempt with more than one element along this dimension, if repairs can make the rest fit.
std::optional<Attempt> grown(const Attempt& known, size_t place, size_t dim, Attempts& attempts) {
  Frontier frontier(attempts.origins(), {});
  std::optional<Sketch> next =
      edited(known.sketch, [&](Sketch& sketch) { sketch.tensor(place).sizes[dim] = 3; });
  for (size_t tries = 0; next && tries < kTriesToGrow; next = frontier.next_repair()) {
    if (count_ones(*next) >= count_ones(known.sketch) || !is_sensible(*next)) continue;
    ++tries;
    const Outcome outcome = attempts.run(*next);
    if (is_as_good({*next, outcome}, known)) return Attempt{*next, outcome};
    if (!outcome.is_valid()) frontier.add(*next, outcome);
  }
  return std::nullopt;
}

// Integers whose name gives no role may be offsets, which a kernel trusts to rise and to cover its
// data. Such values are valid in every other role that takes them.
Attempt with_offsets(Attempt best, Attempts& attempts) {
  for (size_t argument = 0; argument < best.sketch.terms.size(); ++argument) {
    if (usual_tensor(*best.sketch.terms[argument].parameter).is_integral()) continue;
    for (const size_t place : best.sketch.places_of(argument)) {
      const TensorSketch& tensor = best.sketch.tensor(place);
      const Ints data = best.sketch.main_tensor()->sizes;
      const size_t rank = tensor.sizes.size();
      if (!tensor.is_integral() || tensor.fill != Fill::Sorted || rank == 0 || rank > data.size())
        continue;
      Sketch sketch = edited(best.sketch, [&](Sketch& each) {
        each.tensor(place).fill = Fill::Offsets;
        each.tensor(place).bound = data[rank - 1];
      });
      const Outcome outcome = attempts.run(sketch);
      if (is_as_good({sketch, outcome}, best)) best = {sketch, outcome};
    }
  }
  return best;
}

// The way in has picked up changes that were not needed, and sizes of 1 that fit anything.
Attempt polished(const Attempt& found, Attempts& attempts) {
  Attempt best = attempts.plainest(found, *attempts.origins().likeliest(), Goal::Ordinary,
                                   [&](const Attempt& other) { return is_as_good(other, found); });
  for (size_t place = 0; place < best.sketch.tensors().size(); ++place) {
    // A tensor whose size is taken on trust would only be too large.
    for (size_t dim = 0; attempts.trusted().empty() && dim < best.sketch.tensor(place).sizes.size();
         ++dim) {
      if (best.sketch.tensor(place).sizes[dim] != 1) continue;
      best = grown(best, place, dim, attempts).value_or(best);
      if (place >= best.sketch.tensors().size()) break;
    }
  }
  return with_offsets(best, attempts);
}

// Guesses from three sources, which take turns: repairs, other starts, and chance.
class Guesses {
 public:
  Guesses(const Attempts& attempts, Dice& dice)
      : likeliest_(*attempts.origins().likeliest()),
        dtype_(attempts.dtype()),
        starts_(other_starts(likeliest_)),
        frontier_(attempts.origins(), axes_of(likeliest_, Aim::GetIn)),
        dice_(dice) {}

  Sketch next() {
    const size_t turn = turn_++;
    if (turn == 0) return in_chosen_dtype(likeliest_);
    if (turn % 4 == 3 && turn / 4 < starts_.size()) return in_chosen_dtype(starts_[turn / 4]);
    std::optional<Sketch> guess;
    if (turn % 4 != 2 || turn < kTurnsBeforeChance) guess = frontier_.next_repair();
    return guess ? *guess : frontier_.next_by_chance(dice_).value_or(likeliest_);
  }

  void learn_from(const Sketch& sketch, const Outcome& refusal) { frontier_.add(sketch, refusal); }

 private:
  Sketch in_chosen_dtype(const Sketch& sketch) const {
    return dtype_ ? edited(sketch, [&](Sketch& each) { retype_all(each, *dtype_); }) : sketch;
  }

  const Sketch& likeliest_;
  std::optional<c10::ScalarType> dtype_;
  std::vector<Sketch> starts_;
  Frontier frontier_;
  Dice& dice_;
  size_t turn_ = 0;
};

}  // namespace

absl::StatusOr<Attempt> find_way_in(Attempts& attempts, Dice& dice) {
  const Origins& origins = attempts.origins();
  if (origins.likeliest() == nullptr) return absl::NotFoundError(origins.obstacle());
  const auto arguments = static_cast<double>(origins.likeliest()->terms.size());
  attempts.allow(std::min(kWork + (kWorkForEachArgument * arguments), kMostWork));
  Guesses guesses(attempts, dice);
  std::optional<Attempt> flawed;
  std::string first_complaint;
  while (!attempts.is_spent() && !(flawed && attempts.work_left() <= 0)) {
    std::optional<Attempt> attempt = attempts.run_if_new(guesses.next());
    if (!attempt) continue;
    const std::string flaw = flaw_of(*attempt);
    if (flaw.empty() && !attempts.overruns_on_a_closer_look(attempt->sketch)) {
      return polished(*attempt, attempts);
    }
    if (says_no_kernel_of(flaw, origins.subject()->name())) return absl::NotFoundError(flaw);
    if (attempt->is_usable() && !flawed) {
      flawed = attempt;
      attempts.allow(kWorkForABetterWay);
    }
    if (first_complaint.empty()) first_complaint = flaw;
    attempt->outcome.complaint = flaw.empty() ? "it reads just past its results" : flaw;
    guesses.learn_from(attempt->sketch, attempt->outcome);
  }
  if (flawed) return polished(*flawed, attempts);
  const size_t deaths = attempts.deaths();
  return absl::NotFoundError(
      absl::StrCat("none of ", attempts.count(), " generated inputs was accepted",
                   deaths == 0 ? "" : absl::StrCat(", and ", deaths, " crashed or hung"),
                   ". The most plausible one: ", first_complaint));
}

Attempt scaled_down(const Attempt& real, Attempts& attempts) {
  return attempts.plainest(real, real.sketch, Goal::Ordinary, [](const Attempt& other) {
    return other.outcome.is_too_costly || flaw_of(other).empty();
  });
}

}  // namespace cct::search
