#include "checks/experiment/default_check.h"

#include "exec/conditions.h"
#include "exec/device.h"
#include "subject/settings.h"

namespace cct {

std::vector<Check::Flag> DefaultCheck::flags() const { return {device_flag()}; }

void DefaultCheck::validate(const Options& options) const { validate_device(options); }

Result DefaultCheck::run(const Subject& subject, const Sample& sample,
                         const Options& options) const {
  const std::string name = device_of_samples(options);
  const c10::Device device = name.empty() ? main_device(sample) : chosen_device(options);
  const StandardConditions conditions(device);
  return examine_sample(subject, sample_on(name, subject, sample), options);
}

}  // namespace cct
