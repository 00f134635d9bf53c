#include "fuzz/campaign.h"

#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>

#include <chrono>

#include "checks/dynamo/flags.h"
#include "exec/quiet.h"
#include "fuzz/check_program.h"
#include "fuzz/other_values.h"
#include "subject/checks.h"

namespace cct::fuzz {
namespace {

// A worker grows by about 0.5 kB a program. oneDNN caches a kernel for each new shape, and a write
// to a tensor that autograd has saved, as in `vander`, makes a cycle that is never freed.
constexpr size_t kProgramsPerWorker = 5000;

// Sends the program's operators, its kinds of value, and then each check's result.
void run_program(const Setup& setup, uint64_t seed, Worker& worker) {
  const std::string name = program_name(seed);
  worker.preparing({name, name, kGeneration});
  const std::optional<Program> program = generate(*setup.catalog, setup.generator, seed);
  if (program) {
    worker.send(absl::StrJoin(operators_of(*program), " "));
    worker.send(absl::StrJoin(program->kinds, " "));
  }

  Options options = setup.context.options;
  options.confirm = false;
  for (const Check* check : setup.checks) {
    options.explain = program && needs_stacks(check->name(), operators_of(*program));
    worker.run({name, name, check->name()}, [&] {
      if (!program) return verdict_because(Verdict::NotApplicable, "no operator could be called");
      const bool is_slow = uses_torch_compile(options_for(*check, options));
      return check_program(*program, *check, options,
                           is_slow ? with_other_values(*program) : std::vector<Program>());
    });
  }
}

}  // namespace

Statistics run_campaign(const Setup& setup, const Plan& plan, const TriageOptions& triage_options,
                        const Listener& listen) {
  const uint64_t skipped = plan.shard.index - 1;
  const uint64_t units =
      plan.programs > skipped ? (plan.programs - skipped - 1) / plan.shard.count + 1 : 0;
  const auto seed_of = [&](size_t unit) {
    return plan.first_seed + skipped + unit * plan.shard.count;
  };
  const auto start = std::chrono::steady_clock::now();

  const Quiet for_workers_too;  // Programs call operators in ways that LibTorch warns of.
  Statistics statistics{.operators_available = setup.catalog->operators().size()};
  Triage triage(setup, triage_options, statistics);
  PoolOptions pool_options = setup.pool;
  pool_options.units_per_worker = kProgramsPerWorker;
  WorkerPool pool(pool_options,
                  [&](size_t unit, Worker& worker) { run_program(setup, seed_of(unit), worker); });
  pool.run(0, units, [&](UnitOutput output) {
    if (InterruptScope::signal() != 0) return false;
    Ingredients program;
    if (output.messages.size() >= 2) {
      program = {absl::StrSplit(output.messages[0], ' '), absl::StrSplit(output.messages[1], ' ')};
    }
    const std::vector<std::string>& operators = program.operators;
    std::vector<Triage::Sorted> sorted =
        triage.sort(seed_of(output.unit), std::move(output.results), program);
    // A failure whose investigation was cut short would look new, and not repeatable.
    if (InterruptScope::signal() != 0) return false;

    ++statistics.programs;
    statistics.valid += operators.empty() ? 0 : 1;
    statistics.nodes += std::ssize(operators);
    statistics.operators.insert(operators.begin(), operators.end());
    statistics.seconds =
        std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
    for (const Triage::Sorted& each : sorted) statistics.count(each.result);
    listen(std::move(sorted), statistics);

    const bool is_out_of_time = plan.seconds > 0 && statistics.seconds >= plan.seconds;
    return !is_out_of_time && (!plan.stop_at_first || statistics.findings.empty());
  });
  return statistics;
}

}  // namespace cct::fuzz
