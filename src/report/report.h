#pragma once

#include <cct/result.h>

#include <map>
#include <string>
#include <vector>

namespace cct {

// Which part of the work one machine did. `index` counts from 1.
struct Shard {
  int index = 1;
  int count = 1;

  bool operator==(const Shard&) const = default;
};

struct SourceLine {
  std::string file{};  // From the repository's root.
  int line = 0;

  bool operator==(const SourceLine&) const = default;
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
  // By operator, in a report that was read: whoever reads it may not have their libraries loaded.
  std::map<std::string, SourceLine> registrations{};

  bool operator==(const Report&) const = default;
};

namespace detail {

template <>
inline constexpr auto fields<Shard> =
    std::tuple{Field("index", &Shard::index, kRequired), Field("count", &Shard::count, kRequired)};

template <>
inline constexpr auto fields<SourceLine> = std::tuple{Field("file", &SourceLine::file, kRequired),
                                                      Field("line", &SourceLine::line, kRequired)};

// But for the results, which are written and read one at a time.
template <>
inline constexpr auto fields<Report> = std::tuple{
    Field("torch", &Report::torch, kRequired),
    Field("seed", &Report::seed, kRequired),
    Field("complete", &Report::complete),
    Field("selection", &Report::selection),
    Field("shard", &Report::shard),
    Field("input_errors", &Report::input_errors),
    Field("registrations", &Report::registrations),
};

}  // namespace detail
}  // namespace cct
