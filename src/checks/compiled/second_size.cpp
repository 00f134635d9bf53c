#include "checks/compiled/second_size.h"

#include <ATen/ATen.h>

#include <algorithm>

#include "base/text.h"
#include "checks/dynamo/dynamo.h"
#include "checks/torchscript/graph.h"
#include "compare/closeness.h"
#include "subject/resizable.h"

namespace cct {
namespace {

using Resizer = std::function<at::Tensor(const at::Tensor&, int64_t dim)>;

at::Tensor shorter(const at::Tensor& tensor, int64_t dim) {
  return tensor.narrow(dim, 0, tensor.size(dim) - 1);
}

// The new values lie between the old ones, and so in their domain. A repeat would make ties.
at::Tensor longer(const at::Tensor& tensor, int64_t dim) {
  const at::Tensor first = tensor.narrow(dim, 0, 1);
  if (!is_inexact(tensor)) return at::cat({tensor, first}, dim);
  const at::Tensor last = tensor.narrow(dim, tensor.size(dim) - 1, 1);
  const at::Tensor share = Random(dim).tensor(first.sizes(), at::kFloat, {0.1, 0.9});
  const at::Tensor between = first + (last - first) * share.to(tensor.options());
  return at::cat({tensor, at::where(between.isfinite(), between, first)}, dim);
}

// The sample with a step taken in each dimension of this size, among the first `dims`.
Sample resized(Sample sample, int64_t size, const Resizer& step, int64_t dims = INT64_MAX) {
  sample.args = map_tensors(sample.args, [&](const at::Tensor& tensor) {
    at::Tensor part = tensor.detach();
    for (int64_t dim = 0; dim < std::min(dims, part.dim()); ++dim) {
      if (part.size(dim) == size) part = step(part, dim);
    }
    // In no less memory, so that a kernel which goes by the old sizes reads the same every time.
    const at::Tensor like = at::empty_like(part);
    const at::Tensor memory = at::zeros({std::max(tensor.numel(), part.numel())}, like.options());
    return memory.as_strided(like.sizes(), like.strides())
        .copy_(part)
        .detach()
        .set_requires_grad(tensor.requires_grad());
  });
  return sample;
}

// A size that a list repeats, as `kernel_size` does the weight's, cannot change on its own. Some
// kernels do not check, and read out of bounds.
bool is_spelled_out(const Sample& sample, int64_t size) {
  return std::ranges::any_of(sample.args, [size](const c10::IValue& arg) {
    return arg.isIntList() && contains(arg.toIntVector(), size);
  });
}

c10::ArrayRef<Slot> argument_slots_of(const Execution& execution) {
  const auto is_argument = [&](const Slot& slot) {
    return slot.argument < execution.sample().args.size();
  };
  return c10::ArrayRef(execution.slots())
      .slice(0, std::ranges::count_if(execution.slots(), is_argument));
}

// Those may be indices or lengths, which some kernels trust.
bool has_integers(const Execution& execution) {
  return std::ranges::any_of(argument_slots_of(execution), [](const Slot& slot) {
    return c10::isIntegralType(slot.tensor.scalar_type(), /*includeBool=*/false);
  });
}

// In the order of the arguments, each once.
Ints changeable_sizes(const Execution& execution) {
  Ints sizes;
  for (const Slot& slot : argument_slots_of(execution)) {
    if (slot.tensor.layout() != at::kStrided || slot.tensor.is_nested()) return {};
    for (const int64_t size : slot.tensor.sizes()) {
      if (size > 1 && !is_spelled_out(execution.sample(), size) && !contains(sizes, size)) {
        sizes.push_back(size);
      }
    }
  }
  return sizes;
}

// Dynamo compiles anew for a size of 1, which would show nothing.
Resizer step_for_dynamo(const Execution& execution, int64_t size) {
  return size == 2 || has_integers(execution) ? longer : shorter;
}

// One guess is all, since a kernel may not check its sizes.
std::optional<Sample> guess_resized(const Execution& execution, bool for_dynamo) {
  if (const auto* subject = dynamic_cast<const Resizable*>(&execution.subject())) {
    return subject->resized(execution.sample());
  }
  const Ints sizes = changeable_sizes(execution);
  if (sizes.empty() || has_integers(execution)) return std::nullopt;
  return resized(execution.sample(), sizes[0],
                 for_dynamo ? step_for_dynamo(execution, sizes[0]) : shorter);
}

// A trace leaves out the resizing of an `out` that no longer fits.
bool resizes_an_argument(const SecondSize& second) {
  return !std::ranges::equal(second.execution->slots(), second.expected.inputs_after,
                             [](const Slot& before, const NamedTensor& after) {
                               return before.tensor.is_same_size(after.tensor);
                             });
}

std::optional<SecondSize> try_size(const Execution& first, const std::optional<Sample>& sample,
                                   c10::function_ref<bool(Execution&)> is_alike) {
  if (!sample) return std::nullopt;
  try {
    SecondSize second{.execution =
                          std::make_unique<Execution>(first.subject(), *sample, first.setup())};
    if (!is_alike(*second.execution)) return std::nullopt;
    second.expected = observe(*second.execution);
    if (resizes_an_argument(second)) return std::nullopt;
    return second;
  } catch (const std::exception&) {
    return std::nullopt;  // The subject does not take those sizes.
  }
}

}  // namespace

std::optional<SecondSize> find_second_size(Execution& first) {
  return try_size(first, guess_resized(first, /*for_dynamo=*/false), [&](Execution& second) {
    return same_computation(*trace(eager_model(second)), *trace(eager_model(first)));
  });
}

std::optional<SecondSize> find_symbolic_size(Execution& first) {
  if (dynamic_cast<const PythonSubject*>(&first.subject()) == nullptr) {
    return try_size(first, guess_resized(first, /*for_dynamo=*/true), [&](Execution& second) {
      const Transcript one = transcribe(first);
      const Transcript other = transcribe(second);
      return one.source == other.source &&
             std::ranges::equal(tensors_of(one.constants), tensors_of(other.constants), identical);
    });
  }
  for (const int64_t size : changeable_sizes(first)) {
    // A batch may be as long as a width that the parameters fix.
    for (const int64_t dims : {INT64_MAX, int64_t{1}}) {
      const Sample sample = resized(first.sample(), size, step_for_dynamo(first, size), dims);
      const auto has_changed = [&](Execution& second) {
        return describe_sizes(second) != describe_sizes(first);
      };
      if (auto second = try_size(first, sample, has_changed)) return second;
    }
  }
  return std::nullopt;
}

std::string describe_sizes(const Execution& execution) {
  return join_as_prose(names_of(argument_slots_of(execution), [](const Slot& slot) {
    return c10::str(slot.name, " ", slot.tensor.sizes());
  }));
}

}  // namespace cct
