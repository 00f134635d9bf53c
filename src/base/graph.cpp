#include "base/graph.h"

#include <torch/csrc/autograd/functions/accumulate_grad.h>

namespace cct {

at::Tensor leaf_of(const torch::autograd::Node* node) {
  const auto* accumulator = dynamic_cast<const torch::autograd::AccumulateGrad*>(node);
  return accumulator != nullptr ? accumulator->variable : at::Tensor();
}

}  // namespace cct
