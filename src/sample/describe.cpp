#include "sample/describe.h"

#include <ATen/ATen.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>

#include "base/dtypes.h"
#include "compare/closeness.h"
#include "subject/slots.h"

namespace cct {
namespace {

constexpr int64_t kMaxValuesShown = 8;

std::string values_text(const at::Tensor& tensor) {
  const at::Tensor flat = as_doubles(tensor).flatten();
  std::vector<std::string> values;
  for (int64_t i = 0; i < std::min(flat.numel(), kMaxValuesShown); ++i) {
    const c10::complex<double> value = flat[i].item().toComplexDouble();
    values.push_back(!flat.is_complex() ? absl::StrCat(value.real())
                                        : absl::StrCat(value.real(), value.imag() < 0 ? "" : "+",
                                                       value.imag(), "i"));
  }
  if (flat.numel() > kMaxValuesShown) values.emplace_back("...");
  return absl::StrJoin(values, ", ");
}

}  // namespace

std::string tensor_text(const at::Tensor& tensor) {
  std::string text =
      absl::StrCat(dtype_name(tensor.scalar_type()), "[", absl::StrJoin(tensor.sizes(), ", "),
                   "] {", values_text(tensor), "}");
  if (!tensor.is_contiguous()) {
    absl::StrAppend(&text, ", strides [", absl::StrJoin(tensor.strides(), ", "), "]");
  }
  if (tensor.is_conj()) text += ", conjugate";
  if (tensor.is_neg()) text += ", negative";
  if (tensor.requires_grad()) text += ", requires grad";
  return text;
}

std::string constant_text(const c10::IValue& value, const c10::Argument& parameter) {
  if (value.isTensor()) return value.toTensor().defined() ? values_text(value.toTensor()) : "None";
  if (value.isInt() && parameter.real_type()->str().starts_with("ScalarType")) {
    return dtype_name(value.toScalarType());
  }
  return c10::str(value);
}

std::vector<std::string> describe_arguments(const Subject& op, const Sample& sample) {
  const Inputs inputs(op, sample, {});
  std::vector<std::string> lines;
  for (size_t i = 0; i < sample.args.size(); ++i) {
    const size_t before = lines.size();
    for (const Slot& slot : inputs.slots()) {
      if (slot.argument == i) lines.push_back(slot.name + " = " + tensor_text(slot.tensor));
    }
    if (lines.size() > before) continue;
    const c10::Argument parameter =
        op.schema() != nullptr ? op.schema()->arguments()[i] : c10::Argument();
    lines.push_back(op.argument_name(i) + " = " + constant_text(sample.args[i], parameter));
  }
  return lines;
}

}  // namespace cct
