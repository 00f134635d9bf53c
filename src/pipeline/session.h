#pragma once

#include <cct/check.h>

#include <iosfwd>
#include <memory>
#include <string>
#include <vector>

#include "pipeline/audience.h"
#include "report/report.h"
#include "run/expectations/expectations.h"
#include "run/worker_pool.h"

namespace cct {

// A command's own flags, and those that a `Session` reads under the names that are left.
std::vector<Flag> with_session_flags(std::vector<Flag> own);

// Less the flags that say how much of a user's subject is checked, and which of its findings fail.
std::vector<Flag> without_leniency(std::vector<Flag> all);

// What every run of checks has, whichever front started it: the common flags, the workers, the
// expectations and the reports. What --load and --import name is loaded before it starts.
//
//   Session session(arguments, audience, {"compiled"});
//   session.run(count, [&](size_t unit, Worker& worker) { worker.run(...); }, receive);
//   return session.finish();
class Session {
 public:
  // Who has the checks validate their options. A command may have options of its own to add.
  enum class Validation : uint8_t { BySession, ByCommand };

  // Reads the common flags and the expectations, and refuses a flag that none of the checks reads.
  // Throws. No `default_checks` means the usual ones.
  Session(const Arguments& arguments, Audience& audience,
          const std::vector<std::string>& default_checks = {},
          Validation validation = Validation::BySession);
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;
  ~Session();

  const Arguments& arguments() const;
  const Options& options() const;
  const PoolOptions& pool_options() const;
  const std::vector<const Check*>& checks() const;
  const Report& report() const;

  // The report of a session that has finished so. Throws what it could not read or write.
  Report report_for(int status) const;

  // Readies this process to fork workers that call torch.compile, and gives them time for it.
  void expect_compiling(const std::string& backend);

  // Throws if one of the checks cannot run with these options.
  void validate(const std::vector<const Check*>& checks, const Options& options) const;

  // For a command that shards: see `Report::selection`.
  void set_selection(std::string selection);

  // Whether --shard gives this machine the piece of work with this number.
  bool in_shard(size_t number) const;

  // Runs units 0 to `count - 1` in workers, showing progress. `receive` gets their output in
  // order.
  void run(size_t count, WorkerPool::Work work, const std::function<void(UnitOutput)>& receive,
           std::function<bool(size_t unit)> is_isolated = nullptr);

  // Takes all the raw results of one operator, and says which checks left it `unchecked`. Returns
  // them with the expectations applied, for `add`. `whole` is false if cases were left out.
  std::vector<Result> judge(const std::string& op, const OpInfo* entry, bool whole,
                            std::vector<Result> results);
  // The same, where these checks ran in place of the session's.
  std::vector<Result> judge(const std::string& op, const OpInfo* entry, bool whole,
                            std::vector<Result> results, std::span<const Check* const> checks);
  // The last part of that alone: applies the expectations, and --fail-on.
  void excuse(const ExpectationScope& scope, std::vector<Result>& results) const;
  // See `unclaimed_expectations`.
  std::vector<Result> judge_unclaimed(const std::vector<std::string>& ops);
  // For a command that applies them in its own way.
  const std::vector<Expectation>& expectations() const;

  // Shows the result, and puts it in the report.
  void add(Result result);
  void add_quietly(Result result);

  // Shows the error and puts it in the report, once. The run goes on, and exits with `kExitUsage`.
  void add_input_error(std::string error);

  // For a command that runs its own workers. `describe` is called only when a line is due.
  void show_progress(const std::function<std::string()>& describe);

  // Where to print: standard output, unless a report is going there.
  std::ostream& out();

  // Shows the summary, writes the reports and returns the exit status. A command whose report
  // leaves results out gives a `summary` of its own.
  int finish(std::string_view summary = "");

 private:
  void do_without_workers_if_need_be();

  struct State;
  std::shared_ptr<State> state_;  // The last resort has it too.
  Audience* audience_;
};

}  // namespace cct
