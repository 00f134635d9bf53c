// Note [Standing in for a module's state]
// `register_parameter` keeps one handle to a tensor and the module keeps another in a member, so a
// check's own tensor must take the place of both. `set_data` cannot do that: a wrapper or a lazy
// tensor is of another class. The handles are therefore swapped for the length of each call. This
// also gives the module any device and dtype without `Module::to`.
#include <ATen/ATen.h>
#include <absl/cleanup/cleanup.h>
#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>
#include <cct/module.h>
#include <torch/nn/modules.h>

#include <algorithm>
#include <deque>

#include "base/random.h"
#include "intercept/observer.h"
#include "subject/slots.h"

namespace cct {
struct RegisteredTensors;
}  // namespace cct

// `Module` has no way to replace what is registered, but every `Cloneable` is its friend.
template <>
class torch::nn::Cloneable<cct::RegisteredTensors> {
 public:
  static void find(Module& module, cct::detail::TensorHandles& handles) {
    for (auto& item : module.parameters_) handles.push_back(&item.value());
    for (auto& item : module.buffers_) handles.push_back(&item.value());
  }
};

namespace cct {
namespace {

namespace nn = torch::nn;
using detail::MemberFinder;
using detail::TensorHandles;

std::deque<MemberFinder>& member_finders() {
  // Never destroyed: they hold code of libraries that may be unloaded first.
  static auto* const finders = new std::deque<MemberFinder>{nn::Cloneable<RegisteredTensors>::find};
  return *finders;
}

template <class Rnn>
struct FlatWeights : Rnn {
  static constexpr auto kMember = &FlatWeights::flat_weights_;
};

template <class... M>
void name_weights_and_biases() {
  (register_members<M>(&M::weight, &M::bias), ...);
}

template <class... M>
void name_norms() {
  (register_members<M>(&M::weight, &M::bias, &M::running_mean, &M::running_var,
                       &M::num_batches_tracked),
   ...);
}

template <class... M>
void name_cells() {
  (register_members<M>(&M::weight_ih, &M::weight_hh, &M::bias_ih, &M::bias_hh), ...);
}

template <class... M>
void name_recurrent() {
  (register_members<M>(FlatWeights<M>::kMember), ...);
}

template <class... M>
void name_weights() {
  (register_members<M>(&M::weight), ...);
}

// These register a tensor that their options go on holding.
template <class... M>
void name_weights_in_options() {
  (register_members<M>([](M& loss) -> at::Tensor& { return loss.options.weight(); }), ...);
}

template <class... M>
void name_fractional_pools() {
  (register_members<M>(&M::_random_samples,
                       [](M& pool) -> at::Tensor& { return pool.options._random_samples(); }),
   ...);
}

template <class... M>
void name_embeddings() {
  (register_members<M>(&M::weight, [](M& table) -> at::Tensor& { return table.options._weight(); }),
   ...);
}

bool name_builtin_members() {
  name_weights_and_biases<nn::LinearImpl, nn::BilinearImpl, nn::Conv1dImpl, nn::Conv2dImpl,
                          nn::Conv3dImpl, nn::ConvTranspose1dImpl, nn::ConvTranspose2dImpl,
                          nn::ConvTranspose3dImpl, nn::LayerNormImpl, nn::GroupNormImpl>();
  name_norms<nn::BatchNorm1dImpl, nn::BatchNorm2dImpl, nn::BatchNorm3dImpl, nn::InstanceNorm1dImpl,
             nn::InstanceNorm2dImpl, nn::InstanceNorm3dImpl>();
  name_cells<nn::RNNCellImpl, nn::LSTMCellImpl, nn::GRUCellImpl>();
  name_recurrent<nn::RNNImpl, nn::LSTMImpl, nn::GRUImpl>();
  name_weights<nn::PReLUImpl, nn::NLLLossImpl, nn::CrossEntropyLossImpl>();
  name_weights_in_options<nn::BCELossImpl, nn::BCEWithLogitsLossImpl, nn::CrossEntropyLossImpl,
                          nn::MultiLabelSoftMarginLossImpl, nn::MultiMarginLossImpl,
                          nn::NLLLossImpl>();
  name_fractional_pools<nn::FractionalMaxPool2dImpl, nn::FractionalMaxPool3dImpl>();
  name_embeddings<nn::EmbeddingImpl, nn::EmbeddingBagImpl>();

  using Logits = nn::BCEWithLogitsLossImpl;
  register_members<Logits>(&Logits::weight, &Logits::pos_weight,
                           [](Logits& loss) -> at::Tensor& { return loss.options.pos_weight(); });
  using Attention = nn::MultiheadAttentionImpl;
  return register_members<Attention>(
      &Attention::in_proj_weight, &Attention::in_proj_bias, &Attention::bias_k, &Attention::bias_v,
      &Attention::q_proj_weight, &Attention::k_proj_weight, &Attention::v_proj_weight);
}

// Each parameter and buffer once, under its first name, however many layers share it.
std::vector<NamedTensor> registered_tensors(const nn::Module& module) {
  std::vector<NamedTensor> tensors;
  absl::flat_hash_set<const c10::TensorImpl*> seen;
  for (const auto& named : {module.named_parameters(), module.named_buffers()}) {
    for (const auto& item : named) {
      if (item->defined() && seen.insert(item->unsafeGetTensorImpl()).second) {
        tensors.push_back({.name = item.key(), .tensor = item.value()});
      }
    }
  }
  return tensors;
}

at::Tensor converted(const at::Tensor& tensor, c10::Device device, c10::ScalarType dtype) {
  c10::ScalarType target = tensor.scalar_type();
  if (tensor.is_floating_point() && c10::isFloatingType(dtype)) target = dtype;
  if (tensor.is_complex() && c10::isFloatingType(c10::toRealValueType(dtype))) {
    target = c10::toRealValueType(dtype) == at::kDouble ? at::kComplexDouble : at::kComplexFloat;
  } else if (tensor.is_floating_point() && c10::isComplexType(dtype)) {
    target = c10::toRealValueType(dtype);
  }
  return tensor.detach().to(device, target).requires_grad_(tensor.requires_grad());
}

class ModuleInstance : public Instance, private Observer {
 public:
  ModuleInstance(detail::ModuleRecipe recipe, c10::Device device, c10::ScalarType dtype)
      : recipe_(std::move(recipe)), module_(recipe_.make()) {
    TORCH_CHECK(module_ != nullptr, "the module is null");
    originals_ = registered_tensors(*module_);
    for (size_t i = 0; i < originals_.size(); ++i) {
      index_of_.emplace(originals_[i].tensor.unsafeGetTensorImpl(), i);
    }
    find_owners();
    account_for_handles();
    for (const auto& [name, tensor] : originals_) {
      state_.push_back({.name = name, .tensor = converted(tensor, device, dtype)});
    }
  }

  std::vector<NamedTensor> state() const override { return state_; }

  // See Note [Standing in for a module's state].
  Stack call(Stack args, c10::ArrayRef<at::Tensor> state) override {
    TORCH_CHECK(state.size() == originals_.size(), module_->name(), " has ", originals_.size(),
                " parameters and buffers, and was given ", state.size());
    Tensors saved;
    for (at::Tensor* handle : handles()) {
      saved.push_back(*handle);
      if (const auto index = index_of(*handle)) *handle = state[*index];
    }
    const absl::Cleanup put_back = [&] { restore(saved, state); };
    if (!watched_) return {recipe_.forward(*module_, args)};

    const ObserverScope watch(*this);
    Stack outputs = {recipe_.forward(*module_, args)};
    for (const NamedTensor& output : flatten_outputs(outputs)) note_use(output.tensor);
    if (escaped_) refuse(*escaped_);  // Again, in case the module swallowed the exception.
    return outputs;
  }

 private:
  // A module, and a finder that knows of its class.
  struct Owner {
    std::shared_ptr<nn::Module> module{};
    const MemberFinder* find = nullptr;
  };

  void find_owners() {
    [[maybe_unused]] static const bool named = name_builtin_members();
    for (const std::shared_ptr<nn::Module>& module : module_->modules()) {
      for (const MemberFinder& find : member_finders()) {
        TensorHandles found;
        find(*module, found);
        if (!found.empty()) owners_.push_back({.module = module, .find = &find});
      }
    }
  }

  // Each once: a layer may be registered twice, and a member may be named twice.
  TensorHandles handles() const {
    TensorHandles all;
    for (const Owner& owner : owners_) (*owner.find)(*owner.module, all);
    absl::flat_hash_set<const at::Tensor*> seen;
    std::erase_if(all, [&](const at::Tensor* handle) { return !seen.insert(handle).second; });
    return all;
  }

  std::optional<size_t> index_of(const at::Tensor& tensor) const {
    const auto found = index_of_.find(tensor.unsafeGetTensorImpl());
    return found == index_of_.end() ? std::nullopt : std::optional(found->second);
  }

  // A reference count that the known handles do not explain gives a member away. In a module that
  // the user holds it may be an optimizer's instead, so there only a use of the tensor does.
  void account_for_handles() {
    std::vector<size_t> known(originals_.size(), 1);
    for (const at::Tensor* handle : handles()) {
      if (const auto index = index_of(*handle)) ++known[*index];
    }
    for (size_t i = 0; i < originals_.size(); ++i) {
      if (originals_[i].tensor.use_count() <= known[i]) continue;
      if (!recipe_.borrowed) refuse(i);
      watched_ = true;
    }
  }

  // By position, which also undoes a member that `forward` assigned to. A vector of tensors that it
  // resized has no such positions.
  void restore(const Tensors& saved, c10::ArrayRef<at::Tensor> state) {
    const TensorHandles now = handles();
    for (size_t i = 0; i < now.size(); ++i) {
      if (now.size() == saved.size()) {
        *now[i] = saved[i];
        continue;
      }
      const auto* stand_in =
          std::ranges::find_if(state, [&](auto& t) { return t.is_same(*now[i]); });
      if (stand_in != state.end()) *now[i] = originals_[stand_in - state.begin()].tensor;
    }
  }

  void on_call(const c10::OperatorHandle& op, Stack& stack,
               c10::function_ref<void()> proceed) override {
    const auto count = static_cast<ptrdiff_t>(op.schema().arguments().size());
    for (const NamedTensor& argument : flatten_outputs(Stack(stack.end() - count, stack.end()))) {
      note_use(argument.tensor);
    }
    if (escaped_) refuse(*escaped_);  // Before the call, which might write the user's tensor.
    proceed();
  }

  void note_use(const at::Tensor& tensor) {
    if (!escaped_) escaped_ = index_of(tensor);
  }

  [[noreturn]] void refuse(size_t index) const {
    const std::string& name = originals_[index].name;
    const size_t dot = name.rfind('.');
    const std::string path = dot == std::string::npos ? "" : name.substr(0, dot);
    const std::string owner = module_->named_modules()[path]->name();
    TORCH_CHECK(false, owner, " holds '", name, "' where cct cannot replace it, so it would go ",
                "unchecked. Name the member that holds it: cct::register_members<", owner, ">(&",
                owner, "::", name.substr(dot + 1), ")");
  }

  detail::ModuleRecipe recipe_;
  std::shared_ptr<nn::Module> module_;
  std::vector<NamedTensor> originals_;
  std::vector<NamedTensor> state_;
  absl::flat_hash_map<const c10::TensorImpl*, size_t> index_of_;
  std::vector<Owner> owners_;
  bool watched_ = false;
  std::optional<size_t> escaped_;  // An original that a call used.
};

class ModuleSubject : public Subject {
 public:
  ModuleSubject(std::string name, detail::ModuleRecipe recipe, std::vector<std::string> names)
      : name_(std::move(name)), recipe_(std::move(recipe)), argument_names_(std::move(names)) {}

  std::string name() const override { return name_; }

  std::string argument_name(size_t index) const override {
    return index < argument_names_.size() ? argument_names_[index] : Subject::argument_name(index);
  }

  std::unique_ptr<Instance> instantiate(c10::Device device, c10::ScalarType dtype) const override {
    const GeneratorScope generator(derive_seed(0, name_));
    return std::make_unique<ModuleInstance>(recipe_, device, dtype);
  }

 private:
  std::string name_;
  detail::ModuleRecipe recipe_;
  std::vector<std::string> argument_names_;
};

}  // namespace

bool detail::add_member_finder(MemberFinder finder) {
  member_finders().push_back(std::move(finder));
  return true;
}

SubjectPtr detail::make_module_subject(std::string name, ModuleRecipe recipe,
                                       std::vector<std::string> argument_names) {
  return std::make_shared<ModuleSubject>(std::move(name), std::move(recipe),
                                         std::move(argument_names));
}

at::Tensor detail::tensor_argument(const Stack& args, size_t index) {
  const c10::IValue& value = args.at(index);
  TORCH_CHECK(value.isTensor() || value.isNone(), "argument ", index, " is ", value.type()->str(),
              ", not a tensor. Give cct::module_subject a forward that takes a cct::Stack");
  return value.isNone() ? at::Tensor() : value.toTensor();
}

}  // namespace cct
