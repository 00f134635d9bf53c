#include "checks/torchscript/runtime.h"

#include <torch/csrc/jit/codegen/fuser/interface.h>
#include <torch/csrc/jit/passes/tensorexpr_fuser.h>
#include <torch/csrc/jit/runtime/graph_executor.h>
#include <torch/csrc/jit/runtime/interpreter.h>

#include "checks/torchscript/graph.h"

// Declared here because their headers, tensorexpr/kernel.h and graph_executor_impl.h, bring in all
// of the fuser and the executor.
namespace torch::jit {
TORCH_API bool getAutodiffSubgraphInlining();
namespace tensorexpr {
TORCH_API bool& getTEMustUseLLVMOnCPU();
}  // namespace tensorexpr
}  // namespace torch::jit

namespace cct {

namespace jit = torch::jit;

JitSettings::JitSettings(bool fuse)
    : optimize_(jit::getGraphExecutorOptimize()),
      fuse_on_cpu_(jit::canFuseOnCPU()),
      must_use_llvm_(jit::tensorexpr::getTEMustUseLLVMOnCPU()),
      inline_fusion_groups_(jit::getFusionGroupInlining()),
      inline_autodiff_(jit::getAutodiffSubgraphInlining()),
      disable_cat_(FLAGS_torch_jit_disable_cat) {
  jit::setGraphExecutorOptimize(true);
  jit::overrideCanFuseOnCPU(fuse);
  // A LibTorch without LLVM then runs fused kernels in the fuser's interpreter.
  jit::tensorexpr::getTEMustUseLLVMOnCPU() = false;
  jit::debugSetFusionGroupInlining(false);
  jit::debugSetAutodiffSubgraphInlining(false);
  // A group that starts from a lone `cat` lacks its list and cannot run. No user's graph has one.
  FLAGS_torch_jit_disable_cat = true;
}

JitSettings::~JitSettings() {
  jit::setGraphExecutorOptimize(optimize_);
  jit::overrideCanFuseOnCPU(fuse_on_cpu_);
  jit::tensorexpr::getTEMustUseLLVMOnCPU() = must_use_llvm_;
  jit::debugSetFusionGroupInlining(inline_fusion_groups_);
  jit::debugSetAutodiffSubgraphInlining(inline_autodiff_);
  FLAGS_torch_jit_disable_cat = disable_cat_;
}

Tensors stack_tensors(c10::ArrayRef<c10::IValue> values) {
  Tensors tensors;
  tensors.reserve(values.size());
  for (const c10::IValue& value : values) {
    tensors.push_back(value.isNone() ? at::Tensor() : value.toTensor());
  }
  return tensors;
}

Tensors interpret(const GraphPtr& graph, const Tensors& inputs) {
  const JitSettings settings(/*fuse=*/true);
  Stack stack(inputs.begin(), inputs.end());
  jit::InterpreterState(jit::Code(graph, "graph")).run(stack);
  return stack_tensors(stack);
}

}  // namespace cct
