#include "run/coverage.h"

#include <ATen/SequenceNumber.h>
#include <absl/container/flat_hash_set.h>
#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <torch/csrc/autograd/function.h>
#include <torch/csrc/autograd/utils/lambda_post_hook.h>
#include <torch/csrc/autograd/variable.h>

#include <algorithm>

#include "exec/derivatives.h"
#include "exec/execution.h"
#include "intercept/observer.h"
#include "subject/operators.h"

namespace cct {
namespace {

enum class Fact : char {
  Subject = 's',
  Called = 'c',
  NodeMade = 'm',
  NodeRun = 'r',
  Unreadable = 'u'
};

// Tells the parent each fact once.
class Facts {
 public:
  void send_to(Worker& worker) { worker_ = &worker; }

  void tell(Fact fact, std::string_view text) {
    const auto [message, is_new] = told_.insert(static_cast<char>(fact) + std::string(text));
    if (is_new) worker_->send(*message);
  }

 private:
  Worker* worker_ = nullptr;
  absl::flat_hash_set<std::string> told_;
};

void learn(Coverage& coverage, const std::string& message) {
  const std::string text = message.substr(1);
  switch (static_cast<Fact>(message[0])) {
    case Fact::Subject:
      coverage.subjects.insert(text);
      break;
    case Fact::Called:
      coverage.called.insert(text);
      break;
    case Fact::NodeMade:
      coverage.nodes_made_by[text.substr(0, text.find(' '))].insert(
          text.substr(text.find(' ') + 1));
      break;
    case Fact::NodeRun:
      coverage.nodes_run.insert(text);
      break;
    case Fact::Unreadable:
      coverage.input_errors.insert(text);
      break;
  }
}

bool any_defined(const Tensors& tensors) {
  return std::ranges::any_of(tensors, &at::Tensor::defined);
}

// A node belongs to the innermost call during which it was made.
class NodeObserver final : public Observer {
 public:
  explicit NodeObserver(Facts& facts) : facts_(&facts) {}

  void on_call(const c10::OperatorHandle& op, Stack& stack,
               c10::function_ref<void()> proceed) override {
    const std::string name = name_of(op);
    facts_->tell(Fact::Called, name);
    const c10::FunctionSchema& schema = op.schema();
    const size_t first = stack.size() - schema.arguments().size();
    Stack touched;  // An in-place `_foreach_` operator returns nothing.
    for (size_t i = 0; i < schema.arguments().size(); ++i) {
      if (is_written(schema.arguments()[i])) touched.push_back(stack[first + i]);
    }

    const uint64_t begin = at::sequence_number::peek();
    proceed();
    if (at::sequence_number::peek() == begin) return;

    touched.insert(touched.end(), stack.end() - std::ssize(schema.returns()), stack.end());
    for (const NamedTensor& output : flatten_outputs(touched)) {
      // Not `grad_fn()`, which makes a new node for a view whose base has been written.
      torch::autograd::Node* node =
          output.tensor.defined() ? torch::autograd::impl::grad_fn_unsafe(output.tensor) : nullptr;
      if (node != nullptr && node->sequence_nr() >= begin)
        claim(*node, name, schema, output.tensor);
    }
  }

 private:
  void claim(torch::autograd::Node& node, const std::string& op, const c10::FunctionSchema& schema,
             const at::Tensor& output) {
    if (!claimed_.insert(node.sequence_nr()).second) return;
    std::string kind = node.name();
    // A written view's own node only replays the view, and a missing formula's only warns.
    if ((schema.is_mutable() && output.is_view()) || absl::StrContains(kind, "NotImplemented"))
      return;
    facts_->tell(Fact::NodeMade, absl::StrCat(op, " ", kind));
    node.add_post_hook(std::make_unique<torch::autograd::utils::LambdaPostHook>(
        [facts = facts_, kind = std::move(kind)](const Tensors& grad_inputs,
                                                 const Tensors& grad_outputs) {
          if (any_defined(grad_inputs) && any_defined(grad_outputs))
            facts->tell(Fact::NodeRun, kind);
          return grad_inputs;
        }));
  }

  Facts* facts_;
  absl::flat_hash_set<uint64_t> claimed_;
};

// Adds its grad_outputs to `leaves`. A formula that throws yields nothing, and so stays uncovered.
Tensors differentiate(const Tensors& outputs, Tensors& leaves, bool create_graph) try {
  Tensors directions;
  const auto direction = [&](size_t i) {
    const Unobserved unobserved;
    return directions.emplace_back(Random(0).direction(outputs[i]).requires_grad_(create_graph));
  };
  Tensors gradients = vjp(outputs, leaves, direction, create_graph);
  if (create_graph) leaves.insert(leaves.end(), directions.begin(), directions.end());
  return gradients;
} catch (const std::exception&) {
  return {};
}

void exercise(const Case& test_case, Facts& facts) {
  Execution execution(*test_case.subject, test_case.sample,
                      {.gradients = test_case.variant != "out"});
  execution.find_writes();
  Tensors tensors = execution.fresh_inputs();
  Tensors leaves = execution.require_grad(tensors);

  NodeObserver observer(facts);
  const ObserverScope scope(observer);
  const Effects effects = execution.call(std::move(tensors));
  facts.tell(Fact::Subject, test_case.subject->name());
  Tensors outputs;
  for (const size_t i : execution.results_of(effects)) outputs.push_back(effects.tensors[i]);
  // Many formulas take another path when a graph is wanted.
  differentiate(outputs, leaves, /*create_graph=*/false);
  differentiate(differentiate(outputs, leaves, /*create_graph=*/true), leaves,
                /*create_graph=*/false);
}

}  // namespace

bool Coverage::covers(const std::string& op) const {
  const auto made = nodes_made_by.find(op);
  return made != nodes_made_by.end() &&
         std::ranges::any_of(made->second,
                             [&](const std::string& node) { return nodes_run.contains(node); });
}

Coverage measure_coverage(const std::vector<Target>& targets, const Expansion& expansion,
                          const PoolOptions& pool_options) {
  Facts facts;
  WorkerPool pool(pool_options, [&](size_t unit, Worker& worker) {
    facts.send_to(worker);
    std::vector<std::string> unreadable;
    const std::vector<Case> cases = make_cases(targets[unit], expansion, worker, &unreadable);
    for (const std::string& error : unreadable) facts.tell(Fact::Unreadable, error);
    for (const Case& test_case : cases) {
      worker.run({.name = test_case.name, .op = targets[unit].op, .check = "coverage"}, [&] {
        exercise(test_case, facts);
        return Result{};
      });
    }
  });
  Coverage coverage;
  pool.run(0, targets.size(), [&](UnitOutput output) {
    for (const std::string& message : output.messages) learn(coverage, message);
    for (Result& result : output.results) {
      const bool is_case = result.check != kSamplesCheck;
      if (is_case) ++coverage.cases;
      if (is_case && result.verdict == Verdict::Error) {
        ++coverage.refused;
      } else if (result.verdict != Verdict::Pass) {
        coverage.accidents.push_back(std::move(result));
      }
    }
    return true;
  });
  return coverage;
}

std::vector<std::string> composite_operators(const std::set<std::string>& namespaces) {
  std::vector<std::string> names;
  for (const c10::OperatorHandle& op : all_operators()) {
    std::string name = name_of(op);
    if (op.hasKernelForDispatchKey(c10::DispatchKey::CompositeImplicitAutograd) &&
        namespaces.contains(name.substr(0, name.find("::")))) {
      names.push_back(std::move(name));
    }
  }
  return names;
}

}  // namespace cct
