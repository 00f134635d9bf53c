#pragma once

#include "checks/stages/recording.h"

namespace cct {

// A value or a gradient that is not its golden.
struct Divergence {
  std::string name{};  // The golden's.
  std::string description{};
  at::Tensor tensor{};
  // The nodes at fault: the one that makes a value, or those of its readers that may have got its
  // gradient wrong. Empty if it only inherits an error.
  std::vector<GraphStep> culprits{};
};

// Note [Wrong or inherited]
// The graph runs twice. The first run is left alone, and shows what diverges. In the second each
// value is put right as soon as it is recorded, so that every node starts from golden inputs, and
// one that diverges even then is wrong. Gradients are treated alike, once all values match.
//
// The divergences come in the order of execution. `actual` is the graph's first run.
std::vector<Divergence> find_divergences(Execution& execution, const GraphPtr& graph,
                                         const GraphValues& actual, const GraphValues& golden,
                                         Judge& judge);

// The golden values that `before` makes and `after` does not.
std::vector<std::string> removed_values(const GraphValues& golden, const GraphValues& before,
                                        const GraphValues& after);

}  // namespace cct
