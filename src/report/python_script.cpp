#include "report/python_script.h"

#include <absl/strings/match.h>
#include <absl/strings/str_format.h>
#include <absl/strings/str_join.h>

#include "base/dtypes.h"
#include "base/refusal.h"
#include "checks/dynamo/dynamo.h"
#include "checks/dynamo/flags.h"
#include "checks/dynamo/rounds.h"
#include "checks/experiment/parts.h"
#include "checks/gradcheck/evidence.h"
#include "checks/reference/observation.h"
#include "checks/subclass/breach.h"
#include "checks/subclass/classes.h"
#include "exec/device.h"
#include "report/cpp_literals.h"
#include "report/demonstrations.h"
#include "sample/python_literals.h"
#include "subject/checks.h"
#include "subject/codec.h"
#include "subject/settings.h"
#include "subject/slots.h"

namespace cct {
namespace {

std::string header(const std::string& title, const std::vector<Frame>& frames,
                   const std::vector<std::string>& setup) {
  std::string text = absl::StrCat("# ", cpp_comment(title), "\n");
  if (!frames.empty() && frames.front().line > 0) {
    const Frame& frame = frames.front();
    absl::StrAppend(&text, "# ", cpp_comment(absl::StrCat("At ", frame.file, ":", frame.line)),
                    "\n");
  }
  // The blank line keeps a message that says "coding:" from being read as the file's encoding.
  text = absl::StrCat(R"("""Raises until this fault is mended. It needs only PyTorch )",
                      torch_version(), R"( and the operator.""")", "\n\n", text);
  absl::StrAppend(&text, "import sys\nfrom math import inf, nan\n",
                  "from torch.utils._pytree import tree_leaves\n", demonstrations_prelude());
  for (const std::string& statement : setup) absl::StrAppend(&text, statement, "\n");
  return text;
}

std::string define_tensors(const std::vector<Slot>& slots, std::string_view function = "tensors") {
  std::string storages;
  std::string views;
  for (size_t i = 0; i < slots.size(); ++i) {
    const at::Tensor& tensor = slots[i].tensor;
    const auto shares = [&](const Slot& other) {
      return other.tensor.dtype() == tensor.dtype() && is_dense(tensor) &&
             other.tensor.is_alias_of(tensor);
    };
    const size_t owner = std::find_if(slots.begin(), slots.begin() + i, shares) - slots.begin();
    const std::string memory = absl::StrCat("memory", owner);
    if (owner == i) absl::StrAppend(&storages, "    ", memory, " = ", python_storage(tensor), "\n");
    absl::StrAppend(&views, "        ", python_view(memory, tensor), ",  # ",
                    cpp_comment(slots[i].name), "\n");
  }
  return absl::StrCat("\ndef ", function, "():\n", storages, "    return [\n", views, "    ]\n");
}

std::string call_on_list(const Case& test_case) {
  size_t next = 0;
  return python_call(*test_case.subject->schema(), test_case.sample.args,
                     [&](const at::Tensor& /*tensor*/) { return absl::StrCat("t[", next++, "]"); });
}

std::string define_call(const Case& test_case, const std::vector<Slot>& slots,
                        std::string_view function = "call") {
  const std::string call = call_on_list(test_case);
  std::string copies;
  std::string written;
  for (size_t i = 0; i < slots.size(); ++i) {
    if (!slots[i].written) continue;
    absl::StrAppend(&copies, "    t = [*t[:", i, "], t[", i, "].clone(), *t[", i + 1, ":]]\n");
    absl::StrAppend(&written, ", t[", i, "]");
  }
  return absl::StrCat(
      "\ndef ", function, "(t):\n", copies, "    outputs = [", call, written, "]\n",
      "    return [y for y in tree_leaves(outputs) if isinstance(y, torch.Tensor)]\n");
}

// The function of demonstrations.py that runs the call as far as the finding.
std::string results_in(const Finding& finding) {
  return matches_any("backward,double_backward,forward_ad", finding.phase) ? finding.phase
                                                                           : "forward";
}

std::string on_subclass(const Finding& finding, const std::vector<Slot>& slots) {
  // A letter for each input, and then for each gradient or tangent.
  std::string letters = finding.examples.empty() ? "" : finding.examples.front();
  if (letters.size() < slots.size() || finding.only_under_mode) {
    letters.clear();
    for (const Slot& slot : slots) letters += contains(finding.wrapped, slot.name) ? 'w' : 'p';
    letters += std::ranges::count(letters, 'w') < std::ssize(finding.wrapped) ? 'w' : 'p';
  }
  if (letters.find('w') >= slots.size() && finding.phase == "backward") {
    return "batched_gradients_agree_with_a_loop()";
  }
  return absl::StrCat("works_on_a_subclass(", results_in(finding), ", ", python_string(letters),
                      ")");
}

std::string on_users_class(const Result& result, const Finding& finding, const Options& options) {
  if (!subclass::is_in_python(options)) refuse("the class is in C++");
  if (!finding.notes.empty() || finding.rule == subclass::kStale)
    refuse("the finding says how its call differs from the sample");
  const bool is_of_aliases = finding.rule == subclass::kCopyShares ||
                             finding.rule == subclass::kViewCopies ||
                             finding.rule == subclass::kAlias;
  if (is_of_aliases && finding.at != result.op) refuse("only a call of ", finding.at, " shows it");
  const std::vector<std::string> definition = subclass::python_classes()->definition_of(
      setting(options, kSubclassFlag), setting(options, subclass::kUnwrapFlag));
  const std::string letters = finding.examples.empty() ? "w" : finding.examples.front();
  return absl::StrCat("\n", absl::StrJoin(definition, "\n"), "\n\n",
                      with_its_demonstrations(absl::StrCat("class_agrees_with_plain(wrap, unwrap, ",
                                                           python_string(letters), ", ",
                                                           python_string(result.check), ")")));
}

std::string_view gradcheck_for(const Finding& finding) {
  if (finding.phase == "double_backward") return "check_twice";
  return finding.phase == "forward_ad" ? "partial(torch.autograd.gradcheck, check_forward_ad=True)"
                                       : "torch.autograd.gradcheck";
}

std::string python_bools(const std::vector<Slot>& slots,
                         c10::function_ref<bool(const Slot&)> holds) {
  const auto spell = [&](const Slot& slot) { return holds(slot) ? "True" : "False"; };
  return "[" + absl::StrJoin(names_of(slots, spell), ", ") + "]";
}

std::string against_device(Case test_case, const Finding& finding, const std::vector<Slot>& slots,
                           const Options& options) {
  const c10::Device device = chosen_device(options);
  set_device_arguments(device, *test_case.subject, test_case.sample);
  const std::string stays = python_bools(slots, [&](const Slot& slot) {
    return stays_on_cpu(*test_case.subject->schema(), slot.argument);
  });
  return define_call(test_case, slots, "call_on_device") + "\n" +
         with_its_demonstrations(absl::StrCat("device_agrees_with_cpu(", results_in(finding),
                                              ", call_on_device, ", python_string(device.str()),
                                              ", ", stays, ")"));
}

std::string python_tensors(const Tensors& tensors) {
  const auto spell = [](const at::Tensor& tensor) {
    return tensor.defined() ? python_view(python_storage(tensor), tensor) : std::string("None");
  };
  return "[" + absl::StrJoin(names_of(tensors, spell), ", ") + "]";
}

// The very line or element that gradcheck found, since other tolerances and dtypes show other
// things.
std::string from_evidence(const Evidence& evidence) {
  const std::string seeds = absl::StrJoin(names_of(evidence.seeds, python_tensors), ", ");
  const std::string limit = absl::StrFormat("%.6g", evidence.limit);
  const std::string statement =
      evidence.shifts.empty()
          ? absl::StrCat("agrees_with_a_wider_dtype(SEEDS, torch.", dtype_name(evidence.wider),
                         ", (", evidence.result, ", ", evidence.element, "), limit=", limit, ")")
          : absl::StrCat("has_the_right_slope(SEEDS, SHIFTS, at_sample=",
                         evidence.is_at_sample ? "True" : "False", ", limit=", limit, ")");
  return absl::StrCat(
      "\nSEEDS = [", seeds, "]\n",
      evidence.shifts.empty() ? "" : "SHIFTS = " + python_tensors(evidence.shifts) + "\n", "\n",
      with_its_demonstrations(statement));
}

// The statement that raises while the fault is there.
std::string demonstrate(const Finding& finding, const std::vector<Slot>& slots) {
  const auto is = [&](std::string_view rules) { return matches_any(rules, finding.rule); };
  const auto of_results = [&](std::string_view function) {
    return absl::StrCat(function, "(", results_in(finding), ")");
  };
  if (is("item,data_ptr,value_escape")) return of_results("works_on_fakes");
  if (is("*_into_plain,resize,set_storage,metadata,value_mismatch,throws_when_wrapped")) {
    return on_subclass(finding, slots);
  }
  if (is("gradient_dtype")) return of_results("keeps_precision");
  if (is("gradient_*,tangent_mismatch,undefined_gradient,second_backward")) {
    return absl::StrCat("agrees_with_finite_differences(", gradcheck_for(finding), ")");
  }
  if (is("meta_pins_size")) return of_results("keeps_sizes_symbolic");
  if (is("meta_*")) return of_results("fakes_agree_with_real");
  if (is("layout_*")) return of_results("layouts_agree");
  if (is("vmap_*")) {
    return finding.phase == "forward" ? "vmap_agrees_with_a_loop()"
                                      : "batched_gradients_agree_with_a_loop()";
  }
  if (is("undeclared_write")) return "leaves_its_inputs()";
  if (is("undeclared_alias")) return "shares_no_memory()";
  if (is("backward_overwrites")) return "backward_leaves_its_tensors()";
  if (is("unwritten_memory")) return of_results("writes_all_its_memory");
  if (is("no_autograd_kernel")) return "has_an_autograd_kernel()";
  if (is("error,crash,timeout")) return of_results("runs");
  refuse("no script shows ", finding.rule);
}

}  // namespace

absl::StatusOr<std::string> python_script(const Case& given, const Result& result,
                                          const Options& options,
                                          const std::vector<std::string>& setup) {
  return catching([&] {
    if (given.subject->schema() == nullptr) refuse("it is not an operator");
    const auto unexpected = std::ranges::find(result.findings, "", &Finding::expected);
    Finding finding = unexpected != result.findings.end()
                          ? *unexpected
                          : Finding{.rule = "error", .message = result.reason};
    // Its first backward may throw only because it is to be differentiated.
    if (finding.rule == "error" && result.check == "double_backward") finding.phase = result.check;
    // A worker's death has a note of what it was doing, such as "plain backward".
    for (const char* phase : {"double_backward", "forward_ad", "backward"}) {
      if (!parse_verdict(finding.rule) || !absl::StrContains(finding.phase, phase)) continue;
      finding.phase = phase;
      break;
    }

    Case test_case = given;
    std::optional<Evidence> evidence;
    if (matches_any("gradient_mismatch,precision_mismatch", finding.rule)) {
      evidence = find_evidence(*given.subject, given.sample, options);
      if (!evidence) refuse("the finding did not show again");
      test_case.sample = evidence->sample;
    } else if (results_in(finding) != "forward" || result.check == "subclass_backward") {
      test_case.sample = with_implied_gradients(*given.subject, given.sample);
    }
    const std::vector<Slot> slots = Inputs(*test_case.subject, test_case.sample, {}).slots();
    std::string demonstration;
    if (evidence) {
      demonstration = from_evidence(*evidence);
    } else if (is_subclass_check(result.check)) {
      demonstration = absl::StrCat("\ndef raw_call(t):\n    return ", call_on_list(test_case),
                                   "\n\n", on_users_class(result, finding, options));
    } else if (result.check == "device") {
      demonstration = against_device(test_case, finding, slots, options);
    } else if (result.check == "compiled" && compiler_name_of(options) == "torchscript") {
      demonstration =
          with_its_demonstrations("trace_agrees_with_eager(" + results_in(finding) + ")");
    } else if (matches_any("compiled,stages", result.check)) {
      refuse("no script shows a fault of this compiler or stage");
    } else {
      demonstration = with_its_demonstrations(demonstrate(finding, slots));
    }
    return absl::StrCat(header(result.op + ": " + finding.message, finding.frames, setup), "\n",
                        define_tensors(slots), "\n", define_call(test_case, slots), "\n",
                        demonstration);
  });
}

absl::StatusOr<std::string> torch_compile_script(const Subject& subject, const Sample& sample,
                                                 const Options& options, const std::string& title,
                                                 std::vector<std::string> setup) {
  return catching([&] {
    const DynamoSettings settings = dynamo_settings(options);
    Execution execution(subject, sample, {.gradients = settings.parity.level == Level::Gradients});
    observe_reference(execution);
    const Transcript transcript = transcribe(execution);
    std::ranges::move(dynamo()->definition_of(settings.backend), std::back_inserter(setup));
    std::string text = header(title, {}, setup);
    for (const auto& [name, tensor] : transcript.constants) {
      absl::StrAppend(&text, name, " = ", python_view(python_storage(tensor), tensor), "\n");
    }
    absl::StrAppend(&text, "\n\n", transcript.source, "\n");

    absl::StrAppend(&text, define_tensors(execution.slots()), "\n");
    const auto list_of = [&](bool dynamic) {
      std::vector<std::string> names = {"tensors"};
      for (const Round& round : later_rounds(execution, /*resize=*/dynamic)) {
        names.emplace_back(round.is_resized ? "other_sizes" : "tensors");
        if (!round.is_resized) continue;
        absl::StrAppend(
            &text, define_tensors(Inputs(subject, round.sample, {}).slots(), names.back()), "\n");
      }
      return absl::StrCat(dynamic ? "True" : "False", ": [", absl::StrJoin(names, ", "), "]");
    };
    const std::vector<std::string> calls = names_of(settings.dynamic, list_of);
    const std::string written =
        python_bools(execution.slots(), [](const Slot& slot) { return slot.written; });
    return text + with_its_demonstrations(absl::StrCat(
                      "compiled_agrees_with_eager(subject, BACKEND, {", absl::StrJoin(calls, ", "),
                      "}, written=", written,
                      ", differentiates=", execution.setup().gradients ? "True" : "False", ")"));
  });
}

}  // namespace cct
