#include "checks/layout/rearrangement.h"

#include <ATen/ATen.h>
#include <absl/strings/str_cat.h>

#include "base/text.h"
#include "base/torch_errors.h"
#include "checks/experiment/custom_calls.h"
#include "checks/experiment/effort.h"
#include "checks/experiment/reference.h"
#include "compare/closeness.h"
#include "compare/magnitudes.h"
#include "compare/policy.h"
#include "exec/breadcrumbs.h"
#include "sample/layouts.h"
#include "subject/advice.h"
#include "subject/operators.h"
#include "subject/severity.h"

namespace cct::layout {
namespace {

struct Place {
  size_t step = 0;
  size_t slot = 0;

  auto operator<=>(const Place&) const = default;
};

// A model with many parameters has them tried in so many groups, and alone only if theirs fails.
// Those of one layer are neighbours, and so in different groups.
constexpr size_t kGroups = 8;
constexpr size_t kRunsForEachSlot = 40;

// Some slots in one layout, and the others contiguous.
struct Arrangement {
  std::string_view layout{};
  std::vector<Place> places{};
  Given given{};
  bool keeps_values = true;
};

Given all_packed(Given given) {
  for (Tensors& step : given) {
    for (at::Tensor& tensor : step) tensor = is_dense(tensor) ? packed(tensor) : tensor;
  }
  return given;
}

// The same values, with every slot contiguous.
Given contiguous_twin(const Arrangement& arrangement) {
  Given twin = arrangement.given;
  for (const auto [step, slot] : arrangement.places) twin[step][slot] = packed(twin[step][slot]);
  return twin;
}

// Whether the call alone gives other results once its arguments are contiguous.
bool depends_on_layout(const CustomCall& call, const Options& options) {
  Baseline alone(ExperimentKind::Operator, *call.subject, call.sample, {.seed = options.seed});
  if (alone.failure() || alone.drew_random_numbers()) return false;
  bool differs = false;
  throw_in([&] {
    const auto found =
        Reference(alone, options, all_packed(alone.given())).compare(0, alone.results(0));
    differs = found && found->doubt.empty();
  });
  return differs;
}

std::string fix_for(const at::Tensor& tensor, bool is_gradient) {
  if (tensor.is_conj() || tensor.is_neg()) {
    return advice("layout_mismatch/lazy_bit");
  }
  if (tensor.is_contiguous()) {
    return tensor.storage_offset() == 0 ? advice("layout_mismatch/idle_stride")
                                        : advice("layout_mismatch/offset");
  }
  return is_gradient ? advice("layout_mismatch/gradient") : advice("layout_mismatch/input");
}

class Rearrangement {
 public:
  Rearrangement(Baseline& plain, const Options& options, Ledger& ledger)
      : plain_(plain), options_(options), ledger_(ledger), packed_(plain.given()) {}

  void judge(Slots slots) {
    Arrangement own{.layout = "as the sample has it", .given = packed_};
    for (size_t step = 0; step < packed_.size(); ++step) {
      for (size_t slot = 0; slot < packed_[step].size(); ++slot) {
        if (!can_move({step, slot})) continue;
        movable_.push_back({step, slot});
        if (is_packed(packed_[step][slot])) continue;
        own.places.push_back({step, slot});
        packed_[step][slot] = packed(packed_[step][slot]);
      }
    }
    if (is_tagged_) ledger_.leave_out("its tags say that its arguments must keep their strides");
    if (movable_.empty()) return ledger_.leave_out("no tensor has another layout");
    if (throw_in([&] {
          reference_.emplace(plain_, options_, own.places.empty() ? Given{} : packed_);
        })) {
      return ledger_.leave_out("it refuses contiguous inputs");
    }
    if (slots != Slots::Together &&
        !Effort::affords(kRunsForEachSlot * std::min(movable_.size(), 2 * kGroups)))
      slots = Slots::Together;
    const bool is_own = is_users(plain_.subject().name());
    for (const Layout& layout : is_own ? layouts_for_kernels() : all_layouts())
      judge_layout(layout, slots);
    if (!own.places.empty() && faulty_.empty()) try_out(own, *reference_);
  }

 private:
  const Slot& slot_at(Place place) const { return plain_.steps()[place.step].slots[place.slot]; }

  bool keeps_strides(Place place) const { return place.step == 0 && is_tagged_; }

  // A write through one of two aliases shows in the other, which moving either would change.
  bool can_move(Place place) const {
    const Slot& slot = slot_at(place);
    const auto is_tied = [&](const Slot& other) {
      return &other != &slot && (slot.written || other.written) && is_dense(other.tensor) &&
             other.tensor.is_alias_of(slot.tensor);
    };
    if (keeps_strides(place) && is_dense(slot.tensor) && !slot.tensor.is_contiguous()) return false;
    return is_dense(slot.tensor) && std::ranges::none_of(plain_.steps()[place.step].slots, is_tied);
  }

  void judge_layout(const Layout& layout, Slots slots) {
    const bool keeps_values = layout.values == Layout::Values::Same;
    Arrangement together{.layout = layout.name, .given = packed_, .keeps_values = keeps_values};
    std::vector<Arrangement> groups(std::min(kGroups, movable_.size()), together);
    size_t count = 0;
    for (const Place place : movable_) {
      if (contains(faulty_, &slot_at(place)) || (slot_at(place).written && !keeps_values)) continue;
      if (layout.changes_strides && keeps_strides(place)) continue;
      // An input of one value is a singular point of too many functions.
      if (layout.values == Layout::Values::AllEqual && place.step == 0) continue;
      const at::Tensor tensor = layout.of(packed_[place.step][place.slot]);
      if (!tensor.defined()) continue;
      Arrangement& group = groups[count++ % kGroups];
      group.places.push_back(place);
      group.given[place.step][place.slot] = tensor;
    }
    for (const Arrangement& group : groups) {
      const bool is_cleared = slots == Slots::Together || (count > 2 * kGroups && is_clean(group));
      for (const Place place : group.places) {
        Arrangement alone{layout.name, {place}, packed_, keeps_values};
        alone.given[place.step][place.slot] = group.given[place.step][place.slot];
        if (!is_cleared && !agrees(alone)) continue;
        together.places.push_back(place);
        together.given[place.step][place.slot] = group.given[place.step][place.slot];
      }
    }
    std::ranges::sort(together.places);
    if (together.places.size() > (slots == Slots::Together ? 0 : 1)) agrees(together);
  }

  bool is_clean(const Arrangement& group) {
    bool agrees = true;
    const auto run = [&] {
      Reference reference(plain_, options_, contiguous_twin(group));
      for (size_t step = 0; step < group.given.size() && agrees; ++step) {
        agrees = !reference.compare(step, plain_.run_step(step, copy_tensors(group.given[step])));
      }
    };
    return !throw_in(run) && agrees;
  }

  bool agrees(const Arrangement& arrangement) {
    if (arrangement.keeps_values) return try_out(arrangement, *reference_);
    const Given contiguous = contiguous_twin(arrangement);
    std::optional<Reference> reference;
    // Repeated values may be outside its domain, as the rows of a matrix to invert are.
    return !throw_in([&] { reference.emplace(plain_, options_, contiguous); }) &&
           try_out(arrangement, *reference);
  }

  std::string describe(const Arrangement& arrangement) const {
    const auto names =
        names_of(arrangement.places, [&](Place place) { return slot_at(place).name; });
    return absl::StrCat(join_as_prose(names), names.size() == 1 ? " is " : " are ",
                        arrangement.layout);
  }

  bool try_out(const Arrangement& arrangement, Reference& reference) {
    // Random numbers go to elements in the order of their memory.
    const bool compares = !plain_.drew_random_numbers() || arrangement.places.front().step > 0;
    if (!compares)
      ledger_.leave_out("it draws random numbers, so its values were only checked to be finite");
    for (size_t step = 0; step < arrangement.given.size(); ++step) {
      leave_breadcrumb(absl::StrCat(plain_.steps()[step].phase, " when ", describe(arrangement)));
      Tensors results;
      const std::optional<Throw> thrown =
          throw_in([&] { results = plain_.run_step(step, copy_tensors(arrangement.given[step])); });
      if (thrown) {
        judge_throw(arrangement, step, *thrown);
        return false;
      }
      const auto found =
          compares ? reference.compare(step, results) : reference.find_new_nan(step, results);
      if (!found) continue;
      if (reference.is_of_ties(step, results, found->index) &&
          !differs_off_ties(arrangement, step)) {
        ledger_.leave_out("a result was not compared where it depends on its inputs' last digits");
        return false;
      }
      if (found->doubt.empty()) {
        add(kMismatch, arrangement, step, found->text, culprit_of(arrangement, step, found->index));
      } else {
        ledger_.doubt(absl::StrCat("when ", describe(arrangement), ", ", found->text, ", but ",
                                   found->doubt));
      }
      return false;
    }
    ledger_.count_run();
    return true;
  }

  // A tie may decide one element, and the layout another. But the repeats of an expanded tensor are
  // ties that cannot be broken.
  bool differs_off_ties(const Arrangement& arrangement, size_t step) {
    if (!arrangement.keeps_values) return false;
    Arrangement beside = arrangement;
    for (const auto [its_step, slot] : movable_) {
      at::Tensor& tensor = beside.given[its_step][slot];
      const double share = policy::kMoveUnits * Format(tensor.scalar_type()).unit;
      tensor = moving(share, slot, Ties::Broken)(tensor);
    }
    bool differs = false;
    throw_in([&] {
      Reference reference(plain_, options_, contiguous_twin(beside));
      const Tensors results = plain_.run_up_to(step, beside.given);
      const auto found = reference.compare(step, results);
      differs = found && found->doubt.empty();
    });
    return differs;
  }

  void judge_throw(const Arrangement& arrangement, size_t step, const Throw& thrown) {
    // LibTorch resolves a lazy bit of a written tensor only for an operator that returns it first.
    const bool is_beyond_libtorch =
        is_users(plain_.subject().name()) && says(thrown.message, TorchError::UnresolvedLazyBit);
    if (step == 0 && (is_beyond_libtorch || !says(thrown.message, TorchError::InternalAssert))) {
      return ledger_.leave_out("it refuses a call when " + describe(arrangement));
    }
    add(kThrows, arrangement, step,
        absl::StrCat("the ", plain_.steps()[step].phase, " throws: ", thrown.message), thrown.site);
  }

  // The first operator inside that goes wrong by itself, or else whatever made the result.
  Site culprit_of(const Arrangement& arrangement, size_t step, size_t result) {
    if (!options_.explain) return {};
    for (const CustomCall& call : custom_calls_of(plain_, arrangement.given)) {
      if (depends_on_layout(call, options_)) return call.site;
    }
    Site site = where_made([&] { return plain_.run_up_to(step, arrangement.given).at(result); });
    site.op.clear();
    return site;
  }

  void add(const char* rule, const Arrangement& arrangement, size_t step, std::string_view what,
           const Site& site) {
    const Place first = arrangement.places.front();
    Finding finding{.rule = rule,
                    .message = absl::StrCat("When ", describe(arrangement), ", ", what,
                                            what.ends_with('.') ? "" : "."),
                    .at = slot_at(first).name,
                    .phase = plain_.steps()[step].phase,
                    .fix = fix_for(arrangement.given[first.step][first.slot], first.step > 0)};
    // Few real tensors have that bit, where every conj() of a complex one is lazy.
    if (arrangement.given[first.step][first.slot].is_neg()) {
      mark_fragile(finding, "a lazily negated view, such as z.conj().imag");
    }
    for (const Place place : arrangement.places) {
      faulty_.push_back(&slot_at(place));
      finding.notes.push_back(
          {absl::StrCat(slot_at(place).name, " has ",
                        describe_layout(arrangement.given[place.step][place.slot]), ".")});
    }
    if (rule == kMismatch && !site.op.empty()) {
      finding.notes.push_back({site.op + " is the call that depends on its arguments' layout."});
    }
    ledger_.add(located(std::move(finding), site));
  }

  Baseline& plain_;
  const Options& options_;
  Ledger& ledger_;
  Given packed_;
  bool is_tagged_ = is_tagged_for_strides(plain_.subject());
  std::vector<Place> movable_;
  std::vector<const Slot*> faulty_;  // One layout of a slot is enough to report.
  std::optional<Reference> reference_;
};

}  // namespace

void judge_layouts(Baseline& plain, Slots slots, const Options& options, Ledger& ledger) {
  Rearrangement(plain, options, ledger).judge(slots);
}

}  // namespace cct::layout
