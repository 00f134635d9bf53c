// A graph that outlives its step.
#include <ATen/SequenceNumber.h>

#include "base/graph.h"
#include "base/python.h"
#include "checks/modes/modes.h"
#include "subject/advice.h"

namespace cct::modes {
namespace {

using torch::autograd::Node;

// To keep the last few steps, as a cache does, is no leak.
constexpr int kLaterSteps = 10;

// Lives as long as the node that it is a hook of.
struct SignOfLife final : torch::autograd::FunctionPreHook {
  explicit SignOfLife(std::shared_ptr<std::string> its_node) : node(std::move(its_node)) {}
  Tensors operator()(const Tensors& gradients) override { return gradients; }

  std::shared_ptr<std::string> node;
};

// The names of the nodes that one step makes, each for as long as that lives.
std::vector<std::weak_ptr<std::string>> nodes_of_a_step(Calls& calls) {
  const uint64_t first = at::sequence_number::peek();
  const Call call = calls.forward(calls.fresh_inputs());
  std::vector<std::weak_ptr<std::string>> names;
  for (const Node* node : nodes_behind(call.effects.tensors)) {
    const at::Tensor leaf = leaf_of(node);
    const auto is_it = [&](const at::Tensor& given) { return given.is_same(leaf); };
    if (leaf.defined() ? std::ranges::none_of(call.leaves, is_it) : node->sequence_nr() < first)
      continue;
    auto sign = std::make_unique<SignOfLife>(std::make_shared<std::string>(node_name(*node)));
    names.push_back(sign->node);
    const_cast<Node*>(node)->add_pre_hook(std::move(sign));
  }
  calls.backward(call);
  return names;
}

// The last node of a step that is still alive after the later ones.
std::optional<std::string> find_leak(Calls& calls) {
  nodes_of_a_step(calls);  // What only the first one keeps does not grow.
  const std::vector<std::weak_ptr<std::string>> nodes = nodes_of_a_step(calls);
  const auto is_alive = [](const auto& node) { return !node.expired(); };
  for (int i = 0; i < kLaterSteps && std::ranges::any_of(nodes, is_alive); ++i)
    nodes_of_a_step(calls);
  if (python() != nullptr && std::ranges::any_of(nodes, is_alive)) python()->collect_garbage();
  const auto kept = std::ranges::find_if(nodes, is_alive);
  return kept == nodes.end() ? std::nullopt : std::optional(*kept->lock());
}

}  // namespace

void judge_leak(Calls& calls) {
  if (!calls.has_backward() || !calls.is_users()) return;
  std::optional<std::string> node;
  const auto steps = [&] { calls.execution().in_succession([&] { node = find_leak(calls); }); };
  if (const auto thrown =
          calls.exception_in("once a step is over and its tensors are dropped", steps))
    return calls.ledger().leave_out("over several steps, " + thrown->what);
  if (!node) return;
  calls.report(kGraphLeak,
               {.what = "its graph is still not freed ten steps later",
                .phase = "backward",
                .site = {.node = *node}},
               advice("graph_leak"));
}

}  // namespace cct::modes
