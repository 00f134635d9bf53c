#include "exec/saved_tensor_hooks.h"

#include <absl/cleanup/cleanup.h>
#include <torch/csrc/autograd/engine.h>

namespace cct {
namespace {

using torch::autograd::Engine;
using torch::autograd::SavedVariableHooks;

thread_local const Pack* current_pack = nullptr;

class PackedTensor final : public SavedVariableHooks {
  void call_pack_hook(const at::Tensor& tensor) override { unpack_ = (*current_pack)(tensor); }
  at::Tensor call_unpack_hook() override { return unpack_(); }

  Unpack unpack_;
};

// Autograd asks the engine for hooks, and only Python's has any.
class EngineWithHooks final : public Engine {
 public:
  static Engine& get() {
    static auto* const engine = new EngineWithHooks();
    return *engine;
  }

  std::unique_ptr<SavedVariableHooks> get_default_saved_variable_hooks() override {
    return current_pack == nullptr ? nullptr : std::make_unique<PackedTensor>();
  }
};

}  // namespace

void with_saved_tensor_hooks(const Pack& pack, c10::function_ref<void()> body) {
  if (python() != nullptr) return python()->with_saved_tensor_hooks(pack, body);
  torch::autograd::set_default_engine_stub(EngineWithHooks::get);
  const absl::Cleanup restore = [outer = std::exchange(current_pack, &pack)] {
    current_pack = outer;
    if (outer == nullptr) torch::autograd::set_default_engine_stub(Engine::get_base_engine);
  };
  body();
}

}  // namespace cct
