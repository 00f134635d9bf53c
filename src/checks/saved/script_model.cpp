#include <absl/cleanup/cleanup.h>
#include <absl/strings/str_split.h>
#include <torch/csrc/jit/api/function_impl.h>
#include <torch/csrc/jit/api/module.h>
#include <torch/csrc/jit/frontend/tracer.h>
#include <torch/csrc/jit/passes/inliner.h>
#include <torch/csrc/jit/runtime/graph_executor.h>
#include <torch/csrc/jit/runtime/interpreter.h>
#include <torch/csrc/jit/serialization/import.h>

#include "checks/saved/saved_model.h"
#include "checks/torchscript/graph.h"
#include "checks/torchscript/runtime.h"
#include "exec/device.h"

namespace cct {
namespace {

namespace jit = torch::jit;

void set_attribute(jit::Module module, const std::string& path, const at::Tensor& tensor) {
  const std::vector<std::string> parts = absl::StrSplit(path, '.');
  for (size_t i = 0; i + 1 < parts.size(); ++i) module = module.attr(parts[i]).toModule();
  module.setattr(parts.back(), tensor);
}

// A method's own executor keeps its optimized plan for every module of the type, the user's among
// them, so this runs a copy of the method's graph instead.
class ScriptInstance : public Instance {
 public:
  ScriptInstance(const jit::Module& module, c10::Device device, bool widen, bool optimize)
      : module_(module), graph_(module.get_method("forward").graph()->copy()) {
    jit::Inline(*graph_);
    const auto add_state = [&](const auto& item) {
      if (!item.value.defined()) return;
      const at::Tensor value = moved_to(device, item.value);
      state_.push_back({item.name, widen ? widening()(value) : value});
    };
    for (const auto& parameter : module.named_parameters()) add_state(parameter);
    for (const auto& buffer : module.named_buffers()) add_state(buffer);
    if (optimize) {
      settings_.emplace(/*fuse=*/false);
      executor_.emplace(graph_, "forward");
    }
  }

  std::vector<NamedTensor> state() const override { return state_; }

  Stack call(Stack args, c10::ArrayRef<at::Tensor> state) override {
    args.insert(args.begin(), module_with(state)._ivalue());
    module_.get_method("forward").function().getSchema().checkAndNormalizeInputs(args, {});
    if (executor_) {
      executor_->run(args);
    } else {
      jit::InterpreterState(jit::Code(graph_, "forward")).run(args);
    }
    return args;
  }

 private:
  // A copy for each call, because `forward` may set any attribute.
  jit::Module module_with(c10::ArrayRef<at::Tensor> state) const {
    const absl::Cleanup resume_tracing = jit::tracer::pauseTracing();
    const c10::AutoGradMode no_grad(false);
    const jit::Module copy = module_.deepcopy();
    for (size_t i = 0; i < state.size(); ++i) set_attribute(copy, state_[i].name, state[i]);
    return copy;
  }

  jit::Module module_;
  GraphPtr graph_;
  std::vector<NamedTensor> state_;
  std::optional<JitSettings> settings_;
  std::optional<jit::GraphExecutor> executor_;
};

class ScriptModel : public ComparedModel {
 public:
  ScriptModel(const jit::Module& module, std::string name, bool optimize)
      : module_(module), name_(std::move(name)), optimize_(optimize) {
    TORCH_CHECK(module.find_method("forward"), "the TorchScript module has no method 'forward'");
  }

  std::string name() const override { return name_; }
  Compiler::Abilities abilities() const override { return {.warmup_runs = kExecutorWarmupRuns}; }

  SubjectPtr optimized() const override {
    return std::make_shared<ScriptModel>(module_, name_, /*optimize=*/true);
  }

  std::string argument_name(size_t index) const override {
    const auto& arguments = module_.get_method("forward").function().getSchema().arguments();
    return index + 1 < arguments.size() ? arguments[index + 1].name()
                                        : Subject::argument_name(index);
  }

  // Its state keeps the dtypes that it was saved in, but for a run in double precision.
  std::unique_ptr<Instance> instantiate(c10::Device device, c10::ScalarType dtype) const override {
    return std::make_unique<ScriptInstance>(module_, device, dtype == c10::kDouble, optimize_);
  }

 private:
  jit::Module module_;
  std::string name_;
  bool optimize_;
};

}  // namespace

SubjectPtr script_subject(const jit::Module& module, std::string name) {
  return std::make_shared<ScriptModel>(module, std::move(name), /*optimize=*/false);
}

SubjectPtr load_script(const std::filesystem::path& path) {
  return script_subject(jit::load(path.string()), path.filename().string());
}

}  // namespace cct
