#pragma once

#include "fuzz/catalog.h"
#include "fuzz/draft.h"
#include "sample/dice.h"

namespace cct::fuzz {

// Makes nodes out of operators' templates, by finding a value for each operand. Every method
// returns the new node's usable results. With none, it has spoiled the draft (see
// `Draft::attempt`).
class Fitter {
 public:
  Fitter(Draft& draft, Dice& dice, const OperatorChoice& choice,
         std::vector<c10::ScalarType> dtypes, size_t max_inputs);

  bool can_add_input() const { return draft_->input_count() < max_inputs_; }

  // A new input, of any shape.
  Value add_input(c10::ScalarType dtype);

  // Calls the operator on `anchor`, which for a write is the destination.
  std::vector<Value> apply(const Operator& op, Value anchor);

  // Calls the operator on a sample's own tensors, the first of which becomes an input. Operators
  // that need a special shape or structure get into programs this way.
  std::vector<Value> apply_to_sample(const Operator& op, c10::ScalarType dtype);

  // Calls an operator that only serves to make a value fit, unless the user has ruled it out.
  std::optional<Value> adapt(std::string_view name, Value value, Stack args = {});

 private:
  // A node whose operands are being chosen.
  struct Call {
    const Template* pattern = nullptr;
    size_t main = 0;  // The operand that the anchor goes to.
    Value anchor{};
  };

  const Template* choose_template(const Operator& op, const at::Tensor& anchor);
  size_t choose_main_operand(const Template& pattern);

  std::vector<Value> apply_elementwise(const Operator& op, Call call);
  std::vector<Value> apply_sampled(const Operator& op, Call call);
  std::optional<Value> reshape(Value value, at::IntArrayRef sizes);

  std::optional<Value> reuse(const Call& call, c10::function_ref<bool(const at::Tensor&)> fits);
  Value add_operand(const Call& call, const at::Tensor& tensor, bool differentiable);
  c10::ScalarType partner_dtype(c10::ScalarType anchor);
  std::vector<Value> finish(const Call& call, Node node);

  Draft* draft_;
  Dice* dice_;
  const OperatorChoice* choice_;
  std::vector<c10::ScalarType> dtypes_;
  size_t max_inputs_;
};

}  // namespace cct::fuzz
