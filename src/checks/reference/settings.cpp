#include "checks/reference/settings.h"

#include <absl/strings/str_cat.h>

#include "base/text.h"
#include "checks/experiment/overruns.h"
#include "checks/reference/derived_inputs.h"
#include "checks/reference/far_offsets.h"
#include "checks/schema/promises.h"
#include "compare/flags.h"
#include "compare/judge.h"
#include "subject/checks.h"
#include "subject/rule_book.h"
#include "subject/settings.h"

namespace cct {
namespace {

Level parse_level(const std::string& name) {
  if (name == "run") return Level::Run;
  if (name == "forward") return Level::Forward;
  TORCH_CHECK(name == "gradients", "--level: '", name, "' is not run, forward or gradients.");
  return Level::Gradients;
}

}  // namespace

std::vector<Check::Flag> parity_flags() {
  std::vector<Check::Flag> flags = comparison_flags();
  flags.push_back({"level", "LEVEL", "How far to compare: run, forward or gradients (gradients)",
                   /*lessens=*/true});
  return flags;
}

std::vector<Check::Rule> parity_rules() {
  return documented_rules({kThrowsWhenCompiled, kCandidateThrows}, comparison_rules());
}

std::vector<Check::Rule> reference_rules() {
  return documented_rules(
      {kSwallowedNan, schema::kBackwardOverwrites, kOutOfBounds, kOffsetOverflow}, parity_rules());
}

ParitySettings parity_settings(const Options& options) {
  return {.comparison = comparison_from(options),
          .level = parse_level(setting(options, "level", "gradients")),
          .seed = options.seed,
          .explain = options.explain};
}

Finding candidate_threw(std::string_view candidate, std::string_view phase,
                        const std::exception& error) {
  return {.rule = kThrowsWhenCompiled,
          .message =
              absl::StrCat(candidate, " throws where the reference does not: ", message_of(error)),
          .at = std::string(candidate),
          .phase = std::string(phase)};
}

bool is_exception(const Finding& finding) { return finding.rule == kThrowsWhenCompiled; }

Result nothing_to_compare() {
  return verdict_because(Verdict::NotApplicable, "it neither returns nor writes a tensor");
}

void note_no_gradients(Result& result, const ParitySettings& settings, std::string_view why) {
  if (why.empty() || result.verdict == Verdict::NotApplicable) return;
  add_reason(result, absl::StrCat(kNoGradientCompared, why));
  if (settings.needs_gradients && result.verdict == Verdict::Pass) {
    result.verdict = Verdict::NotApplicable;
  }
}

}  // namespace cct
