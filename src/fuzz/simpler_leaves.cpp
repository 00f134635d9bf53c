#include "fuzz/simpler_leaves.h"

#include <ATen/ATen.h>
#include <ATen/MemoryOverlap.h>

#include <algorithm>

#include "sample/dice.h"
#include "sample/resizing.h"
#include "subject/slots.h"

namespace cct::fuzz {
namespace {

constexpr size_t kMaxInputs = 4;

// A copy on storage of its own size, where the layout has no gaps that might matter.
void set_tensor(Leaf& leaf, const at::Tensor& tensor) {
  const bool requires_grad = leaf.tensor.requires_grad();
  const bool is_plain = leaf.tensor.is_contiguous() && !tensor.is_conj() && !tensor.is_neg();
  leaf.tensor =
      is_plain ? tensor.clone(at::MemoryFormat::Contiguous) : copy_tensors(tensor).front();
  leaf.tensor.set_requires_grad(requires_grad);
}

Program with_leaf(Program program, size_t leaf, const at::Tensor& tensor) {
  set_tensor(program.leaves[leaf], tensor);
  return program;
}

// The values that are plainer than the tensor's own, plainest first.
Tensors plainer_values(const at::Tensor& tensor) {
  if (tensor.numel() == 0) return {};
  Tensors steps = {at::ones_like(tensor), at::zeros_like(tensor)};
  if (is_inexact(tensor)) {
    for (const double step : {1.0, 0.5, 0.125}) steps.push_back(snapped(tensor, step));
  }
  const auto reached =
      std::ranges::find_if(steps, [&](const at::Tensor& t) { return t.equal(tensor); });
  steps.erase(reached, steps.end());
  return steps;
}

// `values` in the layout of `like`.
at::Tensor laid_out_as(const at::Tensor& like, const at::Tensor& values) {
  if (at::has_internal_overlap(like) == at::MemOverlap::Yes) return values;
  return copy_tensors(like).front().copy_(values);
}

}  // namespace

std::vector<Program> smaller_leaves(const Program& program) {
  std::vector<Ints> shapes;
  shapes.reserve(program.leaves.size());
  for (const Leaf& leaf : program.leaves) shapes.push_back(leaf.tensor.sizes().vec());
  std::vector<Program> candidates;
  for (const Cut& cut : cuts_of(shapes)) {
    std::vector<Leaf>& leaves = candidates.emplace_back(program).leaves;
    for (size_t i = 0; i < leaves.size(); ++i) {
      if (cut.tensor.value_or(i) == i) set_tensor(leaves[i], cut.of(i, leaves[i].tensor.detach()));
    }
  }
  return candidates;
}

std::vector<Program> simpler_leaves(const Program& program) {
  std::vector<Program> candidates;
  for (size_t i = 0; i < program.leaves.size(); ++i) {
    const at::Tensor tensor = program.leaves[i].tensor.detach();
    if (!tensor.is_contiguous() || tensor.is_conj() || tensor.is_neg() ||
        tensor.storage_offset() != 0) {
      candidates.push_back(with_leaf(program, i, tensor.clone(at::MemoryFormat::Contiguous)));
    }
    if (!program.leaves[i].is_input && program.leaves.size() <= kMaxInputs) {
      candidates.push_back(program);
      candidates.back().leaves[i].is_input = true;
    }
    for (const at::Tensor& values : plainer_values(tensor)) {
      candidates.push_back(with_leaf(program, i, laid_out_as(tensor, values)));
    }
  }
  return candidates;
}

}  // namespace cct::fuzz
