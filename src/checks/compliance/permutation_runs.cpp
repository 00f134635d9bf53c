#include "checks/compliance/permutation_runs.h"

#include <absl/cleanup/cleanup.h>
#include <absl/strings/str_cat.h>

#include <algorithm>

#include "base/text.h"
#include "checks/compliance/trace.h"
#include "compare/closeness.h"
#include "exec/breadcrumbs.h"
#include "intercept/router.h"
#include "wrapper/rules.h"
#include "wrapper/tensor.h"

namespace cct {
namespace {

// A consequence of a fault, where the other rules name the fault itself.
bool is_symptom(const Violation& violation) {
  return violation.rule == rules::kValueMismatch || violation.rule == rules::kThrowsWhenWrapped;
}

bool is_alias_query(const Violation& violation) {
  return stack_has_function(violation.stack, "isSharedStorageAlias");
}

Tensors wrap_by(std::string_view letters, Tensors tensors) {
  for (size_t i = 0; i < tensors.size(); ++i) {
    if (letters.at(i) == kWrapped) tensors[i] = wrap(std::move(tensors[i]));
  }
  return tensors;
}

}  // namespace

PermutationRuns::PermutationRuns(Baseline& plain, Referee& referee, const Options& options,
                                 bool reuse)
    : plain_(plain),
      referee_(referee),
      judge_({.tolerance = options.tolerance},
             plain.reruns({}, std::bind_front(&PermutationRuns::run_unjudged, this)),
             Sides::SameKernels),
      dependence_(plain),
      settings_{.strict = options.strict,
                .stacks = options.explain,
                .trap = options.trap,
                .reuse = reuse},
      tracer_(options.trace == nullptr ? nullptr : make_tracer(*options.trace)),
      observer_(tracer_.get()),
      trace_(options.trace) {}

std::vector<Fault> PermutationRuns::run(const Permutation& permutation) {
  current_ = permutation;
  judge_.forget_candidate();
  const bool was_under_mode = std::exchange(under_mode_, permutation == kModeRun);
  if (under_mode_) {
    letters_.clear();
    for (const Step& step : plain_.steps()) letters_.append(step.slots.size(), kWrapped);
  } else {
    letters_ = permutation;
  }
  if (trace_ != nullptr && observer_ == tracer_.get())
    *trace_ << "permutation " << current_ << '\n';

  size_t first = 0;
  while (under_mode_ == was_under_mode && first < outcomes_.size() &&
         outcomes_[first].letters == letters_of(first)) {
    ++first;
  }
  const bool answered_overlaps = referee_.answers_overlap_queries();
  run_from(first);
  if (referee_.answers_overlap_queries() != answered_overlaps) run_from(first = 0);
  // A backward may use up what its forward saved, which is legal where it runs only once.
  if (first > 0 && outcomes_.size() > first && has_symptom()) run_from(0);
  if (referee_.subject_asked_for_storage() || (referee_.storage_requests() > 0 && has_symptom())) {
    look_behind_stand_in();
  }
  if (plain_.subject().may_be_random()) drop_chance_mismatch();
  return faults();
}

std::vector<Fault> PermutationRuns::rerun(const Permutation& permutation, StepObserver& observer) {
  const absl::Cleanup restore = [this, trap = std::exchange(settings_.trap, false)] {
    settings_.trap = trap;
    observer_ = tracer_.get();
  };
  observer_ = &observer;
  outcomes_.clear();
  return run(permutation);
}

std::vector<Fault> PermutationRuns::interrupt() {
  outcomes_.push_back({.violations = referee_.take_violations()});
  return faults();
}

void PermutationRuns::run_from(size_t first) {
  outcomes_.resize(first);
  referee_.forget_storage_requests();
  while (outcomes_.size() < plain_.steps().size() &&
         (outcomes_.empty() || !outcomes_.back().stopped)) {
    const size_t step = outcomes_.size();
    outcomes_.push_back(run_step(step, letters_of(step)));
  }
}

PermutationRuns::Outcome PermutationRuns::run_step(size_t step, std::string_view letters) {
  const Step& planned = plain_.steps()[step];
  leave_breadcrumb(planned.phase, current_);
  Tensors tensors = wrap_by(letters, copy_slots(planned.slots));
  const size_t letters_so_far = letters.data() + letters.size() - letters_.data();
  settings_.all_wrapped = letters_.find(kPlain) >= letters_so_far;
  referee_.begin(settings_);

  Outcome outcome{.letters = std::string(letters)};
  Tensors results;
  std::optional<Violation> thrown;
  if (observer_ != nullptr) observer_->begin_step(planned, tensors);
  try {
    const StackBase base;
    const Routing usual = settings_.reuse ? Routing::Aten : Routing::Wrappers;
    const RouterScope router(under_mode_ ? Routing::Mode : usual);
    std::optional<ObserverScope> observing;
    if (observer_ != nullptr) observing.emplace(*observer_);
    results = plain_.run_step(step, std::move(tensors));
    if (observer_ != nullptr) observer_->end_step();
    for (const at::Tensor& result : results) inspect(result, "the end of the run");
  } catch (const std::exception& error) {
    thrown = referee_.origin_of(error);
    thrown->rule = rules::kThrowsWhenWrapped;
    thrown->message = "It throws, where the plain run does not: " + message_of(error);
  }
  outcome.violations = referee_.take_violations();
  const bool was_fatal = std::ranges::any_of(outcome.violations, &Violation::fatal);
  outcome.stopped = was_fatal || thrown;
  if (thrown && !was_fatal) outcome.violations.push_back(*std::move(thrown));
  if (!outcome.stopped) compare(step, results, outcome);

  if (trace_ != nullptr && observer_ == tracer_.get()) {
    for (const Violation& violation : outcome.violations) {
      *trace_ << "  ! " << violation.rule << ": " << violation.message << '\n';
    }
  }
  return outcome;
}

// A path for subclasses may round worse than the plain one, which the judge sees in a wider dtype.
Tensors PermutationRuns::run_unjudged(Baseline& other, size_t step, Tensors tensors) const {
  Referee unheard;
  tensors = wrap_by(letters_of(step), std::move(tensors));
  Tensors results = [&] {
    const RouterScope router(under_mode_ ? Routing::Mode : Routing::Wrappers);
    return other.run_step(step, std::move(tensors));
  }();
  for (at::Tensor& result : results) result = at::Tensor(unwrap(result));
  return results;
}

void PermutationRuns::compare(size_t step, const Tensors& results, Outcome& outcome) {
  const auto add = [&](std::string_view rule, const std::string& name, std::string_view how) {
    outcome.violations.push_back(
        {.rule = rule, .at = name, .message = absl::StrCat(name, " ", how, ".")});
    outcome.stopped = outcome.stopped || rule == rules::kValueMismatch;
  };
  if (results.size() != plain_.results(step).size()) {
    add(rules::kValueMismatch, "the number of outputs", "differs from the plain run's");
    return;
  }
  const bool wants_wrapped = settings_.strict && settings_.all_wrapped && !under_mode_;
  for (size_t i = 0; i < results.size(); ++i) {
    const at::Tensor& actual = unwrap(results[i]);
    const at::Tensor& expected = plain_.results(step)[i];
    std::optional<Difference> difference;
    if ((actual.defined() || expected.defined()) && !identical(actual, expected)) {
      difference = judge_.difference(std::to_string(i), actual, expected, step);
    }
    if (difference && difference->doubt.empty()) {
      add(rules::kValueMismatch, plain_.experiment().names(step)[i], difference->description);
    } else if (difference) {
      doubt_ = difference->doubt;
    } else if (wants_wrapped && is_wrappable(results[i]) && dependence_.holds_of(step, i)) {
      add(rules::kPlainOutput, plain_.experiment().names(step)[i],
          "depends on wrapped inputs, and comes back plain");
    }
  }
}

// For runs that only this class looks at. The result puts the settings back.
std::function<void()> PermutationRuns::quietly() {
  const auto restore = [this, settings = settings_, observer = observer_, trace = trace_] {
    std::tie(settings_, observer_, trace_) = std::tie(settings, observer, trace);
  };
  settings_.trap = false;
  observer_ = nullptr;
  trace_ = nullptr;
  return restore;
}

// See Note [A wrapper has two storages].
void PermutationRuns::look_behind_stand_in() {
  constexpr int kMostAliasQueries = 32;
  std::vector<Outcome> with_stand_ins = std::move(outcomes_);
  const absl::Cleanup restore = quietly();
  settings_.stand_ins = 0;
  settings_.stacks = true;
  for (int i = 0; i < kMostAliasQueries; ++i) {
    run_from(0);
    const std::vector<Violation>& violations = outcomes_.back().violations;
    const auto access = std::ranges::find(violations, rules::kDataPtr, &Violation::rule);
    if (access != violations.end() && !is_alias_query(*access)) return;
    if (!outcomes_.back().stopped || referee_.storage_requests() <= settings_.stand_ins) break;
    settings_.stand_ins = referee_.storage_requests();
  }
  outcomes_ = std::move(with_stand_ins);
  // The experiment no longer holds what these steps produced, so none may be reused.
  outcomes_.front().letters = "?";
}

// The plain run's repeats may all miss what a generator of the subject's own seldom draws. A
// wrapped run that drew it does not draw it again and again.
void PermutationRuns::drop_chance_mismatch() {
  constexpr int kRepeats = 3;
  const auto mismatches = [this] {
    return std::ranges::count(outcomes_.back().violations, rules::kValueMismatch,
                              &Violation::rule) > 0;
  };
  if (!mismatches()) return;
  const absl::Cleanup restore = quietly();
  for (int i = 0; i < kRepeats && mismatches(); ++i) run_from(0);
  if (!mismatches()) doubt_ = "two runs of one permutation disagree";
}

std::string_view PermutationRuns::letters_of(size_t step) const {
  size_t begin = 0;
  for (size_t i = 0; i < step; ++i) begin += plain_.steps()[i].slots.size();
  return std::string_view(letters_).substr(begin, plain_.steps()[step].slots.size());
}

bool PermutationRuns::has_symptom() const {
  return std::ranges::any_of(outcomes_.back().violations, is_symptom);
}

std::vector<Fault> PermutationRuns::faults() const {
  std::vector<Fault> faults;
  for (size_t step = 0; step < outcomes_.size(); ++step) {
    for (const Violation& violation : outcomes_[step].violations) {
      faults.push_back({violation, step});
    }
  }
  return faults;
}

}  // namespace cct
