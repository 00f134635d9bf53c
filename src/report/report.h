#pragma once

#include <cct/result.h>

#include <string>
#include <vector>

namespace cct {

// Which part of the work one machine did. `index` counts from 1.
struct Shard {
  int index = 1;
  int count = 1;

  bool operator==(const Shard&) const = default;
};

// Everything that a run produced.
struct Report {
  std::string torch{};
  uint64_t seed = 0;
  Shard shard{};
  // Names the work that was selected, before sharding. Only shards that agree on it can be merged.
  std::string selection{};
  bool complete = true;  // False when the run was interrupted.
  std::vector<Result> results{};
  std::vector<std::string> input_errors{};  // Each names a file, a line and a cause.

  bool operator==(const Report&) const = default;
};

}  // namespace cct
