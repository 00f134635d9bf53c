#include "run/target.h"

#include <absl/strings/strip.h>

#include <algorithm>

#include "base/dtypes.h"
#include "base/stack_trace.h"
#include "base/text.h"
#include "checks/subclass/samples.h"
#include "run/libraries.h"
#include "run/run_case.h"
#include "search/sketch_name.h"
#include "subject/checks.h"

namespace cct {
namespace {

// All but those of records.
std::vector<Case> generate_cases(const Target& target, const Expansion& expansion, Worker& worker) {
  worker.preparing({.name = target.op, .op = target.op, .check = kSamplesCheck});
  const StackBase base;
  std::vector<Case> cases = target.given;
  if (!why_no_cases(target).empty()) return cases;
  if (target.entry != nullptr) cases = expand(*target.entry, expansion);
  for (Case& each : cases) {
    if (each.variant == "base" && target.reference != nullptr) each.reference = target.reference;
  }
  if (!target.guesses.empty()) {
    const search::Origins origins = origins_of(target, expansion);
    for (const std::string& guess : target.guesses) {
      cases.push_back(origins.case_named(guess, expansion.seed));
      const auto meant_for = target.checks_of_guesses.find(guess);
      if (meant_for != target.checks_of_guesses.end()) cases.back().checks = meant_for->second;
    }
  }
  if (!target.only.empty()) {
    std::erase_if(cases, [&](const Case& made) { return !target.only.contains(made.name); });
  }
  return cases;
}

// `reference` is a default wherever there is one, and is owed elsewhere only if it is named.
bool is_idle(const Check& check, const Target& target, const Job& job) {
  return check.name() == kReferenceCheck && target.its_reference() == nullptr &&
         !contains(job.options.checks, kReferenceCheck);
}

}  // namespace

std::string why_no_cases(const Target& target) {
  if (target.entry != nullptr) return unavailable_reason(*target.entry);
  if (!target.skipped_because.empty()) return target.skipped_because;
  if (target.has_only_guesses() && target.guesses.empty()) {
    const std::string command = python_command_for(target.op);
    return "no sample could be guessed from the schema: " + target.guess_note +
           (command.empty() ? "" : " If its kernels are in Python, check it with: " + command);
  }
  return "";
}

search::Origins origins_of(const Target& target, const Expansion& expansion,
                           std::vector<search::Sketch>* real_calls) {
  const SubjectPtr subject = !target.given.empty()     ? target.given.front().subject
                             : target.entry != nullptr ? target.entry->subject()
                                                       : operator_subject(target.op);
  search::Origins origins(subject, target.its_reference());
  for (const Case& example : target.given) {
    search::Sketch sketch = origins.add_example(example);
    if (real_calls != nullptr) real_calls->push_back(std::move(sketch));
  }
  std::vector<Case> cases;
  if (target.entry != nullptr) {
    cases = expand(*target.entry, {.seed = expansion.seed, .variations = false, .variants = false});
    // A search starts from the first dtype, and a failure is shrunk in any.
    const c10::ScalarType first = cases.front().dtype;
    for (const Case& each : cases) {
      if (each.dtype != first) origins.add(each);
    }
    std::erase_if(cases, [&](const Case& each) { return each.dtype != first; });
  }
  for (const std::vector<CaseRecord>* records : {&target.records, &target.seeds}) {
    for (const CaseRecord& record : *records) {
      if (auto decoded = decode_case(record, expansion.seed); decoded.ok()) {
        cases.push_back(*std::move(decoded));
      }
    }
  }
  // A guess is named after a real call, which must be known first.
  std::ranges::stable_partition(
      cases, [&](const Case& each) { return !search::guess_in(each.name, target.op); });
  for (const Case& real : cases) {
    search::Sketch sketch = origins.add(real);
    if (real_calls != nullptr) real_calls->push_back(std::move(sketch));
  }
  return origins;
}

std::vector<Case> make_cases(const Target& target, const Expansion& expansion, Worker& worker,
                             std::vector<std::string>* unreadable) {
  std::vector<Case> cases = generate_cases(target, expansion, worker);
  const StackBase base;
  for (const CaseRecord& record : target.records) {
    absl::StatusOr<Case> decoded = decode_case(record, expansion.seed);
    if (decoded.ok()) {
      cases.push_back(*std::move(decoded));
    } else if (unreadable != nullptr) {
      unreadable->emplace_back(decoded.status().message());
    }
  }
  return cases;
}

bool takes(const Case& test_case, const Check& check) {
  if (check.name() == kReferenceCheck) return reference_of(test_case) != nullptr;
  if (!matches_any(test_case.checks, check.name())) return false;
  return test_case.variant != "out" || !check.needs_gradients();  // Autograd refuses out=.
}

void check_case(const Case& test_case, const Check& check, const Options& options, Worker& worker) {
  const bool is_entrys =
      test_case.entry != nullptr && !search::guess_in(test_case.name, test_case.entry->name);
  worker.run({.name = test_case.name,
              .op = test_case.subject->name(),
              .check = check.name(),
              .entry = is_entrys ? std::string_view(test_case.entry->name) : "",
              .sample = test_case.sample.name,
              .dtype = dtype_name(test_case.dtype),
              .variant = test_case.variant},
             [&] { return run_case(test_case, check, options); });
}

void check_target(const Target& target, const Job& job, Worker& worker) {
  const std::vector<Case> cases = generate_cases(target, job.expansion, worker);
  const auto is_spared = [&](const Case& test_case, const Check& check) {
    return is_subclass_check(check.name()) && test_case.entry != nullptr && target.only.empty() &&
           !subclass::is_worth_running(test_case, check.name(), cases.front().dtype);
  };
  for (const Case& test_case : cases) {
    for (const Check* check : job.checks) {
      if (takes(test_case, *check) && !is_spared(test_case, *check))
        check_case(test_case, *check, job.options, worker);
    }
  }
  if (!target.records.empty() || !target.skipped_because.empty()) return;

  for (const Check* check : job.checks) {
    const auto is_taken = [&](const Case& test_case) { return takes(test_case, *check); };
    if (std::ranges::any_of(cases, is_taken) || is_idle(*check, target, job)) continue;
    worker.run({.name = target.op, .op = target.op, .check = check->name()}, [&] {
      if (check->name() == kReferenceCheck && target.its_reference() == nullptr)
        return verdict_because(Verdict::Unchecked, "it has no reference");
      if (!cases.empty()) {
        return verdict_because(Verdict::NotApplicable, "autograd does not support out=");
      }
      const std::string reason = why_no_cases(target);
      const bool is_unavailable = target.entry != nullptr && !reason.empty();
      return verdict_because(
          is_unavailable ? Verdict::NotApplicable : Verdict::Unchecked,
          reason.empty() ? "the entry has no sample in the selected dtypes" : reason);
    });
  }
}

void check_records(std::span<const CaseRecord> records, const Job& job, Worker& worker) {
  for (const CaseRecord& record : records) {
    const std::string_view sample = absl::StripPrefix(record.name, record.op + "/");
    // Decoded within an item, so that a case too big for memory takes no other with it.
    std::optional<absl::StatusOr<Case>> decoded;
    for (const Check* check : job.checks) {
      const OpInfo* entry = Registry::global().find(record.op);
      if (is_idle(*check, {.entry = entry, .reference = job.options.reference}, job)) continue;
      Options options = job.options;
      if (options.reference == nullptr && entry != nullptr) options.reference = entry->reference;
      worker.run({.name = record.name, .op = record.op, .check = check->name(), .sample = sample},
                 [&] {
                   if (!decoded) decoded = decode_case(record, job.expansion.seed);
                   if (!decoded->ok()) {
                     return Result{.check = std::string(kUnreadableCase),
                                   .verdict = Verdict::Error,
                                   .reason = std::string(decoded->status().message())};
                   }
                   Result result = run_case(**decoded, *check, options);
                   result.sample = sample;
                   result.dtype = dtype_name((*decoded)->dtype);
                   return result;
                 });
    }
  }
}

}  // namespace cct
