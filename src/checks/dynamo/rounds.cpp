#include "checks/dynamo/rounds.h"

#include "checks/compiled/second_size.h"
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

}  // namespace cct
