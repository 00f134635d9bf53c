#include "check.h"

#include <absl/strings/str_cat.h>

#include <algorithm>
#include <filesystem>

#include "base/files.h"
#include "base/python.h"
#include "base/text.h"
#include "fuzz/inherited_failures.h"
#include "report/causes.h"
#include "report/reproducer.h"
#include "run/selection.h"
#include "run/shrinking.h"
#include "run/trials.h"
#include "session.h"
#include "targets.h"

namespace cct::cli {
namespace {

constexpr TextFlag kRepro{
    .name = "repro",
    .value_name = "DIR",
    .help = "Write each failure as a case file, a GoogleTest source and a Python script"};

// Few enough that several workers share a big operator, and enough to hide the round trip.
constexpr size_t kRecordsInUnit = 32;

// The check of a result that only says that a reproducer would have replaced another file.
constexpr std::string_view kRefusedFile = "refused";

struct Unit {
  const Target* target = nullptr;
  std::span<const CaseRecord> records{};
  bool ends_target = true;
};

class CheckCommand {
 public:
  explicit CheckCommand(const Arguments& arguments)
      : arguments_(&arguments),
        session_(arguments),
        job_{session_.checks(), session_.options(), read_expansion(arguments)} {}

  int run(std::optional<Case> given = std::nullopt) {
    if (arguments_->has(kRepro)) make_reproducer_folder();
    targets_ = select_targets(*arguments_,
                              {.on_bad_case = std::bind_front(&Session::add_input_error, &session_),
                               .show_progress = std::bind_front(&Session::show_progress, &session_),
                               .given = std::move(given),
                               .is_wanted = std::bind_front(&Session::in_shard, &session_)});
    session_.set_selection(fingerprint(targets_, job_));
    if (arguments_->has(kRepro)) keep_reproducers_off_inputs();

    const std::vector<Unit> units = units_of_this_shard();
    session_.run(
        units.size(), [&](size_t unit, Worker& worker) { work(units[unit], worker); },
        [&](UnitOutput output) { receive(units[output.unit], std::move(output.results)); });
    conclude_target();

    shrink_guesses();
    add_unclaimed_expectations();
    if (arguments_->has(kRepro)) write_reproducers();
    mention_what_had_no_samples();
    return session_.finish();
  }

  const Session& session() const { return session_; }

 private:
  std::vector<Unit> units_of_this_shard() const {
    std::vector<Unit> units;
    for (size_t i = 0; i < targets_.size(); ++i) {
      if (!session_.in_shard(i)) continue;
      const Target& target = targets_[i];
      std::span<const CaseRecord> rest = target.records;
      if (!rest.empty() && (target.entry != nullptr || !target.given.empty() ||
                            !target.guesses.empty() || !target.guessing_results.empty())) {
        units.push_back({&target, {}, /*ends_target=*/false});
      }
      for (; rest.size() > kRecordsInUnit; rest = rest.subspan(kRecordsInUnit)) {
        units.push_back({&target, rest.first(kRecordsInUnit), /*ends_target=*/false});
      }
      units.push_back({&target, rest});
    }
    return units;
  }

  void work(const Unit& unit, Worker& worker) const {
    if (unit.records.empty()) {
      check_target(*unit.target, job_, worker);
    } else {
      check_records(unit.records, job_, worker);
    }
  }

  void receive(const Unit& unit, std::vector<Result> results) {
    if (unit.target != open_target_) conclude_target();  // An interruption leaves gaps.
    open_target_ = unit.target;
    for (Result& result : results) {
      if (result.check == kUnreadableCase) {
        session_.add_input_error(std::move(result.reason));
        open_target_has_gaps_ = true;
        continue;
      }
      // A guess that died leaves the others to run.
      const bool is_of_search =
          std::ranges::count(unit.target->guessing_results, result.name, &Result::name) > 0;
      if (result.check == kSamplesCheck && !is_of_search) open_target_has_gaps_ = true;
      open_results_.push_back(std::move(result));
    }
    if (unit.ends_target) conclude_target();
  }

  // Whether an expectation is stale depends on all of a target's results.
  void conclude_target() {
    const Target* target = std::exchange(open_target_, nullptr);
    if (target == nullptr) return;
    const bool has_gaps = std::exchange(open_target_has_gaps_, false);
    const bool whole = target->whole && !has_gaps && !arguments_->has(kDtypes);

    annotate(*target, open_results_);
    if (!target->given.empty() && target->given.front().subject->schema() == nullptr) {
      fuzz::excuse_libtorchs_faults(target->given.front(), job_.options, session_.pool_options(),
                                    open_results_);
    }
    std::vector<Result> results =
        session_.judge(target->op, target->entry, whole, std::exchange(open_results_, {}));
    choose_what_to_shrink(*target, results);
    add_results(*target, std::move(results));
  }

  void annotate(const Target& target, std::span<Result> results) const {
    for (Result& result : results) {
      for (Finding& finding : result.findings) finding.rerun = rerun_command(result);
    }
    show_guessed_inputs(target, job_.expansion, session_.pool_options(), results);
  }

  void add_results(const Target& target, std::vector<Result> results) {
    Failures failures{.target = &target};
    for (Result& result : results) {
      const bool reproducible = is_failure(result.verdict) && check_of(result) != nullptr &&
                                result.verdict != Verdict::UnexpectedPass &&
                                result.verdict != Verdict::Unchecked;
      if (reproducible && arguments_->has(kRepro)) failures.results.push_back(result);
      session_.add(std::move(result));
    }
    if (!failures.results.empty()) failures_.push_back(std::move(failures));
  }

  void choose_what_to_shrink(const Target& target, std::vector<Result> results) {
    std::erase_if(results, [&](const Result& result) { return !can_shrink(target, result); });
    Failures failures{.target = &target};
    for (const Cause& cause : causes_of(results)) {
      const auto& [result, finding] = cause.example();
      failures.results.push_back(*result);
      if (finding != nullptr) failures.results.back().findings = {*finding};
    }
    if (!failures.results.empty()) to_shrink_.push_back(std::move(failures));
  }

  void shrink_guesses() {
    PoolOptions pool = session_.pool_options();
    if (pool.in_process) return;
    if (!job_.expansion.device.empty()) pool.units_per_worker = 1;
    WorkerPool workers(for_searchers(pool), [&](size_t unit, Worker& worker) {
      shrink_failures(to_shrink_[unit], job_, pool, worker);
    });
    workers.run(0, to_shrink_.size(), [&](UnitOutput output) {
      Target& target =
          *std::ranges::find(targets_, to_shrink_[output.unit].target->op, &Target::op);
      std::vector<Result>& results = output.results;
      std::erase_if(results, [&](const Result& result) {
        return !is_failure(result.verdict) || check_of(result) == nullptr;
      });
      annotate(target, results);
      ExpectationScope scope = scope_of(target.op, target.entry, job_.checks, job_.options);
      scope.whole = false;
      apply_expectations(scope, session_.expectations(), results);
      for (const Result& result : results) {
        if (!contains(target.guesses, result.sample)) target.guesses.push_back(result.sample);
      }
      add_results(target, std::move(results));
      return true;
    });
  }

  // Null if the result is of making the samples.
  const Check* check_of(const Result& result) const {
    const auto found = std::ranges::find(job_.checks, result.check, &Check::name);
    return found == job_.checks.end() ? nullptr : *found;
  }

  std::string rerun_command(const Result& result) const {
    if (arguments_->are_keywords()) return "";
    const std::string name = shell_quote(result.name);
    const Check* its_check = check_of(result);
    const std::string inputs =
        absl::StrCat(program_command(), " check", rerun_flags(*arguments_, its_check),
                     arguments_->repeat(kCases), arguments_->repeat(kDtypes),
                     arguments_->repeat(kCorpus), arguments_->repeat(kIgnoreEntries),
                     its_check == nullptr ? arguments_->repeat(kSearch) : "");
    const std::string check = its_check == nullptr ? "" : " --checks " + shell_quote(result.check);
    return result.name.starts_with('-') ? absl::StrCat(inputs, check, " -- ", name)
                                        : absl::StrCat(inputs, " ", name, check);
  }

  void add_unclaimed_expectations() {
    const bool has_own_operators = arguments_->has(flags::kLoad) || arguments_->has(flags::kImport);
    const bool is_narrowed = !arguments_->operands.empty() || arguments_->has(kDtypes) ||
                             arguments_->are_keywords() ||
                             (has_own_operators && !arguments_->has(kCases));
    if (is_narrowed || !session_.in_shard(0)) return;
    const std::vector<std::string> ops = names_of(targets_, &Target::op);
    for (Result& result : session_.judge_unclaimed(ops)) session_.add(std::move(result));
  }

  void make_reproducer_folder() const {
    const std::filesystem::path folder = arguments_->get(kRepro);
    std::error_code error;
    std::filesystem::create_directories(folder, error);
    if (error) refuse("cannot make ", folder.string(), ": ", error.message());
    require(check_writable(folder / "reproducer.cpp"));
  }

  // Writing would refuse them too, but only after the run.
  void keep_reproducers_off_inputs() const {
    for (const Target& target : targets_) {
      for (const CaseRecord& record : target.records) {
        require(check_unprotected(reproducer_case_file(arguments_->get(kRepro), record.name)));
      }
    }
  }

  // After the run, when it is known what was expected, and so that a crash gets one too.
  void write_reproducers() {
    const ReproducerContext context{.options = job_.options,
                                    .libraries = arguments_->all(flags::kLoad)};
    WorkerPool pool(session_.pool_options(), [&](size_t unit, Worker& worker) {
      const Failures& failures = failures_[unit];
      for (const Case& test_case : make_cases(*failures.target, job_.expansion, worker)) {
        for (const Result& result : failures.results) {
          if (result.name != test_case.name) continue;
          worker.run({.name = result.name},
                     [&] { return write_reproducer_of(test_case, result, context, worker); });
        }
      }
    });
    pool.run(0, failures_.size(), [&](const UnitOutput& output) {
      for (const std::string& line : output.messages) session_.out() << printable(line) << '\n';
      for (const Result& result : output.results) {
        if (result.check == kRefusedFile) {
          session_.add_input_error(result.reason);
        } else if (result.verdict != Verdict::Pass) {
          session_.out() << printable("No reproducer for " + result.name + ": " + result.reason)
                         << '\n';
        }
      }
      return true;
    });
  }

  Result write_reproducer_of(const Case& test_case, const Result& result,
                             const ReproducerContext& context, Worker& worker) const {
    const auto said =
        write_reproducer(arguments_->get(kRepro), test_case, *check_of(result), result, context);
    if (absl::IsAlreadyExists(said.status())) {
      return {.check = std::string(kRefusedFile), .reason = std::string(said.status().message())};
    }
    for (const std::string& line : require(said)) worker.send(line);
    return {};
  }

  void mention_what_had_no_samples() {
    for (size_t i = 0; i < targets_.size(); ++i) {
      if (session_.in_shard(i)) session_.out() << describe_unguessed(targets_[i]);
    }
  }

  const Arguments* arguments_;
  Session session_;
  Job job_;
  std::vector<Target> targets_;

  // The target whose results are arriving.
  const Target* open_target_ = nullptr;
  bool open_target_has_gaps_ = false;
  std::vector<Result> open_results_;

  std::vector<Failures> to_shrink_;
  std::vector<Failures> failures_;  // Those that deserve a reproducer.
};

const bool registered = register_command({
    .name = "check",
    .summary = "Run checks on the registry's entries, on operators, or on case files",
    .operands = pattern_operands(),
    .flags = check_flags,
    .run = [](const Arguments& arguments) { return CheckCommand(arguments).run(); },
});

}  // namespace

std::vector<Flag> check_flags() {
  return with_session_flags(target_flags() + std::vector<Flag>{kRepro});
}

Report run_check_command(const Arguments& arguments, std::optional<Case> given) {
  if (given) arguments.refuse_any({kCases, kDtypes, kIgnoreEntries}, "on arguments that are given");
  CheckCommand command(arguments);
  const int status = command.run(std::move(given));
  return command.session().report_for(status);
}

Report conclude_checks(const Arguments& arguments, const std::vector<Report>& parts, bool whole) {
  std::map<std::string, std::vector<Result>> by_operator;
  for (const Report& part : parts) {
    for (const Result& result : part.results) {
      // Another part may have concluded something.
      if (result.verdict != Verdict::Unchecked) by_operator[result.op].push_back(result);
    }
  }
  Session session(arguments, {}, Session::Validation::ByCommand);
  for (auto& [op, results] : by_operator) {
    std::ranges::stable_sort(results, {}, &Result::name);
    for (Result& result : session.judge(op, nullptr, whole, std::move(results))) {
      session.add(std::move(result));
    }
  }
  const int status = session.finish();
  return session.report_for(status);
}

}  // namespace cct::cli
