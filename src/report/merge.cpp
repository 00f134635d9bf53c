#include "report/merge.h"

#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>

#include <algorithm>
#include <iterator>
#include <set>

namespace cct {
namespace {

// How two reports show that they are from different runs. Empty if they do not.
std::string difference(const Report& a, const Report& b) {
  if (a.torch != b.torch) return absl::StrCat("LibTorch ", a.torch, " against ", b.torch);
  if (a.seed != b.seed) return absl::StrCat("seed ", a.seed, " against ", b.seed);
  if (a.shard.count != b.shard.count) {
    return absl::StrCat(a.shard.count, " shards against ", b.shard.count);
  }
  // A shard that was interrupted early has not selected anything.
  const auto is_blank = [](const Report& report) {
    return !report.complete && report.selection.empty();
  };
  return a.selection == b.selection || is_blank(a) || is_blank(b)
             ? ""
             : "other cases, checks or options were selected";
}

// `shards` are sorted, distinct and of one run.
absl::Status check_none_missing(const std::vector<ShardReport>& shards) {
  const int count = shards.front().report.shard.count;
  if (std::ssize(shards) == count) return absl::OkStatus();
  std::vector<std::string> gaps;
  const auto add_gap = [&](int64_t first, int64_t last) {
    if (first > last) return;
    gaps.push_back(first == last ? absl::StrCat(first) : absl::StrCat(first, " to ", last));
  };
  int64_t next = 1;
  for (const ShardReport& shard : shards) {
    add_gap(next, shard.report.shard.index - 1);
    next = int64_t{shard.report.shard.index} + 1;
  }
  add_gap(next, count);
  return absl::InvalidArgumentError(absl::StrCat("missing shard",
                                                 count - shards.size() == 1 ? " " : "s ",
                                                 absl::StrJoin(gaps, ", "), " of ", count));
}

absl::Status check_one_whole_run(const std::vector<ShardReport>& shards) {
  for (size_t i = 1; i < shards.size(); ++i) {
    const ShardReport& a = shards[i - 1];
    const ShardReport& b = shards[i];
    const std::string both = absl::StrCat(a.path, " and ", b.path);
    if (const std::string why = difference(a.report, b.report); !why.empty()) {
      return absl::InvalidArgumentError(absl::StrCat(both, " are from different runs: ", why));
    }
    if (a.report.shard == b.report.shard) {
      return absl::InvalidArgumentError(absl::StrCat(both, " are both shard ", a.report.shard.index,
                                                     " of ", a.report.shard.count));
    }
  }
  return check_none_missing(shards);
}

}  // namespace

absl::StatusOr<Report> merge_reports(std::vector<ShardReport> shards) {
  if (shards.empty()) return absl::InvalidArgumentError("there are no reports to merge");
  std::ranges::stable_sort(shards, {},
                           [](const ShardReport& shard) { return shard.report.shard.index; });
  if (absl::Status status = check_one_whole_run(shards); !status.ok()) return status;

  const Report& first = shards.front().report;
  Report merged{.torch = first.torch, .seed = first.seed, .selection = first.selection};
  std::set<std::string_view> errors;  // Several shards may have read the same bad line.
  for (ShardReport& shard : shards) {
    merged.complete = merged.complete && shard.report.complete;
    std::ranges::move(shard.report.results, std::back_inserter(merged.results));
    shard.report.results = {};
    merged.registrations.merge(shard.report.registrations);
    for (const std::string& error : shard.report.input_errors) {
      if (errors.insert(error).second) merged.input_errors.push_back(error);
    }
  }
  std::ranges::stable_sort(merged.results, {}, &Result::name);
  return merged;
}

}  // namespace cct
