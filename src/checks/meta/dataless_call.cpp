#include "checks/meta/dataless_call.h"

#include <absl/strings/str_cat.h>

#include "checks/experiment/other_strides.h"
#include "checks/meta/meta_call.h"
#include "exec/breadcrumbs.h"
#include "intercept/registration.h"
#include "subject/operators.h"

namespace cct::meta {

DatalessCall::DatalessCall(const Subject& subject, const Sample& sample, const Options& options,
                           Ledger& ledger)
    : subject_(subject),
      op_(operator_of(subject).value()),
      sample_(sample),
      options_(options),
      ledger_(ledger) {}

void DatalessCall::judge_forward() {
  leave_breadcrumb("forward of " + subject_.name());
  Execution real(subject_, sample_, {.seed = options_.seed, .gradients = false});
  Effects expected;
  if (throw_in([&] { expected = real.call(real.fresh_inputs()); })) return;

  leave_breadcrumb("on Meta, " + subject_.name());
  Execution meta(subject_, sample_, {.device = c10::kMeta, .gradients = false});
  if (throw_in([&] { meta.fresh_inputs(); })) return ledger_.leave_out("an input has no Meta form");
  const std::optional<Effects> found = call(real, expected, meta);
  if (!found) return;
  ledger_.count_run();

  std::vector<MetaDifference> differences =
      find_meta_differences(real, expected, *found, !decomposes(op_));
  if (!is_users(subject_.name())) {
    // What else is wrong with one of LibTorch's kernels helps no user.
    if (differences.size() > 1) differences.resize(1);
  } else if (differences.empty()) {
    const std::optional<MetaDifference> elsewhere = device_difference(real, meta, *found);
    if (!elsewhere) return judge_symbolic_forward(meta);
    differences = {*elsewhere};
  }
  for (const MetaDifference& difference : differences) {
    const auto again = [&] { return meta.call(meta.fresh_inputs()).tensors.at(difference.index); };
    add({.rule = kMismatch,
         .message =
             absl::StrCat(difference.name, " of ", subject_.name(), " ", difference.text, "."),
         .at = difference.name,
         .phase = "forward",
         .fix = difference.fix},
        options_.explain ? where_made(again) : Site{});
  }
}

void DatalessCall::add(Finding finding, const Site& site) {
  finding.notes = unusual_layouts_of(Inputs(subject_, sample_, {}).slots());
  ledger_.add(located(std::move(finding), site));
}

}  // namespace cct::meta
