#include "base/refusal.h"
#include "checks/compiled/parity_check.h"
#include "checks/dynamo/torch_compile.h"
#include "checks/stages/pipeline.h"
#include "checks/stages/stages.h"
#include "subject/checks.h"
#include "subject/rule_book.h"
#include "subject/settings.h"

namespace cct {
namespace {

StageOptions stage_options(const Options& options) {
  return {.stages = setting(options, "stages"),
          .intermediates = !is_on(options, "outputs-only"),
          .stop_at_first = is_on(options, "stop-at-mismatch"),
          .save_to = setting(options, "save-tensors")};
}

DynamoSettings dynamo_stages(const Options& options) {
  const StageOptions chosen = stage_options(options);
  TORCH_CHECK(chosen.save_to.empty(), "--save-tensors is for TorchScript's stages.");
  DynamoSettings settings = dynamo_settings(options);
  settings.stages = selected_among(stages_of(settings.backend), chosen.stages);
  settings.by_stage = true;
  settings.finds_nodes = chosen.intermediates;
  return settings;
}

class StagesCheck : public ParityCheck {
 public:
  std::string name() const override { return "stages"; }

  std::vector<Rule> rules() const override {
    return documented_rules({kWrongNode}, parity_rules());
  }

  std::vector<Flag> flags() const override {
    std::vector<Flag> flags = ParityCheck::flags();
    flags.insert(
        flags.end(),
        {{"stages", "LIST", "The stages to verify ($CCT_STAGES, or all)", /*lessens=*/true},
         {"outputs-only", "", "Compare no intermediate value of a stage", /*lessens=*/true},
         {"stop-at-mismatch", "", "Skip a sample's later stages after a mismatch",
          /*lessens=*/true},
         {"save-tensors", "DIR", "Save eager's tensors, and those that differ from them"}});
    return flags;
  }

  void validate(const Options& options) const override {
    ParityCheck::validate(options);
    if (uses_torch_compile(options)) {
      dynamo_stages(options);
      return;
    }
    selected_stages(stage_options(options));
    const std::string compiler = compiler_name_of(options);
    TORCH_CHECK(
        compiler == compiler_name_of({}) ||
            contains(names_of(require(find_checks(options.checks)), &Check::name), "compiled"),
        "only TorchScript and torch.compile have stages. --compiler ", compiler,
        " is for the check compiled.");
  }

 private:
  Result compare(const Subject& subject, const Sample& sample,
                 const Options& options) const override {
    const StageOptions chosen = stage_options(options);
    if (!uses_torch_compile(options)) {
      return compare_stages(subject, sample, chosen, parity_settings(options));
    }
    Result result = compare_torch_compiled(subject, sample, dynamo_stages(options));
    if (chosen.stop_at_first && !result.findings.empty()) result.findings.resize(1);
    return result;
  }
};

const bool has_stages_check = register_check(std::make_unique<StagesCheck>());

}  // namespace
}  // namespace cct
