#include "search/explorer.h"

#include "base/text.h"
#include "search/repairs.h"
#include "search/shape_mutations.h"

namespace cct::search {
namespace {

constexpr size_t kMostWanderers = 32;
constexpr size_t kTriesToMend = 6;
constexpr int64_t kSmallQuantity = 16;
constexpr double kAxesOfASmallOperator = 16;

Plan every_change_to(const Sketch& sketch, const std::vector<Axis>& axes) {
  std::vector<Edits> lists;
  lists.reserve(axes.size());
  for (const Axis& axis : axes) lists.push_back(axis.edits(sketch));
  return {sketch, std::move(lists)};
}

}  // namespace

Explorer::Explorer(const Attempt& root, Attempts& attempts, Keeper& keeper, Dice& dice)
    : attempts_(attempts),
      keeper_(keeper),
      dice_(dice),
      axes_(axes_of(root.sketch, Aim::GetAround)),
      frontier_(attempts.origins(), axes_),
      from_root_(every_change_to(root.sketch, axes_)) {
  go_on_from(root);
  plans_.clear();
}

void Explorer::go_on_from(const Attempt& kept) {
  parents_.push_back(kept.sketch);
  plans_.push_back(every_change_to(kept.sketch, axes_));
  if (kept.outcome.comparisons.empty()) return;
  aimed_plans_.emplace_back(kept.sketch,
                            std::vector<Edits>{edits_towards_constants(kept.sketch, kept.outcome)});
}

void Explorer::run(double own_work) {
  const double until = attempts_.work_left() - own_work;
  while (!attempts_.is_spent() && attempts_.work_left() > until && step_from_root()) {
    if (std::optional<Sketch> repaired = frontier_.next_repair())
      try_out(*repaired, /*is_plain=*/true);
  }
  while (!attempts_.is_spent() && !axes_.empty()) {
    step_from_root();
    take_turn(plans_);
    take_turn(aimed_plans_);
    wander();
    wander();
    std::optional<Sketch> repaired = frontier_.next_repair();
    if (!repaired && dice_.chance(0.5)) repaired = frontier_.next_by_chance(dice_);
    if (repaired) try_out(*repaired, /*is_plain=*/false);
  }
}

bool Explorer::step_from_root() {
  const std::optional<Plan::Step> step = from_root_.next();
  if (!step) return false;
  const Axis& axis = axes_[step->list];
  const std::string complaint = try_out(step->sketch, /*is_plain=*/true,
                                        axis.of == Axis::Of::Items ? axis.argument : std::nullopt)
                                    .value_or("");
  if (complaint.empty() || axis.of != Axis::Of::Shapes || axis.argument) return true;
  // A new size may have to be taken up by another argument.
  const Edits repairs = repairs_for(complaint, step->sketch);
  for (const Edit& repair : repairs | std::views::take(kTriesToMend)) {
    if (try_out(edited(step->sketch, repair), /*is_plain=*/true) == "") break;
  }
  return true;
}

void Explorer::take_turn(std::deque<Plan>& plans) {
  if (plans.empty()) return;
  Plan plan = std::move(plans.front());
  plans.pop_front();
  if (std::optional<Plan::Step> step = plan.next()) {
    plans.push_back(std::move(plan));
    try_out(std::move(step->sketch), /*is_plain=*/true);
  }
}

// For a branch that no single change gets any nearer to.
void Explorer::wander() {
  const bool goes_further = !wanderers_.empty() && dice_.chance(0.4);
  Sketch sketch = dice_.pick(goes_further ? wanderers_ : parents_);
  if (dice_.chance(0.15) && sketch.main_tensor() != nullptr) sketch = reshaped(sketch, dice_);
  const double crowd = std::max(1.0, static_cast<double>(axes_.size()) / kAxesOfASmallOperator);
  const double share = dice_.uniform(0.2, 0.7) / crowd;
  for (const Axis& axis : axes_) {
    // Changes to one tensor alone are refused more often.
    const bool is_risky =
        axis.argument && axis.of != Axis::Of::Items && axis.of != Axis::Of::Presence;
    if (dice_.chance(is_risky ? share / 6 : share)) sketch = mutated(sketch, axis, dice_);
  }
  const bool is_cheap = is_feasible(sketch) && sketch.elements() <= kCheapElements;
  if (!is_cheap && (!is_feasible(sketch) || dice_.below(sketch.elements()) > kCheapElements))
    return;
  if (try_out(sketch, /*is_plain=*/false) != "" || !is_cheap) return;
  if (wanderers_.size() == kMostWanderers) wanderers_.erase(wanderers_.begin());
  wanderers_.push_back(std::move(sketch));
}

// A kernel may loop that many times. Each mode must be tried, but few large counts need be.
bool Explorer::has_needless_quantity(const Sketch& sketch, std::optional<size_t> option) const {
  for (size_t i = 0; i < sketch.terms.size(); ++i) {
    const Term& term = sketch.terms[i];
    if (term->kind != Kind::Int || term->is_list || term.is_none || !keeper_.is_quantity(i))
      continue;
    const int64_t value = term.items[0].toInt();
    const auto has_it = [&](const Sketch& parent) { return parent.terms[i].items == term.items; };
    const auto is_its_size = [&](const TensorSketch* tensor) {
      return contains(tensor->sizes, value);
    };
    const bool is_needed = i == option
                               ? value <= 3 * kSmallQuantity || contains(telling_sizes(), value)
                               : std::ranges::any_of(parents_, has_it) ||
                                     std::ranges::any_of(sketch.tensors(), is_its_size);
    if (value > kSmallQuantity && !is_needed) return true;
  }
  return false;
}

std::optional<std::string> Explorer::try_out(Sketch sketch, bool is_plain,
                                             std::optional<size_t> option) {
  if (has_needless_quantity(sketch, option)) return std::nullopt;
  std::optional<Attempt> attempt = attempts_.run_if_new(std::move(sketch));
  if (!attempt) return std::nullopt;
  if (!attempt->outcome.is_valid()) {
    frontier_.add(attempt->sketch, attempt->outcome);
    return attempt->outcome.complaint;
  }
  const Keeper::News news = keeper_.news_in(*attempt, option);
  if (news.is_empty()) return "";
  if (!is_plain) {
    const Sketch root = *std::ranges::find(parents_, attempt->sketch.base, &Sketch::base);
    attempt = attempts_.plainest(*attempt, root, Goal::Ordinary, [&](const Attempt& other) {
      return other.outcome.is_valid() && keeper_.news_in(other).covers(news);
    });
  }
  keeper_.add(*attempt, news);
  // An optional tensor may bring a kernel of its own.
  if (!news.features.empty() ||
      attempt->sketch.tensors().size() > parents_.front().tensors().size()) {
    go_on_from(*attempt);
  }
  return "";
}

}  // namespace cct::search
