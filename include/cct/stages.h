#pragma once

#include <cct/verify.h>

#include <filesystem>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace torch::jit {
struct Graph;
}  // namespace torch::jit

namespace cct {

/// One step of a compiler: a pass over the graph that the steps before it left.
struct Stage {
  std::string name{};  ///< Lowercase letters, digits and underscores.
  /// The graph's tensors have complete types. A value that keeps its debug name is compared with
  /// the golden of that name.
  std::function<void(std::shared_ptr<torch::jit::Graph>&)> pass{};
  /// False if autograd cannot run the result. That holds for the later stages too.
  bool gradients = true;
};

/// The pipeline of the `stages` check: TorchScript's passes through to "fusion", and those added.
std::vector<Stage> registered_stages();

/// Adds a stage to that pipeline, ahead of the stage `before`, or last if that is empty. Returns
/// true, so that it can initialize a static. Throws if the name is malformed or taken.
bool register_stage(Stage stage, std::string_view before = "fusion");

struct StageOptions {
  Comparison comparison{};
  uint64_t seed = 0;
  /// What runs after the stage "trace", in order.
  std::vector<Stage> pipeline = registered_stages();
  /// The stages to verify: a comma-separated list, or "all". Empty means $CCT_STAGES, or else all.
  std::string stages{};
  bool intermediates = true;  ///< False compares only what `verify_backward` does.
  bool gradients = true;
  bool stop_at_first = false;
  /// A directory for the goldens and the tensors that mismatch. Empty saves nothing.
  std::filesystem::path save_to{};
};

/// Traces the model and verifies the graph after each stage. Findings come in the order of the
/// stages, with the stage as their `phase`. The result's `reason` lists the values that each stage
/// removed. Throws if the options name an unknown stage.
Result verify_stages(const Model& model, const Stack& inputs, const StageOptions& options = {});

/// Files of named tensors, as `StageOptions::save_to` gets them. `torch.load` reads them too.
/// Both throw, naming the file.
void save_tensors(const std::filesystem::path& path, const std::vector<NamedTensor>& tensors);
std::vector<NamedTensor> load_tensors(const std::filesystem::path& path);

}  // namespace cct
