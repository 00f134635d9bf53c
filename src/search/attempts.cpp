#include "search/attempts.h"

#include <absl/strings/str_split.h>

#include "base/random.h"
#include "base/text.h"
#include "search/repairs.h"
#include "search/roles.h"
#include "search/shape_mutations.h"
#include "search/sketch_name.h"
#include "subject/operators.h"

namespace cct::search {
namespace {

// Each is about its time, beside that of a refused call.
constexpr double kWorkOfARepeat = 0.1;
constexpr double kWorkOfAValidCall = 3;
constexpr double kCallsToOneWork = 15;
constexpr double kElementsToOneWork = 1000;
constexpr double kWorkOfADeath = 100;
constexpr double kWorkOfAHang = 7000;

constexpr size_t kTriesToShrink = 60;
constexpr size_t kTriesForEachArgument = 10;
constexpr size_t kDeathsThatCondemn = 3;
constexpr size_t kMostRemembered = size_t{1} << 20;
constexpr size_t kRepeatsThatEndASearch = 5000;
constexpr size_t kRefusalsBeforeMetaIsDoubted = 1000;
constexpr double kLargestHarmlessNumber = 16;
constexpr double kSmallNumber = 4;
constexpr double kLargestFactor = 64;
constexpr int64_t kElementsBesideALargeNumber = 1024;

// The product of its numbers that are not small: a kernel's loops may well be that long.
double magnitude_of(const Sketch& sketch) {
  double product = 1;
  const auto is_a_size = [&](double number) {
    return std::ranges::any_of(sketch.tensors(), [&](const TensorSketch* tensor) {
      return contains(tensor->sizes, static_cast<int64_t>(std::min<double>(number, kMostElements)));
    });
  };
  for (const Term& term : sketch.terms) {
    for (const c10::IValue& item : term.items) {
      const bool is_number = term->kind != Kind::Dtype && (item.isInt() || item.isDouble());
      const double size = is_number ? std::abs(item.toScalar().toDouble()) : 0;
      if (!std::isfinite(size) || size <= kSmallNumber || is_a_size(size)) continue;
      product *= std::min(size / kSmallNumber, kLargestFactor);
    }
  }
  return product;
}

bool is_affordable(const Sketch& sketch, const Sketch& base) {
  if (!is_sensible(sketch)) return false;
  const double growth = magnitude_of(sketch) / magnitude_of(base);
  return growth <= kLargestHarmlessNumber / kSmallNumber ||
         (growth <= kLargestFactor &&
          sketch.elements() <= std::max(base.elements(), kElementsBesideALargeNumber));
}

// What a death may be put down to: "stride=0" and the like, and a few kinds of those.
std::vector<std::string> suspects_in(const Sketch& sketch, std::string_view name) {
  std::vector<std::string> suspects =
      absl::StrSplit(name.substr(base_of(name).size()), '+', absl::SkipEmpty());
  if (std::ranges::count(sketch.tensors(), 0, &TensorSketch::numel) > 0)
    suspects.emplace_back("empty");
  for (const Term& term : sketch.terms) {
    const bool is_number =
        term->kind == Kind::Int && term.items.size() == 1 && term.items[0].isInt();
    if (is_number && std::abs(static_cast<double>(term.items[0].toInt())) > 2) {
      suspects.push_back(term->argument.name() + (term.items[0].toInt() < 0 ? " low" : " high"));
    }
  }
  return suspects;
}

double work_of(const Outcome& outcome) {
  if (!outcome.death.empty()) return outcome.hung ? kWorkOfAHang : kWorkOfADeath;
  return (outcome.is_valid() ? kWorkOfAValidCall : 1) +
         (static_cast<double>(outcome.calls + (4 * outcome.results)) / kCallsToOneWork) +
         (static_cast<double>(outcome.elements) / kElementsToOneWork);
}

// Whether a sound operator may well take long over it, or run out of memory.
bool asks_for_much(const Sketch& sketch) {
  const auto is_large = [](const c10::IValue& item) {
    return (item.isInt() || item.isDouble()) &&
           !(std::abs(item.toScalar().toDouble()) <= kLargestHarmlessNumber);
  };
  return std::ranges::any_of(sizes_in(sketch), is_large) ||
         std::ranges::any_of(sketch.terms, [&](const Term& term) {
           return std::ranges::any_of(term.items, is_large);
         });
}

// Whether there is nothing in the call that could fail to fit something else.
bool is_uniform(const Sketch& sketch) {
  const auto is_like_main = [&](const TensorSketch* tensor) {
    const TensorSketch& main = *sketch.main_tensor();
    return tensor->sizes == main.sizes && tensor->dtype == main.dtype;
  };
  return !sketch.holds_places() && std::ranges::all_of(sketch.tensors(), is_like_main) &&
         std::ranges::none_of(sketch.terms,
                              [](const Term& term) { return term->kind == Kind::Int; });
}

bool is_of_a_tensor(std::string_view change, const Sketch& sketch) {
  return std::ranges::any_of(sketch.terms, [&](const Term& term) {
    return term->kind == Kind::Tensor &&
           term->argument.name() == change.substr(0, change.find_first_of(".="));
  });
}

// The argument that an overrun's complaint ends with, or else all of them.
std::set<size_t> victims_of(const Sketch& sketch, const Outcome& overrun) {
  const std::vector<size_t> named =
      arguments_in(overrun.complaint.substr(overrun.complaint.rfind(' ')), sketch);
  std::set<size_t> victims(named.begin(), named.end());
  for (size_t i = 0; named.empty() && i < sketch.terms.size(); ++i) victims.insert(i);
  return victims;
}

void keep_first(std::optional<Attempt>& first, const Sketch& sketch, const Outcome& outcome) {
  if (!first) first = {sketch, outcome};
}

}  // namespace

Attempts::Attempts(const Origins& origins, RunTrial run_trial, std::optional<c10::ScalarType> dtype)
    : origins_(&origins), run_trial_(std::move(run_trial)), dtype_(dtype) {
  const std::optional<c10::OperatorHandle> op = operator_of(*origins.subject());
  meta_ =
      op && op->hasKernelForDispatchKey(c10::DispatchKey::Meta) ? Meta::Unproven : Meta::Useless;
}

void Attempts::allow(double work) {
  work_left_ = work;
  repeats_in_a_row_ = 0;
}

void Attempts::allow_for(double seconds) { time_allowed_ = std::chrono::duration<double>(seconds); }

bool Attempts::is_spent() const {
  const bool has_time = std::chrono::steady_clock::now() - start_ < time_allowed_;
  return (work_left_ <= 0 && !has_time) || repeats_in_a_row_ > kRepeatsThatEndASearch;
}

std::optional<Attempt> Attempts::run_if_new(Sketch sketch) {
  if (tried_.size() == kMostRemembered) tried_.clear();
  if (records_.size() >= kMostRemembered / 16) records_.clear();
  const std::string name = origins_->name_of(sketch);
  if (is_affordable(sketch, origins_->base_of(sketch)) && !is_deadly(sketch, name) &&
      tried_.insert(derive_seed(0, name)).second) {
    repeats_in_a_row_ = 0;
    Outcome outcome = run(sketch);
    return Attempt{std::move(sketch), std::move(outcome)};
  }
  ++repeats_in_a_row_;
  work_left_ -= kWorkOfARepeat;
  return std::nullopt;
}

// Each death costs a worker, and a second one of the same cause says nothing new.
bool Attempts::is_deadly(const Sketch& sketch, std::string_view name) const {
  return deaths_ > 0 &&
         std::ranges::any_of(suspects_in(sketch, name), [&](const std::string& change) {
           const auto found = records_.find(change);
           return found != records_.end() && found->second.deaths >= kDeathsThatCondemn &&
                  4 * found->second.deaths > found->second.trials;
         });
}

Outcome Attempts::run(Sketch& sketch) {
  Outcome outcome = run_once(sketch);
  std::vector<uint64_t> constants = outcome.constants;
  std::ranges::copy_if(outcome.ignored, std::back_inserter(constants), [&](size_t argument) {
    return is_usually_constant(*sketch.terms[argument].parameter);
  });
  for (const size_t argument : constants) {
    for (TensorSketch& tensor : sketch.terms[argument].tensors) tensor.is_constant = true;
  }
  if (!constants.empty()) outcome = run_once(sketch);
  // Every check would wait for it in turn, and its indices may well be to blame.
  if (outcome.hung && (sketch.holds_places() || asks_for_much(sketch))) {
    outcome.complaint = outcome.death;
  }
  if (outcome.overran || !outcome.death.empty()) sort_out(sketch, outcome);
  return outcome;
}

// The real kernel has the last word while it is safe to ask, or a Meta kernel that refuses too much
// would hide its own fault.
Outcome Attempts::run_once(const Sketch& sketch) {
  if (dtype_ && std::ranges::count(sketch.tensors(), dtype_, &TensorSketch::dtype) == 0) {
    work_left_ -= kWorkOfARepeat;
    return {.complaint = "no argument has the dtype"};
  }
  ++count_;
  const std::string name = origins_->name_of(sketch);
  const auto trial = [&](Trial kind) {
    Outcome outcome = run_trial_(name, kind);
    // An operator that keeps dying has less and less to show.
    if (!outcome.death.empty()) work_left_ -= kWorkOfADeath * static_cast<double>(deaths_++) / 20;
    work_left_ -= kind == Trial::OnMeta && outcome.death.empty() ? 1 : work_of(outcome);
    return outcome;
  };
  if (is_trusting() && meta_ != Meta::Useless) {
    const Outcome on_meta = trial(Trial::OnMeta);
    refusals_by_meta_ += on_meta.is_valid() ? 0 : 1;
    if (!on_meta.death.empty() ||
        (meta_ == Meta::Unproven && refusals_by_meta_ > kRefusalsBeforeMetaIsDoubted)) {
      meta_ = Meta::Useless;
    } else if (!on_meta.is_valid()) {
      return {.complaint = on_meta.complaint};
    }
  }
  const Outcome outcome = trial(Trial::Whole);
  if (outcome.is_valid()) work_left_ -= std::min(magnitude_of(sketch), kLargestFactor) / 8;
  has_got_in_ = has_got_in_ || outcome.is_valid();
  for (const std::string& change : suspects_in(sketch, name)) {
    // Until then, a shape that comes with a death may be the only one that gets so far.
    if (!has_got_in_ && is_of_a_tensor(change, sketch)) continue;
    ++records_[change].trials;
    if (!outcome.death.empty()) records_[change].deaths += outcome.hung ? kDeathsThatCondemn : 1;
  }
  if (outcome.is_valid() && meta_ == Meta::Unproven) {
    meta_ = trial(Trial::OnMeta).is_valid() ? Meta::Proven : Meta::Useless;
  }
  return outcome;
}

void Attempts::sort_out(const Sketch& sketch, const Outcome& outcome) {
  if (outcome.overran) {
    if (fault_) return;
    const bool is_fault =
        !sketch.holds_places() &&
        (outcome.got_past_forward || is_uniform(sketch) || checks_every_size(sketch));
    if (!is_fault) trusted_.merge(victims_of(sketch, outcome));
    return keep_first(is_fault ? fault_ : precondition_, sketch, outcome);
  }
  const bool ran_out = outcome.hung || matches_any("*allocated more*,*bad_alloc*", outcome.death);
  if (outcome.is_valid()) return;  // The checks will meet it again, and say where.
  if (ran_out && asks_for_much(sketch)) return keep_first(precondition_, sketch, outcome);
  if (is_uniform(sketch)) return keep_first(fault_, sketch, outcome);
  if (is_trusting() || doubtful_death_) return;
  const bool is_excused = sketch.holds_places() && survives_other_indices(sketch);
  keep_first(is_excused ? precondition_ : doubtful_death_, sketch, outcome);
}

// Then its own checks have accepted the sizes as they are.
bool Attempts::checks_every_size(const Sketch& sketch) {
  const size_t count = sketch.tensors().size();
  if (count < 2 || is_trusting()) return false;
  for (size_t place = 0; place < count; ++place) {
    for (size_t dim = 0; dim < sketch.tensors()[place]->sizes.size(); ++dim) {
      Sketch other = sketch;
      ++other.tensor(place).sizes[dim];
      const Outcome outcome = run_once(other);
      if (outcome.is_valid() || outcome.overran || !outcome.death.empty()) return false;
    }
  }
  return true;
}

bool Attempts::survives_other_indices(const Sketch& sketch) {
  const Ints sizes = sizes_in(sketch);
  const int64_t rows = sizes.empty() ? 1 : sizes.front();
  using Filling = std::pair<Fill, int64_t>;
  return std::ranges::any_of(
      std::array<Filling, 3>{{{Fill::Full, 0}, {Fill::Offsets, rows}, {Fill::Full, 1}}},
      [&](const Filling& filling) {
        Sketch other = sketch;
        for (TensorSketch* tensor : other.tensors()) {
          if (tensor->holds_places()) std::tie(tensor->fill, tensor->bound) = filling;
        }
        return run_once(other).is_valid();
      });
}

bool Attempts::overruns_on_a_closer_look(const Sketch& sketch) {
  return is_trusting() && run_trial_(origins_->name_of(sketch), Trial::Tight).overran;
}

Attempt Attempts::plainest(Attempt best, const Sketch& plain, Goal goal, Judge is_as_good) {
  const size_t tries = kTriesToShrink + (kTriesForEachArgument * plain.terms.size());
  shrink(best.sketch, plain, goal, tries, [&](Sketch candidate) {
    Outcome outcome = run(candidate);
    Attempt attempt{std::move(candidate), std::move(outcome)};
    if (!is_as_good(attempt)) return false;
    best = std::move(attempt);
    return true;
  });
  return best;
}

const Attempt* Attempts::fault() const {
  if (fault_) return &*fault_;
  return doubtful_death_ && !is_trusting() ? &*doubtful_death_ : nullptr;
}

const Attempt* Attempts::broken_precondition() const {
  return precondition_ ? &*precondition_ : nullptr;
}

}  // namespace cct::search
