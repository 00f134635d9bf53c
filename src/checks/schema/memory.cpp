// Memory that is read and was never written, and memory that is written with no right to.
#include <absl/strings/str_cat.h>

#include "checks/experiment/forensics.h"
#include "checks/schema/promises.h"
#include "compare/closeness.h"
#include "exec/breadcrumbs.h"
#include "exec/filled_memory.h"
#include "intercept/arguments.h"
#include "intercept/observer.h"
#include "subject/advice.h"
#include "subject/operators.h"

namespace cct::schema {
namespace {

// So that a subject which tosses a coin of its own is not taken to follow the memory.
constexpr int kRepeats = 16;

// Notes the memory of every tensor that a forward makes. What outlives it, the graph has saved.
class Survivors final : public Observer {
 public:
  void on_call(const c10::OperatorHandle& op, Stack& stack,
               c10::function_ref<void()> proceed) override {
    proceed();
    for (const c10::IValue& result : results_of(op, stack)) {
      for_each_tensor(result, [&](const at::Tensor& made) {
        if (is_dense(made)) storages_.push_back(made.storage().getWeakStorageImpl());
      });
    }
  }

  void add_to(NamedTensors& tensors) const {
    for (const auto& weak : storages_) {
      if (const c10::Storage storage = weak.lock())
        tensors.push_back({"a tensor that the forward saved", bytes_of(storage)});
    }
  }

 private:
  std::vector<c10::weak_intrusive_ptr<c10::StorageImpl>> storages_;
};

// For a call that has worked once. If it throws now, its rule has not been judged.
bool runs_again(Ledger& ledger, c10::function_ref<void()> run) {
  const std::optional<Throw> thrown = throw_in(run);
  if (thrown) ledger.doubt("it throws when the same call is made again: " + thrown->message);
  return !thrown;
}

// Runs the forward, and returns what the backward must not write: the grad_outputs, the outputs,
// the inputs, and the rest.
NamedTensors prepare_backward(Baseline& reverse, const Tensors& gradients) {
  Survivors survivors;
  Tensors inputs = copy_slots(reverse.steps()[0].slots);
  Tensors results;
  {
    const ObserverScope scope(survivors);
    results = reverse.run_step(0, std::move(inputs));
  }
  NamedTensors watched;
  const auto watch = [&](const std::string& name, const at::Tensor& tensor) {
    if (is_dense(tensor)) watched.push_back({name, tensor.tensor_data()});
  };
  for (size_t i = 0; i < gradients.size(); ++i)
    watch(reverse.steps()[1].slots[i].name, gradients[i]);
  const std::vector<std::string> names = reverse.experiment().names(0);
  for (size_t i = 0; i < results.size(); ++i) watch(names[i], results[i]);
  survivors.add_to(watched);
  return watched;
}

}  // namespace

void judge_new_memory(Baseline& plain, const Options& options, Ledger& ledger) {
  if (only_allocates(plain.subject().name())) return;
  const size_t step = plain.steps().size() - 1;
  const std::string& phase = plain.steps()[step].phase;
  leave_breadcrumb(phase + " on zeroed memory");
  const auto run_with = [&](FilledMemory::With fill) {
    const FilledMemory memory(fill);
    return plain.repeat().back();
  };
  const Tensors& junk = plain.results(step);
  Tensors zeros;
  if (!runs_again(ledger, [&] { zeros = run_with(FilledMemory::With::Zeros); })) return;
  for (size_t i = 0; i < std::min(junk.size(), zeros.size()); ++i) {
    const std::optional<Mismatch> mismatch = find_mismatch(junk[i], zeros[i], Tolerance{});
    bool follows_memory = mismatch.has_value();
    for (int left = kRepeats; follows_memory && left > 0; --left) {
      follows_memory = !has_changed(run_with(FilledMemory::With::Junk).at(i), junk[i]) &&
                       !has_changed(run_with(FilledMemory::With::Zeros).at(i), zeros[i]);
    }
    if (!follows_memory) continue;
    const std::string name = plain.experiment().names(step)[i];
    const auto remake = [&] { return plain.run_up_to(step, plain.given()).at(i); };
    ledger.add(located(
        {.rule = kUnwrittenMemory,
         .message = absl::StrCat(name,
                                 " depends on memory that was never written. Against a run in "
                                 "which new memory holds zeros, it ",
                                 mismatch->description, "."),
         .at = name,
         .phase = phase,
         .fix = advice("unwritten_memory")},
        options.explain ? where_made(remake) : Site{}));
  }
}

void judge_hidden_writes(Baseline& reverse, const Options& options, Ledger& ledger) {
  Execution execution(reverse.subject(), reverse.sample(),
                      {.seed = options.seed, .writes_like = &reverse.execution()});
  execution.find_writes();
  const auto call_on = [&](Tensors& inputs, const std::function<void()>& before) {
    const Tensors leaves = execution.require_grad(inputs);
    before();
    execution.call(inputs);
    return leaves;
  };
  Tensors inputs = execution.fresh_inputs();
  std::vector<int64_t> versions;
  Tensors leaves;
  const auto note_versions = [&] {
    for (const at::Tensor& input : inputs) versions.push_back(input._version());
  };
  if (!runs_again(ledger, [&] { leaves = call_on(inputs, note_versions); })) return;
  for (size_t i = 0; i < inputs.size(); ++i) {
    const Slot& slot = execution.slots()[i];
    // A module's own parameters are its own to clamp.
    if (slot.argument >= execution.sample().args.size() || !leaves[i].defined() ||
        inputs[i]._version() != versions[i] || !has_changed(inputs[i].detach(), slot.tensor)) {
      continue;
    }
    Tensors again = execution.fresh_inputs();
    const at::Tensor watched = again[i].tensor_data();
    ledger.add(located(
        {.rule = kUndeclaredWrite,
         .message =
             absl::StrCat("The forward overwrites ", slot.name,
                          " without telling autograd, so whatever has saved it for a backward "
                          "gets a wrong gradient."),
         .at = slot.name,
         .phase = "forward",
         .fix = advice("gradient_mismatch/unmarked_write", slot.name)},
        options.explain ? where_written(watched, [&] { call_on(again, [] {}); }) : Site{}));
  }
}

void judge_backward_writes(Baseline& reverse, const Options& options, Ledger& ledger) {
  leave_breadcrumb("backward");
  Tensors gradients = copy_slots(reverse.steps()[1].slots);
  const NamedTensors watched = prepare_backward(reverse, gradients);
  const Tensors before = copy_tensors(tensors_of(watched));
  if (!runs_again(ledger, [&] { reverse.run_step(1, gradients); })) return;
  for (size_t i = 0; i < watched.size(); ++i) {
    if (!has_changed(watched[i].tensor, before[i])) continue;
    Site site;
    if (options.explain) {
      gradients = copy_slots(reverse.steps()[1].slots);
      const NamedTensors again = prepare_backward(reverse, gradients);
      if (i < again.size())
        site = where_written(again[i].tensor, [&] { reverse.run_step(1, gradients); });
    }
    ledger.add(located({.rule = kBackwardOverwrites,
                        .message = absl::StrCat("The backward overwrites ", watched[i].name,
                                                site.op.empty() ? "" : ", in " + site.op, "."),
                        .at = watched[i].name,
                        .phase = "backward",
                        .fix = advice("backward_overwrites")},
                       site));
    return;
  }
}

}  // namespace cct::schema
