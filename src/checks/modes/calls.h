#pragma once

#include "checks/experiment/forensics.h"
#include "checks/experiment/ledger.h"
#include "checks/experiment/reference.h"

namespace cct::modes {

// One forward, which is kept for its backward.
struct Call {
  Tensors leaves{};
  Effects effects{};
};

// What a forward leaves, and then the gradients if there is a backward.
using Results = std::vector<Tensors>;

// How a run differs from the one that it is held to.
struct Fault {
  std::string what{};  // "output differs in ...", or "the backward throws: ...".
  std::string at{};    // The result that differs. Empty for an exception.
  std::string phase{};
  Site site{};

  bool is_throw() const { return at.empty(); }
  // Whether the subject's own code has raised it, and no operator of PyTorch's.
  bool is_refusal() const {
    return is_throw() && phase == "forward" && !site.op.starts_with("aten::");
  }
};

// Calls of one instance of a baseline's subject, whose forwards and backwards may come in any
// order.
class Calls {
 public:
  using Run = c10::function_ref<Results()>;
  using MakeCall = c10::function_ref<Effects(Tensors inputs)>;

  // Those of a server are all under no_grad, and need a baseline with no backward.
  enum class Role : uint8_t { Training, Serving };
  Calls(Baseline& plain, const Options& options, Ledger& ledger, Role role = Role::Training);

  Baseline& plain() { return plain_; }
  Execution& execution() { return execution_; }
  const Options& options() const { return options_; }
  Ledger& ledger() { return ledger_; }
  const std::vector<Slot>& slots() const { return execution_.slots(); }
  bool is_argument(size_t slot) const {
    return slots()[slot].argument < plain_.sample().args.size();
  }
  bool has_backward() const { return plain_.steps().size() > 1; }
  bool is_users() const;

  // Whether it is seen to do more than compose PyTorch's operators.
  bool has_kernel();

  Tensors fresh_inputs() const { return execution_.fresh_inputs(); }
  // The same, but with the parameters of an earlier call, as the next call of a module has.
  Tensors next_inputs(const Tensors& earlier) const;

  enum class Draws : uint8_t { TheSame, TheNext };  // Random numbers.
  Call forward(Tensors inputs, Draws draws = Draws::TheSame);
  // `make` calls the execution in some setting, on inputs that require grad by then.
  Call forward(Tensors inputs, MakeCall make, Draws draws = Draws::TheSame);
  Tensors backward(const Call& call);
  // With the backward, if there is one.
  Results finish(const Call& call);
  Results run() { return finish(forward(fresh_inputs())); }

  // Runs `body`, in which a call finds the attributes that the last one gave a module, unless that
  // module is meant to change with each call.
  Results in_succession(Run body);
  void forgo_succession() { has_succession_ = false; }
  bool has_succession() const { return has_succession_; }

  // Makes the run, and holds it to `reference`, or else to the plain one. `setting` is what follows
  // the phase in a crash's report.
  std::optional<Fault> fault_in(std::string_view setting, Run run, Reference* reference = nullptr);
  // The same for a run that has no results, or whose results are to be judged in another way.
  std::optional<Fault> exception_in(std::string_view setting, c10::function_ref<void()> run);

  // Its message starts with the setting of the last run.
  void report(const char* rule, const Fault& fault, std::string fix);

 private:
  Baseline& plain_;
  const Options& options_;
  Ledger& ledger_;
  Role role_;
  Reference reference_;
  Execution execution_;
  std::string setting_;
  std::string phase_;
  std::optional<bool> has_kernel_;
  bool has_succession_ = true;
  bool is_locating_ = false;  // Results are then the very tensors that the subject made.
};

// If none of its tensors does, the sample with all requiring grad that can.
Sample requiring_grad(Sample sample);

// The first tensor has four times as many rows, and so has each that had as many as it. The subject
// may not take that.
Sample with_more_rows(Sample sample);

// Other values for a tensor, which are likely to be as valid as its own. The bold ones change more.
enum class Change : uint8_t { Bold, Gentle };
at::Tensor other_values(const at::Tensor& tensor, Change change);

// Writes those into the tensor, as an optimizer does. False if there are none, or it takes none.
bool overwrite(const at::Tensor& tensor, Change change);

}  // namespace cct::modes
