#include "fuzz/inherited_failures.h"

#include <set>

#include "exec/conditions.h"
#include "exec/execution.h"
#include "fuzz/known_failures.h"
#include "subject/operators.h"

namespace cct::fuzz {
namespace {

class CalledOperators final : public Observer {
 public:
  void on_call(const c10::OperatorHandle& op, Stack& /*stack*/,
               c10::function_ref<void()> proceed) override {
    names.insert(name_of(op));
    proceed();
  }

  std::set<std::string> names;
};

void send_operators(const Case& program, Worker& worker) {
  const StandardConditions conditions;
  Execution execution(*program.subject, program.sample, {});
  execution.find_writes();
  Tensors tensors = execution.fresh_inputs();
  execution.require_grad(tensors);
  CalledOperators called;
  {
    const ObserverScope scope(called);
    execution.call(std::move(tensors));
  }
  for (const std::string& name : called.names) worker.send(name);
}

}  // namespace

void excuse_libtorchs_faults(const Case& program, const Options& options, const PoolOptions& pool,
                             std::span<Result> results) {
  if (std::ranges::count(results, Verdict::Violation, &Result::verdict) == 0) return;
  Ingredients ingredients{
      run_isolated(pool, [&](Worker& worker) { send_operators(program, worker); }).messages};
  ingredients.operators.push_back("user::" + program.name);  // It is the user's code itself.
  KnownFailures known(options);
  known.add(Registry::global());
  for (ProgramFailure& failure : libtorch_program_failures(options)) known.add(std::move(failure));

  for (Result& result : results) {
    if (result.verdict != Verdict::Violation) continue;
    for (Finding& finding : result.findings) {
      if (const std::string* reason = known.find(result.check, finding, ingredients)) {
        finding.expected = "a known fault of LibTorch's: " + *reason;
      }
    }
    if (std::ranges::count(result.findings, "", &Finding::expected) == 0) {
      result.verdict = Verdict::ExpectedFailure;
    }
  }
}

}  // namespace cct::fuzz
