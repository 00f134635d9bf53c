// What a forward keeps for its backward, when autograd is told to keep it in another way.
#include <ATen/ATen.h>
#include <ATen/TensorSubclassLikeUtils.h>
#include <absl/strings/str_cat.h>
#include <torch/csrc/autograd/graph_task.h>

#include "base/graph.h"
#include "base/torch_errors.h"
#include "checks/modes/modes.h"
#include "exec/saved_tensor_hooks.h"
#include "subject/advice.h"

namespace cct::modes {
namespace {

Call forward_with_hooks(Calls& calls, Tensors inputs, const Pack& pack) {
  return calls.forward(std::move(inputs), [&](Tensors prepared) {
    Effects effects;
    with_saved_tensor_hooks(pack, [&] { effects = calls.execution().call(std::move(prepared)); });
    return effects;
  });
}

// As `save_on_cpu` does.
Unpack move_away(const at::Tensor& tensor) {
  const bool can_move = is_dense(tensor) && !at::isTensorSubclassLike(tensor);
  return [moved = can_move ? tensor.detach().clone() : tensor.detach()] { return moved; };
}

// Non-reentrant checkpointing drops what a forward saves. The backward gets what a second forward
// has saved in the same order, and gets each tensor once.
class Checkpoint {
 public:
  Results run(Calls& calls) {
    Tensors inputs = calls.fresh_inputs();
    Tensors again = inputs;
    for (size_t i = 0; i < again.size(); ++i) {
      if (calls.slots()[i].written) again[i] = copy_tensors(inputs[i]).front();
    }
    const Call call =
        forward_with_hooks(calls, std::move(inputs), [this](const at::Tensor& tensor) {
          saved_.push_back(tensor.detach());
          return [this, place = saved_.size() - 1] { return unpack(place); };
        });
    const Tensors first = std::exchange(saved_, {});
    forward_with_hooks(calls, std::move(again), [this](const at::Tensor& tensor) {
      return [kept = saved_.emplace_back(tensor.detach())] { return kept; };
    });
    for (size_t i = 0; i < first.size() && !fault; ++i) {
      if (i < saved_.size() && are_alike(saved_[i], first[i])) continue;
      fault = {.what = "a second forward does not save the same tensors as the first",
               .phase = "backward"};
    }
    return fault ? Results{} : calls.finish(call);
  }

  std::optional<Fault> fault;

 private:
  static bool are_alike(const at::Tensor& a, const at::Tensor& b) {
    return a.dtype() == b.dtype() && (a.is_nested() || a.sizes() == b.sizes());
  }

  at::Tensor unpack(size_t place) {
    const int pass = torch::autograd::get_current_graph_task_id();
    if (pass >= 0 && !unpacked_.emplace(pass, place).second && !fault) {
      fault = {
          .what =
              "the backward asks for a saved tensor twice, which torch.utils.checkpoint refuses",
          .phase = "backward",
          .site = {.node = current_node_name(), .stack = capture_stack()}};
    }
    return saved_.at(place);
  }

  Tensors saved_;
  std::set<std::pair<int, size_t>> unpacked_;
};

void judge_checkpoint(Calls& calls) {
  for (size_t i = 0; i < calls.slots().size(); ++i) {
    // The second forward would find it written.
    if (calls.is_argument(i) && calls.slots()[i].written) return;
  }
  std::optional<Fault> refused;
  const std::optional<Fault> differs = calls.fault_in("under non-reentrant checkpointing", [&] {
    Checkpoint checkpoint;
    Results results = calls.in_succession([&] { return checkpoint.run(calls); });
    if (!refused) refused = checkpoint.fault;
    return results;
  });
  if (refused) {
    calls.report(kCheckpointMismatch, *refused,
                 refused->site.node.empty() ? advice("checkpoint_mismatch")
                                            : advice("checkpoint_mismatch/twice"));
  } else if (differs) {
    calls.report(kCheckpointMismatch, *differs, advice("checkpoint_mismatch"));
  }
}

// Writes the tensors at these places among the outputs and the inputs, and then runs the backward.
Results write_then_finish(Calls& calls, const Call& call, std::span<const size_t> places) {
  Results results = {copy_results(call.effects.tensors)};
  for (const size_t place : places) overwrite(call.effects.tensors[place], Change::Bold);
  results.push_back(calls.backward(call));
  return results;
}

// PyTorch's checkpointing runs a forward again by design, on whatever that refers to.
bool is_read_by_checkpoint(const Site& site) {
  return site.node == "CheckpointFunctionBackward" ||
         stack_has_function(site.stack, "SavedVariable::unpack");
}

void judge_later_writes(Calls& calls) {
  const std::vector<std::string> names = calls.plain().experiment().names(0);
  std::vector<size_t> all(names.size());
  std::iota(all.begin(), all.end(), 0);
  // With every saved tensor out of reach, one run shows whether any other is read.
  if (!calls.fault_in("with its tensors overwritten", [&] {
        return write_then_finish(calls, forward_with_hooks(calls, calls.fresh_inputs(), move_away),
                                 all);
      })) {
    return;
  }
  for (const size_t place : all) {
    std::optional<Fault> fault = calls.fault_in(
        absl::StrCat("when ", names[place], " is overwritten between the forward and the backward"),
        [&] { return write_then_finish(calls, calls.forward(calls.fresh_inputs()), {&place, 1}); });
    if (!fault || fault->is_throw()) continue;  // The write was noticed.
    const Call call = calls.forward(calls.fresh_inputs());
    fault->site = where_read(call.effects.tensors[place], [&] { calls.backward(call); });
    if (is_read_by_checkpoint(fault->site)) continue;
    absl::StrAppend(&fault->what, ", and autograd does not notice");
    fault->at = names[place];
    return calls.report(kUnsavedTensor, *fault, advice("unsaved_tensor", names[place]));
  }
}

}  // namespace

void judge_saved_tensors(Calls& calls) {
  if (!calls.has_backward()) return;
  bool has_functions = false;
  const std::optional<Fault> moved = calls.fault_in("under hooks that move the saved tensors", [&] {
    const Call call = forward_with_hooks(calls, calls.fresh_inputs(), move_away);
    has_functions = !custom_functions_behind(call.effects.tensors).empty();
    return calls.finish(call);
  });
  if (moved && says(moved->what, TorchError::RefusesHooks))
    return calls.ledger().leave_out("it uses torch.func, which takes no hooks for saved tensors");
  if (moved) return calls.report(kOffloadMismatch, *moved, advice("offload_mismatch"));
  judge_checkpoint(calls);
  // PyTorch's own formulas are generated, and save all that they use.
  if (has_functions) judge_later_writes(calls);
}

}  // namespace cct::modes
