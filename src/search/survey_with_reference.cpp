#include "base/text.h"
#include "search/repairs.h"
#include "search/sketch_name.h"
#include "search/surveyor.h"

namespace cct::search {
namespace {

constexpr size_t kStepsOfWandering = 60;
constexpr size_t kFailuresThatEndWandering = 3;
constexpr size_t kMostBroadcasts = 16;
constexpr int64_t kRowsForFarOffsets = 5;
// A second or a third sample that fails alike may have another cause.
constexpr size_t kMostSamplesOfAFailure = 3;

class ComparingSurveyor final : private Surveyor {
 public:
  using Surveyor::Surveyor;

  Surveyed survey(const Sketch& root) && {
    if (!start_from(root, Trial::Screened)) return std::move(found_);
    allowance_.failures = first_.failures;
    found_.had_compiler_off = first_.is_compiled;
    note(ground_.sketch, ground_.outcome);
    if (!ground_.outcome.is_differentiable) trial_ = Trial::ScreenedForward;
    const auto step = [this](const Sketch& sketch) { return is_worth_going_on(compare(sketch)); };
    if (ground_.outcome.is_specialized) {
      go_through({value_changes(ground_), value_changes_of_each(ground_)}, step);
      return std::move(found_);
    }

    find_dimensions([this](Dimension& dimension) { return is_dimension(dimension); });
    std::ranges::copy_if(
        other_dtypes(ground_), std::back_inserter(ground_.dtypes),
        [this](c10::ScalarType dtype) { return is_taken(compare(with_dtype(dtype))); });
    try_complex();
    try_far_offsets();
    try_negative_indices();
    if (const auto masks = mask_changes(ground_); masks && is_taken(compare(masks->masked)))
      compare(masks->sunken);
    go_through(lists(), step);
    // Last and beyond the budget: a broadcast that fails must not crowd out the plainer calls.
    for (const Dimension& dimension : tied_ | std::views::take(kMostBroadcasts)) {
      if (!is_worth_going_on(compare(dimension.resized(1)))) break;
    }
    size_t failures = 0;
    wander(kStepsOfWandering, [&](const Sketch& sketch) {
      return is_worth_going_on(compare(sketch)) || ++failures < kFailuresThatEndWandering;
    });
    return std::move(found_);
  }

 private:
  std::vector<Edits> lists() {
    std::vector<Edits> all = {value_changes(ground_),
                              value_changes_of_each(ground_),
                              value_changes_at_other_sizes(ground_),
                              layout_changes(ground_),
                              gradient_changes(ground_),
                              batch_changes(ground_),
                              index_changes(ground_),
                              config_changes(ground_),
                              option_changes(ground_, /*changes_numbers=*/true)};
    for (const Dimension& each : ground_.dimensions) all.push_back(size_changes(ground_, each));
    for (const c10::ScalarType dtype : ground_.dtypes)
      all.push_back(changes_in_dtype(ground_, dtype));
    std::ranges::move(changes_of_checked_strings(trial_), std::back_inserter(all));
    return all;
  }

  bool is_dimension(Dimension& dimension) {
    const int64_t own = dimension.size;
    for (const int64_t size : {2 * own, own / 2, own + 1, own + 2}) {
      if (size < 2 || !compare(dimension.resized(size)).is_valid()) continue;
      for (const int64_t least : {int64_t{2}, own / 2}) {
        if (least > 1 && least < dimension.least && is_taken(compare(dimension.resized(least))))
          dimension.least = least;
      }
      return true;
    }
    if (own > 1) tied_.push_back(dimension);
    return false;
  }

  // Real formulas run on complex numbers by accident, and their derivatives are then wrong. So only
  // code that has a path for them is held to its gradients there.
  void try_complex() {
    if (other_dtypes(ground_).empty() || ground_.outcome.has_state ||
        ground_.outcome.is_interpreted)
      return;
    const Sketch complex = edited(ground_.sketch, with_dtype(at::kComplexFloat));
    const Outcome& own = run(complex, Trial::Plain);
    if (!own.is_valid()) return;
    const bool has_a_path =
        !std::ranges::includes(run(ground_.sketch, Trial::Plain).features, own.features);
    const Edit as_asked = [has_a_path](Sketch& sketch) {
      for (TensorSketch* tensor : sketch.tensors())
        tensor->is_constant = tensor->is_constant || !has_a_path;
    };
    const Outcome& outcome = compare(edited(complex, as_asked));
    if (!is_taken(outcome) || !outcome.failures.empty()) return;
    const Ground in_complex{.sketch = edited(complex, as_asked)};
    for (const Edit& layout : layout_changes(in_complex))
      compare(edited(in_complex.sketch, layout));
  }

  // Only a full comparison looks for those. They take three rows or more.
  void try_far_offsets() {
    Edits edits = {together({})};
    for (const Dimension& dimension : ground_.dimensions) {
      const auto is_leading = [](const Dimension::Part& part) { return part.dim == 0; };
      if (dimension.size < 3 && std::ranges::any_of(dimension.parts, is_leading))
        edits.push_back(dimension.resized(kRowsForFarOffsets));
    }
    for (const Edit& edit : edits) {
      const Sketch sketch = edited(ground_.sketch, edit);
      if (origins_->name_of(sketch) != kExample && !is_spent())
        note(sketch, run(sketch, Trial::Compared));
    }
  }

  // A kernel that checks no index leaves them all to its caller. One that does check has said that
  // it takes what it lets through.
  void try_negative_indices() {
    for (const IndexBounds& each : index_bounds(ground_)) {
      const Sketch too_large = edited(ground_.sketch, each.past_the_end);
      if (run(too_large, Trial::Reference).is_valid()) continue;
      const Outcome& own = run(too_large, Trial::Candidate);
      if (!own.is_valid() && !own.overran && own.death.empty()) compare(each.negative);
    }
  }

  bool is_worth_going_on(const Outcome& outcome) const {
    const auto is_telling = [&](const std::string& failure) {
      return !contains(first_.failures, failure) && !failure.starts_with("swallowed_nan");
    };
    return outcome.death.empty() && std::ranges::none_of(outcome.failures, is_telling);
  }

  const Outcome& compare(const Edit& edit) { return compare(edited(ground_.sketch, edit)); }

  const Outcome& compare(const Sketch& sketch) {
    bool is_new = false;
    const Outcome& outcome = run(sketch, trial_, &is_new);
    if (!outcome.death.empty()) {
      static const Outcome no_sample{.complaint = "the reference crashes or hangs on it"};
      const Outcome& alone = run(sketch, Trial::Reference);
      if (alone.overran || !alone.death.empty()) return no_sample;
    }
    if (is_new) note(sketch, outcome);
    return outcome;
  }

  void note(const Sketch& sketch, const Outcome& outcome) {
    if (!outcome.is_valid() || origins_->name_of(sketch) == origins_->name_of(ground_.root)) return;
    if (!outcome.refusal.empty()) {
      Surveyed::Refusal& refusal = found_.refusals[gist_of(outcome.refusal)];
      if (refusal.count++ > 0) return;
      refusal.text = outcome.refusal;
      refusal.first_change = join_as_prose(describe_changes(sketch, ground_.sketch));
      return;
    }
    ++found_.tried;
    if (outcome.is_in_doubt) ++found_.doubts;
    for (const std::string& failure :
         outcome.death.empty() ? outcome.failures : std::vector{outcome.death}) {
      const size_t most = failure.starts_with("swallowed_nan") ? 1 : kMostSamplesOfAFailure;
      if (!contains(first_.failures, failure) && ++times_seen_[failure] <= most) keep(sketch);
    }
  }

  Trial trial_ = Trial::Screened;
  std::map<std::string, size_t> times_seen_;
  // The reference may still broadcast a size that it ties to another.
  std::vector<Dimension> tied_;
};

}  // namespace

Surveyed survey_with_reference(const Origins& origins, const Sketch& root,
                               const SurveyOptions& options, const RunMeteredTrial& run_trial) {
  return ComparingSurveyor(origins, options, run_trial).survey(root);
}

}  // namespace cct::search
