#include "checks/experiment/default_check.h"

#include "checks/experiment/parts.h"
#include "exec/captured.h"
#include "exec/conditions.h"
#include "exec/device.h"
#include "subject/forwarding.h"

namespace cct {

std::vector<Check::Flag> DefaultCheck::flags() const { return {device_flag()}; }

void DefaultCheck::validate(const Options& options) const { validate_device(options); }

Result DefaultCheck::run(const Subject& subject, const Sample& sample,
                         const Options& options) const {
  const auto [device, moves_to] = placement_of(*this, sample, options);
  const StandardConditions conditions(device);
  const Sample there = moves_to.empty() ? sample : sample_on(moves_to, subject, sample);
  if (kind() == ExperimentKind::Operator) return examine_sample(subject, there, options);

  const SubjectPtr whole = sees_captured_tensors()
                               ? with_captured_tensors({&subject}, there).front()
                               : borrowed(subject);
  const Sample implied = with_implied_gradients(*whole, there);
  if (kind() == ExperimentKind::ForwardAd) return examine_sample(*whole, implied, options);
  return examine_in_parts(kind(), *whole, implied,
                          [&](const Subject& part, const Sample& its_sample) {
                            return examine_sample(part, its_sample, options);
                          });
}

}  // namespace cct
