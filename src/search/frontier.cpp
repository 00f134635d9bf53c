#include "search/frontier.h"

#include "base/text.h"
#include "search/repairs.h"
#include "search/shrink.h"

namespace cct::search {
namespace {

constexpr size_t kMostWalls = 512;
constexpr size_t kRefusalsKept = 6;
constexpr size_t kMostRepairs = 120;
constexpr size_t kEditsOfASuspect = 12;
constexpr double kMuchPlainer = 2;

}  // namespace

Edits edits_towards_constants(const Sketch& sketch, const Outcome& outcome) {
  Edits edits;
  for (const int64_t beyond : {0, 1, -1}) {
    for (size_t i = 0; i + 1 < outcome.comparisons.size(); i += 2) {
      const auto value = static_cast<int64_t>(outcome.comparisons[i]);
      const auto constant = static_cast<int64_t>(outcome.comparisons[i + 1]);
      std::ranges::move(substitutions(sketch, value, constant + beyond), std::back_inserter(edits));
    }
  }
  return edits;
}

Frontier::Frontier(const Origins& origins, std::vector<Axis> axes)
    : origins_(&origins), axes_(std::move(axes)) {}

void Frontier::add(const Sketch& sketch, const Outcome& outcome) {
  const std::pair gist(gist_of(outcome.complaint), outcome.site);
  if (outcome.is_too_costly || (walls_.size() == kMostWalls && !places_.contains(gist))) return;
  const auto [place_of_wall, is_new] = places_.try_emplace(gist, walls_.size());
  Wall& wall = is_new ? walls_.emplace_back() : walls_[place_of_wall->second];
  // A death, or a large guess, costs as much as many small refusals.
  wall.hits += outcome.death.empty() ? 1 + (outcome.elements / 100) : 200;
  Refusal refusal{sketch, outcome.complaint, oddness(sketch, origins_->base_of(sketch)),
                  outcome.has_nan || outcome.has_infinity};
  // A much plainer guess that gets as far is a better one to go on from.
  if (is_new || refusal.oddness + kMuchPlainer < wall.refusals.front().oddness) {
    Edits repairs = repairs_for(outcome.complaint, sketch);
    repairs.resize(std::min(repairs.size(), kMostRepairs));
    std::vector<Edits> lists = {std::move(repairs), edits_towards_constants(sketch, outcome)};
    for (const Axis* axis : axes_for(refusal)) {
      Edits& edits = lists.emplace_back(axis->edits(sketch));
      edits.resize(std::min(edits.size(), kEditsOfASuspect));
    }
    repairs_.emplace_back(sketch, std::move(lists));
    if (!is_new) std::swap(refusal, wall.refusals.front());
  }
  if (!is_new && refusal.sketch.elements() > kCheapElements) return;
  if (wall.refusals.size() < kRefusalsKept) return wall.refusals.push_back(std::move(refusal));
  // Some drift, since one check may need several changes, and the rest stay plain.
  const size_t place = 1 + (wall.hits % (kRefusalsKept - 1));
  if (place == 1 || refusal.oddness <= wall.refusals[place].oddness + 1) {
    wall.refusals[place] = std::move(refusal);
  }
}

std::optional<Sketch> Frontier::next_repair() {
  for (; !repairs_.empty(); repairs_.pop_back()) {
    if (std::optional<Plan::Step> step = repairs_.back().next()) return std::move(step->sketch);
  }
  return std::nullopt;
}

std::optional<Sketch> Frontier::next_by_chance(Dice& dice) {
  Wall* chosen = nullptr;
  double total = 0;
  for (Wall& wall : walls_) {
    const double weight = 1 / static_cast<double>(wall.hits + 10);
    total += weight;
    if (dice.chance(weight / total)) chosen = &wall;
  }
  if (chosen == nullptr || axes_.empty()) return std::nullopt;
  ++chosen->hits;  // Or one whose guesses are all passed over would stay the rarest for good.
  const Refusal& refusal = dice.pick(chosen->refusals);
  Sketch sketch = refusal.sketch;
  if (dice.chance(0.35)) {
    const Edits repairs = repairs_for(refusal.complaint, sketch);
    if (!repairs.empty()) sketch = edited(sketch, dice.pick(repairs));
    if (!is_feasible(sketch) || (!repairs.empty() && dice.chance(0.8))) return sketch;
  }
  const std::vector<const Axis*> suspects = axes_for(refusal);
  do {
    const bool follows_hint = !suspects.empty() && dice.chance(0.5);
    sketch = mutated(sketch, follows_hint ? *dice.pick(suspects) : dice.pick(axes_), dice);
  } while (dice.chance(0.35));
  return sketch;
}

std::vector<const Axis*> Frontier::axes_for(const Refusal& refusal) const {
  const std::vector<size_t> named = arguments_in(refusal.complaint, refusal.sketch);
  std::vector<const Axis*> axes;
  for (const Axis& axis : axes_) {
    if (refusal.is_out_of_domain ? axis.of == Axis::Of::Values || axis.of == Axis::Of::Items
                                 : axis.argument && contains(named, *axis.argument)) {
      axes.push_back(&axis);
    }
  }
  return axes;
}

}  // namespace cct::search
