#include "checks/compliance/fixes.h"

#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>

#include <algorithm>
#include <map>

#include "subject/operators.h"
#include "wrapper/rules.h"

namespace cct {
namespace {

constexpr std::string_view kOrGuard = ", or guard this path with at::areAnyTensorSubclassLike.";

// Debug information may give the function's name without its class.
bool is_function_apply(const Frame& frame) {
  return frame.function.starts_with("torch::autograd::Function<") ||
         frame.file.ends_with("autograd/custom_function.h");
}

// "aten::mul" for "aten::mul_.Tensor" and for "aten::mul.out", if there is such an operator.
std::optional<std::string> functional_form(const std::string& op) {
  std::string base = op.substr(0, op.find('.'));
  if (base.ends_with('_') && !base.ends_with("__")) base.pop_back();
  const std::vector<c10::OperatorHandle> operators = all_operators();
  const bool exists = std::ranges::any_of(operators, [&](const c10::OperatorHandle& other) {
    return other.operator_name().name == base && !other.schema().is_mutable();
  });
  return exists ? std::optional(base) : std::nullopt;
}

std::string fix_write(const Finding& finding) {
  if (finding.phase == "forward_ad" && !finding.frames.empty() &&
      absl::StartsWith(finding.frames.front().function, "torch::autograd::")) {
    return absl::StrCat(
        "this write updates the tangent of an in-place call, which is plain "
        "although its primal may not be. Make that call out of place",
        kOrGuard);
  }
  const std::optional<std::string> functional = functional_form(finding.at);
  if (!functional || *functional == "aten::copy") {
    return absl::StrCat(
        "make the destination from its sources (x.new_zeros, not at::zeros), or "
        "build the result out of place, as with slice_scatter",
        kOrGuard);
  }
  return absl::StrCat("use ", *functional,
                      finding.rule == rules::kOutIntoPlain ? " with no out=" : "", kOrGuard);
}

std::string fix_data_ptr(const Finding& finding) {
  if (finding.only_under_mode) {
    return "a factory's result may be a subclass too, and at::tensor({...}) writes through its "
           "pointer. Use at::full, at::arange or at::scalar_tensor.";
  }
  if (finding.node.empty() && std::ranges::any_of(finding.frames, is_function_apply)) {
    return "this Function's forward calls a raw kernel directly. Register the kernel as an "
           "operator on its backend's key, and call it through the dispatcher under "
           "at::AutoDispatchBelowADInplaceOrView.";
  }
  return "compute this with operators, or move the loop into a backend kernel of an operator of "
         "its own and call that through the dispatcher.";
}

}  // namespace

std::string suggest_fix(const Finding& finding) {
  if (finding.rule == rules::kInplaceIntoPlain || finding.rule == rules::kOutIntoPlain) {
    return fix_write(finding);
  }
  if (finding.rule == rules::kDataPtr) return fix_data_ptr(finding);
  static const std::map<std::string_view, std::string_view> fixes = {
      {rules::kItem,
       "keep the value as a 0-dim tensor, and use at::where in place of a branch. To check an "
       "argument, use at::is_scalar_tensor_true."},
      {rules::kResize,
       "make the tensor with its final sizes (x.new_empty), or call the functional operator and "
       "use its result."},
      {rules::kSetStorage, "use the source tensor itself, a view of it, or copy_."},
      {rules::kMetadata,
       "change metadata with an operator, such as view, as_strided or conj, and not through the "
       "TensorImpl."},
      {rules::kValueMismatch,
       "make the path for subclasses compute what the plain path does. Look for a branch on "
       "at::isTensorSubclassLike near the call where the runs part."},
      {rules::kThrowsWhenWrapped,
       "the code assumes a plain tensor. Look at the path for subclasses, and for a check of the "
       "tensor's type or dispatch keys."},
      {rules::kPlainFactory,
       "make that tensor from an input, with x.new_zeros, x.new_full or at::ones_like."},
      {rules::kValueEscape,
       "choose with at::where, or state the condition with at::_assert_async, so that no value "
       "leaves the tensor."},
      {rules::kPlainOutput, "compute it from the inputs with operators alone."},
  };
  const auto found = fixes.find(finding.rule);
  return found == fixes.end() ? "" : std::string(found->second);
}

}  // namespace cct
