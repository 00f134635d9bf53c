#include "checks/gradcheck/uses.h"

#include <ATen/ATen.h>
#include <absl/strings/str_cat.h>

#include "base/dtypes.h"
#include "base/graph.h"
#include "base/text.h"
#include "checks/experiment/forensics.h"
#include "checks/experiment/reference.h"
#include "compare/magnitudes.h"
#include "exec/absence.h"
#include "exec/breadcrumbs.h"
#include "exec/derivatives.h"
#include "intercept/arguments.h"
#include "intercept/observer.h"
#include "subject/advice.h"

namespace cct {
namespace {

using Subset = std::vector<bool>;

// Every one but the whole. Of many items: none, each alone, and each left out.
std::vector<Subset> subsets_of(size_t count) {
  constexpr size_t kMostForAll = 4;
  std::vector<Subset> subsets;
  if (count <= kMostForAll) {
    for (size_t bits = 0; bits + 1 < size_t{1} << count; ++bits) {
      Subset& subset = subsets.emplace_back(count);
      for (size_t i = 0; i < count; ++i) subset[i] = (bits >> i & 1) != 0;
    }
    return subsets;
  }
  subsets.emplace_back(count);
  for (const bool others : {false, true}) {
    for (size_t i = 0; i < count; ++i) subsets.emplace_back(count, others)[i] = !others;
  }
  return subsets;
}

// The engine casts a gradient to its input's dtype, which hides one that has lost precision.
class NarrowGradients final : public Observer {
 public:
  void on_call(const c10::OperatorHandle& op, Stack& stack,
               c10::function_ref<void()> proceed) override {
    if (!finding && op.operator_name() == c10::OperatorName("aten::to", "dtype")) {
      inspect_cast(arguments_of(op, stack)[0].toTensor().scalar_type(),
                   arguments_of(op, stack)[1].toScalarType());
    }
    const Unobserved inside;
    proceed();
  }

  c10::ScalarType of_forward = at::kDouble;  // The narrowest dtype that it computes in.
  std::optional<Finding> finding;

 private:
  void inspect_cast(c10::ScalarType from, c10::ScalarType to) {
    const auto node = torch::autograd::get_current_node();
    const auto is_wider = [&](c10::ScalarType dtype) {
      return epsilon(dtype) > 0 && (epsilon(from) == 0 || epsilon(dtype) < epsilon(from));
    };
    if (!node || !is_wider(to) || !is_wider(of_forward)) return;
    for (uint32_t i = 0; i < node->num_inputs(); ++i) {
      if (!is_wider(node->input_metadata(i).dtype().toScalarType())) return;
    }
    if (!stack_has_function(capture_stack(), "validate_outputs")) return;
    finding = {.rule = kGradientDtype,
               .message = absl::StrCat("The backward returns a gradient in ", dtype_name(from),
                                       " for an input in ", dtype_name(to),
                                       ". Autograd casts it, and the lost digits stay lost."),
               .at = "dtype",
               .phase = "backward",
               .node = node_name(*node),
               .fix = advice("gradient_dtype")};
  }
};

class Uses {
 public:
  Uses(Baseline& reverse, const Options& options, Ledger& ledger)
      : plain_(reverse),
        options_(options),
        ledger_(ledger),
        usual_(reverse, options),
        execution_(reverse.subject(), reverse.sample(), reverse.execution().setup()) {
    execution_.find_writes();
    for (const Slot& slot : execution_.slots()) {
      if (slot.tensor.requires_grad()) variables_.push_back(slot.name);
    }
  }

  void examine() {
    // A backward that draws numbers has no one answer to hold the others to.
    if (!is_repeatable()) return;
    try_second_backward();
    for (const Subset& defined : subsets_of(cotangents().size())) {
      if (!try_undefined(defined)) break;
    }
    for (const Subset& wanted : subsets_of(variables_.size())) {
      if (contains(wanted, true) && !try_subset(wanted)) break;
    }
  }

 private:
  struct Graph {
    Tensors outputs{};
    Tensors leaves{};  // One for each variable, and undefined for those left out.
  };

  const std::vector<Slot>& cotangents() const { return plain_.steps()[1].slots; }

  Graph forward(const Subset& wanted = {}) {
    Graph graph;
    Tensors tensors = execution_.fresh_inputs();
    const Tensors leaves = execution_.require_grad(tensors);
    for (size_t i = 0; i < tensors.size(); ++i) {
      if (!leaves[i].defined()) continue;
      const bool is_wanted = wanted.empty() || wanted[graph.leaves.size()];
      graph.leaves.push_back(is_wanted ? leaves[i] : at::Tensor());
      if (!is_wanted) tensors[i] = tensors[i].detach();
    }
    execution_.rewind();
    const Effects effects = execution_.call(std::move(tensors));
    for (const size_t i : plain_.steps()[1].gradient_of)
      graph.outputs.push_back(effects.tensors.at(i));
    return graph;
  }

  Tensors backward(const Graph& graph) {
    const auto cotangent = [&](size_t i) { return copy_tensors(cotangents()[i].tensor).front(); };
    Tensors gradients;
    execution_.resume([&] { gradients = vjp(graph.outputs, graph.leaves, cotangent); });
    return gradients;
  }

  bool is_repeatable() {
    NarrowGradients narrow;
    Tensors gradients;
    const auto run = [&] {
      narrow.of_forward = arithmetic_of([&] { first_ = forward(); }).narrowest;
      const ObserverScope scope(narrow);
      gradients = backward(first_);
    };
    if (throw_in(run)) return false;
    if (narrow.finding) ledger_.add(*std::move(narrow.finding));
    return !usual_.compare(1, gradients);
  }

  // Adds a finding if `run` throws, or gives other gradients than the reference has.
  bool agrees(Finding finding, Reference& reference, c10::function_ref<Tensors()> run) {
    leave_breadcrumb("backward: " + finding.rule);
    Tensors gradients;
    const std::optional<Throw> thrown = throw_in([&] { gradients = run(); });
    const auto found = thrown ? std::nullopt : reference.compare(1, gradients);
    if (!thrown && (!found || !found->doubt.empty())) return true;
    finding.message +=
        thrown ? ", it throws: " + thrown->message : absl::StrCat(", the ", found->text, ".");
    finding.phase = "backward";
    const auto remake = [&] { return run().at(found->index); };
    ledger_.add(located(std::move(finding), thrown             ? thrown->site
                                            : options_.explain ? where_made(remake)
                                                               : Site{}));
    return false;
  }

  void try_second_backward() {
    agrees({.rule = kSecondBackward,
            .message = "In a second backward through a retained graph",
            .at = "retain_graph",
            .fix = advice("second_backward")},
           usual_, [&] { return backward(first_); });
  }

  bool try_undefined(const Subset& defined) {
    Given zeroed = plain_.given();
    std::vector<std::string> names;
    for (size_t i = 0; i < defined.size(); ++i) {
      if (defined[i]) continue;
      zeroed[1][i] = at::zeros_like(zeroed[1][i]);
      names.push_back(cotangents()[i].name);
    }
    std::optional<Reference> reference;
    if (throw_in([&] { reference.emplace(plain_, options_, zeroed); })) return true;
    const auto run = [&] {
      Graph graph = forward();
      for (size_t i = 0; i < defined.size(); ++i) {
        if (!defined[i]) graph.outputs[i] = with_undefined_gradient(graph.outputs[i]);
      }
      Tensors gradients = backward(graph);
      // Zeros times an infinite slope are NaN, which no gradient at all need not be.
      for (size_t i = 0; i < gradients.size(); ++i) {
        const at::Tensor& expected = reference->results(1)[i];
        if (is_dense(expected) && !expected.isfinite().all().item<bool>()) gradients[i] = expected;
      }
      return gradients;
    };
    return agrees(
        {.rule = kUndefinedGradient,
         .message = absl::StrCat("When ", join_as_prose(names), names.size() == 1 ? " is" : " are",
                                 " undefined and not zeros"),
         .at = names.front(),
         .fix = advice("undefined_gradient")},
        *reference, run);
  }

  bool try_subset(const Subset& wanted) {
    std::vector<std::string> names;
    for (size_t i = 0; i < wanted.size(); ++i) {
      if (wanted[i]) names.push_back(variables_[i]);
    }
    const auto run = [&] {
      Tensors gradients;
      try {
        gradients = backward(forward(wanted));
      } catch (const std::exception& error) {
        if (!backward_declares_no_derivative(error)) throw;
        return usual_.results(1);
      }
      for (size_t i = 0; i < wanted.size(); ++i) {
        if (!wanted[i]) gradients[i] = usual_.results(1)[i];
      }
      return gradients;
    };
    return agrees({.rule = kGradientSubset,
                   .message = absl::StrCat("When only ", join_as_prose(names),
                                           names.size() == 1 ? " requires" : " require", " grad"),
                   .at = names.front(),
                   .fix = advice("gradient_subset")},
                  usual_, run);
  }

  Baseline& plain_;
  const Options& options_;
  Ledger& ledger_;
  Reference usual_;
  Execution execution_;
  std::vector<std::string> variables_;
  Graph first_;  // Its backward has run once.
};

}  // namespace

void examine_uses(Baseline& reverse, const Options& options, Ledger& ledger) {
  Uses(reverse, options, ledger).examine();
}

}  // namespace cct
