#include <torch/csrc/jit/passes/batch_mm.h>
#include <torch/csrc/jit/passes/canonicalize_graph_fuser_ops.h>
#include <torch/csrc/jit/passes/common_subexpression_elimination.h>
#include <torch/csrc/jit/passes/constant_pooling.h>
#include <torch/csrc/jit/passes/constant_propagation.h>
#include <torch/csrc/jit/passes/dead_code_elimination.h>
#include <torch/csrc/jit/passes/decompose_ops.h>
#include <torch/csrc/jit/passes/fuse_linear.h>
#include <torch/csrc/jit/passes/peephole.h>
#include <torch/csrc/jit/passes/remove_mutation.h>
#include <torch/csrc/jit/passes/tensorexpr_fuser.h>

#include "checks/stages/pipeline.h"
#include "checks/torchscript/graph.h"
#include "checks/torchscript/runtime.h"

namespace cct {

namespace jit = torch::jit;

std::vector<Stage> torchscript_stages() {
  const auto fuse = [](GraphPtr& graph) {
    const JitSettings settings(/*fuse=*/true);
    jit::FuseTensorExprs(graph, /*min_group_size=*/1);
  };
  return {
      {"canonicalize", [](GraphPtr& graph) { jit::CanonicalizeOps(graph); }},
      {"decompose", jit::DecomposeOps},
      {"constant_propagation", [](GraphPtr& graph) { jit::ConstantPropagation(graph); }},
      {"constant_pooling", jit::ConstantPooling},
      {"cse", [](GraphPtr& graph) { jit::EliminateCommonSubexpression(graph); }},
      {"peephole", [](GraphPtr& graph) { jit::PeepholeOptimize(graph); }},
      {"remove_mutation", [](GraphPtr& graph) { jit::RemoveTensorMutation(graph); }},
      {"fuse_linear", jit::FuseLinear},
      {"batch_mm", jit::BatchMM},
      {"dead_code", [](GraphPtr& graph) { jit::EliminateDeadCode(graph); }},
      {"fusion", fuse, /*gradients=*/false},
  };
}

}  // namespace cct
