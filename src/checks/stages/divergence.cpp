#include "checks/stages/divergence.h"

#include <ATen/ATen.h>
#include <absl/strings/strip.h>

#include <algorithm>
#include <ranges>

#include "compare/closeness.h"

namespace cct {
namespace {

bool aliases_any(const at::Tensor& tensor, const Tensors& others) {
  return tensor.has_storage() && std::ranges::any_of(others, [&](const at::Tensor& other) {
           return other.defined() && other.has_storage() && other.is_alias_of(tensor);
         });
}

// In place or not.
bool same_operator(const GraphStep& a, const GraphStep& b) {
  return absl::StripSuffix(a.op, "_") == absl::StripSuffix(b.op, "_");
}

// See Note [Wrong or inherited].
class Tracker {
 public:
  Tracker(Execution& execution, GraphPtr graph, const GraphValues& actual,
          const GraphValues& golden, Judge& judge)
      : execution_(&execution),
        graph_(std::move(graph)),
        actual_(&actual),
        golden_(&golden),
        judge_(&judge),
        removed_(removed_values(golden, golden, actual)) {
    pair_by_name();
    pair_with_writes();
    pair_by_use();
  }

  std::vector<Divergence> run() {
    std::vector<Divergence> found = value_divergences();
    if (found.empty()) return gradient_divergences();
    blame_values(found);
    return found;
  }

 private:
  std::optional<std::string> fault(const std::string& golden_name, const at::Tensor& tensor) const {
    const std::optional<Difference> difference =
        judge_->difference(golden_name, tensor, golden_->find(golden_name));
    if (!difference || !difference->doubt.empty()) return std::nullopt;
    return difference->description;
  }

  std::optional<std::string> value_fault(const std::string& value) const {
    if (!goldens_.contains(value)) return std::nullopt;
    return fault(goldens_.at(value), actual_->find(value));
  }

  // A pass that folds one node into another leaves a value with the old name and the contents of
  // the one that it removed.
  void pair_by_name() {
    for (const GraphStep& step : actual_->steps) {
      for (const std::string& value : step.outputs) {
        if (!golden_->tensors.contains(value)) continue;
        goldens_[value] = value;
        if (!value_fault(value)) continue;
        const auto folded = std::ranges::find_if(removed_, [&](const std::string& removed) {
          return golden_->consumers(value).size() == 1 &&
                 golden_->consumers(value).front() == golden_->producer(removed) &&
                 !fault(removed, actual_->find(value));
        });
        if (folded != removed_.end()) goldens_[value] = *folded;
      }
    }
  }

  // A write through a view that is made out of place gives a value that stands in for the base,
  // whose own golden is from before the write.
  void pair_with_writes() {
    for (const GraphStep& step : actual_->steps) {
      for (const std::string& value : step.outputs) {
        if (goldens_.contains(value)) continue;
        const auto write = std::ranges::find_if(removed_, [&](const std::string& removed) {
          const GraphStep& original = *golden_->producer(removed);
          return original.op.ends_with('_') && !fault(removed, actual_->find(value));
        });
        if (write != removed_.end()) goldens_[value] = *write;
      }
    }
  }

  // A value that a pass made has no golden of its own, and takes that of the value in whose place
  // it is used. Only a node that diverges vouches for this: one that does not may have been given
  // other operands on purpose.
  void pair_by_use() {
    pair_new(actual_->outputs, golden_->outputs);
    for (const GraphStep& step : std::views::reverse(actual_->steps)) {
      for (const std::string& value : step.outputs) {
        const GraphStep* original =
            value_fault(value) ? golden_->producer(goldens_.at(value)) : nullptr;
        if (original != nullptr && same_operator(*original, step)) {
          pair_new(step.inputs, original->inputs);
        }
      }
    }
  }

  void pair_new(const std::vector<std::string>& values, const std::vector<std::string>& originals) {
    if (values.size() != originals.size()) return;
    for (size_t i = 0; i < values.size(); ++i) {
      if (actual_->tensors.contains(values[i]) && golden_->tensors.contains(originals[i])) {
        goldens_.try_emplace(values[i], originals[i]);
      }
    }
  }

  std::vector<Divergence> value_divergences() const {
    std::vector<Divergence> found;
    for (const GraphStep& step : actual_->steps) {
      for (const std::string& value : step.outputs) {
        if (actual_->producer(value) != &step) continue;
        if (const std::optional<std::string> description = value_fault(value)) {
          found.push_back({goldens_.at(value), *description, actual_->find(value)});
        }
      }
    }
    return found;
  }

  void blame_values(std::vector<Divergence>& found) const {
    const auto correct = [&](const GraphStep& step, const Tensors& inputs, Tensors& outputs) {
      for (size_t i = 0; i < outputs.size(); ++i) {
        if (!goldens_.contains(step.outputs[i])) continue;
        const std::string& name = goldens_.at(step.outputs[i]);
        const std::optional<std::string> description = fault(name, outputs[i]);
        if (!description) {
          remove_drift(inputs, outputs[i], golden_->find(name));
          continue;
        }
        auto entry = std::ranges::find(found, name, &Divergence::name);
        if (entry == found.end()) entry = found.insert(entry, {.name = name});
        if (entry->culprits.empty()) *entry = {name, *description, outputs[i].clone(), {step}};
        put_right(step, inputs, outputs[i], golden_->find(name));
      }
    };
    Execution forward(execution_->subject(), execution_->sample(), execution_->setup());
    forward.drop_gradients();
    record_graph(forward, graph_, {.values = correct});
  }

  // An error within the tolerance can grow, and the node that it grows in is not wrong.
  static void remove_drift(const Tensors& inputs, at::Tensor& output, const at::Tensor& golden) {
    if (output.defined() && output.sizes() == golden.sizes() && output.dtype() == golden.dtype() &&
        !identical(output, golden) && !aliases_any(output, inputs)) {
      output = at::empty_like(output).copy_(golden);
    }
  }

  // What a node wrote in place is put right in place, for the sake of its views.
  static void put_right(const GraphStep& step, const Tensors& inputs, at::Tensor& output,
                        const at::Tensor& golden) {
    if (output.defined() && step.op.ends_with('_') && aliases_any(output, inputs) &&
        output.sizes() == golden.sizes()) {
      output.copy_(golden);
    } else {
      output = golden.clone();
    }
  }

  // A value that took over the uses of an equal one has the gradients of both.
  bool has_comparable_gradient(const std::string& value) const {
    if (!goldens_.contains(value) || goldens_.at(value) != value) return false;
    return golden_->tensors.contains(gradient_name(value)) &&
           std::ranges::none_of(removed_, [&](const std::string& removed) {
             return identical(golden_->find(removed), golden_->find(value));
           });
  }

  // From the outputs back to the inputs.
  std::vector<std::string> differentiated_values() const {
    std::vector<std::string> values;
    if (!execution_->setup().gradients) return values;
    for (const GraphStep& step : std::views::reverse(actual_->steps)) {
      std::ranges::copy_if(step.outputs, std::back_inserter(values), [&](const std::string& value) {
        return has_comparable_gradient(value);
      });
    }
    for (const Slot& slot : execution_->slots()) values.push_back(slot.name);
    return values;
  }

  std::vector<Divergence> gradient_divergences() const {
    std::vector<std::string> values = differentiated_values();
    const auto fault_in = [&](const GraphValues& run, const std::string& value) {
      return fault(gradient_name(value), run.find(gradient_name(value)));
    };
    // A value that a pass has found to be constant needs no gradient, if the inputs get theirs.
    const auto is_wrong = [&](const Slot& slot) {
      return fault_in(*actual_, slot.name).has_value();
    };
    if (std::ranges::none_of(execution_->slots(), is_wrong)) {
      std::erase_if(values, [&](const std::string& value) {
        return !actual_->tensors.contains(gradient_name(value));
      });
    }
    if (std::ranges::none_of(values,
                             [&](const auto& v) { return fault_in(*actual_, v).has_value(); })) {
      return {};
    }
    const auto correct = [&](const std::string& value, const at::Tensor& /*gradient*/) {
      return has_comparable_gradient(value) ? golden_->find(gradient_name(value)).clone()
                                            : at::Tensor();
    };
    const GraphValues corrected = record_graph(*execution_, graph_, {.gradients = correct});
    std::vector<Divergence> found;
    for (const std::string& value : values) {
      const std::string name = gradient_name(value);
      std::vector<GraphStep> culprits = gradient_culprits(value, corrected);
      const std::optional<std::string> wrong = fault_in(corrected, value);
      if (wrong && !culprits.empty()) {
        found.push_back({name, *wrong, corrected.find(name), std::move(culprits)});
      } else if (const std::optional<std::string> inherited = fault_in(*actual_, value)) {
        found.push_back({name, *inherited, actual_->find(name)});
      }
    }
    return found;
  }

  // A reader that was itself left without a gradient cannot be put right, and is not to blame. Of
  // the others, those that a pass changed are the likelier.
  std::vector<GraphStep> gradient_culprits(const std::string& value,
                                           const GraphValues& corrected) const {
    const auto is_cut_off = [&](const std::string& output) {
      return golden_->tensors.contains(gradient_name(output)) &&
             !corrected.tensors.contains(gradient_name(output));
    };
    std::vector<GraphStep> readers;
    std::vector<GraphStep> changed;
    for (const GraphStep* reader : corrected.consumers(value)) {
      if (std::ranges::any_of(reader->outputs, is_cut_off)) return {};
      readers.push_back(*reader);
      if (std::ranges::count(golden_->steps, reader->text, &GraphStep::text) == 0) {
        changed.push_back(*reader);
      }
    }
    return changed.empty() ? readers : changed;
  }

  Execution* execution_;
  GraphPtr graph_;
  const GraphValues* actual_;
  const GraphValues* golden_;
  Judge* judge_;
  std::vector<std::string> removed_;
  std::map<std::string, std::string> goldens_;  // By the name of the value that is held to it.
};

}  // namespace

std::vector<Divergence> find_divergences(Execution& execution, const GraphPtr& graph,
                                         const GraphValues& actual, const GraphValues& golden,
                                         Judge& judge) {
  return Tracker(execution, graph, actual, golden, judge).run();
}

std::vector<std::string> removed_values(const GraphValues& golden, const GraphValues& before,
                                        const GraphValues& after) {
  std::vector<std::string> removed;
  for (const GraphStep& step : golden.steps) {
    std::ranges::copy_if(step.outputs, std::back_inserter(removed), [&](const std::string& value) {
      return before.tensors.contains(value) && !after.tensors.contains(value);
    });
  }
  return removed;
}

}  // namespace cct
