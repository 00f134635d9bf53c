#include "fuzz/triage.h"

#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_replace.h>

#include <algorithm>

#include "base/python.h"
#include "base/text.h"
#include "report/cpp_literals.h"

namespace cct::fuzz {
namespace {

std::string heading(const std::string& name, const Signature& signature) {
  const Symptom& symptom = signature.symptom;
  return absl::StrCat(name, ", ", symptom.check, ": ", symptom.rule,
                      signature.culprits.empty() ? "" : " in ",
                      absl::StrJoin(signature.culprits, ", "));
}

// An error has no finding to hang a note on.
void add_note(Result& result, const std::string& text) {
  if (result.findings.empty()) {
    absl::StrAppend(&result.reason, "\n", text);
  } else {
    result.findings.front().notes.push_back({.text = text});
  }
}

// Adds another new finding of the same check on the same program.
void merge_into(Result& merged, Result other) {
  std::ranges::move(other.findings, std::back_inserter(merged.findings));
  if (other.operators.size() > merged.operators.size())
    merged.operators = std::move(other.operators);
}

}  // namespace

Triage::Triage(const Setup& setup, const TriageOptions& options, Statistics& statistics)
    : setup_(&setup), options_(&options), statistics_(&statistics) {}

std::vector<Triage::Sorted> Triage::sort(uint64_t seed, std::vector<Result> results,
                                         const Ingredients& program) {
  // A fault in the forward run stops every check, and is one finding, under the first of them.
  std::vector<std::pair<Symptom, Record>> seen;
  std::vector<Sorted> sorted;
  for (Result& result : results) {
    result.operators = program.operators;
    std::optional<Result> fresh;
    std::optional<Record> repeated;
    std::vector<Finding> failures = failures_of(result);
    for (Finding& failure : failures) {
      Symptom symptom = symptom_of(result, failure);
      symptom.check.clear();
      auto earlier = std::ranges::find(seen, symptom, &std::pair<Symptom, Record>::first);
      if (earlier == seen.end()) {
        Disposition disposition = dispose(seed, result, failure, program);
        ++*disposition.record.count;
        if (disposition.explained && fresh)
          merge_into(*fresh, *std::move(disposition.explained));
        else if (disposition.explained)
          fresh = std::move(disposition.explained);
        earlier = seen.emplace(seen.end(), symptom, std::move(disposition.record));
      }
      failure.expected = earlier->second.excuse;
      if (failure.expected.empty() && !repeated) repeated = earlier->second;
    }

    if (fresh) {
      sorted.push_back({*std::move(fresh), /*is_new=*/true});
      continue;
    }
    if (!result.findings.empty()) result.findings = failures;
    if (repeated) {
      result.operators = repeated->operators;
      add_note(result, absl::StrCat("The cause is that of ", repeated->name, "."));
    } else if (!failures.empty()) {
      result.verdict = Verdict::ExpectedFailure;
      result.reason = failures.front().expected;
    }
    sorted.push_back({std::move(result)});
  }
  return sorted;
}

Triage::Disposition Triage::dispose(uint64_t seed, const Result& result, const Finding& failure,
                                    const Ingredients& program) {
  if (const std::string* reason = options_->known.find(result.check, failure, program)) {
    return {.record = {.excuse = *reason, .count = &statistics_->known[*reason]}};
  }
  if (const Record* record = find_record(symptom_of(result, failure), program)) {
    return {.record = *record};
  }
  return investigate(seed, result, failure, program.kinds);
}

Triage::Disposition Triage::investigate(uint64_t seed, const Result& result, const Finding& failure,
                                        const std::vector<std::string>& kinds) {
  Symptom symptom = symptom_of(result, failure);
  const auto is_known = [&](const std::vector<std::string>& operators) {
    return options_->known.find(result.check, failure, {operators, kinds}) != nullptr;
  };
  const std::optional<ShrunkProgram> shrunk = shrink_seed(*setup_, seed, symptom, is_known);
  if (const Record* record = shrunk ? find_record(symptom, {shrunk->operators, kinds}) : nullptr) {
    return {.record = *record};
  }

  Result explained = shrunk ? explain(*setup_, *shrunk, symptom) : Result{};
  const bool is_repeatable = shrunk && is_failure(explained.verdict);
  if (is_repeatable) {
    explained.operators = shrunk->operators;
  } else {
    // No operator can be blamed, so all such failures with one symptom count as one cause.
    symptom.detail += " (not repeatable)";
    if (const Record* record = find_record(symptom, {.kinds = kinds})) return {.record = *record};
    explained = result;
    if (!explained.findings.empty()) explained.findings = {failure};
    add_note(explained, "The program, run alone in a fresh process, does not show it.");
  }

  Record record{
      .signature = is_repeatable ? signature_of(symptom, explained.operators) : Signature{symptom},
      .operators = explained.operators,
      .name = result.name};
  const bool is_excused = excuse(record, failures_of(explained).front(), kinds);
  if (!is_excused) record.count = &statistics_->findings[heading(record.name, record.signature)];
  records_.push_back(record);
  if (is_excused) return {.record = record};

  if (is_repeatable || (shrunk && symptom.check != kGeneration))
    present(explained, *shrunk, symptom, result.operators.size());
  return {record, std::move(explained)};
}

const Triage::Record* Triage::find_record(const Symptom& symptom,
                                          const Ingredients& program) const {
  const auto found = std::ranges::find_if(records_, [&](const Record& record) {
    // It may have been known only for that program's kinds of value.
    return record.signature.explains(symptom, program.operators) &&
           (!record.known || options_->known.find(symptom.check, *record.known,
                                                  {record.operators, program.kinds}) != nullptr);
  });
  return found == records_.end() ? nullptr : &*found;
}

// Known failures get a second look: the explained failure may say more than the quick one did, and
// the shrunk program may do without the user's operators. See Note [Whose fault].
bool Triage::excuse(Record& record, const Finding& failure,
                    const std::vector<std::string>& kinds) const {
  const Signature& signature = record.signature;
  if (const std::string* reason =
          options_->known.find(signature.symptom.check, failure, {record.operators, kinds})) {
    record.known = failure;
    record.excuse = *reason;
    record.count = &statistics_->known[*reason];
    return true;
  }
  const std::string text =
      absl::StrCat(failure.rule, " ", failure.at, " ", failure.node, " ", failure.message, " ",
                   absl::StrJoin(signature.culprits, " "));
  for (const std::string& pattern : options_->ignored) {
    if (!matches_glob(absl::StrCat("*", pattern, "*"), text)) continue;
    record.excuse = absl::StrCat("ignored by the pattern '", pattern, "'");
    record.count = &statistics_->ignored[pattern];
    return true;
  }
  return false;
}

// Saves the program, and tells the reader what it is and how to run it.
void Triage::present(Result& result, const ShrunkProgram& shrunk, const Symptom& symptom,
                     size_t nodes_before) {
  std::string name = cpp_identifier(absl::StrCat("program_", shrunk.seed, "_", symptom.check));
  if (const int count = ++stems_[name]; count > 1) absl::StrAppend(&name, "_", count);
  const std::filesystem::path stem = options_->directory.empty() ? "" : options_->directory / name;
  const Saved saved = save(*setup_, shrunk, symptom, stem);

  add_note(result,
           absl::StrCat(
               nodes_before > 0 ? absl::StrCat("Shrunk from ", nodes_before, " nodes:") : "Shrunk:",
               "\n  ", absl::StrReplaceAll(saved.listing, {{"\n", "\n  "}})));
  if (!saved.status.ok()) {
    add_note(result, absl::StrCat("It could not be saved: ", saved.status.message()));
    return;
  }
  if (stem.empty()) return;
  add_note(result, absl::StrCat("Saved as ", stem.string(), ".{", saved.extensions, "}"));
  const auto flags = options_->rerun_flags.find(symptom.check);
  const std::string rerun =
      absl::StrCat(program_command(), " fuzz --replay ", shell_quote(stem.string() + ".json"),
                   flags == options_->rerun_flags.end() ? "" : flags->second);
  if (result.findings.empty()) {
    add_note(result, "Rerun: " + rerun);
  } else {
    result.findings.front().rerun = rerun;
  }
}

}  // namespace cct::fuzz
