#include "checks/meta/meta_call.h"

#include <absl/cleanup/cleanup.h>
#include <absl/strings/str_cat.h>

#include "base/python.h"
#include "base/text.h"
#include "base/torch_errors.h"
#include "checks/meta/borrowed_kernels.h"
#include "checks/meta/dataless_call.h"
#include "checks/meta/fake_call.h"
#include "checks/meta/symbolic_run.h"
#include "exec/breadcrumbs.h"
#include "exec/device.h"
#include "intercept/registration.h"
#include "intercept/router.h"
#include "subject/advice.h"
#include "subject/operators.h"

namespace cct::meta {
namespace {

using c10::DispatchKey;

constexpr const char* kNoData = "a Meta tensor has no data";

// Whether PyTorch makes its fake kernel, since it returns nothing or only what it writes.
template <class Tag = at::Tag>
bool has_trivial_fake_kernel(const c10::OperatorHandle& op) {
  if constexpr (requires { Tag::out, Tag::inplace; }) {
    if (op.hasTag(Tag::out) || op.hasTag(Tag::inplace)) return true;
  }
  return op.schema().returns().empty() && op.schema().is_mutable();
}

// Why the operator need not run on Meta tensors. Empty if it must.
std::string exemption_of(const c10::OperatorHandle& op) {
  const std::string name = name_of(op);
  if (depends_on_data(op)) return name + " is tagged as depending on its inputs' values";
  if (runs_on_meta(op)) return "";
  if (!is_users(name)) return "LibTorch has no Meta kernel for " + name;
  if (const std::string module = python_module_of(name); lacks_module(module)) {
    return absl::StrCat("the fake kernel of ", name, " is in the Python module ", module,
                        ". Check it with: ", command_to_import(module));
  }
  return has_trivial_fake_kernel(op)
             ? name + " returns nothing new, so PyTorch makes its fake kernel"
             : "";
}

// A raw kernel then throws, where it would read from a null pointer.
at::Tensor sealed(const at::Tensor& tensor) {
  if (is_dense(tensor) && tensor.is_meta() && tensor.numel() > 0) {
    tensor.storage().unsafeGetStorageImpl()->release_data_and_set_meta_custom_data_ptr_error_msg_(
        kNoData);
  }
  return tensor;
}

bool asks_for_values(const Throw& thrown) {
  return says(thrown.message, TorchError::MetaHasNoValues);
}

// Makes a call, with each of its tensors passed through the function that it is given.
using Change = c10::function_ref<at::Tensor(const at::Tensor&)>;
using Run = c10::function_ref<void(Change)>;

Tensors changed(Tensors tensors, Change change) {
  std::ranges::transform(tensors, tensors.begin(), change);
  return tensors;
}

class MetaCall final : public DatalessCall {
 public:
  using DatalessCall::DatalessCall;

  // Autograd itself holds each gradient to its input's sizes and dtype.
  void judge_backward(const Baseline& real) {
    if (!exemption_of(op_).empty()) return;
    leave_breadcrumb("backward on Meta");
    Execution meta(subject_, sample_, {.device = c10::kMeta});
    const std::unique_ptr<Experiment> experiment = make_experiment(real.kind(), meta);
    size_t planned = 0;  // Each plan adds to the last, so a step is planned once.
    const auto run = [&](Change change) {
      for (size_t step = 0; step < real.steps().size(); ++step) {
        if (step == planned) experiment->plan(planned++);
        experiment->run(
            step, changed(step == 0 ? meta.fresh_inputs() : copy_to(c10::kMeta, real.given()[step]),
                          change));
      }
    };
    if (succeeds("backward", run) && is_users(subject_.name())) judge_symbolic("backward", run);
  }

  bool has_kernel_to_judge() {
    std::string exemption = exemption_of(op_);
    const auto is_device = [](const c10::Argument& argument) {
      return argument.name() == "device";
    };
    if (flatten_outputs(sample_.args).empty() &&
        std::ranges::none_of(op_.schema().arguments(), is_device)) {
      exemption = subject_.name() + " takes no tensor and no device";
    }
    if (!exemption.empty()) {
      ledger_.leave_out(std::move(exemption));
      return false;
    }
    if (runs_on_meta(op_)) return true;
    ledger_.add(missing_kernel(subject_.name()));
    return false;
  }

 private:
  std::optional<Effects> call(const Execution& /*real*/, const Effects& /*expected*/,
                              Execution& meta) override {
    Effects found;
    const auto run = [&](Change change) {
      found = meta.call(changed(meta.fresh_inputs(), change));
    };
    return succeeds("forward", run) ? std::optional(found) : std::nullopt;
  }

  std::optional<MetaDifference> device_difference(const Execution& real, Execution& /*meta*/,
                                                  const Effects& found) override {
    return find_device_difference(real, found);
  }

  void judge_symbolic_forward(Execution& meta) override {
    judge_symbolic("forward",
                   [&](Change change) { meta.call(changed(meta.fresh_inputs(), change)); });
  }

  // Whether the throw says only that LibTorch cannot run one of its own operators on Meta tensors,
  // or that a fake kernel inside needs FakeTensorMode.
  bool is_libtorchs_gap(const Throw& thrown) const {
    if (thrown.message == BorrowedKernels::kRefusal) return true;
    const std::optional<c10::OperatorHandle> culprit = operator_if_known(thrown.site.op);
    if (culprit && !exemption_of(*culprit).empty() && !depends_on_data(*culprit)) return true;
    if (is_users(subject_.name())) {
      if (is_users(thrown.site.op) && is_faked_in_python(thrown.site.op)) return true;
      // A composite or a formula that reads values breaks the rules of compliance, which say so.
      const bool reads_values = (culprit && depends_on_data(*culprit)) || asks_for_values(thrown);
      if (reads_values) return decomposes(op_) || !thrown.site.node.empty();
      if (!culprit || is_users(thrown.site.op)) return false;
    }
    return !culprit || !has_kernel(*culprit, {DispatchKey::Meta}) || asks_for_values(thrown) ||
           says(thrown.message, TorchError::WrongDeviceType);
  }

  bool succeeds(const std::string& phase, Run run) {
    const auto attempt = [&](Change change) {
      return throw_in([&] {
        const RouterScope names_the_call(Routing::Wrappers);
        std::optional<ObserverScope> lending;
        if (is_users(subject_.name())) lending.emplace(borrowed_);
        run(change);
      });
    };
    const auto as_it_is = [](const at::Tensor& tensor) { return tensor; };
    const bool is_trusted = !is_users(subject_.name()) && has_kernel(op_, {DispatchKey::Meta});
    std::optional<Throw> thrown = is_trusted ? attempt(as_it_is) : attempt(sealed);
    // A seal also stops those who only ask whether two tensors share memory.
    if (thrown && thrown->message == kNoData &&
        (stack_has_function(thrown->site.stack, "isSharedStorageAlias") ||
         stack_has_function(thrown->site.stack, "get_overlap_status"))) {
      thrown = attempt(as_it_is);
    }
    if (!thrown) return true;
    const std::string& culprit = thrown->site.op.empty() ? subject_.name() : thrown->site.op;
    if (is_libtorchs_gap(*thrown)) {
      ledger_.leave_out(absl::StrCat(culprit, " does not run on Meta tensors here"));
    } else {
      add({.rule = kThrows,
           .message =
               absl::StrCat("The ", phase, " of ", subject_.name(),
                            " throws on Meta tensors, and not on real ones: ", thrown->message),
           .at = culprit,
           .phase = phase,
           .fix = asks_for_values(*thrown) ? advice("meta_throws/values") : advice("meta_throws")},
          thrown->site);
    }
    return false;
  }

  void judge_symbolic(const std::string& phase, Run run) {
    leave_breadcrumb(phase + " on symbolic sizes");
    std::optional<Site> pin;
    const std::optional<Throw> thrown = throw_in([&] {
      const SymbolicRun symbols;
      const absl::Cleanup note = [&] { pin = symbols.pin(); };
      run([&](const at::Tensor& tensor) { return symbols.symbolic(tensor); });
    });
    if (!pin && !thrown) return;
    if (!pin && std::ranges::none_of(thrown->site.stack, is_in_users_code)) {
      return ledger_.leave_out("LibTorch's part of the " + phase +
                               " does not run on symbolic sizes");
    }
    add(pinned_size(subject_.name(), phase, pin ? std::nullopt : thrown),
        pin ? *pin : thrown->site);
  }

  BorrowedKernels borrowed_;
};

}  // namespace

Finding missing_kernel(const std::string& op) {
  return {.rule = kMissing,
          .message = op +
                     " has no Meta kernel, so FakeTensor, torch.compile and torch.export "
                     "cannot trace it.",
          .at = op,
          .phase = "forward",
          .fix = advice("meta_missing")};
}

Finding pinned_size(const std::string& op, const std::string& phase,
                    const std::optional<Throw>& thrown) {
  return {.rule = kPinsSize,
          .message = absl::StrCat("The ", phase, " of ", op,
                                  thrown ? " throws on symbolic sizes: " + thrown->message
                                         : " takes a symbolic size for a plain number, so "
                                           "torch.compile must compile it again for every size."),
          .at = op,
          .phase = phase,
          .fix = advice("meta_pins_size")};
}

void judge_forward(const Subject& subject, const Sample& sample, const Options& options,
                   Ledger& ledger) {
  if (is_users(subject.name()) && is_faked_in_python(subject.name())) {
    return judge_fake_forward(subject, sample, options, ledger);
  }
  MetaCall call(subject, sample, options, ledger);
  if (call.has_kernel_to_judge()) call.judge_forward();
}

void judge_backward(const Baseline& real, const Options& options, Ledger& ledger) {
  const std::string op = real.subject().name();
  if (is_users(op) && has_python_kernel(op, "Meta,Composite*,Autograd*")) {
    return judge_fake_backward(real, options, ledger);
  }
  MetaCall(real.subject(), real.sample(), options, ledger).judge_backward(real);
}

}  // namespace cct::meta
