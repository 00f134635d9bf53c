#include "checks/vmap/batching.h"

#include <ATen/ATen.h>
#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>

#include <deque>

#include "base/text.h"
#include "base/torch_errors.h"
#include "checks/experiment/effort.h"
#include "checks/experiment/forensics.h"
#include "checks/experiment/reference.h"
#include "exec/breadcrumbs.h"
#include "exec/vmap.h"
#include "intercept/router.h"
#include "sample/layouts.h"
#include "subject/advice.h"
#include "subject/checks.h"
#include "subject/operators.h"
#include "wrapper/rules.h"
#include "wrapper/tensor.h"

namespace cct::vmap {
namespace {

// Other values that are most likely as valid: scaling keeps signs, order and definiteness, and
// rolling keeps ranges and sums. Sorted integers may be offsets, and stay.
at::Tensor neighbour_of(const at::Tensor& tensor) {
  if (is_inexact(tensor))
    return (tensor.to(widened(tensor.scalar_type())) * 0.8125).to(tensor.dtype());
  if (tensor.dim() == 0 || tensor.size(-1) < 2) return tensor.clone();
  const at::Tensor numbers = tensor.to(at::kLong);
  return numbers.diff().ge(0).all().item<bool>() ? tensor.clone() : tensor.roll(1, -1);
}

bool is_unsupported(const std::string& message) {
  return says(message, TorchError::GapOfTransform) || says(message, TorchError::BeyondVmap);
}

class Batching {
 public:
  Batching(Baseline& plain, const Options& options, Ledger& ledger)
      : plain_(plain), step_(plain.steps().size() - 1), options_(options), ledger_(ledger) {}

  void judge() {
    std::vector<size_t> all;
    std::vector<size_t> written;
    for (size_t i = 0; i < slots().size(); ++i) {
      if (!is_dense(slots()[i].tensor)) return ledger_.leave_out("vmap takes only dense tensors");
      all.push_back(i);
      if (slots()[i].written) written.push_back(i);
    }
    if (all.empty()) return ledger_.leave_out("it takes no tensor");
    if (asks_about_overlap()) {
      return ledger_.leave_out("it asks whether tensors overlap, which crashes LibTorch's vmap");
    }
    // A batch cannot be written into a tensor that is none.
    std::vector<std::vector<size_t>> choices;
    constexpr size_t kRunsForEachChoice = 40;
    const bool tries_each = all.size() == 1 || Effort::affords(kRunsForEachChoice * all.size());
    for (const size_t i : tries_each ? all : std::vector{all.front()}) {
      std::vector<size_t> choice;
      std::ranges::set_union(written, std::array{i}, std::back_inserter(choice));
      if (!contains(choices, choice)) choices.push_back(std::move(choice));
    }
    if (!contains(choices, all)) choices.push_back(all);
    for (std::vector<size_t>& choice : choices) {
      batched_ = std::move(choice);
      if (run_loop() && !try_each_place()) return;
    }
  }

 private:
  const std::vector<Slot>& slots() const { return plain_.steps()[step_].slots; }
  const std::string& phase() const { return plain_.steps()[step_].phase; }

  bool is_rule() const { return step_ == 0 && plain_.subject().schema() != nullptr; }

  // The inputs and results of a forward, which a backward operator takes, must go on fitting each
  // other.
  bool is_saved(const Slot& slot) const {
    return absl::StrContains(plain_.subject().name(), "_backward") &&
           !slot.name.starts_with("grad");
  }

  // A wrapper notices the question, and survives it.
  bool asks_about_overlap() {
    if (!is_users(plain_.subject().name())) return false;
    Referee referee;
    try {
      if (step_ > 0) plain_.run_up_to(step_ - 1, plain_.given());
      Tensors tensors = copy_slots(slots());
      for (at::Tensor& tensor : tensors) tensor = wrap(std::move(tensor));
      const RouterScope router(Routing::Wrappers);
      plain_.run_step(step_, std::move(tensors));
      return false;
    } catch (const std::exception&) {
      return referee.answers_overlap_queries();
    }
  }

  bool run_loop() {
    leave_breadcrumb(phase() + " in a loop");
    for (const bool alike : {false, true}) {
      entries_.fill(plain_.given());
      loop_.clear();
      const auto run = [&] {
        for (size_t i = 0; i < slots().size(); ++i) {
          const bool is_batched = contains(batched_, i);
          if (!is_batched && is_packed(slots()[i].tensor)) continue;
          const at::Tensor first = entries_[0][step_][i] = packed(slots()[i].tensor);
          entries_[1][step_][i] =
              alike || !is_batched || is_saved(slots()[i]) ? first.clone() : neighbour_of(first);
        }
        for (const Given& entry : entries_) loop_.emplace_back(plain_, options_, entry);
      };
      if (!throw_in(run)) return true;
    }
    ledger_.leave_out("it refuses contiguous inputs");
    return false;
  }

  // Returns false at a fault. Slots that are batched together get different places.
  bool try_each_place() {
    int64_t most_dims = 0;
    for (const size_t i : batched_) most_dims = std::max(most_dims, slots()[i].tensor.dim());
    const size_t before = ledger_.findings().size();
    Ints places(batched_.size());
    bool goes_on = try_out(places);
    for (int64_t turn = batched_.size() > 1 ? 0 : 1; goes_on && most_dims > 0 && turn <= most_dims;
         ++turn) {
      for (size_t n = 0; n < places.size(); ++n) {
        places[n] = (turn + static_cast<int64_t>(n)) % (slots()[batched_[n]].tensor.dim() + 1);
      }
      goes_on = try_out(places);
    }
    return ledger_.findings().size() == before;
  }

  // A rule must take any strides. Other code may call view, so its entries are each contiguous.
  at::Tensor whole_batch(size_t slot, int64_t place) const {
    const int64_t in_memory = is_rule() ? place : 0;
    return stack_of_two(entries_[0][step_][slot], entries_[1][step_][slot], in_memory)
        .movedim(in_memory, place)
        .tensor_data();
  }

  Tensors run_batched(const Ints& places) {
    if (step_ > 0) plain_.run_up_to(step_ - 1, entries_[0]);
    Tensors tensors = copy_tensors(entries_[0][step_]);
    for (size_t n = 0; n < batched_.size(); ++n)
      tensors[batched_[n]] = whole_batch(batched_[n], places[n]);
    const VmapLevel level;
    for (size_t n = 0; n < batched_.size(); ++n)
      tensors[batched_[n]] = level.batch(tensors[batched_[n]], places[n]);
    return plain_.run_step(step_, std::move(tensors));
  }

  // Whether a plain call goes wrong too on a slice of the batch, which is for `layout` to report.
  bool fails_on_slices(const Ints& places) {
    Given sliced = entries_[0];
    for (size_t n = 0; n < batched_.size(); ++n) {
      sliced[step_][batched_[n]] = whole_batch(batched_[n], places[n]).select(places[n], 0);
    }
    bool differs = true;
    throw_in(
        [&] { differs = loop_[0].compare(step_, plain_.run_up_to(step_, sliced)).has_value(); });
    if (differs) ledger_.leave_out("it does not take the strides that a slice of a batch has");
    return differs;
  }

  std::string describe(const Ints& places) const {
    std::vector<std::string> parts(places.size());
    for (size_t n = 0; n < places.size(); ++n) {
      parts[n] = absl::StrCat(slots()[batched_[n]].name, " at dim ", places[n]);
    }
    return "vmap over " + join_as_prose(parts);
  }

  bool try_out(const Ints& places) {
    leave_breadcrumb(absl::StrCat(phase(), " under ", describe(places)));
    Tensors results;
    if (const std::optional<Throw> thrown = throw_in([&] { results = run_batched(places); })) {
      if (!blames_compliance(/*threw=*/true, thrown->message) && !fails_on_slices(places)) {
        judge_throw(places, *thrown);
      }
      return false;
    }
    for (int64_t index = 0; index < VmapLevel::kBatchSize; ++index) {
      Tensors entry = results;
      for (at::Tensor& result : entry) result = entry_of(result, index);
      const std::optional<Reference::Disagreement> found = loop_[index].compare(step_, entry);
      if (!found) continue;
      if (!found->doubt.empty()) {
        ledger_.doubt(
            absl::StrCat("under ", describe(places), ", ", found->text, ", but ", found->doubt));
      } else if (!fails_on_slices(places) && !blames_compliance(/*threw=*/false)) {
        const auto again = [&] { return entry_of(run_batched(places).at(found->index), index); };
        add(kMismatch, places, absl::StrCat("entry ", index, " is not the loop's: ", found->text),
            options_.explain ? where_made(again) : Site{});
      }
      return false;
    }
    ledger_.count_run();
    return true;
  }

  void judge_throw(const Ints& places, const Throw& thrown) {
    if (is_unsupported(thrown.message)) {
      ledger_.leave_out(absl::StrCat("vmap does not support the ", phase(), ": ", thrown.message));
    } else {
      add(kThrows, places, absl::StrCat("the ", phase(), " throws: ", thrown.message), thrown.site);
    }
  }

  // Code that breaks a rule of compliance breaks under vmap too. That finding names the cause.
  bool blames_compliance(bool threw, const std::string& message = "") {
    if (says(message, TorchError::GapOfTransform)) return false;
    Options options = options_;
    options.permutation.clear();
    options.trace = nullptr;
    options.fail_on_pytorch = true;  // Whose fault it is, is decided for this check as a whole.
    const Check& check = *find_checks({compliance_check_of(phase())})->front();
    bool blames = false;
    for (Finding& finding : run_check(check, plain_.subject(), plain_.sample(), options).findings) {
      if (finding.phase != phase() || finding.only_under_mode ||
          (finding.rule == rules::kValueMismatch) == threw) {
        continue;
      }
      finding.failing = 0;
      finding.examples.clear();
      finding.notes.push_back({threw ? "Real vmap throws: " + message : "Real vmap differs too."});
      ledger_.add(std::move(finding));
      blames = true;
    }
    return blames;
  }

  std::string fix_for(const Ints& places) const {
    if (!is_rule()) {
      return advice("vmap_mismatch");
    }
    return std::ranges::count(places, 0) == std::ssize(places) ? advice("vmap_mismatch/rule")
                                                               : advice("vmap_mismatch/dim");
  }

  void add(const char* rule, const Ints& places, std::string_view what, const Site& site) {
    ledger_.add(located({.rule = rule,
                         .message = absl::StrCat("Under ", describe(places), ", ", what,
                                                 what.ends_with('.') ? "" : "."),
                         .at = slots()[batched_.front()].name,
                         .phase = phase(),
                         .fix = fix_for(places)},
                        site));
  }

  Baseline& plain_;
  size_t step_;
  const Options& options_;
  Ledger& ledger_;
  std::vector<size_t> batched_;
  std::array<Given, VmapLevel::kBatchSize> entries_;
  std::deque<Reference> loop_;
};

}  // namespace

void judge_last_step(Baseline& plain, const Options& options, Ledger& ledger) {
  Batching(plain, options, ledger).judge();
}

}  // namespace cct::vmap
