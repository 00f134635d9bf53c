#include "pipeline/inherited_failures.h"

#include <set>

#include "exec/conditions.h"
#include "exec/execution.h"
#include "intercept/observer.h"
#include "run/expectations/known_failures.h"
#include "subject/operators.h"

namespace cct {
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
  CalledOperators called;
  observe_forward(*program.subject, program.sample, {}, called);
  for (const std::string& name : called.names) worker.send(name);
}

}  // namespace

void excuse_libtorchs_faults(const Case& program, const Options& options, const PoolOptions& pool,
                             std::span<Result> results) {
  if (std::ranges::count(results, Verdict::Violation, &Result::verdict) == 0) return;
  const Ingredients ingredients{
      .operators =
          run_isolated(pool, [&](Worker& worker) { send_operators(program, worker); }).messages,
      .is_users = true};
  KnownFailures known(options);
  known.add_built_in();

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

}  // namespace cct
