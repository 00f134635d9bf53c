#include "fuzz/other_values.h"

#include <ATen/ATen.h>

#include "fuzz/evaluation.h"
#include "subject/slots.h"

namespace cct::fuzz {

std::vector<Program> with_other_values(const Program& program) {
  using Change = void (*)(at::Tensor);
  // Halves make ties and zeros, and the other sign takes the other branch.
  constexpr std::array<Change, 2> kChanges = {[](at::Tensor x) { x.mul_(2).round_().div_(2); },
                                              [](at::Tensor x) { x.neg_(); }};
  std::vector<Program> others;
  for (const Change change : kChanges) {
    Program other = program;
    for (Leaf& leaf : other.leaves) {
      if (!leaf.is_input || !leaf.tensor.is_floating_point() || !is_dense(leaf.tensor)) continue;
      const at::Tensor copy = copy_tensors(leaf.tensor).front();
      change(whole_storage_of(copy));
      leaf.tensor = copy.set_requires_grad(leaf.tensor.requires_grad());
    }
    if (is_valid(other)) others.push_back(std::move(other));
  }
  return others;
}

}  // namespace cct::fuzz
