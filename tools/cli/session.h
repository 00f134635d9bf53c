#pragma once

#include <cct/check.h>

#include <iosfwd>
#include <memory>
#include <string>
#include <vector>

#include "command.h"
#include "report/report.h"
#include "run/expectations.h"
#include "run/worker_pool.h"

namespace cct::cli {

// What the commands that run checks share: the common flags, the workers, the console and the
// reports. Libraries given to --load are loaded before a command starts.
//
//   Session session(arguments, {"compiled"});
//   session.run(count, [&](size_t unit, Worker& worker) { worker.run(...); });
//   return session.finish();
class Session {
 public:
  // Reads the common flags and --expect, refuses unwritable report paths and has each check
  // validate the options. Throws `UsageError`. No `default_checks` means the default four.
  explicit Session(const Arguments& arguments, const std::vector<std::string>& default_checks = {});
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;
  ~Session();

  const Options& options() const;
  const PoolOptions& pool_options() const;
  const std::vector<const Check*>& checks() const;

  // The report so far. A command that shards sets its `selection`.
  Report& report();

  // Whether --shard gives this machine the piece of work with this number.
  bool in_shard(size_t number) const;

  // The flags, quoted and each with a space before it, that a `Finding::rerun` needs for the same
  // verdict: --load, --seed, --strict, the checks' own and so on. Not --checks.
  std::string rerun_flags() const;

  // Runs units 0 to `count - 1` in workers, showing progress, and adds their results. `inspect`
  // sees each unit's output first, in order, and may change it, or return false to make it the
  // last.
  void run(size_t count, WorkerPool::Work work,
           const std::function<bool(UnitOutput&)>& inspect = nullptr);

  // Applies --expect to the result, prints it if it deserves that, and puts it in the report.
  void add(Result result);

  // For a command that applies expectations itself, to a whole operator at a time.
  const std::vector<Expectation>& expectations() const;
  void add_judged(Result result);

  // Prints the error and puts it in the report, once. The run goes on, and exits with `kExitUsage`.
  void add_input_error(std::string error);

  // For a command that runs its own workers. `describe` is called only when a line is due.
  void show_progress(const std::function<std::string()>& describe);

  // Where to print: standard output, unless a report is going there.
  std::ostream& out();

  // Prints the summary, writes the reports and returns the exit status. A command whose report
  // leaves results out gives a `summary` of its own.
  int finish(std::string_view summary = "");

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace cct::cli
