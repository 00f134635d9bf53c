// What one call leaves behind for the next.
#include <ATen/ATen.h>
#include <absl/strings/str_cat.h>

#include "base/refusal.h"
#include "checks/experiment/effort.h"
#include "checks/experiment/overruns.h"
#include "checks/modes/modes.h"
#include "compare/closeness.h"
#include "subject/advice.h"

namespace cct::modes {
namespace {

constexpr size_t kMostOverwrittenAlone = 8;
constexpr const char* kAfterAnotherCall =
    "when a call on other values comes before its results are used";

// The usual judge would take a difference between two equal calls for the subject's noise.
std::optional<Fault> drift_in(Calls& calls, const Results& results) {
  Baseline& plain = calls.plain();
  for (size_t step = 0; step < results.size(); ++step) {
    for (size_t i = 0; i < std::min(results[step].size(), plain.results(step).size()); ++i) {
      const at::Tensor& found = results[step][i];
      const at::Tensor& wanted = plain.results(step)[i];
      if (!found.defined() || !wanted.defined() || identical(found, wanted)) continue;
      Judge judge({.tolerance = calls.options().tolerance}, {.may_be_random = false},
                  Sides::SameKernels);
      const std::string name = plain.experiment().names(step)[i];
      if (const std::optional<Difference> difference = judge.difference(name, found, wanted))
        return Fault{absl::StrCat(name, " ", difference->description), name,
                     plain.steps()[step].phase};
    }
  }
  return std::nullopt;
}

// A call on other arguments. Nothing if the subject takes none of those that are tried.
std::optional<Call> other_forward(Calls& calls, const Tensors& earlier, Calls::Draws draws) {
  std::optional<Call> call;
  for (const Change change : {Change::Bold, Change::Gentle}) {
    const Tensors inputs = calls.next_inputs(earlier);
    for (size_t i = 0; i < inputs.size(); ++i) {
      // LibTorch's kernels take some integers on trust, such as pivots.
      if (calls.is_argument(i) && (calls.is_users() || is_inexact(inputs[i])))
        overwrite(inputs[i], change);
    }
    if (!throw_in([&] { call = calls.forward(inputs, draws); })) break;
  }
  return call;
}

// A call with other sizes and other numbers, as far as the subject takes them.
void call_in_another_shape(Calls& calls) {
  const Subject& subject = calls.plain().subject();
  for (const bool grows : {true, false}) {
    // Sizes that do not fit are safe to try only under guard pages.
    if (grows && !calls.execution().device().is_cpu()) continue;
    const auto call = [&] {
      Sample other = grows ? with_more_rows(calls.plain().sample()) : calls.plain().sample();
      for (c10::IValue& arg : other.args) arg = arg.isDouble() ? arg.toDouble() / 2 : arg;
      if (grows && overrun_result(subject, other, {}, /*explain=*/false))
        refuse("it takes no such sizes");
      if (refusal_of(subject, other, calls.has_backward())) refuse("it takes no such call");
    };
    if (!throw_in(call)) return;
  }
}

// Two forwards and then their backwards, as in gradient accumulation or a pipeline.
class Interleaving {
 public:
  Results run(Calls& calls, Calls::Draws draws) {
    const Tensors inputs = calls.fresh_inputs();
    const Call first = calls.forward(inputs);
    Results results = {copy_results(first.effects.tensors)};
    const std::optional<Call> second = other_forward(calls, inputs, draws);
    if (!second) {
      calls.ledger().leave_out("it refuses other values, so no second call came between");
      return {};
    }
    note_changes(calls, 0, first.effects.outputs(), results[0]);
    if (!calls.has_backward() || overwritten) return results;
    const Tensors gradients = calls.backward(first);
    results.push_back(copy_results(gradients));
    throw_in([&] { calls.backward(*second); });  // Its outputs may have other sizes.
    note_changes(calls, 1, gradients, results[1]);
    return results;
  }

  std::optional<Fault> overwritten;

 private:
  void note_changes(Calls& calls, size_t step, c10::ArrayRef<at::Tensor> now,
                    const Tensors& before) {
    for (size_t i = 0; i < now.size() && !overwritten; ++i) {
      if (!is_dense(now[i]) || !has_changed(now[i], before[i])) continue;
      const std::string name = calls.plain().experiment().names(step)[i];
      overwritten = {absl::StrCat("the second call overwrites the first one's ", name), name,
                     calls.plain().steps()[step].phase};
    }
  }
};

// If so, another forward before it changes what it draws.
bool backward_draws(Calls& calls) {
  return calls.has_backward() && calls.plain().drew_random_numbers() &&
         calls.fault_in("after other random numbers were drawn", [&] {
           const Call call = calls.forward(calls.fresh_inputs());
           at::rand({1}, at::TensorOptions(calls.execution().device()));
           calls.execution().mark_generators();
           return calls.finish(call);
         });
}

// A cache of keys is written in part and returned whole by design. A workspace is all written.
bool reuses_a_buffer(Calls& calls) {
  const Tensors inputs = calls.fresh_inputs();
  const at::Tensor output = calls.forward(inputs).effects.tensors.at(0);
  Tensors next = calls.fresh_inputs();
  bool is_a_buffer = false;
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (calls.is_argument(i)) {
      overwrite(next[i], Change::Gentle);
    } else {
      next[i] = inputs[i];
      is_a_buffer = is_a_buffer ||
                    (calls.slots()[i].written && is_dense(output) && output.is_alias_of(inputs[i]));
    }
  }
  if (!is_a_buffer || output.numel() < 2) return false;
  const at::Tensor before = output.detach().clone();
  calls.forward(std::move(next));
  return output.detach().ne(before).all().item<bool>();
}

void judge_interleaving(Calls& calls) {
  const Calls::Draws draws = backward_draws(calls) ? Calls::Draws::TheSame : Calls::Draws::TheNext;
  Interleaving both;
  const std::optional<Fault> fault = calls.fault_in(kAfterAnotherCall, [&] {
    return calls.in_succession([&] { return both.run(calls, draws); });
  });
  if (both.overwritten) {
    calls.report(kResultOverwritten, *both.overwritten, advice("result_overwritten"));
  } else if (fault) {
    calls.report(kSharedContext, *fault, advice("shared_context"));
  }
}

void judge_buffers(Calls& calls) {
  bool is_reused = false;
  calls.exception_in(kAfterAnotherCall, [&] { is_reused = reuses_a_buffer(calls); });
  if (!is_reused) return;
  calls.report(
      kResultOverwritten,
      {"the second call overwrites the first one's output, which is a buffer", "output", "forward"},
      advice("result_overwritten"));
}

void judge_another_shape(Calls& calls) {
  const auto run = [&] {
    const Call first = calls.forward(calls.fresh_inputs());
    call_in_another_shape(calls);
    return calls.finish(first);
  };
  if (const auto fault =
          calls.fault_in("when a call with other sizes and numbers comes before its backward",
                         [&] { return calls.in_succession(run); }))
    calls.report(kSharedContext, *fault, advice("shared_context"));
}

// Returns whether it has found a fault. The call after the write is held to one on new tensors.
bool judge_reuse(Calls& calls, std::span<const size_t> slots, const std::string& name) {
  for (const Change change : {Change::Bold, Change::Gentle}) {
    const auto overwrite_all = [&](const Tensors& inputs) {
      return std::ranges::count_if(slots, [&](size_t i) { return overwrite(inputs[i], change); }) >
             0;
    };
    Given given = calls.plain().given();
    given[0] = calls.fresh_inputs();
    if (!overwrite_all(given[0])) continue;
    std::optional<Reference> anew;
    if (throw_in([&] { anew.emplace(calls.plain(), calls.options(), given); })) continue;

    const auto twice = [&] {
      Tensors inputs = calls.fresh_inputs();
      calls.finish(calls.forward(inputs));
      const Tensors unwritten = calls.fresh_inputs();
      for (size_t i = 0; i < inputs.size(); ++i) {
        if (calls.slots()[i].written) inputs[i] = unwritten[i];
        // A module may fit its parameters to its first batch. Any other such write is for `schema`.
        if (is_dense(inputs[i]) && has_changed(inputs[i].detach(), unwritten[i])) return Results{};
      }
      overwrite_all(inputs);
      return calls.finish(calls.forward(std::move(inputs)));
    };
    std::optional<Fault> fault = calls.fault_in(
        absl::StrCat("when ", name, " is overwritten after a call and is then used again"),
        [&] { return calls.in_succession(twice); }, &*anew);
    if (!fault) return false;
    fault->at = name;
    calls.report(kStaleCache, *fault, advice("stale_cache"));
    return true;
  }
  return false;
}

void judge_reused_inputs(Calls& calls) {
  std::vector<size_t> arguments;
  std::vector<size_t> parameters;
  for (size_t i = 0; i < calls.slots().size(); ++i) {
    const Slot& slot = calls.slots()[i];
    const auto writes_it = [&](const Slot& other) {
      return other.written && is_dense(other.tensor) && other.tensor.is_alias_of(slot.tensor);
    };
    if (!is_dense(slot.tensor)) continue;
    if (std::ranges::any_of(calls.slots(), writes_it)) {
      if (!slot.written) return;  // The first call changes it.
    } else if (calls.is_argument(i) ? calls.is_users() || is_inexact(slot.tensor)
                                    : slot.tensor.requires_grad()) {
      (calls.is_argument(i) ? arguments : parameters).push_back(i);
    }
  }
  // A cache may watch one argument and miss another.
  if (calls.is_users() && arguments.size() <= kMostOverwrittenAlone &&
      Effort::affords(4 * arguments.size())) {
    for (const size_t slot : arguments) {
      if (judge_reuse(calls, {&slot, 1}, calls.slots()[slot].name)) return;
    }
  } else if (judge_reuse(calls, arguments, "each argument")) {
    return;
  }
  judge_reuse(calls, parameters, "each parameter");
}

}  // namespace

bool judge_repetition(Calls& calls) {
  Results results;
  const char* setting = "when the same call is made again";
  std::optional<Fault> fault = calls.exception_in(setting, [&] { results = calls.run(); });
  if (!fault) fault = drift_in(calls, results);
  if (fault) {
    calls.report(kResultDrifts, *fault, advice("result_drifts"));
    return false;
  }
  if (calls.plain().subject().schema() != nullptr) return true;
  // A module may count its steps, or keep a cache of keys, in its attributes.
  const auto second_call = [&] {
    const Tensors inputs = calls.fresh_inputs();
    calls.finish(calls.forward(inputs));
    return calls.finish(calls.forward(calls.next_inputs(inputs)));
  };
  if (calls.exception_in(setting, [&] { results = calls.in_succession(second_call); }) ||
      drift_in(calls, results)) {
    calls.forgo_succession();
    calls.ledger().leave_out(
        "each call changes the module, so its attributes were put back after each");
  }
  return true;
}

void judge_sequences(Calls& calls) {
  judge_interleaving(calls);
  const auto is_clean = [&] { return calls.ledger().findings().empty(); };
  const bool has_state = !calls.slots().empty() && !calls.is_argument(calls.slots().size() - 1);
  if (is_clean() && has_state) judge_buffers(calls);
  if (is_clean() && calls.is_users() && calls.has_backward() && calls.has_kernel())
    judge_another_shape(calls);
  if (is_clean()) judge_reused_inputs(calls);
}

}  // namespace cct::modes
