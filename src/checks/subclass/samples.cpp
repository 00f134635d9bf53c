#include "checks/subclass/samples.h"

#include <ATen/ATen.h>
#include <ATen/CPUGeneratorImpl.h>

#include "base/text.h"
#include "checks/subclass/round_trips.h"
#include "sample/variations.h"
#include "subject/checks.h"
#include "subject/operators.h"
#include "subject/slots.h"

namespace cct::subclass {
namespace {

// A class that dispatches by hand drops such a keyword easily. None for any other.
c10::IValue unusual_value_of(const c10::Argument& formal, const Sample& sample) {
  if (formal.name() == "generator" && main_device(sample).is_cpu())
    return at::detail::createCPUGenerator(1);
  if (formal.name() == "device") return c10::Device(c10::kMeta);
  if (formal.name() == "dtype") return at::kDouble;
  if (formal.name() == "memory_format") return at::MemoryFormat::Contiguous;
  return {};
}

// Other kernels may hang or read astray on such values.
bool takes_any_values(const c10::OperatorHandle& op) {
  return (op.hasTag(at::Tag::pointwise) && !matches_any("aten::special_*", name_of(op))) ||
         matches_any("aten::*softmax*,aten::logsumexp,aten::masked_fill*", name_of(op));
}

// In its first tensor, and in a number that it fills in.
Sample with_extremes(Sample sample, const c10::FunctionSchema& schema) {
  bool is_first = true;
  sample.args = map_tensors(sample.args, [&](const at::Tensor& tensor) {
    if (!is_dense(tensor) || !tensor.is_floating_point() || !std::exchange(is_first, false))
      return tensor;
    const at::Tensor values = tensor.detach().clone(at::MemoryFormat::Contiguous);
    const std::array<float, 3> extremes = {100, -INFINITY, NAN};
    for (int64_t i = 0; i < std::min(values.numel(), std::ssize(extremes)); ++i)
      values.view(-1)[i == 2 ? -1 : i].fill_(extremes.at(i));
    return values;
  });
  if (schema.name().starts_with("aten::masked_fill") && sample.args[2].isScalar())
    sample.args[2] = static_cast<double>(-INFINITY);
  return sample;
}

}  // namespace

bool is_worth_running(const Case& test_case, std::string_view check, c10::ScalarType usual) {
  const bool is_forward = check == kSubclassChecks.front();
  const std::string& name = test_case.sample.name;
  if (const RoundTrip* trip = round_trip_named(test_case.subject->name())) {
    // PyTorch can copy or save no wrapper that has a storage offset, and drops its conjugate bit.
    return is_forward &&
           (!is_variation(name) || trip->name == "flatten" || trip->name == "parameter");
  }
  if (matches_any("*+grad_*,*+output*", name)) return false;
  const bool is_first = test_case.sample.varied && !is_variation(name);
  if (is_forward) return test_case.dtype == usual || test_case.dtype != at::kDouble || is_first;
  return test_case.variant != "out" && !is_variation(name) &&
         (test_case.dtype == usual || (is_first && test_case.dtype != at::kDouble));
}

std::vector<std::pair<std::string, Sample>> variations_of(const Subject& subject,
                                                          const Sample& sample) {
  const std::optional<c10::OperatorHandle> op = operator_of(subject);
  if (!op || !sample.varied || is_variation(sample.name) || main_dtype(sample) != at::kFloat)
    return {};
  std::vector<std::pair<std::string, Sample>> variations;
  variations.emplace_back("in bfloat16", sample).second.args =
      map_tensors(sample.args, by_storage([](const at::Tensor& whole) {
                    return whole.scalar_type() == at::kFloat ? whole.to(at::kBFloat16) : whole;
                  }));
  for (size_t i = 0; i < sample.args.size(); ++i) {
    const c10::Argument& formal = op->schema().arguments()[i];
    const c10::IValue value = unusual_value_of(formal, sample);
    if (value.isNone() || !formal.kwarg_only() || !sample.args[i].isNone()) continue;
    variations.emplace_back("with the keyword " + formal.name(), sample).second.args[i] = value;
  }
  if (takes_any_values(*op))
    variations.emplace_back("with 100, -inf and NaN among its values",
                            with_extremes(sample, op->schema()));
  return variations;
}

}  // namespace cct::subclass
