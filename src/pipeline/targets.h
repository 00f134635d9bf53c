#pragma once

#include <functional>
#include <string>
#include <vector>

#include "base/dtypes.h"
#include "run/selection.h"
#include "run/target.h"

// The flags that choose the cases of a run.
namespace cct {

inline constexpr TextFlag kCases{
    .name = "cases",
    .value_name = "FILE",
    .help = "Take the cases from a file, and not the registry. Repeatable",
    .times = Times::Many};
inline constexpr TypedFlag<c10::ScalarType> kDtypes{
    .name = "dtypes",
    .value_name = "A,B",
    .help = "Make samples in these dtypes",
    .parse = [](const std::string& name) { return dtype_named(name); },
    .times = Times::CommaSeparated};

inline constexpr const char* kByCount = "count";
inline constexpr const char* kNoSearch = "off";
inline constexpr TypedFlag<double> kSearch{
    .name = "search",
    .value_name = "[SECONDS]",
    .help =
        "Also search for new inputs near the given ones: for this long on each operator, or with "
        "'count' for a fixed amount of work. 'off' turns off the search that a reference starts",
    .parse =
        [](const std::string& text) {
          return text == kByCount || text == kNoSearch ? -1 : amount(text);
        },
    .implied = kByCount};
inline constexpr TextFlag kCorpus{
    .name = "corpus",
    .value_name = "DIR",
    .help = "Check the case files there, start the search from them, and save the new samples"};
inline constexpr Switch kIgnoreEntries{
    .name = "ignore-entries", .help = "Search for operators' samples as if they had no entries"};

std::vector<Flag> target_flags();

Expansion read_expansion(const Arguments& arguments);

// What a caller has in hand, beyond the flags.
struct InHand {
  std::optional<Case> example{};  // In place of what the arguments select.
  SubjectPtr reference{};
  std::string candidate{};  // See `Target::candidate`.
};

struct Selecting {
  std::function<void(std::string)> on_bad_case{};  // Gets the errors of case files.
  ShowProgress show_progress{};
  InHand given{};
  // That which the samples are for, if there is one. Only it gets a survey.
  const Job* job = nullptr;
  std::optional<PoolOptions> pool{};  // In place of what the arguments say.
  // By its number, whether a target will be run here. No other is searched.
  std::function<bool(size_t)> is_wanted{};
};

// Throws if nothing is selected.
std::vector<Target> select_targets(const Arguments& arguments, const Selecting& selecting);

// Whether the flags ask for a search from the cases that there are.
bool searches_all(const Arguments& arguments);

// Whether they keep the run to the calls that are given.
bool searches_nothing(const Arguments& arguments);

// Throws as a search under these flags would, before it starts.
void validate_search_flags(const Arguments& arguments);

// The same as `select_targets` for one entry of the registry, whatever the operands.
Target select_entry(const Arguments& arguments, const OpInfo& entry, const Selecting& selecting);

// Says what the search could not do for the target, with a line for a case file. Empty if it did
// all.
std::string describe_unguessed(const Target& target);

}  // namespace cct
