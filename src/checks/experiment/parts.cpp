#include "checks/experiment/parts.h"

#include "base/graph.h"
#include "base/text.h"
#include "base/torch_errors.h"
#include "checks/experiment/forensics.h"
#include "compare/magnitudes.h"
#include "exec/derivatives.h"
#include "subject/checks.h"
#include "subject/forwarding.h"
#include "subject/operators.h"

namespace cct {
namespace {

using SlotNames = std::vector<std::string>;

class FrozenInstance final : public ForwardingInstance {
 public:
  FrozenInstance(std::unique_ptr<Instance> inner, SlotNames frozen)
      : ForwardingInstance(std::move(inner)), frozen_(std::move(frozen)) {}

  NamedTensors state() const override {
    NamedTensors state = inner_->state();
    for (auto& [name, tensor] : state) tensor = contains(frozen_, name) ? tensor.detach() : tensor;
    return state;
  }

 private:
  SlotNames frozen_;
};

class FrozenSubject final : public ForwardingSubject {
 public:
  FrozenSubject(const Subject& inner, SlotNames frozen)
      : ForwardingSubject(inner), frozen_(std::move(frozen)) {}

  std::unique_ptr<Instance> instantiate(c10::Device device, c10::ScalarType dtype) const override {
    return std::make_unique<FrozenInstance>(inner_->instantiate(device, dtype), frozen_);
  }

 private:
  SlotNames frozen_;
};

Sample with_grad_set(const Subject& subject, Sample sample, const SlotNames& slots, bool on) {
  const Inputs inputs(subject, sample, {});
  Tensors tensors;
  for (const Slot& slot : inputs.slots()) {
    tensors.push_back(contains(slots, slot.name) ? slot.tensor.detach().requires_grad_(on)
                                                 : slot.tensor);
  }
  sample.args = inputs.arguments(tensors);
  return sample;
}

// Those of `slots` whose gradient would pass through a formula that somebody wrote for this
// subject.
SlotNames behind_own_backward(const SlotNames& slots, const Subject& subject, const Sample& trial) {
  if (!is_users(subject.name())) return slots;
  Execution execution(subject, trial, {});
  execution.find_writes();
  Tensors tensors = execution.fresh_inputs();
  const Tensors leaves = execution.require_grad(tensors);
  const Effects effects = execution.call(std::move(tensors));
  const std::vector<const torch::autograd::Node*> behind =
      nodes_from(custom_functions_behind(effects.tensors));
  SlotNames served;
  for (size_t i = 0; i < leaves.size(); ++i) {
    const std::string& name = execution.slots()[i].name;
    if (contains(slots, name) &&
        contains(behind, torch::autograd::impl::gradient_edge(leaves[i]).function.get())) {
      served.push_back(name);
    }
  }
  return served;
}

// Those of `slots` that a backward gives a gradient, or that it throws for.
SlotNames differentiable_among(const SlotNames& slots, const Subject& subject,
                               const Sample& sample) {
  const Sample trial = with_grad_set(subject, sample, slots, true);
  Baseline plain(ExperimentKind::Backward, subject, trial, {});
  const std::optional<Result>& failure = plain.failure();
  if (plain.results().empty()) {  // The forward refuses one of them.
    SlotNames accepted;
    for (const std::string& slot : slots.size() > 1 ? slots : SlotNames()) {
      if (!differentiable_among({slot}, subject, sample).empty()) accepted.push_back(slot);
    }
    return accepted;
  }
  const SlotNames served = behind_own_backward(slots, subject, trial);
  if (failure) {
    const bool may_exist =
        plain.lacks_derivative() || (failure->verdict == Verdict::Error &&
                                     !says(failure->reason, TorchError::NoBackwardMethod));
    return may_exist ? served : SlotNames();
  }
  SlotNames reached;
  for (size_t leaf = 0; const Slot& slot : plain.execution().slots()) {
    if (slot.tensor.requires_grad() && plain.results(1)[leaf++].defined() &&
        contains(served, slot.name))
      reached.push_back(slot.name);
  }
  return reached;
}

// The worse result, with the findings and the reasons of both.
Result joined(Result a, Result b) {
  if (gravity_of(b.verdict) > gravity_of(a.verdict)) std::swap(a, b);
  for (Finding& finding : b.findings) {
    const auto is_same = [&](const Finding& known) { return is_same_fault(known, finding); };
    if (std::ranges::any_of(a.findings, is_same)) continue;
    finding.examples.clear();  // They are of the other part's slots.
    a.findings.push_back(std::move(finding));
  }
  if (a.reason.empty() && a.findings.empty()) a.reason = std::move(b.reason);
  a.resolution = std::max(a.resolution, b.resolution);
  return a;
}

}  // namespace

bool asks_for_gradients(const Sample& sample) {
  return std::ranges::any_of(slot_tensors_in(sample.args), requires_grad);
}

Sample with_implied_gradients(const Subject& subject, const Sample& sample) {
  const auto can_require_grad = [](const at::Tensor& tensor) {
    return is_dense(tensor) && has_arithmetic(tensor.scalar_type());
  };
  const Tensors given = tensors_of(flatten_outputs(sample.args));
  if (std::ranges::any_of(given, requires_grad) || std::ranges::none_of(given, can_require_grad))
    return sample;

  // Autograd refuses out=.
  if (subject.schema() != nullptr &&
      std::ranges::any_of(subject.schema()->arguments(), &c10::Argument::is_out)) {
    return sample;
  }

  Execution execution(subject, sample, {});
  // Here and below, the check's own run of what is returned throws again, and reports it.
  if (throw_in([&] { execution.find_writes(); })) return sample;
  // What an operator writes and returns is its result. Any other write is of a buffer.
  const bool returns_writes = subject.schema() != nullptr && !subject.schema()->returns().empty();
  SlotNames slots;
  for (const Slot& slot : execution.slots()) {
    if (slot.argument < sample.args.size() && can_require_grad(slot.tensor) &&
        (!slot.written || (returns_writes && slot.argument == 0))) {
      slots.push_back(slot.name);
    }
  }
  if (!slots.empty()) slots = differentiable_among(slots, subject, sample);
  if (slots.empty()) return sample;

  Sample implied = with_grad_set(subject, sample, slots, true);
  // Nobody asked for a gradient through an output that has none.
  Execution again(subject, implied, {});
  Effects effects;
  throw_in([&] {
    again.find_writes();
    Tensors tensors = again.fresh_inputs();
    again.require_grad(tensors);
    effects = again.call(std::move(tensors));
  });
  for (size_t i = 0; i < effects.output_count; ++i) {
    if (!requires_grad(effects.tensors[i]))
      implied.unused_outputs.push_back(static_cast<int64_t>(i));
  }
  return implied;
}

Narrowed::Narrowed(const Subject& whole, const Sample& its_sample, const SlotNames& frozen_slots,
                   const Ints& unused_outputs)
    : subject(frozen_slots.empty() ? borrowed(whole)
                                   : std::make_shared<FrozenSubject>(whole, frozen_slots)),
      sample(with_grad_set(whole, its_sample, frozen_slots, false)) {
  sample.unused_outputs.insert(sample.unused_outputs.end(), unused_outputs.begin(),
                               unused_outputs.end());
}

Result examine_in_parts(ExperimentKind kind, const Subject& subject, const Sample& sample,
                        Examine examine) {
  // LibTorch's entries have a sample for each derivative that exists.
  if (!is_users(subject.name())) return examine(subject, sample);
  SlotNames leaves;
  Ints outputs;
  std::string absence;
  if (const Baseline whole(kind, subject, sample, {}); whole.lacks_derivative()) {
    absence = whole.failure()->reason;
    for (const Slot& slot : whole.execution().slots()) {
      if (slot.tensor.requires_grad()) leaves.push_back(slot.name);
    }
    for (size_t i = 0; i < whole.execution().output_names().size(); ++i) {
      if (whole.execution().is_used(i)) outputs.push_back(static_cast<int64_t>(i));
    }
  }
  if (leaves.size() * outputs.size() <= 1) return examine(subject, sample);

  const auto without = [](auto items, const auto& item) {
    std::erase(items, item);
    return items;
  };
  const auto lacks = [&](const SlotNames& frozen, const Ints& unused) {
    const Narrowed part(subject, sample, frozen, unused);
    return Baseline(kind, *part.subject, part.sample, {}).lacks_derivative();
  };
  // Outputs that must do without the same leaves are examined together.
  std::map<SlotNames, Ints> unused_by_frozen;
  for (const int64_t output : outputs) {
    const Ints others = without(outputs, output);
    SlotNames frozen;
    for (const std::string& leaf : lacks({}, others) ? leaves : SlotNames()) {
      if (lacks(without(leaves, leaf), others)) frozen.push_back(leaf);
    }
    if (frozen != leaves)
      std::erase(unused_by_frozen.try_emplace(frozen, outputs).first->second, output);
  }

  std::optional<Result> result;
  for (const auto& [frozen, unused] : unused_by_frozen) {
    const Narrowed part(subject, sample, frozen, unused);
    Result found = examine(*part.subject, part.sample);
    result = result ? joined(*std::move(result), std::move(found)) : std::move(found);
  }
  if (!result || result->verdict == Verdict::NotApplicable) return examine(subject, sample);
  if (result->verdict == Verdict::Pass) {
    add_reason(*result, "for some of its outputs or inputs there is " + absence);
  }
  return *std::move(result);
}

}  // namespace cct
