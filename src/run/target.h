#pragma once

#include <map>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "run/worker_pool.h"
#include "sample/case_file.h"
#include "sample/expand.h"
#include "search/origins.h"

namespace cct {

// The selected cases of one entry or operator: what is sharded, and what expectations judge as a
// whole. They come from an entry, from case files or from the caller, and from a search.
struct Target {
  std::string op{};  // The entry's name, or the operator's.
  const OpInfo* entry = nullptr;
  std::vector<CaseRecord> records{};
  std::vector<Case> given{};
  SubjectPtr reference{};   // In place of its entry's.
  std::string candidate{};  // What headings call the subject, if `op` is the name of its reference.

  bool awaits_search = false;
  bool awaits_survey = false;          // See Note [Surveys].
  std::vector<CaseRecord> seeds{};     // Records that are not selected, and that guesses may name.
  std::vector<std::string> guesses{};  // Their samples' names. See Note [Sketches].
  std::map<std::string, std::string> checks_of_guesses{};  // See `Case::checks`.
  std::string guess_note{};       // Why there are no guesses, in some dtype or in any.
  std::string skipped_because{};  // Then its one result is among the next.
  // A crash or a hang in the search, an unchecked precondition, and lines that it did not reach.
  std::vector<Result> guessing_results{};

  std::set<std::string> only{};  // Of an entry's or guessed cases, these. Empty means all.
  bool whole = true;             // Whether the selection left none of its cases out.

  SubjectPtr its_reference() const {
    return reference != nullptr || entry == nullptr ? reference : entry->reference;
  }
  bool has_only_guesses() const { return entry == nullptr && records.empty() && given.empty(); }
};

// The check of a result that says that a target's cases could not be made.
inline constexpr std::string_view kSamplesCheck = "samples";

// The check of a result that only carries an unreadable case's error, in its reason.
inline constexpr std::string_view kUnreadableCase = "unreadable";

// Why this LibTorch has no case of the target. Empty if it may have.
std::string why_no_cases(const Target& target);

// What the target's guesses are named after. Its cases go to `real_calls`. For workers.
search::Origins origins_of(const Target& target, const Expansion& expansion,
                           std::vector<search::Sketch>* real_calls = nullptr);

// May throw or crash, so it is for workers. The errors of records go to `unreadable`.
std::vector<Case> make_cases(const Target& target, const Expansion& expansion, Worker& worker,
                             std::vector<std::string>* unreadable = nullptr);

// Whether the check gives the case a result.
bool takes(const Case& test_case, const Check& check);

// What to run on each case.
struct Job {
  std::vector<const Check*> checks{};
  Options options{};
  Expansion expansion{};
};

// One item.
void check_case(const Case& test_case, const Check& check, const Options& options, Worker& worker);

// One item for each check and each case, but for those of records.
void check_target(const Target& target, const Job& job, Worker& worker);

// The same for some of a target's records.
void check_records(std::span<const CaseRecord> records, const Job& job, Worker& worker);

}  // namespace cct
