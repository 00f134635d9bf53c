#include "fuzz/shrink.h"

#include <algorithm>
#include <array>

#include "fuzz/evaluation.h"
#include "fuzz/simpler_leaves.h"
#include "subject/operators.h"
#include "subject/slots.h"

namespace cct::fuzz {
namespace {

constexpr std::array<std::string_view, 4> kFillers = {"aten::clone", "aten::alias", "aten::neg",
                                                      "aten::neg_"};
constexpr int kMaxCandidates = 1500;

bool uses_node(const Node& user, size_t node) {
  return std::ranges::any_of(user.operands, [&](const Operand& o) { return o.value.node == node; });
}

// The first `count` nodes, with no outputs.
Program prefix(Program program, size_t count) {
  program.nodes.erase(program.nodes.begin() + static_cast<ptrdiff_t>(count), program.nodes.end());
  program.outputs.clear();
  return program;
}

// The node's results just after it ran. Empty if the program does not get that far.
Tensors results_of(const Program& program, size_t node) {
  try {
    const GeneratorScope generator(program.seed);
    Evaluation evaluation;
    evaluation.catch_up(prefix(program, node + 1));
    Tensors results;
    for (size_t i = 0; i < evaluation.result_count(node); ++i) {
      results.push_back(evaluation.tensor({node, i}));
    }
    return results;
  } catch (const std::exception&) {
    return {};
  }
}

Value add_input(Program& program, const at::Tensor& like) {
  program.leaves.push_back({copy_tensors(like).front().set_requires_grad(like.requires_grad())});
  return {.index = program.leaves.size() - 1};
}

// The program without the node, and with `substitute(index)` for each of its results that is used.
Program without_node(Program program, size_t node,
                     const std::function<Value(Program&, size_t)>& substitute) {
  std::map<size_t, Value> substitutes;
  for_each_use(program, [&](Value& value) {
    if (value.node != node) return;
    if (!substitutes.contains(value.index))
      substitutes[value.index] = substitute(program, value.index);
    value = substitutes[value.index];
  });
  // Pruning keeps every write, so this must stop being one.
  program.nodes[node] = make_node(kFillers[0], program.nodes[node].operands[0].value);
  return program;
}

class Shrinker {
 public:
  Shrinker(Program program, const OperatorChoice& choice,
           absl::FunctionRef<bool(const Program&)> keeps_cause)
      : best_(std::move(program)), choice_(&choice), keeps_cause_(keeps_cause) {}

  // Each step makes one change and returns true, or finds none to make. Earlier steps go again
  // after later ones, since a smaller tensor can make a reshape needless.
  Program run() && {
    for (bool changed = true; changed;) {
      while (cut_end() || drop_output() || for_any_node(&Shrinker::remove)) {
      }
      changed = for_any_node(&Shrinker::use_filler);
      if (changed) continue;
      while (accept_any(smaller_leaves(best_))) changed = true;
    }
    while (accept_any(simpler_leaves(best_))) {
    }
    return std::move(best_);
  }

 private:
  bool accept(Program candidate) {
    candidate = pruned(std::move(candidate));
    if (candidate.nodes.empty() || ++candidates_ > kMaxCandidates || !keeps_cause_(candidate)) {
      return false;
    }
    best_ = std::move(candidate);
    return true;
  }

  bool accept_any(std::vector<Program> candidates) {
    return std::ranges::any_of(candidates, [&](Program& each) { return accept(std::move(each)); });
  }

  bool for_any_node(bool (Shrinker::*step)(size_t)) {
    for (size_t node = best_.nodes.size(); node-- > 0;) {
      if ((this->*step)(node)) return true;
    }
    return false;
  }

  // Ends the program at an earlier node.
  bool cut_end() {
    for (size_t last = 0; last + 1 < best_.nodes.size(); ++last) {
      Program candidate = prefix(best_, last + 1);
      const auto add_output = [&](Value value) {
        if (value.node == last && std::ranges::count(candidate.outputs, value) == 0) {
          candidate.outputs.push_back(value);
        }
      };
      for_each_use(best_, add_output);
      if (candidate.outputs.empty()) candidate.outputs = {{.node = last}};
      if (accept(std::move(candidate))) return true;
    }
    return false;
  }

  bool drop_output() {
    for (size_t i = 0; best_.outputs.size() > 1 && i < best_.outputs.size(); ++i) {
      Program candidate = best_;
      candidate.outputs.erase(candidate.outputs.begin() + static_cast<ptrdiff_t>(i));
      if (accept(std::move(candidate))) return true;
    }
    return false;
  }

  // The results as inputs could have, or nothing for the last node, which may be one that crashes.
  Tensors results_for_inputs(size_t node) const {
    const auto uses = [&](const Node& user) { return uses_node(user, node); };
    return std::ranges::any_of(best_.nodes, uses) ? results_of(best_, node) : Tensors{};
  }

  // Puts new inputs, or else one of its own operands, in place of the node's results.
  bool remove(size_t node) {
    if (const Tensors results = results_for_inputs(node); !results.empty()) {
      const auto as_input = [&](Program& program, size_t i) {
        return add_input(program, results[i]);
      };
      if (accept(without_node(best_, node, as_input))) return true;
    }
    const std::vector<Operand> operands = best_.nodes[node].operands;
    return std::ranges::any_of(operands, [&](const Operand& operand) {
      return accept(without_node(best_, node, [&](Program&, size_t) { return operand.value; }));
    });
  }

  // Replaces the node by a filler on a new input, which also frees the nodes before it, or on one
  // of its operands.
  bool use_filler(size_t node) {
    const Node old = best_.nodes[node];
    const auto try_fillers = [&](Program candidate, Value operand) {
      for_each_use(candidate,
                   [&](Value& value) { value.index = value.node == node ? 0 : value.index; });
      return std::ranges::any_of(kFillers, [&](std::string_view filler) {
        candidate.nodes[node] = make_node(filler, operand);
        return candidate.nodes[node].writes() == old.writes() && choice_->allows(filler) &&
               accept(candidate);
      });
    };

    const bool was_filler = is_filler(name_of(old.op));
    const bool has_leaf_operand = old.operands.front().value.is_leaf();
    if (const Tensors results = results_for_inputs(node);
        !results.empty() && !(was_filler && has_leaf_operand)) {
      size_t used = 0;
      for_each_use(best_, [&](Value value) { used = value.node == node ? value.index : used; });
      Program candidate = best_;
      const Value input = add_input(candidate, results[used]);
      if (try_fillers(std::move(candidate), input)) return true;
    }
    return !was_filler && std::ranges::any_of(old.operands, [&](const Operand& operand) {
      return try_fillers(best_, operand.value);
    });
  }

  Program best_;
  const OperatorChoice* choice_;
  absl::FunctionRef<bool(const Program&)> keeps_cause_;
  int candidates_ = 0;
};

}  // namespace

Program shrink(Program program, const OperatorChoice& choice,
               absl::FunctionRef<bool(const Program&)> keeps_cause) {
  return Shrinker(std::move(program), choice, keeps_cause).run();
}

bool is_filler(std::string_view op) { return std::ranges::count(kFillers, op) > 0; }

}  // namespace cct::fuzz
