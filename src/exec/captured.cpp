#include "exec/captured.h"

#include <ATen/ATen.h>
#include <ATen/TensorSubclassLikeUtils.h>
#include <absl/strings/str_cat.h>

#include <deque>
#include <map>

#include "base/graph.h"
#include "base/python.h"
#include "exec/derivatives.h"
#include "exec/device.h"
#include "exec/execution.h"
#include "intercept/arguments.h"
#include "intercept/observer.h"
#include "subject/forwarding.h"

namespace cct {
namespace {

struct Capture {
  at::Tensor original{};
  at::Tensor values{};
  std::string name{};
};

// Finds the tensors that one call uses and that an earlier one used too.
class Survivors final : public Observer {
 public:
  void on_call(const c10::OperatorHandle& op, Stack& stack,
               c10::function_ref<void()> proceed) override {
    for (const c10::IValue& argument : arguments_of(op, stack)) {
      for_each_tensor(argument, [this](const at::Tensor& tensor) { note(tensor); });
    }
    proceed();
  }

  void run(Execution& execution) {
    Tensors tensors = execution.fresh_inputs();
    execution.require_grad(tensors);
    const uint64_t first_node = at::sequence_number::peek();
    Effects effects;
    {
      const ObserverScope scope(*this);
      effects = execution.call(std::move(tensors));
    }
    // A Function's arguments pass no dispatcher.
    for (const at::Tensor& output : effects.outputs()) note(output);
    for (const torch::autograd::Node* node : nodes_behind(effects.tensors)) {
      if (node->sequence_nr() < first_node) continue;
      for (const auto& edge : node->next_edges()) note(leaf_of(edge.function.get()));
    }
    is_inference = std::ranges::none_of(effects.tensors, requires_grad);
    earlier_ = std::exchange(latest_, {});
  }

  // `weight.data` is a new tensor each time, which only Python can trace to the weight.
  void add_owners_of_memory() {
    std::erase_if(on_lasting_memory_, [&](const at::Tensor& tensor) {
      return std::ranges::any_of(found,
                                 [&](auto& known) { return known.original.is_alias_of(tensor); });
    });
    if (on_lasting_memory_.empty() || python() == nullptr) return;
    for (const at::Tensor& leaf : python()->live_leaves()) {
      const auto is_its_data = [&](const at::Tensor& tensor) { return tensor.is_alias_of(leaf); };
      if (can_stand_in_for(leaf) && std::ranges::any_of(on_lasting_memory_, is_its_data))
        found.push_back({leaf});
    }
  }

  std::vector<Capture> found;
  bool is_inference = false;  // Whether nothing that went in or came out requires grad.

 private:
  static bool can_stand_in_for(const at::Tensor& tensor) {
    return is_dense(tensor) && is_inexact(tensor) && !tensor.is_inference() && !tensor.is_lazy() &&
           !at::isTensorSubclassLike(tensor) && !tensor.unsafeGetTensorImpl()->is_wrapped_number();
  }

  // Weak references keep the addresses from being used again.
  struct Seen {
    std::map<const c10::TensorImpl*,
             c10::weak_intrusive_ptr<c10::TensorImpl, c10::UndefinedTensorImpl>>
        tensors;
    std::map<const c10::StorageImpl*, c10::weak_intrusive_ptr<c10::StorageImpl>> storages;
  };

  void note(const at::Tensor& tensor) {
    if (!can_stand_in_for(tensor)) return;
    const c10::TensorImpl* impl = tensor.unsafeGetTensorImpl();
    const c10::StorageImpl* storage = tensor.storage().unsafeGetStorageImpl();
    if (!latest_.tensors.try_emplace(impl, tensor.getIntrusivePtr()).second) return;
    latest_.storages.try_emplace(storage, tensor.storage().getWeakStorageImpl());
    if (earlier_.tensors.contains(impl)) {
      found.push_back({tensor});
    } else if (earlier_.storages.contains(storage)) {
      on_lasting_memory_.push_back(tensor);
    }
  }

  Seen earlier_;
  Seen latest_;
  Tensors on_lasting_memory_;
};

std::vector<Capture> find_captures(const Subject& subject, const Sample& sample) {
  if (subject.schema() != nullptr) return {};
  const c10::AutoGradMode grad_mode(true);
  Survivors survivors;
  try {
    Execution execution(subject, sample, {});
    execution.find_writes();
    survivors.run(execution);
    survivors.run(execution);
  } catch (const std::exception&) {
    return {};  // The check's own run throws again, and reports it.
  }
  survivors.add_owners_of_memory();
  for (auto& [original, values, name] : survivors.found) {
    values =
        original.tensor_data().requires_grad_(original.requires_grad() && !survivors.is_inference);
  }
  return std::move(survivors.found);
}

// See Note [Captured tensors].
class Impersonation {
 public:
  Impersonation(at::Tensor original, const at::Tensor& stand_in)
      : original_(std::move(original)),
        values_(original_.tensor_data()),
        meta_(torch::autograd::impl::materialize_autograd_meta(original_)),
        history_(meta_->grad_fn_, meta_->output_nr_),
        required_grad_(std::exchange(meta_->requires_grad_, false)) {
    const c10::AutoGradMode grad_mode(true);
    take_on(stand_in.tensor_data(), {at::alias(stand_in).grad_fn(), 0});
    if (const at::Tensor& tangent = stand_in._fw_grad(0); tangent.defined()) {
      original_._set_fw_grad(tangent, 0, /*is_inplace_op=*/false);
    }
  }
  Impersonation(const Impersonation&) = delete;
  Impersonation& operator=(const Impersonation&) = delete;

  ~Impersonation() {
    take_on(values_, history_);
    meta_->requires_grad_ = required_grad_;
  }

 private:
  // `set_data` would drop a leaf's accumulator, with the hooks that it has.
  void take_on(const at::Tensor& values, const torch::autograd::Edge& history) {
    original_.unsafeGetTensorImpl()->shallow_copy_from(values.getIntrusivePtr());
    meta_->grad_fn_ = history.function;
    meta_->output_nr_ = history.input_nr;
  }

  at::Tensor original_;
  at::Tensor values_;
  torch::autograd::AutogradMeta* meta_;
  torch::autograd::Edge history_;
  bool required_grad_;
};

class CapturingInstance final : public Instance {
 public:
  CapturingInstance(std::unique_ptr<Instance> inner, const std::vector<Capture>& captures,
                    std::optional<c10::Device> device)
      : inner_(std::move(inner)), state_(inner_->state()), own_(state_.size()) {
    for (const auto& [original, values, name] : captures) {
      // The subject may reach one of its own parameters by another way too.
      const size_t place = std::ranges::find(state_, name, &NamedTensor::name) - state_.begin();
      if (place == state_.size())
        state_.push_back({name, device ? moved_to(*device, values) : values});
      places_.emplace_back(original, place);
    }
  }

  NamedTensors state() const override { return state_; }

  Stack call(Stack args, c10::ArrayRef<at::Tensor> state) override {
    const std::deque<Impersonation> scope = impersonate(state);
    return map_tensors(
        inner_->call(std::move(args), state.slice(0, own_)), [&](const at::Tensor& output) {
          const auto found =
              std::ranges::find_if(places_, [&](auto& each) { return each.first.is_same(output); });
          return found == places_.end() ? output : state[found->second];
        });
  }

  void resume(c10::ArrayRef<at::Tensor> state, const std::function<void()>& backward) override {
    const std::deque<Impersonation> scope = impersonate(state);
    inner_->resume(state.slice(0, own_), backward);
  }

 private:
  std::deque<Impersonation> impersonate(c10::ArrayRef<at::Tensor> state) const {
    std::deque<Impersonation> all;
    for (const auto& [original, place] : places_) all.emplace_back(original, state[place]);
    return all;
  }

  std::unique_ptr<Instance> inner_;
  NamedTensors state_;
  size_t own_;  // How many of those are the inner instance's.
  std::vector<std::pair<at::Tensor, size_t>> places_;
};

class CapturingSubject final : public ForwardingSubject {
 public:
  CapturingSubject(const Subject& inner, std::vector<Capture> captures, c10::Device home)
      : ForwardingSubject(inner), captures_(std::move(captures)), home_(home) {}

  std::unique_ptr<Instance> instantiate(c10::Device device, c10::ScalarType dtype) const override {
    return std::make_unique<CapturingInstance>(
        inner_->instantiate(device, dtype), captures_,
        device == home_ ? std::nullopt : std::optional(device));
  }

 private:
  std::vector<Capture> captures_;
  c10::Device home_;
};

bool is_copy(const at::Tensor& a, const at::Tensor& b) {
  return is_dense(b) && a.options().type_equal(b.options()) && a.device() == b.device() &&
         a.sizes() == b.sizes() && a.detach().equal(b.detach());
}

// `known` has the tensors of all sides that have a name already, and gains these.
void name_captures(std::vector<Capture>& captures, NamedTensors& known) {
  const auto is_free = [&](const std::string& name) {
    return std::ranges::count(captures, name, &Capture::name) == 0;
  };
  for (const bool by_identity : {true, false}) {
    for (Capture& capture : captures) {
      const auto found = std::ranges::find_if(known, [&](const NamedTensor& other) {
        return capture.name.empty() && is_free(other.name) &&
               (by_identity ? capture.original.is_same(other.tensor)
                            : is_copy(capture.original, other.tensor));
      });
      if (found != known.end()) capture.name = found->name;
    }
  }
  Tensors originals;
  for (const Capture& capture : captures) originals.push_back(capture.original);
  const std::vector<std::string> keys = python() != nullptr && !originals.empty()
                                            ? python()->keys_holding(originals)
                                            : std::vector<std::string>(originals.size());
  for (size_t i = 0; i < captures.size(); ++i) {
    if (!captures[i].name.empty()) continue;
    const std::string stem = "captured." + (keys[i].empty() ? "tensor" : keys[i]);
    std::string name = stem;
    for (int n = 2; std::ranges::count(known, name, &NamedTensor::name) > 0; ++n)
      name = absl::StrCat(stem, n);
    known.push_back({captures[i].name = name, captures[i].original});
  }
}

}  // namespace

std::vector<SubjectPtr> with_captured_tensors(const std::vector<const Subject*>& subjects,
                                              const Sample& sample) {
  std::vector<SubjectPtr> all;
  NamedTensors known;
  for (const Subject* subject : subjects) {
    std::vector<Capture> captures = find_captures(*subject, sample);
    const NamedTensors own = subject->instantiate(main_device(sample), main_dtype(sample))->state();
    // A mere copy of one of its own parameters is another tensor.
    for (const NamedTensor& item : own) {
      for (Capture& capture : captures) {
        if (capture.original.is_same(item.tensor)) capture.name = item.name;
      }
    }
    NamedTensors others = known;
    std::erase_if(others, [&](auto& item) {
      return std::ranges::count(own, item.name, &NamedTensor::name) > 0;
    });
    name_captures(captures, others);
    known = std::move(others);
    known.insert(known.end(), own.begin(), own.end());
    all.push_back(captures.empty() ? borrowed(*subject)
                                   : std::make_shared<CapturingSubject>(
                                         *subject, std::move(captures), main_device(sample)));
  }
  return all;
}

}  // namespace cct
