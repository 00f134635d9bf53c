// The check that the same values give the same results, wherever they lie in memory.
#include "checks/experiment/contract_check.h"
#include "checks/layout/forms.h"
#include "checks/layout/rearrangement.h"
#include "checks/reference/far_offsets.h"
#include "subject/operators.h"
#include "subject/rule_book.h"

namespace cct::layout {
namespace {

class LayoutCheck final : public ContractCheck {
 public:
  std::string name() const override { return "layout"; }

  std::vector<Rule> rules() const override {
    return documented_rules({kMismatch, kThrows, kFormMismatch, kOffsetOverflow});
  }

 private:
  bool moves_elements() const override { return true; }

  void judge(PlainRuns& plain, const Options& options, Ledger& ledger) const override {
    judge_forms(plain.forward(), options, ledger);

    Baseline* reverse = plain.reverse();
    const size_t of_forms = ledger.findings().size();
    if (reverse != nullptr) judge_layouts(*reverse, Slots::AloneAndTogether, options, ledger);
    // With no gradient to record, a kernel may take a path of its own.
    if (ledger.findings().size() == of_forms) {
      judge_layouts(plain.forward(), reverse == nullptr ? Slots::AloneAndTogether : Slots::Together,
                    options, ledger);
    }
    const Baseline& forward = plain.forward();
    if (ledger.findings().empty() && is_users(forward.subject().name()))
      judge_far_offsets(forward.subject(), forward.sample(), options, ledger);
  }
};

[[maybe_unused]] const bool registered = register_check(std::make_unique<LayoutCheck>());

}  // namespace
}  // namespace cct::layout
