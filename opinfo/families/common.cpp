#include "families/common.h"

#include <utility>

namespace cct::opinfo {

Entry alias(Registry& registry, const std::string& name, const std::string& target) {
  const OpInfo* original = registry.find(target);
  TORCH_CHECK(original, name, " is an alias of ", target, ", which has no entry yet");
  const Entry entry = registry.op(name)
                          .dtypes(original->dtypes)
                          .devices(original->devices)
                          .since(original->since)
                          .traits(original->traits);
  if (original->tolerance) entry.tolerance(*original->tolerance);
  for (const auto& [why, when] : original->nonsmooth) entry.nonsmooth(why, when);
  for (const auto& samples : original->samples) entry.samples(samples);
  for (const ExpectedFailure& failure : original->expected_failures) entry.expect(failure);
  return entry;
}

at::Tensor leaf(const at::Tensor& tensor) { return tensor.detach().clone().requires_grad_(); }

SampleBuilder::Added add_with(SampleBuilder& s, std::string name, Arguments args,
                              const Arguments& extra) {
  args.insert(args.end(), extra.begin(), extra.end());
  return s.add_arguments(std::move(name), std::move(args));
}

}  // namespace cct::opinfo
