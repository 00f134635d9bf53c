#include "checks/meta/fake_call.h"

#include <absl/strings/str_cat.h>

#include "base/python.h"
#include "base/text.h"
#include "base/torch_errors.h"
#include "checks/meta/borrowed_kernels.h"
#include "checks/meta/dataless_call.h"
#include "checks/meta/meta_call.h"
#include "exec/breadcrumbs.h"
#include "exec/derivatives.h"
#include "intercept/registration.h"
#include "subject/advice.h"
#include "subject/operators.h"

namespace cct::meta {
namespace {

class FakeCall final : public DatalessCall {
 public:
  using DatalessCall::DatalessCall;

  void judge_tracing(const std::string& phase) {
    if (phase == "backward" && !ledger_.is_first(backward_name())) return;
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
    add(pinned_size(subject_.name(), phase, thrown),
        thrown ? thrown->site : Site{.stack = pin.value_or(RawStack())});
  }

 private:
  std::optional<Effects> call(const Execution& real, const Effects& expected,
                              Execution& meta) override {
    is_new_path_ =
        ledger_.is_first(subject_.name() + python()->path_of_fake(op_.schema(), sample_.args));
    // Fake tensors are slow. On a known path they are needed only to settle a disagreement.
    if (Effects on_meta; !is_new_path_ && !throw_in([&] {
          on_meta = meta.call(meta.fresh_inputs());
        }) && find_meta_differences(real, expected, on_meta, !decomposes(op_)).empty()) {
      return on_meta;
    }
    const SubjectPtr faked = boxed_subject(subject_.name(), [&](const Stack& args) {
      return python()->call_fake(op_.schema(), args, real.device(), expected.returned);
    });
    Execution fake(*faked, meta.sample(), meta.setup());
    Effects found;
    const auto thrown = throw_in([&] { found = fake.call(meta.fresh_inputs()); });
    if (!thrown) return found;
    judge_throw("forward", *thrown);
    return std::nullopt;
  }

  // Only Meta inputs tell the inputs' device from the default one.
  std::optional<MetaDifference> device_difference(const Execution& real, Execution& meta,
                                                  const Effects& /*found*/) override {
    if (!is_new_path_) return std::nullopt;
    Effects on_meta;
    if (throw_in([&] { on_meta = meta.call(meta.fresh_inputs()); })) return std::nullopt;
    return find_device_difference(real, on_meta);
  }

  // Tracing is slow, so each path is traced once, and with its backward if that shows nothing.
  void judge_symbolic_forward(Execution& /*meta*/) override {
    if (!is_new_path_) return;
    if (std::ranges::any_of(tensors_of(flatten_outputs(sample_.args)), requires_grad)) {
      leave_breadcrumb("backward on symbolic sizes");
      bool is_clean = false;
      throw_in([&] { is_clean = !python()->trace(op_.schema(), sample_.args, {true, true}); });
      if (is_clean) return void(ledger_.is_first(backward_name()));
    }
    judge_tracing("forward");
  }

  std::string backward_name() const { return "the backward of " + subject_.name(); }

  void judge_throw(const std::string& phase, const Throw& thrown) {
    const bool is_kernel = phase == "forward" && !decomposes(op_);
    if (says(thrown.message, TorchError::NoFakeKernel)) {
      if (is_kernel && !depends_on_data(op_)) return ledger_.add(missing_kernel(subject_.name()));
      return ledger_.leave_out(absl::StrCat("its ", phase, " needs a fake kernel that is missing"));
    }
    // A composite or a formula that reads values breaks the rules of compliance, which say so.
    if (says(thrown.message, TorchError::FakeHasNoValues) && !is_kernel) {
      return ledger_.leave_out(absl::StrCat("its ", phase, " reads values"));
    }
    add({.rule = kThrows,
         .message = absl::StrCat("The ", phase, " of ", subject_.name(),
                                 " throws on fake tensors, and not on real ones: ", thrown.message),
         .at = subject_.name(),
         .phase = phase,
         .fix = says(thrown.message, TorchError::FakeHasNoValues)
                    ? advice("meta_throws/fake_values")
                    : advice("meta_throws/fake")},
        thrown.site);
  }

  bool is_new_path_ = true;
};

}  // namespace

bool is_faked_in_python(const std::string& op) { return has_python_kernel(op, "Meta,Composite*"); }

void judge_fake_forward(const Subject& subject, const Sample& sample, const Options& options,
                        Ledger& ledger) {
  FakeCall(subject, sample, options, ledger).judge_forward();
}

void judge_fake_backward(const Baseline& real, const Options& options, Ledger& ledger) {
  FakeCall(real.subject(), real.sample(), options, ledger).judge_tracing("backward");
}

}  // namespace cct::meta
