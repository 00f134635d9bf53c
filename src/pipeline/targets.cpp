#include "pipeline/targets.h"

#include <absl/strings/str_cat.h>

#include "base/text.h"
#include "checks/subclass/classes.h"
#include "checks/subclass/round_trips.h"
#include "run/corpus.h"
#include "run/libraries.h"
#include "run/missing_kernels.h"
#include "run/selection.h"
#include "sample/case_template.h"
#include "subject/checks.h"
#include "subject/settings.h"

namespace cct {
namespace {

std::vector<CaseRecord> records_of(CaseList list, const Selecting& selecting) {
  for (std::string& error : list.errors) selecting.on_bad_case(std::move(error));
  return std::move(list.records);
}

std::vector<CaseRecord> corpus_of(const Arguments& arguments, const Selecting& selecting) {
  if (!arguments.has(kCorpus)) return {};
  return records_of(read_corpus(arguments.get(kCorpus)), selecting);
}

Guessing read_guessing(const Arguments& arguments, const Selecting& selecting) {
  Guessing guessing{.expansion = read_expansion(arguments),
                    .pool = selecting.pool.value_or(read_pool_options(arguments)),
                    .corpus = arguments.get(kCorpus),
                    .show_progress = selecting.show_progress};
  if (arguments.has(kSearch) && arguments.get(kSearch) >= 0)
    guessing.seconds = arguments.get(kSearch);
  if (selecting.job != nullptr) {
    guessing.options = selecting.job->options;
    guessing.checks = selecting.job->checks;
  }
  return guessing;
}

// A module may bring a device, a compiler or a check instead, which the registry then tries.
void refuse_if_import_brings_nothing(const Arguments& arguments) {
  const auto is_users_check = [](const std::string& name) {
    return !contains(default_check_names(), name) && name != kComplianceGroup;
  };
  if (!arguments.has(flags::kImport) || !arguments.operands.empty() ||
      !loaded_operators().empty() || !loaded_entries().empty() || arguments.has(flags::kDevice) ||
      arguments.has("compiler") || arguments.has(kSubclassFlag) ||
      std::ranges::any_of(arguments.all(flags::kChecks), is_users_check)) {
    return;
  }
  refuse(
      "there is nothing to check: importing ", join_as_prose(arguments.all(flags::kImport)),
      " defines no operator and no autograd Function. Import the submodule that has them, or give "
      "a function and its arguments to cct.check. For PyTorch's own operators, name a pattern "
      "such as 'aten::*'.");
}

// Those of a class in Python come first, since compiling takes longest.
std::vector<Target> select_entries_and_round_trips(RegistryQuery query) {
  if (!subclass::is_in_python(query.guessing.options))
    return require(select_entries(Registry::global(), query));
  RegistryQuery of_trips{.guessing = query.guessing};
  const auto names_trips = [](const std::string& pattern) {
    return pattern.starts_with(subclass::kRoundTripPrefix);
  };
  const bool takes_all = query.patterns.empty();
  std::ranges::copy_if(query.patterns, std::back_inserter(of_trips.patterns), names_trips);
  std::erase_if(query.patterns, names_trips);
  std::vector<Target> targets;
  if (takes_all || !of_trips.patterns.empty())
    targets = require(select_entries(subclass::round_trips(), of_trips));
  if (takes_all || !query.patterns.empty())
    std::ranges::move(require(select_entries(Registry::global(), query)),
                      std::back_inserter(targets));
  return targets;
}

std::vector<Target> select_unsearched(const Arguments& arguments, const Selecting& selecting,
                                      const Guessing& guessing) {
  std::vector<CaseRecord> corpus = corpus_of(arguments, selecting);
  if (const std::optional<Case>& given = selecting.given.example) {
    // Other tests may check the same operator, on calls that show what is expected of it.
    Target target{.op = given->subject->name(),
                  .given = {*given},
                  .candidate = selecting.given.candidate,
                  .whole = !selecting.given.candidate.empty()};
    const bool is_operator = given->subject->schema() != nullptr;
    if (!is_operator) arguments.refuse_any({kCorpus}, "on a subject that is no operator");
    target.awaits_search = is_operator && searches_all(arguments);
    join_corpus(corpus, target.op, target.records);
    return {target};
  }
  if (!arguments.has(kCases)) {
    refuse_if_import_brings_nothing(arguments);
    return select_entries_and_round_trips({.patterns = arguments.operands,
                                           .guessing = guessing,
                                           .users_operators = loaded_operators(),
                                           .users_entries = loaded_entries(),
                                           .corpus = std::move(corpus),
                                           .searches_entries = searches_all(arguments),
                                           .ignores_entries = arguments.has(kIgnoreEntries)});
  }
  arguments.refuse_any({kIgnoreEntries}, "with " + arguments.spell(kCases));
  std::vector<CaseRecord> records = records_of(read_case_files(arguments.all(kCases)), selecting);
  if (records.empty()) refuse("there is no case to run.");
  const std::vector<std::string> ops = names_of(records, &CaseRecord::op);
  for (const std::string& op : std::set(ops.begin(), ops.end())) join_corpus(corpus, op, records);
  std::vector<Target> targets = require(select_records(std::move(records), arguments.operands));
  for (Target& target : targets) target.awaits_search = searches_all(arguments) && target.whole;
  return targets;
}

bool is_owed_a_survey(const Target& target, const Arguments& arguments,
                      const Selecting& selecting) {
  if (selecting.job == nullptr || searches_nothing(arguments) || !target.skipped_because.empty())
    return false;
  const bool is_here = target.entry == nullptr || unavailable_reason(*target.entry).empty();
  return !target.given.empty() ||
         (target.its_reference() != nullptr && target.whole && is_here &&
          contains(names_of(selecting.job->checks, &Check::name), kReferenceCheck));
}

}  // namespace

std::vector<Flag> target_flags() { return {kCases, kDtypes, kSearch, kCorpus, kIgnoreEntries}; }

Expansion read_expansion(const Arguments& arguments) {
  Expansion expansion{.seed = arguments.get(flags::kSeed),
                      .device = device_of_samples(arguments.get(flags::kDevice))};
  for (const c10::ScalarType dtype : arguments.all(kDtypes)) {
    if (!contains(expansion.dtypes, dtype)) expansion.dtypes.push_back(dtype);
  }
  if (arguments.has(kDtypes) && arguments.has(kCases)) {
    refuse("--dtypes does not go with --cases, whose tensors have their own dtypes.");
  }
  return expansion;
}

std::vector<Target> select_targets(const Arguments& arguments, const Selecting& selecting) {
  const Guessing guessing = read_guessing(arguments, selecting);
  std::vector<Target> targets = select_unsearched(arguments, selecting, guessing);
  skip_those_with_no_kernel(targets, arguments.operands, guessing.expansion.device);
  if (selecting.given.reference != nullptr && targets.size() > 1)
    refuse("a reference goes with one operator, and ", targets.size(),
           " are selected. Name one overload.");
  for (size_t i = 0; i < targets.size(); ++i) {
    targets[i].reference = selecting.given.reference;
    targets[i].awaits_survey = is_owed_a_survey(targets[i], arguments, selecting);
    if (selecting.is_wanted && !selecting.is_wanted(i))
      targets[i].awaits_search = targets[i].awaits_survey = false;
  }
  guess_samples(targets, guessing);
  return targets;
}

bool searches_all(const Arguments& arguments) {
  return (arguments.has(kSearch) && !searches_nothing(arguments)) || arguments.has(kCorpus);
}

bool searches_nothing(const Arguments& arguments) {
  return arguments.has(kSearch) && arguments.texts(kSearch.name).back() == kNoSearch;
}

void validate_search_flags(const Arguments& arguments) {
  read_guessing(arguments, {});
  corpus_of(arguments, {.on_bad_case = [](const std::string& /*error*/) {}});
}

Target select_entry(const Arguments& arguments, const OpInfo& entry, const Selecting& selecting) {
  Target target = target_named(
      entry.name, Registry::global(),
      {.corpus = corpus_of(arguments, selecting), .searches_entries = searches_all(arguments)});
  target.awaits_survey = is_owed_a_survey(target, arguments, selecting);
  guess_samples({&target, 1}, read_guessing(arguments, selecting));
  return target;
}

std::string describe_unguessed(const Target& target) {
  std::string text;
  for (const Result& result : target.guessing_results) {
    if (result.verdict == Verdict::NotApplicable && result.caveats.empty())
      absl::StrAppend(&text, result.reason, "\n");
  }
  if (!target.guess_note.empty()) {
    absl::StrAppend(&text, "No valid input was found for ", target.op,
                    target.guesses.empty() ? "" : " in one of the dtypes", ": ", target.guess_note,
                    "\n  Fill this in, and give it to --cases:\n  ",
                    case_template(*operator_subject(target.op)->schema()), "\n");
  }
  return printable(text);
}

}  // namespace cct
