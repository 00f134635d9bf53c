#include "checks/layout/forms.h"

#include <absl/strings/str_cat.h>

#include "checks/experiment/forensics.h"
#include "checks/experiment/reference.h"
#include "exec/breadcrumbs.h"
#include "sample/variants.h"
#include "subject/advice.h"
#include "subject/operators.h"

namespace cct::layout {
namespace {

// The tensors that the form writes its results into.
Tensors destinations_after(const Variants::Call& call, size_t functional_arguments, uint64_t seed) {
  Execution execution(*call.subject, call.sample, {.seed = seed, .gradients = false});
  const Tensors tensors = execution.fresh_inputs();
  Tensors destinations;
  for (size_t i = 0; i < tensors.size(); ++i) {
    const size_t argument = execution.slots()[i].argument;
    const bool is_out = argument >= functional_arguments;
    if (call.variant == "out" ? is_out : argument == 0) destinations.push_back(tensors[i]);
    // Zeros would hide a form that adds to its out=, or skips some of it.
    if (is_out && is_dense(tensors[i])) tensors[i].fill_(1);
  }
  execution.call(tensors);
  return destinations;
}

}  // namespace

void judge_forms(Baseline& functional, const Options& options, Ledger& ledger) {
  const Subject& subject = functional.subject();
  if (subject.schema() == nullptr || subject.schema()->is_mutable()) return;
  // The forms need not draw their numbers in one order, nor leave the same memory unwritten.
  if (functional.drew_random_numbers() || only_allocates(subject.name())) return;
  const Sample& sample = functional.sample();
  for (const Variants::Call& call : Variants(operator_subject(subject.name())).calls(sample)) {
    const std::string form = call.subject->name();
    leave_breadcrumb("forward of " + form);
    Tensors written;
    if (throw_in([&] { written = destinations_after(call, sample.args.size(), options.seed); })) {
      ledger.leave_out(form + " refuses the sample");
      continue;
    }
    if (written.size() != functional.execution().output_names().size()) continue;
    Tensors results = functional.results(0);
    std::ranges::copy(written, results.begin());
    ledger.count_run();
    const auto found = Reference(functional, options).compare(0, results);
    if (found && !found->doubt.empty()) {
      ledger.doubt(absl::StrCat("with ", form, ", ", found->text, ", but ", found->doubt));
    } else if (found) {
      ledger.add({.rule = kFormMismatch,
                  .message = absl::StrCat(form, " disagrees with ", subject.name(), ": its ",
                                          found->text, "."),
                  .at = form,
                  .phase = "forward",
                  .fix = call.variant == "out" ? advice("form_mismatch/out")
                                               : advice("form_mismatch/inplace")});
    }
  }
}

}  // namespace cct::layout
