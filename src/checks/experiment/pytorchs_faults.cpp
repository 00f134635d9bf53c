#include "checks/experiment/pytorchs_faults.h"

#include <absl/strings/str_cat.h>

#include <set>

#include "base/python.h"
#include "base/text.h"
#include "base/torch_errors.h"
#include "checks/experiment/forensics.h"
#include "checks/experiment/stand_ins.h"
#include "exec/derivatives.h"
#include "intercept/arguments.h"
#include "subject/checks.h"
#include "subject/operators.h"
#include "subject/severity.h"
#include "wrapper/rules.h"

namespace cct {
namespace {

// Of the calls with one signature. Integers, such as a padding index, may decide whether it fails.
constexpr int kMostTrialsWithIntegers = 4;

// A formula may take its arguments on trust, as that of ctc_loss does its log-probabilities.
constexpr std::string_view kCheckArguments =
    ". Its gradient is off on the arguments that it was given, so see that they are valid";

// What a call shows alone.
struct Guilt {
  std::string op{};
  Finding finding{};
};

// Whether it was caught in the act, so that `at` is the offending call.
bool names_a_call(const Finding& finding) { return finding.at.starts_with("aten::"); }

bool explains(const Guilt& guilt, const Finding& finding) {
  return guilt.finding.rule == finding.rule &&
         (!names_a_call(guilt.finding) || guilt.finding.at == finding.at);
}

bool is_met_again(const Finding& before, const Finding& after) {
  return before.phase == after.phase &&
         (names_a_call(before) ? is_same_fault(before, after)
                               : before.rule == after.rule && before.at == after.at);
}

bool may_be_guilty(const AtenCall& call, const Examination& examination) {
  const std::string op = name_of(call.op);
  // These do as they are told, and the caller answers for that.
  if (addresses_memory(op) || only_allocates(op) || !StandIns::can_replace(call)) return false;
  // A generator of the caller's own is not rewound for the next run.
  if (examination.changes_settings && std::ranges::any_of(call.args, &c10::IValue::isGenerator))
    return false;
  // A formula with a stand-in in it is no longer the forward's, and detach is meant to have none.
  if (examination.compares_formulas) {
    return !call.is_in_backward && any_tensor(call.results, requires_grad);
  }
  return !flatten_outputs(call.results).empty() || call.is_made_by_pytorch;
}

// No layer does that as PyTorch makes it, so the user has made one of its parts work in place.
bool overwrites_what_was_saved(const Finding& finding) {
  return says(finding.message, TorchError::OverwroteSavedTensor) && finding.phase == "backward";
}

std::vector<Finding> faults_alone(const AtenCall& call, const Examination& examination) {
  std::vector<Finding> findings;
  throw_in(
      [&] { findings = examination.examine_call(*call.alone(), {.args = call.args}).findings; });
  // The caller itself breaks a rule by making such a call as resize_.
  std::erase_if(findings, [&](const Finding& finding) {
    return finding.at == name_of(call.op) && finding.phase == "forward" && !call.is_made_by_pytorch;
  });
  if (name_of(call.op) == kLayerOperator) std::erase_if(findings, overwrites_what_was_saved);
  return findings;
}

// Adds stand-ins for the calls that explain one of the result's findings.
std::vector<Guilt> find_guilty_calls(const std::vector<AtenCall>& calls, const Result& result,
                                     const Examination& examination, StandIns& stand_ins) {
  std::vector<Guilt> guilts;
  std::map<std::string, int> trials;
  std::set<std::string> guilty;
  for (const AtenCall& call : calls) {
    const bool has_integers =
        any_tensor(call.args, [](const at::Tensor& tensor) { return !is_inexact(tensor); });
    if (guilty.contains(call.signature) || !may_be_guilty(call, examination) ||
        trials[call.signature]++ >= (has_integers ? kMostTrialsWithIntegers : 1)) {
      continue;
    }
    for (Finding& finding : faults_alone(call, examination)) {
      // One that the subject's own findings do not show may be next in line to stop its runs.
      guilty.insert(call.signature);
      guilts.push_back({call.name(), std::move(finding)});
    }
  }
  for (const AtenCall& call : calls) {
    if (guilty.contains(call.signature)) stand_ins.add(call);
  }
  std::erase_if(guilts, [&](const Guilt& guilt) {
    return std::ranges::none_of(result.findings, std::bind_front(explains, guilt));
  });
  return guilts;
}

void excuse(Result& result, Finding& finding, const std::string& culprit,
            std::string_view warning = "") {
  finding.expected = absl::StrCat("it is PyTorch's own fault: ", culprit,
                                  " shows it alone, on the arguments that it was given");
  finding.fix.clear();
  add_caveat(result, absl::StrCat("PyTorch's own ", culprit, " has a fault (", finding.rule,
                                  "), which does not fail this run", warning));
}

// No stand-in can avoid it, and none is needed: the run goes on, so it hides nothing.
bool updates_a_tangent(const Finding& finding) { return finding.node == rules::kInPlaceJvp; }

bool is_open(const Finding& finding) {
  return finding.expected.empty() && !updates_a_tangent(finding);
}

void excuse_guilty_calls(Result& result, const Subject& subject, const Sample& sample,
                         const Examination& examination, bool needs_layer) {
  const std::vector<AtenCall> calls =
      aten_calls_of(examination.kind, subject, sample, examination.seed);
  const auto is_layer = [](const AtenCall& call) { return name_of(call.op) == kLayerOperator; };
  if (needs_layer && std::ranges::none_of(calls, is_layer)) return;
  StandIns stand_ins;
  const std::vector<Guilt> guilts = find_guilty_calls(calls, result, examination, stand_ins);
  if (guilts.empty()) return;

  Result own;
  if (throw_in([&] { own = examination.examine(ObservedSubject(subject, stand_ins), sample); }))
    return;
  const bool has_concluded = !own.findings.empty() || own.verdict == Verdict::Pass ||
                             own.verdict == Verdict::NotApplicable;
  if (!has_concluded) return;

  std::set<std::string> rules_left;
  for (Finding& finding : result.findings) {
    if (!is_open(finding)) continue;
    const auto guilt =
        std::ranges::find_if(guilts, [&](const Guilt& each) { return explains(each, finding); });
    if (guilt == guilts.end() ||
        std::ranges::any_of(own.findings, std::bind_front(is_met_again, finding))) {
      rules_left.insert(finding.rule);
    } else {
      excuse(result, finding, guilt->op, examination.compares_formulas ? kCheckArguments : "");
    }
  }
  for (Finding& hidden : own.findings) {
    // A stand-in's own constants are plain.
    if (hidden.rule == rules::kPlainFactory) continue;
    const auto has_its_rule = [&](const Guilt& each) { return each.finding.rule == hidden.rule; };
    if (examination.changes_settings && std::ranges::none_of(guilts, has_its_rule)) continue;
    if (rules_left.contains(hidden.rule) || updates_a_tangent(hidden)) continue;
    hidden.notes.push_back({"A fault of PyTorch's own " + guilts.front().op +
                            " hides this one, so cct replaced that call with a correct one."});
    result.findings.push_back(std::move(hidden));
  }
}

}  // namespace

void excuse_pytorchs_calls(Result& result, const Subject& subject, const Sample& sample,
                           const Examination& examination) {
  if (std::ranges::any_of(result.findings, is_open)) {
    excuse_guilty_calls(result, subject, sample, examination, /*needs_layer=*/false);
  }
  if (python() != nullptr && std::ranges::any_of(result.findings, is_open)) {
    python()->with_layers_as_calls(examination.changes_settings, [&] {
      excuse_guilty_calls(result, subject, sample, examination, /*needs_layer=*/true);
    });
  }
  for (Finding& finding : result.findings) {
    if (updates_a_tangent(finding)) excuse(result, finding, "forward AD of an in-place call");
  }
  expect_if_excused(result);
}

void excuse_all_as_pytorchs(Result& result, const std::string& subject, bool compares_formulas) {
  if (compares_formulas && result.verdict == Verdict::Inconclusive) {
    result.verdict = Verdict::NotApplicable;
    add_caveat(result, "its derivatives, which are all PyTorch's own, could not be judged here");
  }
  for (Finding& finding : result.findings) {
    if (!overwrites_what_was_saved(finding)) excuse(result, finding, subject);
  }
  expect_if_excused(result);
}

}  // namespace cct
