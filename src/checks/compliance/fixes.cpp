#include "checks/compliance/fixes.h"

#include <absl/strings/match.h>

#include <algorithm>

#include "subject/advice.h"
#include "subject/operators.h"
#include "wrapper/rules.h"

namespace cct {
namespace {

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
  if (finding.node == rules::kInPlaceJvp) return advice("inplace_into_plain/tangent");
  const std::optional<std::string> functional = functional_form(finding.at);
  if (!functional || *functional == "aten::copy") return advice("inplace_into_plain/destination");
  return finding.rule == rules::kOutIntoPlain
             ? advice("out_into_plain/functional", *functional)
             : advice("inplace_into_plain/functional", *functional);
}

}  // namespace

std::string suggest_fix(const Finding& finding) {
  if (finding.rule == rules::kInplaceIntoPlain || finding.rule == rules::kOutIntoPlain) {
    return fix_write(finding);
  }
  if (finding.rule == rules::kDataPtr) {
    if (finding.only_under_mode) return advice("data_ptr/factory");
    if (finding.node.empty() && std::ranges::any_of(finding.frames, is_function_apply)) {
      return advice("data_ptr/function");
    }
  }
  return usual_advice(finding.rule);
}

}  // namespace cct
