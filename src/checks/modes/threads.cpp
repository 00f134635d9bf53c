// One thread against several.
#include "exec/threads.h"

#include <ATen/ATen.h>
#include <absl/strings/str_cat.h>

#include <ctime>

#include "base/python.h"
#include "checks/experiment/contract_check.h"
#include "checks/experiment/overruns.h"
#include "checks/modes/modes.h"
#include "search/sketch_name.h"
#include "subject/advice.h"

namespace cct::modes {
namespace {

// `parallel_for` keeps up to 32,768 elements to one thread, at its usual grain size.
constexpr int64_t kElementsForSeveralThreads = 100'000;
constexpr int64_t kMostElementsOfAResult = 1'000'000;
// No count of calls or elements shows that a kernel's own loops take quadratic time.
constexpr std::clock_t kLongestRunToGrow = CLOCKS_PER_SEC / 20;
constexpr int kTriesAtARace = 4;

int64_t most_elements(const Tensors& tensors) {
  int64_t most = 0;
  for (const at::Tensor& tensor : tensors)
    most = std::max(most, is_dense(tensor) && tensor.dim() > 0 ? tensor.numel() : 0);
  return most;
}

// One that leaves a remainder of every size.
int odd_thread_count(const std::vector<Slot>& slots) {
  for (const int count : {3, 5, 7}) {
    const auto is_divided = [&](const Slot& slot) { return slot.tensor.numel() % count == 0; };
    if (std::ranges::none_of(slots, is_divided)) return count;
  }
  return 11;
}

// Nothing if the subject takes no more rows.
std::optional<Sample> large_enough_to_split(Baseline& plain, const Options& options) {
  std::optional<Sample> large;
  for (int64_t elements = most_elements(slot_tensors_in(plain.sample().args));
       elements > 0 && elements < kElementsForSeveralThreads;
       elements = most_elements(slot_tensors_in(large->args))) {
    const std::clock_t start = std::clock();
    Sample next;
    if (throw_in([&] { next = with_more_rows(large.value_or(plain.sample())); }) ||
        overrun_result(plain.subject(), next, {.seed = options.seed}, /*explain=*/false))
      break;
    const Baseline grown(plain.kind(), plain.subject(), next,
                         {.seed = options.seed, .writes_like = &plain.execution()});
    if (grown.failure()) break;
    large = std::move(next);
    if (most_elements(grown.results(0)) > kMostElementsOfAResult ||
        std::clock() - start > kLongestRunToGrow)
      break;
  }
  return large;
}

bool differs_with_threads(Calls& calls, std::string_view on, int tries) {
  Reference alone(calls.plain(), calls.options(), calls.plain().given(), Sides::OtherKernels);
  const int odd = odd_thread_count(calls.slots());
  for (int i = 0; i < tries; ++i) {
    const int threads = i % 2 == 0 ? odd : 2;
    const auto run = [&] {
      Results results;
      with_threads(threads, [&] { results = calls.run(); });
      return results;
    };
    if (const auto fault = calls.fault_in(
            absl::StrCat("with ", threads, " threads in place of one", on), run, &alone)) {
      calls.report(kThreadMismatch, *fault, advice("thread_mismatch"));
      return true;
    }
  }
  return false;
}

void judge_on_one_thread(Calls& calls) {
  if (differs_with_threads(calls, "", calls.is_users() ? 2 : 1) || !calls.is_users() ||
      !calls.has_kernel())
    return;
  // Once for each search is enough.
  const Sample& sample = calls.plain().sample();
  if (sample.origin != nullptr ||
      (sample.name.starts_with(search::kGuess) && sample.name != search::kGuess))
    return;
  const std::optional<Sample> large = large_enough_to_split(calls.plain(), calls.options());
  if (!large) return;
  PlainRuns plain(calls.plain().subject(), *large, calls.options().seed);
  Calls larger(plain.longest(), calls.options(), calls.ledger());
  const auto first = std::ranges::find_if(larger.slots(), [](const Slot& slot) {
    return is_dense(slot.tensor) && slot.tensor.dim() > 0;
  });
  differs_with_threads(
      larger, c10::str(", and rows added until ", first->name, " is ", first->tensor.sizes()),
      kTriesAtARace);
}

}  // namespace

void judge_threads(Calls& calls) {
  // Nothing shows whether C++ has loops of its own.
  if (calls.execution().device().is_cpu() && (python() == nullptr || calls.has_kernel()))
    with_threads(1, [&] { judge_on_one_thread(calls); });
}

}  // namespace cct::modes
