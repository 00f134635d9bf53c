#include "checks/experiment/default_check.h"

#include "exec/conditions.h"
#include "exec/device.h"

namespace cct {

std::vector<Check::Flag> DefaultCheck::flags() const { return {device_flag()}; }

void DefaultCheck::validate(const Options& options) const { validate_device(options); }

Result DefaultCheck::run(const Subject& subject, const Sample& sample,
                         const Options& options) const {
  const auto [device, moves_to] = placement_of(*this, sample, options);
  const StandardConditions conditions(device);
  if (moves_to.empty()) return examine_sample(subject, sample, options);
  return examine_sample(subject, sample_on(moves_to, subject, sample), options);
}

}  // namespace cct
