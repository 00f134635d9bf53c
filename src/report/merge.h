#pragma once

#include <absl/status/statusor.h>

#include <string>
#include <vector>

#include "report/report.h"

namespace cct {

struct ShardReport {
  std::string path{};  // For errors.
  Report report{};
};

// Joins the shards of one run, with the results sorted by name. Refuses a shard that is missing,
// given twice or from another run. The whole is incomplete if any shard is.
absl::StatusOr<Report> merge_reports(std::vector<ShardReport> shards);

}  // namespace cct
