#include "targets.h"

#include <absl/strings/str_cat.h>

#include "base/text.h"
#include "run/corpus.h"
#include "run/libraries.h"
#include "run/selection.h"
#include "sample/case_template.h"
#include "subject/settings.h"

namespace cct::cli {
namespace {

std::vector<CaseRecord> records_of(CaseList list, const Selecting& selecting) {
  for (std::string& error : list.errors) selecting.on_bad_case(std::move(error));
  return std::move(list.records);
}

// With the corpus's cases of the same operators, but for those that `records` has too.
std::vector<CaseRecord> with_corpus(std::vector<CaseRecord> records,
                                    const std::vector<CaseRecord>& corpus) {
  std::set<std::string> ops;
  std::set<std::pair<std::string, std::string_view>> cases;
  for (const CaseRecord& record : records) {
    ops.insert(record.op);
    cases.emplace(record.name, record.text);
  }
  for (CaseRecord record : corpus) {
    if (!ops.contains(record.op) || cases.contains({record.name, record.text})) continue;
    if (std::ranges::count(records, record.name, &CaseRecord::name) > 0) record.name += "@corpus";
    records.push_back(std::move(record));
  }
  return records;
}

std::vector<Target> select_unsearched(const Arguments& arguments, const Selecting& selecting,
                                      const Guessing& guessing) {
  const bool searches_all = arguments.has(kSearch) || arguments.has(kCorpus);
  std::vector<CaseRecord> corpus;
  if (arguments.has(kCorpus)) corpus = records_of(read_corpus(guessing.corpus), selecting);
  if (const std::optional<Case>& given = selecting.given) {
    Target target{.op = given->subject->name(), .given = {*given}, .whole = false};
    if (given->subject->schema() == nullptr) {
      arguments.refuse_any({kSearch, kCorpus}, "on a subject that is no operator");
    }
    target.awaits_search = searches_all;
    std::ranges::copy_if(corpus, std::back_inserter(target.records),
                         [&](const CaseRecord& record) { return record.op == target.op; });
    return {target};
  }
  if (!arguments.has(kCases)) {
    return require(
        select_entries(Registry::global(), {.patterns = arguments.operands,
                                            .guessing = guessing,
                                            .users_operators = loaded_operators(),
                                            .users_entries = loaded_entries(),
                                            .corpus = std::move(corpus),
                                            .searches_entries = searches_all,
                                            .ignores_entries = arguments.has(kIgnoreEntries)}));
  }
  arguments.refuse_any({kIgnoreEntries}, "with " + arguments.spell(kCases));
  std::vector<CaseRecord> records = records_of(read_case_files(arguments.all(kCases)), selecting);
  if (records.empty()) refuse("there is no case to run.");
  std::vector<Target> targets =
      require(select_records(with_corpus(std::move(records), corpus), arguments.operands));
  for (Target& target : targets) target.awaits_search = searches_all && target.whole;
  return targets;
}

}  // namespace

std::vector<Flag> target_flags() { return {kCases, kDtypes, kSearch, kCorpus, kIgnoreEntries}; }

Operands pattern_operands() {
  return {.name = "PATTERN",
          .help = "an entry, operator or case, by name or glob: gather, aten::add, 'myops::*'"};
}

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
  Guessing guessing{.expansion = read_expansion(arguments),
                    .pool = read_pool_options(arguments),
                    .corpus = arguments.get(kCorpus),
                    .show_progress = selecting.show_progress};
  if (arguments.has(kSearch) && arguments.get(kSearch) >= 0)
    guessing.seconds = arguments.get(kSearch);
  std::vector<Target> targets = select_unsearched(arguments, selecting, guessing);
  for (size_t i = 0; selecting.is_wanted && i < targets.size(); ++i) {
    if (!selecting.is_wanted(i)) targets[i].awaits_search = false;
  }
  guess_samples(targets, guessing);
  return targets;
}

std::string describe_unguessed(const Target& target) {
  std::string text;
  for (const Result& result : target.guessing_results) {
    if (!is_failure(result.verdict)) absl::StrAppend(&text, result.reason, "\n");
  }
  if (!target.guess_note.empty()) {
    absl::StrAppend(&text, "No sample could be guessed for ", target.op,
                    target.guesses.empty() ? "" : " in one of the dtypes", ": ", target.guess_note,
                    "\n  Fill this in, and give it to --cases:\n  ",
                    case_template(*operator_subject(target.op)->schema()), "\n");
  }
  return printable(text);
}

}  // namespace cct::cli
