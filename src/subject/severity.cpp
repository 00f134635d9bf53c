#include "subject/severity.h"

#include <algorithm>

#include "base/text.h"
#include "subject/checks.h"

namespace cct {
namespace {

struct Fragility {
  std::string_view rules;
  std::string_view breaks_under;
};

constexpr std::string_view kSubclasses = "a tensor subclass";
constexpr std::string_view kTracing = "torch.compile and torch.export";

// Every other rule's findings are wrong.
constexpr auto kFragileRules = std::to_array<Fragility>({
    {"inplace_into_plain,out_into_plain", "vmap and tensor subclasses"},
    {"item,value_escape", "vmap and FakeTensor, and splits the graph of torch.compile"},
    {"data_ptr,set_storage,metadata", "vmap, torch.compile and tensor subclasses"},
    {"resize", "vmap and tensor subclasses"},
    {"value_mismatch,throws_when_wrapped", kSubclasses},
    {"plain_factory,plain_output", "DTensor"},
    {"meta_*", kTracing},
    {"missing_alias,false_tag", "torch.compile"},
    {"vmap_*", "vmap"},
    {"autocast_*", "autocast"},
    {"offload_mismatch", "hooks for saved tensors, such as save_on_cpu"},
    {"checkpoint_mismatch", "activation checkpointing"},
    {"subclass_alias,subclass_offset,subclass_inner_grad", kTracing},
    {"subclass_other_class", "another tensor subclass in the same call"},
    {"default_dtype", "torch.set_default_dtype"},
    {"default_device", "torch.set_default_device, and on inputs that are on a GPU"},
});

// What the worker was doing says whether plain tensors would have crashed it.
std::string_view what_crashes(const Finding& crash) {
  if (!crash.examples.empty()) return kSubclasses;
  if (matches_any("* under vmap*", crash.phase)) return "vmap";
  return matches_any("*on Meta*,* on symbolic sizes", crash.phase) ? kTracing : "";
}

std::string_view what_breaks(const Finding& finding, const std::string& check) {
  // Whoever compares a compiler, a device or a candidate means to use it.
  if (!contains(default_check_names(), check) && !finding.rule.starts_with("subclass_")) return "";
  if (finding.rule == to_string(Verdict::Crash)) return what_crashes(finding);
  const auto* found = std::ranges::find_if(
      kFragileRules, [&](const Fragility& each) { return matches_any(each.rules, finding.rule); });
  if (found == kFragileRules.end()) return "";
  return finding.only_under_mode ? "FakeTensorMode, which makes new tensors fake too"
                                 : found->breaks_under;
}

}  // namespace

void mark_fragile(Finding& finding, std::string_view breaks_under) {
  finding.severity = kFragile;
  finding.breaks_under = breaks_under;
}

void assign_severities(Result& result) {
  for (Finding& finding : result.findings) {
    if (!finding.severity.empty()) continue;
    finding.breaks_under = what_breaks(finding, result.check);
    finding.severity = finding.breaks_under.empty() ? kWrong : kFragile;
  }
}

void expect_if_excused(Result& result) {
  const bool is_explained =
      result.verdict == Verdict::Violation ||
      std::ranges::count(result.findings, to_string(result.verdict), &Finding::rule) > 0;
  if (is_explained && !result.findings.empty() &&
      std::ranges::count(result.findings, "", &Finding::expected) == 0) {
    result.verdict = Verdict::ExpectedFailure;
  }
}

void apply_fail_on(const Options& options, Result& result) {
  TORCH_CHECK(options.fail_on == "any" || options.fail_on == kWrong,
              "fail_on is any or wrong, and not '", options.fail_on, "'");
  if (options.fail_on != kWrong) return;
  for (Finding& finding : result.findings) {
    if (!is_fragile(finding) || !finding.expected.empty()) continue;
    finding.expected = "it is fragile, and only wrong findings fail this run";
    add_caveat(result, "there are fragile findings, which --fail-on wrong lets pass");
    expect_if_excused(result);
  }
}

}  // namespace cct
