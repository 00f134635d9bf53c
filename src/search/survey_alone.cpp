#include <set>

#include "base/text.h"
#include "exec/meter.h"
#include "search/repairs.h"
#include "search/roles.h"
#include "search/surveyor.h"

namespace cct::search {
namespace {

// The default checks of a sample take about this many trials' work, for each of its tensors.
constexpr double kTrialsInChecksOfASlot = 12;
constexpr double kWorkOfAllChecks = 3 * Meter::kWorkOfASecond;
constexpr double kShareOfWorkAlone = 0.3;
constexpr size_t kMostKeptForNews = 12;
// PyTorch's own operators and formulas are not on trial.
constexpr size_t kMostKindsOfComposedCode = 4;
constexpr int64_t kBlockAndOne = 257;

class LoneSurveyor final : private Surveyor {
 public:
  using Surveyor::Surveyor;

  Surveyed survey(const Sketch& root) && {
    if (!start_from(root, Trial::Plain)) {
      // The checks say so themselves.
      if (!first_.is_too_costly && !first_.hung) found_.obstacle.clear();
      return std::move(found_);
    }
    work_left_ *= kShareOfWorkAlone;
    remember(first_);
    remember(ground_.outcome);
    find_dimensions([this](Dimension& dimension) { return is_dimension(dimension); });
    const std::vector<Sketch> of_each_kind = one_of_each_kind();
    for (const Sketch& sketch : of_each_kind) try_out(sketch);
    go_through(lists(), [this](const Sketch& sketch) { return try_out(sketch).death.empty(); });

    size_t left = has_own_code() ? of_each_kind.size() : kMostKindsOfComposedCode;
    for (const Sketch& sketch : of_each_kind) {
      if (left > 0 && is_usable(sketch, run(sketch, Trial::Plain)) && keep_if_affordable(sketch))
        --left;
    }
    if (!found_.fault && checks_sizes_) found_.fault = std::move(unchecked_size_);
    if (!found_.fault && !found_.broken_precondition)
      found_.broken_precondition = std::move(unchecked_size_);
    return std::move(found_);
  }

 private:
  bool has_own_code() const {
    return ground_.outcome.has_kernel || ground_.outcome.has_own_backward;
  }

  // What the checks get even if it behaves as the example does, the most telling first.
  std::vector<Sketch> one_of_each_kind() {
    Edits edits = {together(
        {with_twist(Twist::Redrawn), with_twist(Twist::Within20), value_changes(ground_).front()})};
    for (const Dimension& each : ground_.dimensions)
      edits.push_back(with_size(ground_, each, each.size + 1));
    edits.push_back(together({with_twist(Twist::Redrawn), value_changes(ground_).front()}));
    const bool has_schema = origins_->subject()->schema() != nullptr;
    std::ranges::move(option_changes(ground_, /*changes_numbers=*/has_schema),
                      std::back_inserter(edits));
    for (const Edits& strings : changes_of_checked_strings(Trial::Plain))
      std::ranges::copy(strings, std::back_inserter(edits));
    const Edits configs = config_changes(ground_);
    std::ranges::copy(configs | std::views::take(ground_.outcome.configs),
                      std::back_inserter(edits));
    for (const Twist twist : {Twist::AllNegative, Twist::Small, Twist::Within200}) {
      if (suits(twist, ground_)) edits.push_back(with_twist(twist));
    }
    for (const Twist twist : {Twist::Within2000, Twist::ZeroRow}) {
      if (ground_.outcome.has_own_backward && suits(twist, ground_))
        edits.push_back(with_twist(twist));
    }
    for (const Dimension& each : ground_.dimensions) edits.push_back(with_size(ground_, each, 1));
    for (const c10::ScalarType dtype : other_dtypes(ground_)) {
      if (has_own_code()) edits.push_back(with_dtype(dtype));
    }
    for (const Dimension& each : ground_.dimensions) {
      edits.push_back(with_size(ground_, each, kBlockAndOne));
      if (each.is_first_dim()) edits.push_back(with_size(ground_, each, 0));
    }
    std::vector<Sketch> sketches;
    for (const Edit& edit : edits) sketches.push_back(edited(ground_.sketch, edit));
    return sketches;
  }

  // These are run under guards, and are kept only for something new.
  std::vector<Edits> lists() const {
    std::vector<Edits> all = {config_changes(ground_), {}};
    for (const Dimension& each : ground_.dimensions) all.push_back(size_changes(ground_, each));
    for (const Twist twist :
         {Twist::AllPositive, Twist::Clustered, Twist::ShiftedUp, Twist::ShiftedDown})
      all[1].push_back(with_twist(twist));
    if (!other_dtypes(ground_).empty() && !ground_.outcome.has_state)
      all[1].push_back(with_dtype(at::kComplexFloat));
    return all;
  }

  // If twice the size and half of it both fit, then so must any other.
  bool is_dimension(Dimension& dimension) {
    const int64_t own = dimension.size;
    if (own == 1 && !dimension.is_in(0)) return false;
    const auto at_size = [&](int64_t size) {
      return edited(ground_.sketch, dimension.resized(size));
    };
    bool is_taken_at_all = false;
    for (const int64_t size : {2 * own, own / 2, own + 1}) {
      if (size < 2 && (own != 2 || size != 1)) continue;
      const Outcome& outcome = run(at_size(size), Trial::Plain);
      const bool is_accident = outcome.overran || !outcome.death.empty();
      checks_sizes_ =
          checks_sizes_ || (!outcome.is_valid() && !is_accident && !outcome.is_too_costly);
      if (is_accident && size != own + 1 && !is_everywhere(dimension)) {
        if (!unchecked_size_ && !holds_places()) unchecked_size_ = {at_size(size), outcome};
        return false;
      }
      if (size > 1 && size < own && outcome.is_valid()) dimension.least = size;
      is_taken_at_all = is_taken_at_all || (size > 1 && (outcome.is_valid() || is_accident));
    }
    return is_taken_at_all;
  }

  // Then no other size is left that it could have to fit.
  bool is_everywhere(const Dimension& dimension) const {
    const std::vector<const TensorSketch*> tensors = ground_.sketch.tensors();
    for (size_t place = 0; place < tensors.size(); ++place) {
      if (!tensors[place]->sizes.empty() && !dimension.is_in(place)) return false;
    }
    return !dimension.is_apart && !holds_places() && !has_integers();
  }

  bool has_integers() const {
    return std::ranges::any_of(ground_.sketch.terms,
                               [](const Term& term) { return term->kind == Kind::Int; });
  }

  // Few kernels check the indices that they are given.
  bool holds_places() const {
    return ground_.sketch.holds_places() ||
           std::ranges::any_of(ground_.sketch.terms, [](const Term& term) {
             return is_usually_constant(*term.parameter);
           });
  }

  bool may_break_a_precondition(const Sketch& sketch) const {
    const bool has_other_numbers = !std::ranges::equal(
        sketch.terms, ground_.sketch.terms,
        [](const Term& a, const Term& b) { return a->kind != Kind::Int || a.items == b.items; });
    const auto is_plain = [](const TensorSketch* tensor) { return tensor->twist == Twist::None; };
    const bool keeps_indices = sketch.elements() >= ground_.sketch.elements() &&
                               std::ranges::all_of(sketch.tensors(), is_plain);
    return has_other_numbers || (holds_places() && !keeps_indices);
  }

  // Outside its domain, a function promises nothing.
  bool is_usable(const Sketch& sketch, const Outcome& outcome) const {
    const Outcome& usual = ground_.outcome;
    const bool has_elements = sketch.main_tensor() == nullptr || sketch.main_tensor()->numel() > 0;
    return outcome.is_valid() && !outcome.overran &&
           (outcome.is_unwritten ||
            (outcome.has_nan <= usual.has_nan && outcome.has_infinity <= usual.has_infinity)) &&
           (has_elements || has_own_code());
  }

  // Returns whether any of it is new.
  bool remember(const Outcome& outcome) {
    const size_t before = features_.size();
    features_.insert(outcome.features.begin(), outcome.features.end());
    features_.insert(outcome.mishaps.begin(), outcome.mishaps.end());
    if (outcome.is_unwritten) features_.insert(1);
    if (outcome.gradient_has_nan) features_.insert(2);
    return features_.size() > before;
  }

  const Outcome& try_out(const Sketch& sketch) {
    bool is_new = false;
    const Outcome& outcome = run(sketch, Trial::Plain, &is_new);
    if (is_new && outcome.is_valid()) ++found_.tried;
    if (outcome.overran || (!outcome.death.empty() && !outcome.is_valid())) {
      const bool is_excused = may_break_a_precondition(sketch) || outcome.hung;
      std::optional<Attempt>& first = is_excused ? found_.broken_precondition : found_.fault;
      if (!first) first = {sketch, outcome};
    } else if (is_usable(sketch, outcome) && !is_complex_by_accident(sketch, outcome) &&
               remember(outcome) && kept_for_news_ < kMostKeptForNews) {
      if (keep_if_affordable(sketch)) ++kept_for_news_;
    }
    return outcome;
  }

  bool is_complex_by_accident(const Sketch& sketch, const Outcome& outcome) const {
    const auto is_complex = [](const Sketch& each) {
      return each.main_tensor() != nullptr && c10::isComplexType(each.main_tensor()->dtype);
    };
    return is_complex(sketch) && !is_complex(ground_.sketch) &&
           (outcome.backward_throws ||
            std::ranges::includes(ground_.outcome.features, outcome.features));
  }

  bool keep_if_affordable(const Sketch& sketch) {
    const Outcome& outcome = run(sketch, Trial::Plain);
    const size_t before = found_.samples.size();
    const double work = (outcome.work + kWorkOfAnyTrial) * kTrialsInChecksOfASlot *
                        static_cast<double>(outcome.slots + 1);
    // The first is worth more than the others together.
    if (work > (before == 0 ? 3 * kWorkOfAllChecks : work_for_checks_)) return false;
    keep(sketch);
    if (found_.samples.size() > before) work_for_checks_ -= work;
    return found_.samples.size() > before;
  }

  std::set<uint64_t> features_;
  size_t kept_for_news_ = 0;
  double work_for_checks_ = kWorkOfAllChecks;
  // A subject that refuses some sizes is taken to accept the others on purpose.
  bool checks_sizes_ = false;
  std::optional<Attempt> unchecked_size_;
};

}  // namespace

Surveyed survey_alone(const Origins& origins, const Sketch& root, const SurveyOptions& options,
                      const RunMeteredTrial& run_trial) {
  return LoneSurveyor(origins, options, run_trial).survey(root);
}

}  // namespace cct::search
