// The check that the same values give the same results, wherever they lie in memory.
#include <cct/check.h>

#include "checks/layout/forms.h"
#include "checks/layout/rearrangement.h"
#include "exec/conditions.h"
#include "subject/checks.h"
#include "subject/operators.h"

namespace cct::layout {
namespace {

class LayoutCheck final : public Check {
 public:
  std::string name() const override { return "layout"; }

  std::vector<Rule> rules() const override {
    return {{kMismatch, "The same values in another layout give other results"},
            {kThrows, "A backward throws on a layout, or a forward fails an internal assertion"},
            {kFormMismatch, "An in-place or out= form disagrees with the functional one"}};
  }

  Result run(const Subject& subject, const Sample& sample, const Options& options) const override {
    if (addresses_memory(subject.name())) {
      return verdict_because(Verdict::NotApplicable, "it is defined by its input's layout");
    }
    const StandardConditions conditions;
    Baseline forward(ExperimentKind::Operator, subject, sample, {.seed = options.seed});
    if (forward.failure()) return *forward.failure();
    Ledger ledger;
    judge_forms(forward, options, ledger);

    Baseline reverse(ExperimentKind::Backward, subject, sample, {.seed = options.seed});
    const size_t of_forms = ledger.findings().size();
    if (!reverse.failure()) judge_layouts(reverse, Slots::AloneAndTogether, options, ledger);
    // With no gradient to record, a kernel may take a path of its own.
    if (ledger.findings().size() == of_forms) {
      judge_layouts(forward, reverse.failure() ? Slots::AloneAndTogether : Slots::Together, options,
                    ledger);
    }
    return std::move(ledger).result();
  }
};

[[maybe_unused]] const bool registered = register_check(std::make_unique<LayoutCheck>());

}  // namespace
}  // namespace cct::layout
