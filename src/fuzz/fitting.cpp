#include "fuzz/fitting.h"

#include <ATen/ExpandUtils.h>

#include <algorithm>

#include "sample/resizing.h"
#include "subject/slots.h"

namespace cct::fuzz {
namespace {

bool is_elementwise(const Operator& op, const Template& pattern) {
  return op.traits().shape != ShapeRule::Sampled &&
         op.traits().domains.size() == pattern.tensors.size();
}

bool is_restricted(Domain domain) {
  return domain.low > Domain{}.low || domain.high < Domain{}.high;
}

// A template's floating tensors take the precision of the tensors that they will meet.
at::Tensor in_precision_of(c10::ScalarType dtype, const at::Tensor& tensor) {
  const c10::ScalarType real = c10::toRealValueType(dtype);
  const bool follows = c10::isFloatingType(real) && (tensor.is_floating_point() ||
                                                     (tensor.is_complex() && real == c10::kDouble));
  if (!follows) return tensor.detach();
  return tensor.detach().to(tensor.is_complex() ? c10::kComplexDouble : real);
}

void resize_shape_arguments(const Resizing& resize, Node& node) {
  for (size_t i = 0; i < node.args.size(); ++i) {
    const std::string& name = node.op.schema().arguments()[i].name();
    if (node.args[i].isIntList() && (name == "size" || name.ends_with("shape"))) {
      node.args[i] = resize(node.args[i].toIntVector());
    }
  }
}

}  // namespace

Fitter::Fitter(Draft& draft, Dice& dice, const OperatorChoice& choice,
               std::vector<c10::ScalarType> dtypes, size_t max_inputs)
    : draft_(&draft),
      dice_(&dice),
      choice_(&choice),
      dtypes_(std::move(dtypes)),
      max_inputs_(max_inputs) {}

Value Fitter::add_input(c10::ScalarType dtype) {
  const at::Tensor tensor = dice_->laid_out(dice_->values(dice_->shape(), dtype));
  return draft_->add_leaf(tensor, /*is_input=*/true, /*requires_grad=*/true);
}

std::vector<Value> Fitter::apply(const Operator& op, Value anchor) {
  const Template* pattern = choose_template(op, draft_->tensor(anchor));
  if (pattern == nullptr) return {};
  const Call call{pattern, choose_main_operand(*pattern), anchor};
  return is_elementwise(op, *pattern) ? apply_elementwise(op, call) : apply_sampled(op, call);
}

std::vector<Value> Fitter::apply_to_sample(const Operator& op, c10::ScalarType dtype) {
  const std::vector<Template>& templates = op.templates(dtype);
  if (templates.empty()) return {};
  Call call{.pattern = &dice_->pick(templates)};
  call.main = choose_main_operand(*call.pattern);

  const at::Tensor& own = call.pattern->tensors[call.main];
  at::Tensor tensor = in_precision_of(dtype, own);
  if (is_inexact(tensor) && (dice_->is_exact() || dice_->chance(0.1)))
    tensor = snapped(tensor, 0.5);
  call.anchor = draft_->add_leaf(dice_->laid_out(tensor), /*is_input=*/true, own.requires_grad());
  return apply_sampled(op, call);
}

std::optional<Value> Fitter::adapt(std::string_view name, Value value, Stack args) {
  if (!choice_->allows(name)) return std::nullopt;
  const std::vector<Value> results = draft_->add_node(make_node(name, value, std::move(args)));
  return results.empty() ? std::nullopt : std::optional(results.front());
}

const Template* Fitter::choose_template(const Operator& op, const at::Tensor& anchor) {
  const std::vector<Template>* templates = &op.templates(anchor.scalar_type());
  if (templates->empty() && !is_inexact(anchor) && op.checks_shapes()) {
    templates = &op.templates(c10::kFloat);
  }
  if (templates->empty()) return nullptr;

  // Of a few drawn, the first whose rank suits the anchor.
  const Template* drawn = &dice_->pick(*templates);
  for (int i = 0; i < 3 && drawn->tensors.front().dim() != anchor.dim(); ++i) {
    drawn = &dice_->pick(*templates);
  }
  return drawn;
}

size_t Fitter::choose_main_operand(const Template& pattern) {
  if (pattern.node.writes()) return 0;
  std::vector<size_t> differentiable;
  for (size_t i = 0; i < pattern.tensors.size(); ++i) {
    if (pattern.tensors[i].requires_grad()) differentiable.push_back(i);
  }
  if (differentiable.empty()) return 0;
  return dice_->chance(0.6) ? differentiable.front() : dice_->pick(differentiable);
}

std::vector<Value> Fitter::apply_elementwise(const Operator& op, Call call) {
  const Tensors& own = call.pattern->tensors;
  const std::vector<Domain>& domains = op.traits().domains;
  const bool writes = call.pattern->node.writes();
  const at::Tensor anchor = draft_->tensor(call.anchor);

  if (const Domain domain = domains[call.main];
      is_restricted(domain) && anchor.is_floating_point()) {
    const std::optional<Extent> extent = extent_of(anchor);
    if (!extent || extent->low < domain.low || extent->high > domain.high) {
      if (writes || dice_->chance(0.6)) return {};
      const auto clamped = adapt("aten::clamp", call.anchor, {domain.low, domain.high});
      if (!clamped) return {};
      call.anchor = *clamped;
    }
  }

  Node node = call.pattern->node;
  for (size_t i = 0; i < own.size(); ++i) {
    // A condition or a mask keeps its dtype, and the other operands take part in type promotion.
    const bool promotes = own[i].scalar_type() == own[call.main].scalar_type();
    const auto fits = [&](const at::Tensor& other) {
      return (promotes || other.scalar_type() == own[i].scalar_type()) &&
             !is_restricted(domains[i]) &&
             (writes ? at::is_expandable_to(other.sizes(), anchor.sizes())
                     : at::are_expandable(other.sizes(), anchor.sizes()));
    };
    std::optional<Value> operand = i == call.main ? call.anchor : reuse(call, fits);
    if (!operand) {
      const Ints sizes = dice_->shape_to_go_with(anchor.sizes(), /*may_grow=*/!writes);
      const auto dtype = promotes ? partner_dtype(anchor.scalar_type()) : own[i].scalar_type();
      operand = add_operand(call, dice_->values(sizes, dtype, domains[i]), own[i].requires_grad());
    }
    node.operands[i].value = *operand;
  }
  return finish(call, std::move(node));
}

std::vector<Value> Fitter::apply_sampled(const Operator& op, Call call) {
  const Tensors& own = call.pattern->tensors;
  const at::Tensor anchor = draft_->tensor(call.anchor);
  const at::IntArrayRef wanted = own[call.main].sizes();
  // Integers among other operands are usually indices, which only the sample knows to be in range.
  const auto holds_indices = [](const at::Tensor& t) {
    return c10::isIntegralType(t.scalar_type(), false);
  };
  const bool is_own =
      call.anchor.is_leaf() && anchor.sizes() == wanted && anchor.dtype() == own[call.main].dtype();
  if (own.size() > 1 && !is_own && !(is_inexact(anchor) && is_inexact(own[call.main]))) return {};

  Resizing resize;
  if (anchor.sizes() != wanted) {
    const bool free = op.checks_shapes() && own.size() <= kMaxOperandsToResize &&
                      std::ranges::none_of(own, holds_indices);
    if (const auto resizing = Resizing::between(wanted, anchor.sizes()); free && resizing) {
      resize = *resizing;
    } else if (!free || own.size() > 1 || dice_->chance(0.3)) {
      const std::optional<Value> reshaped = reshape(call.anchor, wanted);
      if (!reshaped) return {};
      call.anchor = *reshaped;
    }
  }

  Node node = call.pattern->node;
  resize_shape_arguments(resize, node);
  for (size_t i = 0; i < own.size(); ++i) {
    node.operands[i].value = call.anchor;
    if (i == call.main) continue;
    const at::Tensor given = in_precision_of(anchor.scalar_type(), own[i]);
    const Ints sizes = resize(given.sizes());
    const auto fits = [&](const at::Tensor& other) {
      return own[i].requires_grad() && other.sizes() == sizes && other.dtype() == given.dtype();
    };
    const std::optional<Value> reused = reuse(call, fits);
    node.operands[i].value =
        reused
            ? *reused
            : add_operand(
                  call, given.sizes() == sizes ? given : dice_->values(sizes, given.scalar_type()),
                  own[i].requires_grad());
  }
  return finish(call, std::move(node));
}

std::optional<Value> Fitter::reshape(Value value, at::IntArrayRef sizes) {
  const at::Tensor& tensor = draft_->tensor(value);
  if (tensor.numel() == c10::multiply_integers(sizes))
    return adapt("aten::reshape", value, {sizes});
  if (at::is_expandable_to(tensor.sizes(), sizes)) return adapt("aten::expand", value, {sizes});
  // Its gradient is an expanded tensor.
  if (at::is_expandable_to(sizes, tensor.sizes()) && dice_->chance(0.3)) {
    return adapt("aten::sum_to_size", value, {sizes});
  }
  return std::nullopt;
}

std::optional<Value> Fitter::reuse(const Call& call,
                                   c10::function_ref<bool(const at::Tensor&)> fits) {
  std::vector<Value> candidates;
  for (const Value value : draft_->values()) {
    if (fits(draft_->tensor(value)) &&
        (!call.pattern->node.writes() || draft_->evaluation().can_write_from(value, call.anchor))) {
      candidates.push_back(value);
    }
  }
  if (candidates.size() > 1 || dice_->chance(0.7)) std::erase(candidates, call.anchor);
  if (candidates.empty() || dice_->chance(can_add_input() ? 0.5 : 0.2)) return std::nullopt;
  return dice_->pick(candidates);
}

Value Fitter::add_operand(const Call& call, const at::Tensor& tensor, bool differentiable) {
  const bool is_input =
      can_add_input() && !call.pattern->node.writes() && dice_->chance(differentiable ? 0.9 : 0.5);
  return draft_->add_leaf(dice_->laid_out(tensor), is_input, differentiable && dice_->chance(0.85));
}

c10::ScalarType Fitter::partner_dtype(c10::ScalarType anchor) {
  const bool is_allowed = std::ranges::count(dtypes_, anchor) > 0;
  return is_allowed && dice_->chance(0.75) ? anchor : dice_->pick(dtypes_);
}

std::vector<Value> Fitter::finish(const Call& call, Node node) {
  draft_->mark_nonsmooth(call.pattern->nonsmooth);
  return draft_->add_node(std::move(node), call.pattern->unused_outputs);
}

}  // namespace cct::fuzz
