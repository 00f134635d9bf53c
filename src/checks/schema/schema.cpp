// The check that holds an operator to what its schema and its tags say of it.
#include "checks/experiment/autograd_kernel.h"
#include "checks/experiment/contract_check.h"
#include "checks/experiment/custom_calls.h"
#include "checks/experiment/other_strides.h"
#include "checks/experiment/overruns.h"
#include "checks/schema/promises.h"
#include "exec/breadcrumbs.h"
#include "subject/rule_book.h"
#include "wrapper/rules.h"

namespace cct::schema {
namespace {

void judge_call(const Subject& subject, const Sample& sample, const Options& options,
                Ledger& ledger) {
  leave_breadcrumb("forward of " + subject.name());
  judge_annotations(subject, sample, options, ledger);
  judge_tags(subject, sample, options, ledger);
}

class SchemaCheck final : public ContractCheck {
 public:
  std::string name() const override { return "schema"; }

  std::vector<Rule> rules() const override {
    return documented_rules({kUndeclaredWrite, kUndeclaredAlias, kMissingAlias, kViewReplay,
                             kFalseTag, kBackwardOverwrites, kUnwrittenMemory, kOutOfBounds,
                             rules::kNoAutogradKernel});
  }

 private:
  bool checks_bounds() const override { return true; }

  void judge(PlainRuns& plain, const Options& options, Ledger& ledger) const override {
    Baseline& forward = plain.forward();
    const Subject& subject = forward.subject();
    ledger.count_run();
    if (subject.schema() != nullptr) {
      judge_call(subject, forward.sample(), options, ledger);
      // Strides decide whether `reshape` and `contiguous` copy.
      for (const Given& given : with_other_strides(forward, 0)) {
        judge_annotations(subject, sample_of(forward, given), options, ledger);
      }
    }
    judge_new_memory(forward, options, ledger);
    if (auto finding = find_missing_autograd_kernel(forward.execution())) {
      ledger.add(*std::move(finding));
    }

    const size_t own = ledger.findings().size();
    for (const CustomCall& call : custom_calls_of(plain.longest(), plain.longest().given())) {
      judge_custom_call(call, ledger,
                        [&] { judge_call(*call.subject, call.sample, options, ledger); });
    }
    if (Baseline* reverse = plain.reverse()) {
      if (subject.schema() == nullptr && ledger.findings().size() == own) {
        judge_hidden_writes(*reverse, options, ledger);
      }
      // A kernel that writes what it should not is the cause of a backward that does.
      const auto is_write = [](const Finding& finding) { return finding.rule == kUndeclaredWrite; };
      if (std::ranges::none_of(std::span(ledger.findings()).subspan(own), is_write)) {
        judge_backward_writes(*reverse, options, ledger);
      }
      if (ledger.findings().empty()) judge_new_memory(*reverse, options, ledger);
    }
  }
};

[[maybe_unused]] const bool registered = register_check(std::make_unique<SchemaCheck>());

}  // namespace
}  // namespace cct::schema
