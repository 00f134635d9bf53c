#include "run/guessing.h"

#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>
#include <c10/util/Logging.h>

#include <algorithm>
#include <iostream>
#include <map>

#include "exec/device.h"
#include "sample/describe.h"
#include "sample/propose.h"
#include "sample/screening.h"

namespace cct {
namespace {

constexpr double kSecondsForOneGuess = 10;
constexpr size_t kCostOfAHang = 4;

// The first letter of a worker's message.
enum class Word : char { Kept = 'k', Fatal = 'f', Precondition = 'p', Done = 'd' };

// The search for one operator's samples in one dtype, over as many workers as it kills.
struct Quest {
  Target* target = nullptr;
  GuessOptions options{};
  std::map<size_t, Result> deaths{};
  std::vector<std::string> answer{};
  bool is_over = false;
};

std::string inputs_of(const std::string& op, size_t guess, uint64_t seed,
                      std::string_view separator) {
  const Case made = guessed_case(operator_subject(op), guess, seed);
  return absl::StrJoin(describe_arguments(*made.subject, made.sample), separator);
}

// For the rest of a worker's life. A library on the stable ABI prints each exception that crosses
// it, with a stack that is slow to resolve, and thousands of guesses are refused.
void hush_exceptions() {
  std::cerr.setstate(std::ios::badbit);
  c10::SetStackTraceFetcher([] { return std::string(); });
}

// A guess that takes the device down counts as one that kills its worker.
void give_up_if_device_is_lost(const Quest& quest, Worker& worker) {
  if (quest.options.device.empty()) return;
  if (const auto cause = why_lost(quest.options.device)) worker.give_up(*cause);
}

void search(const Quest& quest, Worker& worker) {
  const std::string& op = quest.target->op;
  const Proposal proposal = propose(operator_subject(op), quest.options, [&](size_t guess) {
    give_up_if_device_is_lost(quest, worker);
    worker.preparing({.name = guess_name(op, guess),
                      .op = op,
                      .check = kSamplesCheck,
                      .sample = guess_sample_name(guess)});
  });
  const auto send = [&](Word word, const auto& text) {
    worker.send(absl::StrCat(std::string(1, static_cast<char>(word)), text));
  };
  for (const size_t guess : proposal.kept) send(Word::Kept, guess);
  if (proposal.fatal) send(Word::Fatal, *proposal.fatal);
  if (const std::optional<size_t> guess = proposal.breaks_precondition) {
    send(Word::Precondition, absl::StrCat(quest.deaths.at(*guess).reason, " on ",
                                          inputs_of(op, *guess, quest.options.seed, "; ")));
  }
  send(Word::Done, proposal.reason);
}

void receive(Quest& quest, UnitOutput output) {
  if (output.results.empty()) {
    quest.answer = std::move(output.messages);
    quest.is_over = true;
    return;
  }
  Result& death = output.results.front();
  const auto guess = guess_named(*operator_subject(quest.target->op)->schema(), death.sample);
  if (guess && !quest.deaths.contains(*guess)) {
    quest.options.deaths[*guess] = death.verdict == Verdict::Timeout ? kCostOfAHang : 1;
    quest.deaths[*guess] = std::move(death);
    return;
  }
  // It died between guesses, so there is none to step over.
  death.name = death.op = quest.target->op;
  death.check = kSamplesCheck;
  death.sample.clear();
  quest.target->guessing_results.push_back(std::move(death));
  quest.is_over = true;
}

// A guess may die of what an earlier one did to the heap, and then only the whole search shows it.
Result death_of(const Quest& quest, size_t guess, const PoolOptions& pool) {
  Result death = quest.deaths.at(guess);
  const auto alone = [&](Worker& worker) {
    const Case made = guessed_case(operator_subject(death.op), guess, quest.options.seed);
    screen_sample(*made.subject, made.sample, quest.options.device);
    give_up_if_device_is_lost(quest, worker);
  };
  if (death.verdict == Verdict::Crash && run_isolated(pool, alone).results.empty()) {
    death.findings.at(0).notes.push_back(
        {absl::StrCat("It died on ", std::exchange(death.name, death.op),
                      ", which runs alone: an earlier guess may have damaged the heap.")});
    death.sample.clear();
  }
  return death;
}

void conclude(const Quest& quest, const PoolOptions& pool) {
  Target& target = *quest.target;
  std::vector<Result>& results = target.guessing_results;
  const auto has = [&](bool failure) {
    return std::ranges::any_of(results,
                               [&](auto& each) { return is_failure(each.verdict) == failure; });
  };
  for (const std::string& message : quest.answer) {
    const std::string text = message.substr(1);
    switch (static_cast<Word>(message[0])) {
      case Word::Kept:
        target.guesses.push_back(std::stoull(text));
        break;
      case Word::Fatal:
        if (!has(true)) results.push_back(death_of(quest, std::stoull(text), pool));
        break;
      case Word::Precondition:
        if (has(false)) break;
        results.push_back({.name = target.op + "/precondition",
                           .op = target.op,
                           .check = std::string(kSamplesCheck),
                           .verdict = Verdict::NotApplicable,
                           .reason = absl::StrCat(target.op,
                                                  " does not check a precondition on the "
                                                  "values of its indices or offsets: ",
                                                  text)});
        break;
      case Word::Done:
        if (target.guess_note.empty()) target.guess_note = text;
        break;
    }
  }
}

}  // namespace

void guess_samples(std::span<Target* const> targets, const Expansion& expansion, PoolOptions pool,
                   const ShowProgress& show_progress) {
  if (pool.timeout_seconds == 0 || pool.timeout_seconds > kSecondsForOneGuess) {
    pool.timeout_seconds = kSecondsForOneGuess;
  }
  pool.units_per_worker = 1;  // A bad guess may damage the heap and still return.
  std::vector<Quest> quests;
  for (Target* target : targets) {
    if (expansion.dtypes.empty()) quests.push_back({target, {expansion.seed, expansion.device}});
    for (const c10::ScalarType dtype : expansion.dtypes) {
      quests.push_back({target, {expansion.seed, expansion.device, dtype}});
    }
  }
  std::vector<Quest*> open(quests.size());
  std::ranges::transform(quests, open.begin(), [](Quest& quest) { return &quest; });
  const auto describe = [&] {
    return absl::StrCat("[", std::ranges::count_if(quests, &Quest::is_over), "/", quests.size(),
                        "] guessing samples");
  };
  while (!open.empty()) {
    WorkerPool workers(pool, [&](size_t unit, Worker& worker) {
      if (!pool.in_process) hush_exceptions();
      search(*open[unit], worker);
    });
    const bool is_complete = workers.run(0, open.size(), [&](UnitOutput output) {
      Quest& quest = *open[output.unit];
      receive(quest, std::move(output));
      if (show_progress) show_progress(describe);
      return true;
    });
    if (!is_complete) return;
    std::erase_if(open, [](const Quest* quest) { return quest->is_over; });
  }
  for (const Quest& quest : quests) conclude(quest, pool);
}

void show_guessed_inputs(const Target& target, uint64_t seed, const PoolOptions& pool,
                         std::span<Result> results) {
  if (!target.is_guessed()) return;
  const SubjectPtr subject = operator_subject(target.op);
  std::vector<std::pair<Result*, size_t>> shown;
  for (Result& result : results) {
    const auto guess =
        result.findings.empty() ? std::nullopt : guess_named(*subject->schema(), result.sample);
    if (guess) shown.emplace_back(&result, *guess);
  }
  if (shown.empty()) return;
  const UnitOutput output = run_isolated(pool, [&](Worker& worker) {
    for (const auto& [result, guess] : shown) worker.send(inputs_of(target.op, guess, seed, "\n"));
  });
  for (size_t i = 0; i < output.messages.size(); ++i) {
    for (Finding& finding : shown[i].first->findings) {
      finding.notes.push_back({"The guessed inputs:\n" + output.messages[i]});
    }
  }
}

}  // namespace cct
