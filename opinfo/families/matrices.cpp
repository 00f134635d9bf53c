#include "families/matrices.h"

#include <ATen/ops/arange.h>

namespace cct::opinfo {

at::Tensor well_conditioned(SampleBuilder& s, at::IntArrayRef sizes) {
  const at::Tensor matrix = s.constant(sizes, {.low = -0.25, .high = 0.25});
  const at::Tensor diagonal = matrix.diagonal(0, -2, -1);
  diagonal.add_(at::arange(1, diagonal.size(-1) + 1), /*alpha=*/1.5);
  return leaf(matrix);
}

at::Tensor needs_pivoting(SampleBuilder& s, at::IntArrayRef sizes) {
  return leaf(well_conditioned(s, sizes).flip(-2));
}

at::Tensor positive_definite(SampleBuilder& s, at::IntArrayRef sizes) {
  const at::Tensor matrix = well_conditioned(s, sizes);
  return leaf((matrix + matrix.mH()) / 2);
}

at::Tensor singular(const SampleBuilder& s) {
  return s.values({3, 3}, {2, 1, 0, 1, 3, 0, 0, 0, 0});
}

Entry square_matrix(Registry& registry, const std::string& name, MatrixMaker make,
                    const Arguments& extra) {
  return registry.op(name).samples([=](SampleBuilder& s) {
    add_with(s, "square", {make(s, {3, 3})}, extra);
    add_with(s, "batch", {make(s, {2, 2, 2})}, extra);
    add_with(s, "empty", {make(s, {0, 0})}, extra);
  });
}

Entry any_matrix(Registry& registry, const std::string& name, MatrixMaker make,
                 const Arguments& extra) {
  return square_matrix(registry, name, make, extra).samples([=](SampleBuilder& s) {
    add_with(s, "tall", {make(s, {3, 2})}, extra);
    add_with(s, "wide", {make(s, {2, 3})}, extra);
  });
}

}  // namespace cct::opinfo
