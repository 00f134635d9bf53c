#include "search/surveyor.h"

#include "base/random.h"
#include "base/text.h"
#include "exec/meter.h"

namespace cct::search {
namespace {

constexpr double kWorkOfASurvey = 4 * Meter::kWorkOfASecond;
// An interpreted kernel or a model gets more, so that it too meets each kind of input.
constexpr double kTrialsOfASlowSubject = 400;
constexpr double kMostWorkOfASurvey = 16 * Meter::kWorkOfASecond;
constexpr double kWorkOfAFork = 300;
constexpr double kMostWorkOfARoot = 3000;
constexpr double kMostWorkOfACall = 600;
// A call that is larger than either is scaled down first.
constexpr double kWorkOfASmallCall = 120;
constexpr int64_t kElementsOfASmallCall = 10'000;
constexpr size_t kMostSmallerForms = 24;
constexpr size_t kMostDimensions = 10;
constexpr size_t kMostDimensionsProbed = 80;
constexpr size_t kMostOutcomesKept = 20'000;

bool is_made_up_of(const Dimension& dimension, const std::vector<Dimension>& known) {
  return std::ranges::all_of(dimension.parts, [&](const Dimension::Part& part) {
    return std::ranges::any_of(known, [&](const Dimension& other) {
      const auto is_within = [&](const Dimension::Part& its) {
        return dimension.overlaps({.parts = {its}});
      };
      return other.overlaps({.parts = {part}}) && std::ranges::all_of(other.parts, is_within);
    });
  });
}

}  // namespace

bool Surveyor::start_from(const Sketch& root, Trial trial) {
  work_left_ = kWorkOfASurvey;
  allowance_.most_work = kMostWorkOfARoot;
  first_ = run(root, trial);
  ground_ = {.root = root, .sketch = root, .outcome = first_};
  const bool is_large = first_.is_too_costly || first_.hung ||
                        (first_.is_valid() && (first_.work_of_a_call > kWorkOfASmallCall ||
                                               root.elements() > kElementsOfASmallCall));
  const std::vector<Sketch> forms = is_large ? smaller_forms(root) : std::vector<Sketch>();
  for (const Sketch& form : forms | std::views::take(kMostSmallerForms)) {
    if (is_spent() && is_taken(first_)) break;
    const Outcome& outcome = run(form, trial);
    if (!is_taken(outcome) || !outcome.death.empty() || outcome.has_nan > first_.has_nan) continue;
    ground_.sketch = form;
    ground_.outcome = outcome;
    break;
  }
  if (!is_taken(ground_.outcome) || !ground_.outcome.death.empty()) {
    found_.obstacle = first_.is_too_costly ? "it is too large, and takes no smaller form"
                      : first_.hung        ? "it takes too long"
                      : first_.is_valid()  ? first_.refusal + first_.death
                                           : first_.complaint;
    return false;
  }
  ground_.is_root_affordable = is_taken(first_) && first_.death.empty();
  allowance_.most_work = std::max({kMostWorkOfACall, 3 * ground_.outcome.work_of_a_call,
                                   2 * first_.work_of_a_call, ground_.outcome.work});
  work_left_ =
      std::clamp(kTrialsOfASlowSubject * ground_.outcome.work, kWorkOfASurvey, kMostWorkOfASurvey);
  return true;
}

void Surveyor::find_dimensions(const std::function<bool(Dimension&)>& is_one) {
  std::vector<Dimension>& known = ground_.dimensions;
  const double until = work_left_ * 2 / 3;
  size_t probed = 0;
  for (Dimension& dimension : possible_dimensions(ground_.sketch)) {
    if (known.size() == kMostDimensions || probed == kMostDimensionsProbed || work_left_ < until)
      break;
    if (is_made_up_of(dimension, known)) continue;
    ++probed;
    if (is_one(dimension)) known.push_back(dimension);
  }
}

std::vector<Edits> Surveyor::changes_of_checked_strings(Trial trial) {
  std::vector<Edits> lists;
  for (size_t i = 0; i < ground_.sketch.terms.size(); ++i) {
    Edits edits = string_changes(ground_.sketch, i);
    if (!edits.empty() && !run(edited(ground_.sketch, edits.front()), trial).is_valid())
      lists.push_back(std::move(edits));
  }
  return lists;
}

void Surveyor::go_through(const std::vector<Edits>& lists,
                          const std::function<bool(const Sketch&)>& step) {
  struct Progress {
    std::span<const Edit> left;
    double work = 0;
  };
  std::vector<Progress> open;
  for (const Edits& list : lists) {
    if (!list.empty()) open.push_back({list});
  }
  while (!open.empty() && !is_spent()) {
    const auto next = std::ranges::min_element(open, {}, &Progress::work);
    const double before = work_left_;
    const bool goes_on = step(edited(ground_.sketch, next->left.front()));
    next->work += before - work_left_;
    next->left = next->left.subspan(1);
    if (!goes_on || next->left.empty()) open.erase(next);
  }
}

void Surveyor::wander(size_t steps, const std::function<bool(const Sketch&)>& step) {
  Dice dice(derive_seed(options_.seed, origins_->subject()->name()));
  const auto has_time = [&] {
    return std::chrono::steady_clock::now() - start_ <
           std::chrono::duration<double>(options_.seconds.value_or(0));
  };
  for (size_t i = 0; (i < steps && !is_spent()) || has_time(); ++i) {
    if (outcomes_.size() > kMostOutcomesKept) outcomes_.clear();
    if (!step(edited(ground_.sketch, several_changes(ground_, dice)))) return;
  }
}

const Outcome& Surveyor::run(const Sketch& sketch, Trial trial, bool* is_new) {
  static const Outcome senseless{.complaint = "no such tensors can be made"};
  if (is_new != nullptr) *is_new = false;
  if (!is_sensible(sketch)) return senseless;
  const auto [entry, is_first] = outcomes_.try_emplace({origins_->name_of(sketch), trial});
  Outcome& outcome = entry->second;
  if (!is_first) return outcome;
  if (is_new != nullptr) *is_new = true;
  outcome = (*run_trial_)(entry->first.first, trial, allowance_);
  work_left_ -= kWorkOfAnyTrial + outcome.work;
  if (!outcome.death.empty()) work_left_ -= outcome.hung ? kMostWorkOfASurvey / 2 : kWorkOfAFork;
  return outcome;
}

bool Surveyor::is_spent() const { return work_left_ <= 0; }

void Surveyor::keep(const Sketch& sketch) {
  std::string name = origins_->name_of(sketch);
  if (name != origins_->name_of(ground_.root) && !contains(found_.samples, name))
    found_.samples.push_back(std::move(name));
}

}  // namespace cct::search
