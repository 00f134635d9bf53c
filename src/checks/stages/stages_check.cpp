#include "checks/stages/pipeline.h"
#include "checks/stages/stages.h"
#include "subject/settings.h"

namespace cct {
namespace {

StageOptions stage_options(const Options& options) {
  return {.stages = setting(options, "stages"),
          .intermediates = !is_on(options, "outputs-only"),
          .stop_at_first = is_on(options, "stop-at-mismatch"),
          .save_to = setting(options, "save-tensors")};
}

class StagesCheck : public Check {
 public:
  std::string name() const override { return "stages"; }
  bool always_applies(const Options& /*options*/) const override { return true; }

  std::vector<Rule> rules() const override {
    std::vector<Rule> rules = parity_rules();
    rules.push_back({kWrongNode, "A node of a compiled graph that diverges on golden inputs"});
    return rules;
  }

  std::vector<Flag> flags() const override {
    std::vector<Flag> flags = parity_flags();
    flags.insert(
        flags.end(),
        {{"stages", "LIST", "The stages to verify ($CCT_STAGES, or all)", /*lessens=*/true},
         {"outputs-only", "", "Compare no intermediate value of a stage", /*lessens=*/true},
         {"stop-at-mismatch", "", "Leave a sample's stages at the first mismatch",
          /*lessens=*/true},
         {"save-tensors", "DIR", "Save the stages' goldens and mismatching tensors"}});
    return flags;
  }

  void validate(const Options& options) const override {
    selected_stages(stage_options(options));
    parity_settings(options);
  }

  Result run(const Subject& subject, const Sample& sample, const Options& options) const override {
    return compare_stages(subject, sample, stage_options(options), parity_settings(options));
  }
};

const bool registered = register_check(std::make_unique<StagesCheck>());

}  // namespace
}  // namespace cct
