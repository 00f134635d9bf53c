#include "checks/meta/fake_call.h"

#include <absl/strings/str_cat.h>

#include "base/python.h"
#include "base/text.h"
#include "checks/experiment/forensics.h"
#include "checks/experiment/other_strides.h"
#include "checks/meta/agreement.h"
#include "checks/meta/borrowed_kernels.h"
#include "checks/meta/meta_call.h"
#include "exec/breadcrumbs.h"
#include "intercept/registration.h"
#include "subject/operators.h"

namespace cct::meta {
namespace {

bool reads_values(const Throw& thrown) {
  return matches_any(
      "*DataDependent*,*data-dependent*,*data pointer*,*data is not allocated*,*.numpy()*",
      thrown.message);
}

class FakeCall {
 public:
  FakeCall(const Subject& subject, const Sample& sample, Ledger& ledger)
      : subject_(subject), op_(operator_of(subject).value()), sample_(sample), ledger_(ledger) {}

  void judge_forward(const Options& options) {
    leave_breadcrumb("forward of " + subject_.name());
    Execution real(subject_, sample_, {.seed = options.seed, .gradients = false});
    Effects expected;
    if (throw_in([&] { expected = real.call(real.fresh_inputs()); })) return;

    leave_breadcrumb("under FakeTensorMode, " + subject_.name());
    Execution meta(subject_, sample_, {.device = c10::kMeta, .gradients = false});
    const SubjectPtr faked = boxed_subject(subject_.name(), [&](const Stack& args) {
      return python()->call_fake(op_.schema(), args, real.device(), expected.returned);
    });
    Execution fake(*faked, meta.sample(), {.device = c10::kMeta, .gradients = false});
    Tensors inputs;
    if (throw_in([&] { inputs = meta.fresh_inputs(); })) {
      return ledger_.leave_out("an input has no Meta form");
    }
    Effects found;
    if (const auto thrown = throw_in([&] { found = fake.call(inputs); })) {
      return judge_throw("forward", *thrown);
    }
    ledger_.count_run();

    // Only Meta inputs tell the inputs' device from the default one.
    std::optional<MetaDifference> difference =
        find_meta_difference(real, expected, found, !decomposes(op_));
    if (!difference && !throw_in([&] { found = meta.call(meta.fresh_inputs()); })) {
      difference = find_device_difference(real, found);
    }
    if (!difference) return judge_tracing("forward");
    const auto again = [&] { return meta.call(meta.fresh_inputs()).tensors.at(difference->index); };
    add(kMismatch, difference->name, "forward",
        absl::StrCat(difference->name, " of ", subject_.name(), " ", difference->text, "."),
        difference->fix, options.explain ? where_made(again) : Site{});
  }

  void judge_tracing(const std::string& phase) {
    leave_breadcrumb(phase + " on symbolic sizes");
    std::optional<RawStack> pin;
    const auto trace = [&](bool is_symbolic) {
      return throw_in([&] {
        pin = python()->trace(op_.schema(), sample_.args, {is_symbolic, phase == "backward"});
      });
    };
    const std::optional<Throw> thrown = trace(/*is_symbolic=*/true);
    if (!thrown && !pin) return;
    if (thrown) {
      if (const auto anyway = trace(/*is_symbolic=*/false)) return judge_throw(phase, *anyway);
      if (std::ranges::none_of(thrown->site.stack, is_in_users_code)) {
        return ledger_.leave_out("PyTorch's part of the " + phase +
                                 " does not run on symbolic sizes");
      }
    }
    ledger_.add(located(pinned_size(subject_.name(), phase, thrown),
                        thrown ? thrown->site : Site{.stack = pin.value_or(RawStack())}));
  }

 private:
  void add(const char* rule, std::string at, std::string phase, std::string message,
           std::string fix, const Site& site) {
    ledger_.add(located({.rule = rule,
                         .message = std::move(message),
                         .at = std::move(at),
                         .phase = std::move(phase),
                         .notes = unusual_layouts_of(Inputs(subject_, sample_, {}).slots()),
                         .fix = std::move(fix)},
                        site));
  }

  void judge_throw(const std::string& phase, const Throw& thrown) {
    const bool is_kernel = phase == "forward" && !decomposes(op_);
    if (matches_any("*no fake impl registered*,*UnsupportedOperator*", thrown.message)) {
      if (is_kernel && !depends_on_data(op_)) return ledger_.add(missing_kernel(subject_.name()));
      return ledger_.leave_out(absl::StrCat("its ", phase, " needs a fake kernel that is missing"));
    }
    // A composite or a formula that reads values breaks the rules of compliance, which say so.
    if (reads_values(thrown) && !is_kernel) {
      return ledger_.leave_out(absl::StrCat("its ", phase, " reads values"));
    }
    add(kThrows, subject_.name(), phase,
        absl::StrCat("The ", phase, " of ", subject_.name(),
                     " throws on fake tensors, and not on real ones: ", thrown.message),
        reads_values(thrown) ? "a fake kernel has no values to read. For a size that depends on "
                               "them, call torch.library.get_ctx().new_dynamic_size()."
                             : "accept on fake tensors whatever the real kernel accepts.",
        thrown.site);
  }

  const Subject& subject_;
  c10::OperatorHandle op_;
  const Sample& sample_;
  Ledger& ledger_;
};

}  // namespace

bool is_faked_in_python(const std::string& op) { return has_python_kernel(op, "Meta,Composite*"); }

void judge_fake_forward(const Subject& subject, const Sample& sample, const Options& options,
                        Ledger& ledger) {
  FakeCall(subject, sample, ledger).judge_forward(options);
}

void judge_fake_backward(const Baseline& real, Ledger& ledger) {
  FakeCall(real.subject(), real.sample(), ledger).judge_tracing("backward");
}

}  // namespace cct::meta
