#include "checks/reference/far_offsets.h"

#include <ATen/ATen.h>
#include <absl/strings/str_cat.h>

#include "checks/experiment/forensics.h"
#include "checks/reference/far_memory.h"
#include "checks/reference/observation.h"
#include "exec/breadcrumbs.h"
#include "exec/meter.h"
#include "sample/layouts.h"
#include "subject/advice.h"
#include "subject/forwarding.h"
#include "subject/operators.h"

namespace cct {
namespace {

constexpr size_t kMostTensorsPlaced = 6;
constexpr int64_t kRowsThatShowATable = 3;

class FarRuns {
 public:
  FarRuns(const Subject& subject, const Sample& sample, const Options& options, bool gradients)
      : execution_(subject, sample, {.seed = options.seed, .gradients = gradients}),
        expected_(observe_reference(execution_).observation),
        judge_({.tolerance = options.tolerance}, observed_reruns(execution_), Sides::SameKernels) {}

  bool is_random() const { return execution_.has_ever_drawn(); }
  const std::vector<Slot>& slots() const { return execution_.slots(); }

  // How a run so placed differs: empty if it does not, and nothing if it throws.
  std::optional<std::string> difference(const FarPlacement& placement) {
    return difference_of(*with_far_arguments(execution_.subject(), placement), execution_.sample());
  }

  // The same for a run on other arguments.
  std::optional<std::string> difference_of(const Subject& subject, const Sample& sample) {
    Execution::Setup setup = execution_.setup();
    setup.writes_like = &execution_;
    Observation actual;
    // A kernel may go through all of a table.
    const auto run = [&] {
      Meter meter;
      const SubjectPtr limited = meter.limited(borrowed(subject), kMostWork);
      Execution execution(*limited, sample, setup);
      actual = observe(execution);
    };
    if (const auto thrown = throw_in(run)) {
      last_error_ = thrown->message;
      return std::nullopt;
    }
    const NamedTensors found = actual.all();
    for (const auto& [name, tensor] : expected_.all()) {
      const std::optional<Difference> differs =
          judge_.difference(name, find_tensor(found, name), tensor);
      if (differs && differs->doubt.empty()) return absl::StrCat(name, " ", differs->description);
    }
    return "";
  }

  // As `difference`, but a run that throws is entered as one that was left out.
  std::string difference_when(std::string_view when, const FarPlacement& placement,
                              Ledger& ledger) {
    const std::optional<std::string> found = difference(placement);
    if (!found) ledger.leave_out(absl::StrCat("it gives no result when ", when, ": ", last_error_));
    return found.value_or("");
  }

  // Whether it goes wrong on rows with any gap between them, which is another fault.
  bool ignores_strides_of(size_t slot) {
    Sample gapped = execution_.sample();
    size_t place = 0;
    gapped.args = map_tensors(gapped.args, [&](const at::Tensor& tensor) {
      if (place++ != slot) return tensor;
      return with_gaps_between_rows(tensor).requires_grad_(tensor.requires_grad());
    });
    return !difference_of(execution_.subject(), gapped).value_or("").empty();
  }

  RawStack last_store() {
    return where_stored([&] { return observe(execution_).all().at(0).tensor; });
  }

 private:
  static constexpr double kMostWork = 30 * Meter::kWorkOfASecond;

  Execution execution_;
  Observation expected_;
  Judge judge_;
  std::string last_error_;
};

Finding overflow_of(const Slot& slot, std::string_view when, std::string_view difference,
                    const RawStack& stack) {
  return {.rule = kOffsetOverflow,
          .message = absl::StrCat("When ", when, ", ", difference, "."),
          .at = slot.name,
          .phase = difference.starts_with("grad(") ? "backward" : "forward",
          .frames = resolve_stack(stack),
          .fix = advice("offset_overflow")};
}

void judge_far_rows(FarRuns& runs, size_t tensors, const Options& options, Ledger& ledger) {
  for (size_t i = 0; i < tensors; ++i) {
    const Slot& slot = runs.slots()[i];
    if (!can_lie_far_apart(slot.tensor)) continue;
    const std::string when =
        absl::StrCat("the last row of ", slot.name, " starts past element 2^31");
    const PinnedBreadcrumb crumb(absl::StrCat("a call with the rows of ", slot.name, " far apart"));
    const std::string differs = runs.difference_when(when, {i}, ledger);
    if (differs.empty() || runs.ignores_strides_of(i)) continue;
    return ledger.add(
        overflow_of(slot, when, differs, options.explain ? runs.last_store() : RawStack()));
  }
}

void judge_far_table(FarRuns& runs, size_t table, size_t indices, const Options& options,
                     Ledger& ledger) {
  const Slot& slot = runs.slots()[table];
  const int64_t rows = rows_before_far_end(slot.tensor, runs.slots()[indices].tensor);
  // They are its indices if a few more rows change nothing once they follow, and only then.
  if (rows == 0 || runs.difference({table, indices, kRowsThatShowATable}) != "" ||
      runs.difference({table, indices, kRowsThatShowATable, /*moves_indices=*/false}) == "") {
    return;
  }
  const PinnedBreadcrumb crumb(absl::StrCat("a call with a huge ", slot.name));
  const std::string when =
      absl::StrCat(slot.name, " has ", rows + slot.tensor.size(0), " rows, and ",
                   runs.slots()[indices].name, " points at those past element 2^31");
  const std::string differs = runs.difference_when(when, {table, indices, rows}, ledger);
  if (differs.empty()) return;
  ledger.add(overflow_of(slot, when, differs, options.explain ? runs.last_store() : RawStack()));
}

}  // namespace

void judge_far_offsets(const Subject& subject, const Sample& sample, const Options& options,
                       Ledger& ledger) {
  const Tensors given = slot_tensors_in(sample.args);
  const auto shares_memory = [&](const at::Tensor& tensor) {
    return is_dense(tensor) && std::ranges::count_if(given, [&](const at::Tensor& other) {
                                 return is_dense(other) && other.is_alias_of(tensor);
                               }) > 1;
  };
  if (!main_device(sample).is_cpu() || std::ranges::any_of(given, shares_memory)) return;
  const size_t tensors = std::min(given.size(), kMostTensorsPlaced);
  if (!is_tagged_for_strides(subject) && std::ranges::any_of(given, can_lie_far_apart)) {
    FarRuns runs(subject, sample, options, /*gradients=*/true);
    if (runs.is_random()) return;  // Random numbers go to elements in the order of their memory.
    judge_far_rows(runs, tensors, options, ledger);
  }
  std::optional<FarRuns> forward;  // A table's gradient would be as large.
  for (size_t indices = 0; indices < tensors; ++indices) {
    for (size_t table = 0; table < tensors; ++table) {
      if (table == indices || rows_before_far_end(given[table], given[indices]) == 0) continue;
      if (!forward) forward.emplace(subject, sample, options, /*gradients=*/false);
      judge_far_table(*forward, table, indices, options, ledger);
    }
  }
}

}  // namespace cct
