#include "run/safe_guesses.h"

#include "checks/experiment/forensics.h"
#include "sample/layouts.h"
#include "subject/operators.h"
#include "subject/slots.h"

namespace cct {

std::optional<std::string> why_not_promised(const Case& guess, c10::Device device) {
  const Tensors tensors = slot_tensors_in(guess.sample.args);
  const Tensors usual =
      guess.sample.origin ? slot_tensors_in(guess.sample.origin->args) : Tensors();
  const bool keeps_strides = is_tagged_for_strides(*guess.subject);
  for (size_t i = 0; i < tensors.size(); ++i) {
    const at::Tensor& tensor = tensors[i];
    if (!is_dense(tensor)) continue;
    const bool is_as_given = i < usual.size() && is_dense(usual[i]) &&
                             usual[i].strides() == tensor.strides() &&
                             usual[i].storage_offset() == tensor.storage_offset();
    if (is_as_given) continue;
    if (keeps_strides && !tensor.is_contiguous()) return "its tags ask for other strides";
    if (!device.is_cpu() && tensor.is_contiguous() &&
        tensor.storage_offset() * tensor.element_size() % kDeviceAlignment != 0)
      return "a device's kernels take a contiguous tensor to be aligned";
  }
  return std::nullopt;
}

bool cannot_ruin_a_device(const Case& guess) {
  const Sample* real = guess.sample.origin.get();
  if (real == nullptr || real->args.size() != guess.sample.args.size()) return false;
  const Tensors tensors = slot_tensors_in(guess.sample.args);
  const Tensors usual = slot_tensors_in(real->args);
  const auto holds_integers = [](const at::Tensor& tensor) {
    return c10::isIntegralType(tensor.scalar_type(), /*includeBool=*/false);
  };
  if (guess.reference != nullptr && std::ranges::none_of(usual, holds_integers)) return true;

  const auto is_alike = [&](const at::Tensor& tensor, const at::Tensor& given) {
    return tensor.sizes() == given.sizes() && tensor.element_size() >= given.element_size() &&
           (!holds_integers(given) || !has_changed(tensor, given));
  };
  const auto is_same_integer = [](const c10::IValue& a, const c10::IValue& b) {
    return !(a.isInt() || a.isIntList()) || a == b;
  };
  return std::ranges::equal(tensors, usual, is_alike) &&
         std::ranges::equal(guess.sample.args, real->args, is_same_integer);
}

}  // namespace cct
