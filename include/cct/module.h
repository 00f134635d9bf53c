#pragma once

#include <cct/subject.h>

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

namespace torch::nn {
class Module;
}  // namespace torch::nn

namespace cct {
namespace detail {

using TensorHandles = std::vector<at::Tensor*>;
using MemberFinder = std::function<void(torch::nn::Module&, TensorHandles&)>;

inline void add_handles(at::Tensor& member, TensorHandles& handles) { handles.push_back(&member); }
inline void add_handles(std::optional<at::Tensor>& member, TensorHandles& handles) {
  if (member) handles.push_back(&*member);
}
inline void add_handles(std::vector<at::Tensor>& member, TensorHandles& handles) {
  for (at::Tensor& element : member) handles.push_back(&element);
}

bool add_member_finder(MemberFinder finder);

struct ModuleRecipe {
  std::function<std::shared_ptr<torch::nn::Module>()> make{};
  std::function<c10::IValue(torch::nn::Module&, const Stack&)> forward{};
  bool borrowed = false;  ///< Whether `make` returns a module that the user holds.
};

SubjectPtr make_module_subject(std::string name, ModuleRecipe recipe,
                               std::vector<std::string> argument_names);

/// The argument as a tensor, which is undefined for None. Throws if it is anything else.
at::Tensor tensor_argument(const Stack& args, size_t index);

struct CallForward {
  template <class Module, class... Tensors>
    requires(sizeof...(Tensors) > 0 && (std::is_same_v<Tensors, at::Tensor> && ...))
  auto operator()(Module& module, Tensors... tensors) const
      -> decltype(module.forward(tensors...)) {
    return module.forward(tensors...);
  }
};

inline constexpr size_t kMostForwardTensors = 8;

/// Adds one tensor at a time, so that overloads and default arguments work as in a written call.
template <class Forward, class Module, class... Tensors>
c10::IValue call_module(const Forward& forward, Module& module, const Stack& args,
                        const Tensors&... tensors) {
  if constexpr (std::is_invocable_v<const Forward&, Module&, const Tensors&...>) {
    if (args.size() == sizeof...(Tensors)) return forward(module, tensors...);
  }
  if constexpr (sizeof...(Tensors) < kMostForwardTensors) {
    if (args.size() > sizeof...(Tensors)) {
      return call_module(forward, module, args, tensors...,
                         tensor_argument(args, sizeof...(Tensors)));
    }
  }
  TORCH_CHECK(false, "the module's forward does not take ", args.size(), " tensors");
}

/// A module holder's pointer, or the pointer itself.
template <class Handle>
auto module_pointer(const Handle& handle) {
  if constexpr (requires { handle.ptr(); }) {
    return handle.ptr();
  } else {
    return handle;
  }
}

template <class Make, class Forward>
ModuleRecipe module_recipe(Make make, Forward forward, bool borrowed) {
  using Module = typename decltype(module_pointer(make()))::element_type;
  return {.make = [make = std::move(make)] { return module_pointer(make()); },
          .forward = [forward = std::move(forward)](torch::nn::Module& module,
                                                    const Stack& args) -> c10::IValue {
            if constexpr (std::is_invocable_v<const Forward&, Module&, const Stack&>) {
              return forward(dynamic_cast<Module&>(module), args);
            } else {
              return call_module(forward, dynamic_cast<Module&>(module), args);
            }
          },
          .borrowed = borrowed};
}

}  // namespace detail

/// A subject for a `torch::nn` module, whose parameters and buffers become slots.
///
/// `source` is a function that makes the module, as a holder or a `shared_ptr`. It is called for
/// each instance, with the same random numbers. Or it is a module that you already hold: then its
/// current values are used, and it and its gradients are left as they were.
///
/// `forward` calls it. It takes the module's class and then tensors, or a `const cct::Stack&`:
///
///   cct::module_subject("Gru", [] { return torch::nn::GRU(2, 3); },
///                       [](torch::nn::GRUImpl& gru, at::Tensor x) { return gru.forward(x); })
template <class Source, class Forward>
  requires(!std::is_convertible_v<Forward, std::vector<std::string>>)
SubjectPtr module_subject(std::string name, Source source, Forward forward,
                          std::vector<std::string> argument_names = {}) {
  detail::ModuleRecipe recipe;
  if constexpr (requires { source.operator->(); }) {
    recipe = detail::module_recipe([held = std::move(source)] { return held; }, std::move(forward),
                                   true);
  } else {
    recipe = detail::module_recipe(std::move(source), std::move(forward), false);
  }
  return detail::make_module_subject(std::move(name), std::move(recipe), std::move(argument_names));
}

/// The same for a module whose own `forward` takes tensors.
template <class Source>
SubjectPtr module_subject(std::string name, Source source,
                          std::vector<std::string> argument_names = {}) {
  return module_subject(std::move(name), std::move(source), detail::CallForward(),
                        std::move(argument_names));
}

/// Names the members in which a module class of yours keeps its parameters and buffers. C++ cannot
/// list them, and a check must put its own tensors in their place; a module with a member that was
/// not named is refused. Each is a `Tensor`, or an optional or a vector of them, or a function that
/// returns a reference to one. Returns true, so that it can initialize a static:
///
///   const bool kNamed = cct::register_members<ScaleImpl>(&ScaleImpl::gain, &ScaleImpl::offset);
template <class Module, class... Members>
bool register_members(Members... members) {
  return detail::add_member_finder([=](torch::nn::Module& module, detail::TensorHandles& handles) {
    if (auto* self = dynamic_cast<Module*>(&module)) {
      (detail::add_handles(std::invoke(members, *self), handles), ...);
    }
  });
}

}  // namespace cct
