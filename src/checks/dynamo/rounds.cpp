#include "checks/dynamo/rounds.h"

#include <absl/strings/str_cat.h>

#include "checks/compiled/second_size.h"
#include "sample/twists.h"
#include "subject/revalued.h"

namespace cct {

std::vector<Round> later_rounds(Execution& execution, bool resize) {
  std::vector<Round> rounds;
  if (const auto* subject = dynamic_cast<const Revalued*>(&execution.subject())) {
    for (Sample& sample : subject->revalued()) {
      rounds.push_back({std::move(sample), "Only with other values of the inputs."});
    }
  }
  if (const std::optional<SecondSize> second =
          resize ? find_symbolic_size(execution) : std::nullopt) {
    const std::string sizes = describe_sizes(*second->execution);
    rounds.push_back({second->execution->sample(), "Only at a second size: " + sizes + ".",
                      /*is_resized=*/true});
    rounds.push_back({execution.sample(), "Only after a call at a second size: " + sizes + "."});
  }
  return rounds;
}

std::vector<Round> rounds_on_other_values(const Sample& sample, uint64_t seed) {
  std::vector<Round> rounds;
  for (const Twist twist : {Twist::AllNegative, Twist::Within20, Twist::Small}) {
    bool has_changed = false;
    Sample other = sample;
    other.origin = std::make_shared<Sample>(sample);
    other.args = map_tensors(sample.args, [&](const at::Tensor& tensor) {
      if (!is_dense(tensor) || !tensor.is_floating_point() || tensor.is_meta() ||
          !tensor.is_non_overlapping_and_dense() || is_a_mask(tensor)) {
        return tensor;
      }
      has_changed = true;
      const at::Tensor copy = copy_tensors(tensor).front().copy_(twisted(tensor, twist, seed));
      return copy.tensor_data().requires_grad_(tensor.requires_grad());
    });
    if (!has_changed) break;
    rounds.push_back({std::move(other),
                      absl::StrCat("Only when each input ", words_for(twist).description, ".")});
  }
  return rounds;
}

}  // namespace cct
