#include "fuzz/simpler_leaves.h"

#include <ATen/ATen.h>
#include <ATen/MemoryOverlap.h>

#include <algorithm>
#include <set>

#include "fuzz/dice.h"
#include "subject/slots.h"

namespace cct::fuzz {
namespace {

constexpr size_t kMaxInputs = 4;

using Change = std::function<at::Tensor(const at::Tensor&)>;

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

Program with_all_leaves(Program program, const Change& change) {
  for (Leaf& leaf : program.leaves) set_tensor(leaf, change(leaf.tensor.detach()));
  return program;
}

// The starts and lengths of the parts of a dimension to try: its halves, then all but an end.
std::vector<std::pair<int64_t, int64_t>> parts_of(int64_t size) {
  if (size <= 1) return {};
  std::vector<std::pair<int64_t, int64_t>> parts = {{0, size / 2}, {size / 2, size - size / 2}};
  if (size > 2) parts.emplace_back(0, size - 1);
  if (size > 3) parts.emplace_back(1, size - 1);
  return parts;
}

// Operands must usually agree on their sizes, so equal sizes are cut together.
void add_joint_cuts(const Program& program, std::vector<Program>& candidates) {
  std::set<int64_t, std::greater<>> sizes;
  for (const Leaf& leaf : program.leaves)
    sizes.insert(leaf.tensor.sizes().begin(), leaf.tensor.sizes().end());
  for (const int64_t size : sizes) {
    for (const auto& part : parts_of(size)) {
      candidates.push_back(with_all_leaves(program, [&](at::Tensor tensor) {
        for (int64_t dim = 0; dim < tensor.dim(); ++dim) {
          if (tensor.size(dim) == size) tensor = tensor.narrow(dim, part.first, part.second);
        }
        return tensor;
      }));
    }
  }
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
  std::vector<Program> candidates;
  add_joint_cuts(program, candidates);
  for (size_t i = 0; i < program.leaves.size(); ++i) {
    const at::Tensor tensor = program.leaves[i].tensor.detach();
    for (int64_t dim = 0; dim < tensor.dim(); ++dim) {
      for (const auto& [start, length] : parts_of(tensor.size(dim))) {
        candidates.push_back(with_leaf(program, i, tensor.narrow(dim, start, length)));
      }
      if (tensor.size(dim) == 1) candidates.push_back(with_leaf(program, i, tensor.squeeze(dim)));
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
