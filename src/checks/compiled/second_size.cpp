#include "checks/compiled/second_size.h"

#include <ATen/ATen.h>

#include <algorithm>

#include "base/text.h"
#include "checks/compiled/jit/graph.h"
#include "subject/resizable.h"

namespace cct {
namespace {

// The sample with every dimension of this size one shorter.
Sample shortened(const Sample& sample, int64_t size) {
  Sample shorter = sample;
  shorter.args = map_tensors(sample.args, [size](const at::Tensor& tensor) {
    at::Tensor part = tensor.detach();
    for (int64_t dim = 0; dim < part.dim(); ++dim) {
      if (part.size(dim) == size) part = part.narrow(dim, 0, size - 1);
    }
    return part.clone().set_requires_grad(tensor.requires_grad());
  });
  return shorter;
}

// A size that a list repeats, as `kernel_size` does the weight's, cannot change on its own. Some
// kernels do not check, and read out of bounds.
bool is_spelled_out(const Sample& sample, int64_t size) {
  return std::ranges::any_of(sample.args, [size](const c10::IValue& arg) {
    return arg.isIntList() && contains(arg.toIntVector(), size);
  });
}

std::optional<Sample> guess_resized(const Execution& execution) {
  if (const auto* subject = dynamic_cast<const Resizable*>(&execution.subject())) {
    return subject->resized(execution.sample());
  }
  std::optional<int64_t> size;
  for (const Slot& slot : execution.slots()) {
    if (slot.argument >= execution.sample().args.size()) break;
    const at::Tensor& tensor = slot.tensor;
    // Integers may be indices or lengths, which some kernels trust.
    if (c10::isIntegralType(tensor.scalar_type(), /*includeBool=*/false) ||
        tensor.layout() != at::kStrided || tensor.is_nested()) {
      return std::nullopt;
    }
    const at::IntArrayRef sizes = tensor.sizes();
    const auto* found = std::ranges::find_if(
        sizes, [&](int64_t n) { return n > 1 && !is_spelled_out(execution.sample(), n); });
    if (!size && found != sizes.end()) size = *found;
  }
  return size ? std::optional(shortened(execution.sample(), *size)) : std::nullopt;
}

// A trace leaves out the resizing of an `out` that no longer fits.
bool resizes_an_argument(const SecondSize& second) {
  return !std::ranges::equal(second.execution->slots(), second.expected.inputs_after,
                             [](const Slot& before, const NamedTensor& after) {
                               return before.tensor.is_same_size(after.tensor);
                             });
}

}  // namespace

std::optional<SecondSize> find_second_size(Execution& first) {
  const std::optional<Sample> sample = guess_resized(first);
  if (!sample) return std::nullopt;
  try {
    SecondSize second{.execution =
                          std::make_unique<Execution>(first.subject(), *sample, first.setup())};
    if (!same_computation(*trace(eager_model(*second.execution)), *trace(eager_model(first))))
      return std::nullopt;
    second.expected = observe(*second.execution);
    if (resizes_an_argument(second)) return std::nullopt;
    return second;
  } catch (const std::exception&) {
    return std::nullopt;  // The subject does not take those sizes.
  }
}

std::string describe_sizes(const Execution& execution) {
  std::vector<std::string> parts;
  for (const Slot& slot : execution.slots()) {
    if (slot.argument < execution.sample().args.size()) {
      parts.push_back(c10::str(slot.name, " ", slot.tensor.sizes()));
    }
  }
  return join_as_prose(parts);
}

}  // namespace cct
