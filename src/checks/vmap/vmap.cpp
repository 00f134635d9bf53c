// The check that functorch's vmap equals a loop.
#include "checks/experiment/contract_check.h"
#include "checks/experiment/custom_calls.h"
#include "checks/vmap/batching.h"
#include "intercept/registration.h"
#include "subject/checks.h"
#include "subject/operators.h"
#include "subject/rule_book.h"

namespace cct::vmap {
namespace {

bool has_batching_rule(const c10::OperatorHandle& op) {
  return has_kernel(
      op, {c10::DispatchKey::FuncTorchBatched, c10::DispatchKey::FuncTorchBatchedDecomposition});
}

void judge_forward(Baseline& forward, const Options& options, Ledger& ledger) {
  const std::optional<c10::OperatorHandle> op = operator_of(forward.subject());
  if (op && !has_batching_rule(*op)) {
    ledger.leave_out("the operator has no batching rule");
  } else if (forward.drew_random_numbers()) {
    ledger.leave_out("the forward draws random numbers, and a batch draws others");
  } else {
    judge_last_step(forward, options, ledger);
  }
}

class VmapCheck final : public ContractCheck {
 public:
  std::string name() const override { return std::string(kVmapCheck); }

  std::vector<Rule> rules() const override { return documented_rules({kMismatch, kThrows}); }

 private:
  bool moves_elements() const override { return true; }

  void judge(PlainRuns& plain, const Options& options, Ledger& ledger) const override {
    // A rule that is wrong makes whatever calls it wrong, so the innermost go first.
    for (const CustomCall& call : custom_calls_of(plain.longest(), plain.longest().given())) {
      if (!has_batching_rule(call.op)) continue;
      judge_custom_call(call, ledger, [&] {
        Baseline alone(ExperimentKind::Operator, *call.subject, call.sample,
                       {.seed = options.seed});
        if (!alone.failure()) judge_forward(alone, options, ledger);
      });
    }
    if (ledger.findings().empty()) {
      judge_forward(plain.forward(), options, ledger);
      if (Baseline* reverse = plain.reverse()) judge_last_step(*reverse, options, ledger);
    }
  }
};

[[maybe_unused]] const bool registered = register_check(std::make_unique<VmapCheck>());

}  // namespace
}  // namespace cct::vmap
