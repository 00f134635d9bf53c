#pragma once

#include <cct/compare.h>

#include <set>

#include "checks/subclass/blame.h"
#include "intercept/observer.h"

// Note [Auditing a subclass]
// A class sees only the calls that are left once composites have decomposed and autograd has run
// its formulas. So each of those is held to the same call on what its arguments hold, there and
// then. That names the operator to mend, whichever one the sample began with. It also keeps the
// losses of a quantized class from adding up, and PyTorch's own faults apart from the class's.
namespace cct::subclass {

// What one run has shown.
struct Audit {
  bool is_spoiled() const { return std::ranges::any_of(breaches, &Breach::spoils_run); }

  std::vector<Breach> breaches{};
  std::optional<Refusal> refusal{};
  std::set<std::string> answered{};  // The operators that have returned.
  bool is_exact = true;              // See `AuditedCall::is_exact`.
  bool has_ended = false;            // Whether it got through every step.
  std::string doubt{};
  std::string left_out{};
};

class Auditor final : public Observer {
 public:
  // Keeps the references.
  Auditor(const Subclass& kind, const Comparison& comparison, Audit& audit)
      : kind_(kind), comparison_(comparison), audit_(audit) {}

  void on_call(const c10::OperatorHandle& op, Stack& stack,
               c10::function_ref<void()> proceed) override;

  // Takes the exception that has ended a run. `op` is what the class may refuse before any
  // dispatch.
  void end_with(const std::exception& error, const std::string& op);

 private:
  const Subclass& kind_;
  const Comparison& comparison_;
  Audit& audit_;
  // What the innermost call made of the exception that is on its way out.
  std::optional<std::variant<Breach, Refusal, std::string>> thrown_;
};

}  // namespace cct::subclass
