#pragma once

#include <map>

#include "checks/dynamo/dynamo.h"
#include "checks/dynamo/rounds.h"

namespace cct {

// "dynamo", "aot_autograd", or the name of a backend that is more than those.
std::string stage_name(Reach::Stage stage, const std::string& backend);

// Note [Halving a compilation]
// A backend is a black box that fuses as it likes, so its intermediate values cannot be compared.
// Instead the whole comparison is made again with less of torch.compile taking part: first with
// fewer stages, and then with only the first nodes of the graph compiled and the rest left to
// eager. The node that brings a finding in is at fault, be it in a value, a gradient or a write.
class Diagnosis {
 public:
  // Holds something that is under torch.compile to its reference.
  using Compare = std::function<Result(const Sample&)>;

  struct Outcome {
    Result first{};   // Of the first round.
    Result result{};  // The same, unless a later round fails.
    size_t round = 0;
    Captured captured{};
  };

  // `later` is asked only once torch.compile is seen to take part, as only it must take any size.
  Diagnosis(Compare compare, Sample sample, std::function<std::vector<Round>()> later)
      : compare_(std::move(compare)), rounds_{{std::move(sample)}}, later_(std::move(later)) {}

  // Made once for each reach. Throws if the first run's reference does.
  const Outcome& run(const Reach& reach);

  // Whether the run gives this finding.
  bool shows(const Reach& reach, const Finding& finding);

  // The node that brings in a finding which the whole stage shows. Null if there is no graph.
  const FxNode* node_behind(Reach::Stage stage, const Finding& finding);

  const Round& round(size_t number) const { return rounds_.at(number); }

 private:
  void run_rounds(Outcome& outcome, const std::function<bool()>& has_graph);

  Compare compare_;
  std::vector<Round> rounds_;
  std::function<std::vector<Round>()> later_;
  std::map<Reach, Outcome> outcomes_;
};

}  // namespace cct
