#include <ATen/ATen.h>
#include <cct/cct.h>

#include "families/faults.h"

namespace cct::opinfo {
namespace {

using at::Tensor;

void base_and_row(SampleBuilder& s) { s.add("matrix", s.tensor({2, 3}), s.tensor({3})); }

void base_alone(SampleBuilder& s) { s.add("matrix", s.tensor({2, 3})); }

}  // namespace

// Autograd has nodes that no single operator creates: `CopySlices` for a write to a view, and
// `AsStridedBackward` for a view whose base was written. Each function here is itself compliant:
// what it writes depends on all of its arguments.
CCT_REGISTER(compositions, registry) {
  registry
      .function("composition::write_to_view",
                [](const Tensor& base, const Tensor& row) {
                  Tensor result = base + row;
                  result.select(0, 1).mul_(row);
                  return result;
                },
                {"base", "row"})
      .samples(base_and_row)
      .expect({.rule = "inplace_into_plain",
               .reason = "CopySlices copies the view's gradient into a tensor made from the "
                         "incoming gradient alone",
               .checks = "backward,double_backward",
               .at = "aten::copy_",
               .node = "*CopySlices"})
      .expect(tangent_written_in_place());
  registry
      .function("composition::copy_into_slice",
                [](const Tensor& base) {
                  Tensor result = base.new_zeros({4, 3});
                  result.slice(0, 1, 3).copy_(base);
                  return result;
                },
                {"base"})
      .samples(base_alone);
  registry
      .function("composition::view_of_written_base",
                [](const Tensor& base) {
                  const Tensor copy = base.clone();
                  Tensor column = copy.select(1, 2);
                  copy.mul_(2);
                  return column;
                },
                {"base"})
      .samples(base_alone);
  registry
      .function("composition::write_to_real_view",
                [](const Tensor& base) {
                  Tensor result = base.clone();
                  at::view_as_real(result).mul_(2);
                  return result;
                },
                {"base"})
      .dtypes({at::kComplexFloat})
      .samples(base_alone);
  registry
      .function("composition::fill_empty_like",
                [](const Tensor& base) { return at::empty_like(base).copy_(base); }, {"base"})
      .samples(base_alone);
  // These two return the tensor that they are given, so their formulas run only on a computed one.
  registry
      .function("composition::lift_computed",
                [](const Tensor& base) { return at::lift_fresh(at::lift(base * 2)); }, {"base"})
      .real_only()
      .samples(base_alone)
      .expect(lift_returns_its_input());
  registry
      .function("composition::shared_input",
                [](const Tensor& base, const Tensor& row) { return base * row + base.sin() + row; },
                {"base", "row"})
      .samples(base_and_row);
}

}  // namespace cct::opinfo
