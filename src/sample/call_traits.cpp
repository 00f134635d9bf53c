#include "sample/call_traits.h"

#include <ATen/ATen.h>
#include <ATen/TensorSubclassLikeUtils.h>

#include <sstream>

#include "subject/slots.h"

namespace cct {
namespace {

void describe_tensor(const at::Tensor& tensor, Tensors& earlier, std::ostream& out) {
  if (!tensor.defined() || tensor.is_nested()) return;
  out << tensor.device() << tensor.scalar_type() << tensor.layout() << tensor.sym_sizes()
      << tensor.requires_grad() << tensor.is_conj() << tensor.is_neg()
      << tensor.unsafeGetTensorImpl()->is_wrapped_number();
  if (!is_dense(tensor)) return;
  out << tensor.sym_strides();
  for (size_t i = 0; i < earlier.size(); ++i) {
    if (earlier[i].is_alias_of(tensor)) out << '@' << i;
  }
  earlier.push_back(tensor);
}

// Writes all that may pick a path through an operator, but the values of tensors and of
// floating-point numbers: a learning rate would make every step's calls new.
void describe(const c10::IValue& value, Tensors& earlier, std::ostream& out) {
  if (value.isTensor()) {
    describe_tensor(value.toTensor(), earlier, out);
  } else if (value.isList()) {
    out << '[';
    for (const c10::IValue& item : value.toListRef()) describe(item, earlier, out);
    out << ']';
  } else if (value.isDouble()) {
    // But formulas do branch on round values, as on a norm's order and on a probability of 0.
    const double number = value.toDouble();
    out << 'f';
    if (!std::isfinite(number) || number * 2 == std::trunc(number * 2)) out << number;
  } else if (value.isInt() || value.isBool() || value.isString() || value.isDevice()) {
    out << value;
  } else {
    out << value.tagKind();
  }
  out << ';';
}

// All, some or none.
char how_many_of(const at::Tensor& mask) {
  return mask.all().item<bool>() ? 'a' : mask.any().item<bool>() ? 's' : 'n';
}

}  // namespace

std::string signature_of(const std::string& op, c10::ArrayRef<c10::IValue> args) {
  std::ostringstream out;
  out << op << ' ';
  Tensors earlier;
  for (const c10::IValue& arg : args) describe(arg, earlier, out);
  return std::move(out).str();
}

std::string value_traits_of(const Stack& values) {
  std::ostringstream out;
  for (const auto& [name, tensor] : flatten_outputs(values)) {
    if (!is_dense(tensor) || tensor.numel() == 0 || tensor.is_meta() || tensor.is_complex())
      continue;
    // Not every dtype has a minimum.
    const at::Tensor numbers = tensor.tensor_data().to(at::kFloat);
    const auto [low, high] = at::aminmax(numbers);
    const auto largest = at::maximum(-low, high).item<double>();
    out << (low.item<double>() < 0) << (high.item<double>() > 0) << numbers.all().item<bool>();
    if (std::isnormal(largest)) out << (std::ilogb(largest) >> 1);
    out << ';';
  }
  return std::move(out).str();
}

std::string mask_traits_of(std::span<const c10::IValue> values) {
  std::string traits;
  for (const c10::IValue& value : values) {
    const at::Tensor mask = value.isTensor() ? value.toTensor() : at::Tensor();
    if (is_dense(mask) && mask.scalar_type() == at::kBool && !at::isTensorSubclassLike(mask))
      traits += how_many_of(mask);
  }
  return traits;
}

std::string passed_on(const Stack& args, const Stack& results) {
  std::string traits;
  for (const at::Tensor& result : tensors_of(flatten_outputs(results))) {
    for (const at::Tensor& arg : tensors_of(flatten_outputs(args))) {
      if (!is_dense(result) || !is_dense(arg) || result.is_meta() || !result.is_same_size(arg) ||
          !result.options().type_equal(arg.options()) || result.device() != arg.device())
        continue;
      traits += how_many_of(result.tensor_data() == arg.tensor_data());
    }
  }
  return traits;
}

}  // namespace cct
