#include "run/guessing.h"

#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>
#include <sched.h>

#include <algorithm>

#include "base/json_text.h"
#include "base/python.h"
#include "base/text.h"
#include "checks/experiment/overruns.h"
#include "run/corpus.h"
#include "run/surveys.h"
#include "run/trials.h"
#include "sample/describe.h"
#include "search/instrumentation.h"
#include "search/search.h"
#include "search/sketch_name.h"
#include "subject/advice.h"
#include "subject/checks.h"
#include "subject/codec.h"
#include "subject/slots.h"

namespace cct {
namespace {

constexpr std::string_view kMayNeverBeCalled =
    "The Function is private, so its library may never make this call. pytest --cct checks only "
    "the calls that are made.";

// The first letter of a worker's message.
enum class Word : char {
  Guess = 'g',
  Compared = 'c',
  Surveyed = 's',
  Line = 'l',
  Reason = 'r',
  Result = '='
};

// The search for one operator's samples, in one dtype or in any.
struct Quest {
  Target* target = nullptr;
  std::optional<c10::ScalarType> dtype{};
  bool searches = false;
  bool surveys = false;
};

std::string inputs_of(const Case& guess, std::string_view separator) {
  return absl::StrJoin(describe_arguments(*guess.subject, guess.sample), separator);
}

Result remark(const std::string& op, std::string_view topic, std::string text) {
  return {.name = absl::StrCat(op, "/", topic),
          .verdict = Verdict::NotApplicable,
          .reason = std::move(text)};
}

Result unreached_lines(const std::string& op, const std::vector<Frame>& lines) {
  std::string text = absl::StrCat("No sample of ", op, " reaches these lines:");
  for (const Frame& line : lines) {
    absl::StrAppend(&text, "\n  ", line.file, ":", line.line, ": ", line.source);
  }
  return remark(op, "unreached", text);
}

Result result_of_fault(const search::Attempt& fault, const Case& guess, const std::string& inputs,
                       Trials& trials) {
  const std::optional<Result> alone = trials.death_of(guess.sample.name);
  Result result = alone.value_or(
      Result{.verdict = Verdict::Crash,
             .reason = fault.outcome.death,
             .findings = {{.rule = std::string(to_string(Verdict::Crash)),
                           .message = "In the search, " + fault.outcome.death + ".",
                           .notes = {{"It does not crash when run alone, so an earlier generated "
                                      "input may have damaged the heap."}}}}});
  result.name = guess.subject->name();
  if (result.findings.empty()) return result;
  Finding& finding = result.findings.front();
  if (fault.outcome.overran) {
    result.reason = fault.outcome.complaint;
    finding.message =
        absl::StrCat("In the ", fault.outcome.got_past_forward ? "backward" : "forward", " ",
                     fault.outcome.complaint, ".");
    finding.fix = advice("out_of_bounds");
    // Expectations of format 1 know one that is far from any example as a crash.
    if (fault.sketch.base == search::kExample) {
      result.verdict = Verdict::Violation;
      result.reason.clear();
      finding.rule = kOutOfBounds;
      finding.phase = fault.outcome.got_past_forward ? "backward" : "forward";
    }
  }
  // Only the search shows such a fault again, so its rerun is of the whole operator.
  if (fault.outcome.overran || !alone) {
    finding.notes.push_back({inputs});
  } else {
    result.name = guess.name;
    result.sample = guess.sample.name;
  }
  return result;
}

// A search and its trials take turns thousands of times. Waking an idle core for each turn would
// take nearly as long as the work does.
void stay_on_this_core() {
  cpu_set_t cores;
  CPU_ZERO(&cores);
  CPU_SET(sched_getcpu(), &cores);
  sched_setaffinity(0, sizeof cores, &cores);
}

// Beside `reference`. Each sample would cost the others a compilation.
std::vector<std::string> checks_for_a_survey(const Guessing& guessing) {
  std::vector<std::string> names = names_of(guessing.checks, &Check::name);
  std::erase_if(names, [](const std::string& name) {
    return matches_any("reference,compiled,stages", name);
  });
  return names;
}

void search_in_worker(const Quest& quest, const Guessing& guessing, Worker& worker) {
  const Target& target = *quest.target;
  const std::string& op = target.op;
  const uint64_t seed = guessing.expansion.seed;
  worker.preparing({.name = op, .op = op, .check = kSamplesCheck});
  std::vector<search::Sketch> real_calls;
  const search::Origins origins = origins_of(target, guessing.expansion, &real_calls);
  Options options = guessing.options;
  options.seed = seed;
  if (!guessing.expansion.device.empty()) options.settings["device"] = guessing.expansion.device;
  Trials trials(origins, options, guessing.pool);
  search::Found found;
  if (quest.searches) {
    found = search::find_samples(origins, real_calls, {seed, quest.dtype, guessing.seconds},
                                 std::bind_front(&Trials::run, &trials));
  }
  Surveys surveys;
  if (quest.surveys && (found.root || !real_calls.empty())) {
    surveys = run_surveys(
        origins, real_calls.empty() ? *found.root : real_calls.front(),
        {.compares = target.its_reference() != nullptr &&
                     contains(names_of(guessing.checks, &Check::name), kReferenceCheck),
         .is_alone_too = !target.given.empty() && !checks_for_a_survey(guessing).empty(),
         .options = {seed, quest.searches ? std::nullopt : guessing.seconds}},
        std::bind_front(&Trials::run_metered, &trials));
    if (!found.fault)
      found.fault =
          smallest_fault(surveys.alone, origins, std::bind_front(&Trials::run_metered, &trials));
    if (!found.broken_precondition) found.broken_precondition = surveys.alone.broken_precondition;
  }

  const auto send = [&](Word word, std::string_view text) {
    worker.send(absl::StrCat(std::string(1, static_cast<char>(word)), text));
  };
  const auto send_result = [&](Result result) {
    result.op = op;
    result.check = kSamplesCheck;
    send(Word::Result, to_line(to_json(result)));
  };
  for (const std::string& sample : found.samples) {
    send(Word::Guess, sample);
    if (guessing.corpus.empty()) continue;
    const auto line = encode_case(origins.case_named(sample, seed));
    if (line.ok()) {
      send(Word::Line, *line);
    } else {
      send_result(remark(op, sample + "/corpus",
                         absl::StrCat(op, "/", sample, " is checked, but cannot go in the corpus: ",
                                      line.status().message())));
    }
  }
  for (const std::string& sample : surveys.alone.samples) send(Word::Surveyed, sample);
  for (const std::string& sample : surveys.compared.samples) send(Word::Compared, sample);
  if (std::optional<Result> summary = summary_of(surveys, op, trials.has_held_back()))
    send_result(*std::move(summary));
  if (std::optional<Result> loss = trials.loss()) {
    loss->findings.front().notes.push_back({"The search made it as " + loss->name + "."});
    send_result(*std::move(loss));
  }
  if (!found.reason.empty()) send(Word::Reason, found.reason);

  const auto case_of = [&](const search::Attempt& attempt) {
    return origins.case_named(origins.name_of(attempt.sketch), seed);
  };
  if (const auto& fault = found.fault) {
    const std::string inputs = describe_guess(origins, origins.name_of(fault->sketch), seed);
    send_result(result_of_fault(*fault, case_of(*fault), inputs, trials));
  }
  if (const auto& broken = found.broken_precondition) {
    std::string text =
        absl::StrCat(op, " does not check a precondition: ", broken->outcome.complaint, " on ",
                     inputs_of(case_of(*broken), "; "));
    if (found.deaths > 0)
      absl::StrAppend(&text, ". Generated inputs that crashed or hung: ", found.deaths);
    Result result = remark(op, "precondition", text);
    if (!target.given.empty()) result.caveats = {"it" + text.substr(op.size())};
    send_result(std::move(result));
  }
  if (const std::vector<Frame> lines = search::lines_beyond(found.edges); !lines.empty()) {
    send_result(unreached_lines(op, lines));
  }
}

void receive(Target& target, UnitOutput output, const Guessing& guessing) {
  std::vector<std::string> lines;
  bool is_new = false;  // The latest guess, which a line follows.
  for (const std::string& message : output.messages) {
    const std::string text = message.substr(1);
    switch (static_cast<Word>(message[0])) {
      case Word::Guess:
        is_new = !contains(target.guesses, text) &&
                 std::ranges::count(target.records, target.op + "/" + text, &CaseRecord::name) == 0;
        if (is_new) target.guesses.push_back(text);
        break;
      case Word::Compared:
      case Word::Surveyed:
        if (contains(target.guesses, text)) break;
        target.guesses.push_back(text);
        target.checks_of_guesses[text] = static_cast<Word>(message[0]) == Word::Compared
                                             ? kReferenceCheck
                                             : absl::StrJoin(checks_for_a_survey(guessing), ",");
        break;
      case Word::Line:
        if (is_new) lines.push_back(text);
        break;
      case Word::Reason:
        if (target.guess_note.empty() && target.has_only_guesses()) target.guess_note = text;
        break;
      case Word::Result:
        from_json(parse_json(text), output.results.emplace_back());
        break;
    }
  }
  if (!lines.empty()) require(add_to_corpus(guessing.corpus, target.op, lines));
  for (Result& result : output.results) {
    const auto is_alike = [&](const Result& other) {
      return other.name == result.name || (is_failure(other.verdict) && is_failure(result.verdict));
    };
    if (std::ranges::none_of(target.guessing_results, is_alike)) {
      target.guessing_results.push_back(std::move(result));
    }
  }
}

}  // namespace

void guess_samples(std::span<Target> targets, Guessing guessing) {
  std::vector<Quest> quests;
  for (Target& target : targets) {
    const bool searches = std::exchange(target.awaits_search, false);
    // A survey goes through dtypes of its own.
    const bool surveys =
        std::exchange(target.awaits_survey, false) && guessing.expansion.dtypes.empty();
    if (!searches && !surveys) continue;
    if (guessing.expansion.dtypes.empty()) quests.push_back({&target, {}, searches, surveys});
    for (const c10::ScalarType dtype : guessing.expansion.dtypes)
      quests.push_back({&target, dtype, searches});
  }
  if (quests.empty()) return;
  // Most guesses are wrong, so even a debugger gets none of them unless there is no other way.
  const bool is_on_a_device = std::ranges::any_of(quests, [](const Quest& quest) {
    return !quest.target->given.empty() &&
           !main_device(quest.target->given.front().sample).is_cpu();
  });
  guessing.pool.in_process = guessing.pool.in_process &&
                             (is_on_a_device || !can_work_in_a_fork(guessing.expansion.device));
  const bool has_idle_cores =
      !guessing.pool.in_process &&
      std::min<int64_t>(guessing.pool.jobs, std::ssize(quests)) < available_cores();
  WorkerPool workers(for_searchers(guessing.pool), [&](size_t unit, Worker& worker) {
    if (has_idle_cores) stay_on_this_core();
    search_in_worker(quests[unit], guessing, worker);
  });
  workers.run(0, quests.size(), [&](UnitOutput output) {
    const size_t unit = output.unit;
    receive(*quests[unit].target, std::move(output), guessing);
    if (guessing.show_progress) {
      guessing.show_progress([&] {
        return absl::StrCat("[", unit + 1, "/", quests.size(), "] searching for samples");
      });
    }
    return true;
  });
}

void show_guessed_inputs(const Target& target, const Expansion& expansion, const PoolOptions& pool,
                         std::span<Result> results) {
  std::vector<Result*> shown;
  for (Result& result : results) {
    const bool is_in_a_file =
        std::ranges::count(target.records, result.name, &CaseRecord::name) > 0;
    if (!result.findings.empty() && search::guess_in(result.name, target.op) && !is_in_a_file) {
      shown.push_back(&result);
    }
  }
  if (shown.empty()) return;
  const UnitOutput output = run_isolated(pool, [&](Worker& worker) {
    const search::Origins origins = origins_of(target, expansion);
    for (const Result* result : shown) {
      worker.send(describe_guess(origins, result->sample, expansion.seed));
    }
  });
  const bool is_private_function = matches_any("*::_*", target.op) && python() != nullptr &&
                                   python()->stands_for_function(target.op);
  for (size_t i = 0; i < output.messages.size(); ++i) {
    for (Finding& finding : shown[i]->findings) {
      finding.notes.push_back({output.messages[i]});
      if (is_private_function) finding.notes.push_back({std::string(kMayNeverBeCalled)});
    }
  }
}

}  // namespace cct
