#pragma once

#include <cct/module.h>
#include <cct/registry.h>
#include <torch/nn/modules.h>

#include <array>
#include <functional>
#include <string>
#include <utility>
#include <vector>

// An entry is "nn.Linear". Further ones for other options read like overloads: "nn.Linear.no_bias".
namespace cct::opinfo {

namespace nn = torch::nn;

using Names = std::vector<std::string>;

// Moves parameters and buffers off the ones and zeros that they start as, which would hide a
// missing factor or term.
void disturb_state(nn::Module& module);

// Makes a module from these constructor arguments. They hold no tensor, since entries are
// registered before the workers fork.
template <class Module, class... Args>
std::function<Module()> make(const Args&... args) {
  return [=] {
    Module module(std::make_shared<typename Module::ContainedType>(args...));
    disturb_state(*module);
    return module;
  };
}

template <class Module>
std::function<Module()> in_eval(std::function<Module()> make_module) {
  return [make_module = std::move(make_module)] {
    Module module = make_module();
    module->eval();
    return module;
  };
}

// The kernels behind the modules have entries of their own, in every dtype.
Entry add_module(Registry& registry, SubjectPtr subject);

template <class Module>
Entry module_entry(Registry& registry, const std::string& name, std::function<Module()> make_module,
                   Names argument_names = {"input"}) {
  return add_module(
      registry, module_subject("nn." + name, std::move(make_module), std::move(argument_names)));
}

// "nn.Name", which trains, and "nn.Name.eval".
template <class Module>
std::array<Entry, 2> train_and_eval(Registry& registry, const std::string& name,
                                    const std::function<Module()>& make_module) {
  return {module_entry(registry, name, make_module),
          module_entry(registry, name + ".eval", in_eval(make_module))};
}

// For a module with so many slots that a second dtype would take seconds.
inline const std::vector<c10::ScalarType> kFloatOnly = {c10::kFloat};

using Samples = std::function<void(SampleBuilder&)>;

// One random input of these sizes, the first of which is the batch.
Samples batch(Ints sizes);

// That, and one item of it with no batch dimension.
Samples batch_and_item(Ints sizes);

}  // namespace cct::opinfo
