#pragma once

#include <absl/status/statusor.h>
#include <cct/check.h>

#include <vector>

#include "command.h"
#include "report/report.h"
#include "run/worker_pool.h"

// The flags that several commands take, and what they mean. Bad values throw `UsageError`.
namespace cct::cli {

inline void require(const absl::Status& status) {
  if (!status.ok()) throw UsageError(std::string(status.message()));
}

template <class T>
T require(absl::StatusOr<T> value) {
  require(value.status());
  return *std::move(value);
}

std::vector<Flag> operator+(std::vector<Flag> first, const std::vector<Flag>& second);

// --load, --seed, and the limits on workers.
std::vector<Flag> worker_flags();
// One for each report format.
std::vector<Flag> report_flags();
// Adds all that a `Session` reads, but for the names that `flags` has already.
void add_common_flags(std::vector<Flag>& flags);

uint64_t read_seed(const Arguments& arguments);
PoolOptions read_pool_options(const Arguments& arguments);
Options read_options(const Arguments& arguments);
Shard read_shard(const Arguments& arguments);

// " --flag value" for each time that it was given, quoted for a shell.
std::string repeat_flag(const Arguments& arguments, const Flag& flag);

// The flags of `add_common_flags` that this check's verdicts depend on, as `repeat_flag` writes
// them: --load, --seed, --strict, the check's own and so on. Not --checks. With no check, those
// that the samples depend on.
std::string repeat_verdict_flags(const Arguments& arguments, const Check* check);

}  // namespace cct::cli
