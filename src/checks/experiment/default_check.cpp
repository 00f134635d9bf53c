#include "checks/experiment/default_check.h"

#include "base/refusal.h"
#include "exec/conditions.h"
#include "exec/device.h"
#include "subject/checks.h"
#include "subject/settings.h"

namespace cct {

std::vector<Check::Flag> DefaultCheck::flags() const { return {device_flag()}; }

void DefaultCheck::validate(const Options& options) const {
  if (device_type_of(options).empty() || !chosen_device(options).is_lazy()) return;
  TORCH_CHECK(contains(names_of(require(find_checks(options.checks)), &Check::name), "device"),
              "only the check 'device' runs on lazy. Add --checks device.");
}

Result DefaultCheck::run(const Subject& subject, const Sample& sample,
                         const Options& options) const {
  const std::string name = device_of_samples(options);
  const c10::Device device = name.empty() ? main_device(sample) : chosen_device(options);
  const StandardConditions conditions(device);
  return examine_sample(subject, sample_on(name, subject, sample), options);
}

}  // namespace cct
