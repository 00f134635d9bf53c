#include "checks/compiled/parity_check.h"

#include <c10/core/InferenceMode.h>

#include "checks/dynamo/flags.h"
#include "exec/device.h"
#include "exec/device_memory.h"
#include "exec/full_precision.h"
#include "subject/settings.h"

namespace cct {

std::vector<Check::Flag> ParityCheck::flags() const {
  std::vector<Flag> flags = parity_flags();
  std::ranges::move(compiler_flags(), std::back_inserter(flags));
  flags.push_back(device_flag());
  return flags;
}

void ParityCheck::validate(const Options& options) const {
  validate_compiler(options);
  validate_device(options);
  parity_settings(options);
}

Result ParityCheck::run(const Subject& subject, const Sample& sample,
                        const Options& options) const {
  return compare_on_device(subject, sample, options,
                           [&](const Sample& there) { return compare(subject, there, options); });
}

Result compare_on_device(const Subject& reference, const Sample& sample, const Options& options,
                         const std::function<Result(const Sample&)>& compare) {
  const c10::InferenceMode or_there_are_no_gradients(false);
  const Sample there = sample_on(device_of_samples(options), reference, sample);
  std::optional<FullPrecision> precision;
  if (!main_device(there).is_cpu()) {
    precision.emplace();
    watch_device_memory();
  }
  return compare(there);
}

}  // namespace cct
