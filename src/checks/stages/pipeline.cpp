#include "checks/stages/pipeline.h"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_join.h>

#include <algorithm>
#include <cstdlib>

#include "base/text.h"

namespace cct {
namespace {

constexpr const char* kAll = "all";

std::vector<Stage>& pipeline() {
  static std::vector<Stage> stages = torchscript_stages();
  return stages;
}

std::vector<std::string> checked_names(const std::vector<Stage>& stages) {
  std::vector<std::string> names = {kTraceStage};
  for (const Stage& stage : stages) {
    const bool well_formed = !stage.name.empty() && std::ranges::all_of(stage.name, [](char c) {
      return absl::ascii_islower(c) || absl::ascii_isdigit(c) || c == '_';
    });
    TORCH_CHECK(well_formed, "the name of the stage '", stage.name,
                "' must be lowercase letters, digits and underscores");
    TORCH_CHECK(stage.name != kAll && !contains(names, stage.name), "the name '", stage.name,
                "' is taken, and cannot be another stage's");
    TORCH_CHECK(stage.pass != nullptr, "the stage '", stage.name, "' has no pass");
    names.push_back(stage.name);
  }
  return names;
}

}  // namespace

std::vector<Stage> registered_stages() { return pipeline(); }

bool register_stage(Stage stage, std::string_view before) {
  std::vector<Stage> stages = pipeline();
  const auto place = std::ranges::find(stages, before, &Stage::name);
  TORCH_CHECK(before.empty() || place != stages.end(), "there is no stage '", before, "' to put '",
              stage.name, "' before.", did_you_mean(before, checked_names(stages)));
  stages.insert(place, std::move(stage));
  checked_names(stages);
  pipeline() = std::move(stages);
  return true;
}

std::set<std::string> selected_stages(const StageOptions& options) {
  return selected_among(checked_names(options.pipeline), options.stages);
}

std::set<std::string> selected_among(const std::vector<std::string>& known,
                                     const std::string& stages) {
  const char* variable = std::getenv("CCT_STAGES");
  const bool from_variable = stages.empty() && variable != nullptr;
  const std::string list = from_variable ? variable : stages;
  const char* source = from_variable ? "CCT_STAGES" : "--stages";

  std::set<std::string> selected;
  for (const std::string& name : split_list(absl::AsciiStrToLower(list.empty() ? kAll : list))) {
    if (name == kAll) {
      selected.insert(known.begin(), known.end());
      continue;
    }
    const auto stage = std::ranges::find_if(
        known, [&](const std::string& each) { return absl::EqualsIgnoreCase(each, name); });
    TORCH_CHECK(stage != known.end(), source, ": there is no stage '", name, "'.",
                did_you_mean(name, known), " The stages are ", absl::StrJoin(known, ", "), ".");
    selected.insert(*stage);
  }
  TORCH_CHECK(!selected.empty(), source, ": '", list, "' names no stage.");
  return selected;
}

}  // namespace cct
