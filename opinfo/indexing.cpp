#include <cct/cct.h>

#include "families/backward.h"
#include "families/faults.h"
#include "families/shared_samples.h"

namespace cct::opinfo {
namespace {

void gathers(SampleBuilder& s) {
  s.add("rows", s.tensor({3, 4}), 1, s.indices({3, 2}, /*below=*/4));
  s.add("smaller_index", s.tensor({3, 3}), 0, s.indices({4, 2}, /*below=*/3));
  s.add("scalar", s.tensor({}), 0, s.indices({}, /*below=*/1));
  s.add("empty_index", s.tensor({4}), 0, s.indices({0}, /*below=*/4));
}

void sparse_gathers(SampleBuilder& s) {
  s.add("sparse_grad", s.tensor({2, 3}), 1, s.indices({2, 2}, /*below=*/3),
        kw("sparse_grad", true));
}

void index_selections(SampleBuilder& s) {
  s.add("columns", s.tensor({2, 3}), 1, s.indices({4}, /*below=*/3));
  s.add("scalar", s.tensor({}), 0, s.indices({1}, /*below=*/1));
  s.add("empty_index", s.tensor({3}), 0, s.indices({0}, /*below=*/3));
}

void integer_indices(SampleBuilder& s) {
  s.add("rows", s.tensor({3, 2}), OptionalTensors{s.indices({4}, /*below=*/3)});
  s.add("columns", s.tensor({2, 3}), OptionalTensors{none, integers({2}, {-1, 0})});
  s.add("apart", s.tensor({2, 2, 2}),
        OptionalTensors{s.indices({2, 1}, /*below=*/2), none, s.indices({2}, /*below=*/2)});
  s.add("empty_index", s.tensor({3}), OptionalTensors{s.indices({0}, /*below=*/3)});
}

void mask_selections(SampleBuilder& s) {
  s.add("same_shape", s.tensor({2, 3}), s.mask({2, 3}));
  s.add("mask_broadcasts", s.tensor({2, 3}), s.mask({3}));
  s.add("input_broadcasts", s.tensor({3}), s.mask({2, 3}));
  s.add("scalar", s.tensor({}), s.mask({}));
}

void mask_scatters(SampleBuilder& s) {
  s.add("same_shape", s.tensor({2, 3}), s.mask({2, 3}), s.tensor({2, 3}));
  s.add("mask_broadcasts", s.tensor({2, 2}), s.mask({2}), s.tensor({5}));
  s.add("input_broadcasts", s.tensor({2}), s.mask({2, 2}), s.tensor({4}));
  s.add("source_used_up", s.tensor({2}), s.mask({2}), s.tensor({1}));
}

void some_zeros(SampleBuilder& s) {
  s.add("matrix", s.values({2, 2}, {0, 1.5, -2, 0}));
  s.add("scalar", s.values({}, {1}));
}

const ExpectedFailure kSparseIndicesIntoPlain = {
    .rule = "inplace_into_plain",
    .reason = "_gather_sparse_backward copies the index into a tensor from at::empty",
    .samples = "sparse_grad",
    .at = "aten::copy_"};

}  // namespace

CCT_REGISTER(indexing, registry) {
  registry.op("aten::gather")
      .samples(gathers)
      .samples(sparse_gathers)
      .expect(kSparseIndicesIntoPlain);
  registry.op("aten::gather_backward").samples(backward_of("aten::gather", gathers));
  registry.op("aten::_gather_sparse_backward")
      .samples(backward_of("aten::gather", sparse_gathers))
      .expect(kSparseIndicesIntoPlain)
      .expect(sparse_values_cut_off());
  registry.op("aten::index_select").samples(index_selections);
  registry.op("aten::index_select_backward")
      .samples(backward_of("aten::index_select", index_selections,
                           {{"self_sizes", saved_sizes("self")}}));
  registry.op("aten::take").samples([](SampleBuilder& s) {
    s.add("matrix", s.tensor({2, 3}), s.indices({2, 2}, /*below=*/6));
    s.add("scalar", s.tensor({}), integers({}, {-1}));
    s.add("empty_index", s.tensor({2}), s.indices({0}, /*below=*/2));
  });
  registry.op("aten::take_along_dim").samples([](SampleBuilder& s) {
    s.add("rows", s.tensor({2, 3}), s.indices({2, 2}, /*below=*/3), 1);
    s.add("broadcast", s.tensor({2, 3}), s.indices({1, 2}, /*below=*/3), 1);
    s.add("flattened", s.tensor({2, 3}), s.indices({2}, /*below=*/6));
  });

  registry.op("aten::index.Tensor").samples(integer_indices).samples([](SampleBuilder& s) {
    s.add("mask", s.tensor({3, 2}), OptionalTensors{s.mask({3})});
  });
  registry.op("aten::_unsafe_index.Tensor").samples(integer_indices);
  registry.op("aten::_unsafe_masked_index").samples([](SampleBuilder& s) {
    s.add("vector", s.tensor({3}), s.mask({4}), OptionalTensors{s.indices({4}, /*below=*/3)}, 0.5);
  });

  aliases(registry, {"aten::nonzero", "aten::nonzero_numpy", "aten::argwhere"}, some_zeros);
  registry.op("aten::nonzero_static").samples([](SampleBuilder& s) {
    s.add("padded", s.values({3}, {0, 1.5, 0}), kw("size", 2));
  });
}

CCT_REGISTER(masking, registry) {
  registry.op("aten::masked_select").samples(mask_selections);
  registry.op("aten::masked_select_backward")
      .samples(
          backward_of("aten::masked_select", mask_selections, {{"input", saved_argument("self")}}));
  registry.op("aten::masked_fill.Scalar").samples([](SampleBuilder& s) {
    s.add("same_shape", s.tensor({2, 3}), s.mask({2, 3}), 1.5);
    s.add("mask_broadcasts", s.tensor({2, 3}), s.mask({3}), 0);
    s.add("input_broadcasts", s.tensor({3}), s.mask({2, 3}), 0);
  });
  registry.op("aten::masked_fill.Tensor").samples([](SampleBuilder& s) {
    s.add("same_shape", s.tensor({2, 3}), s.mask({2, 3}), s.tensor({}));
    s.add("mask_broadcasts", s.tensor({2, 3}), s.mask({3}), s.tensor({}));
    s.add("scalar", s.tensor({}), s.mask({}), s.tensor({}));
  });
  registry.op("aten::masked_scatter").samples(mask_scatters);
  registry.op("aten::masked_scatter_backward")
      .samples(
          backward_of("aten::masked_scatter", mask_scatters, {{"sizes", saved_sizes("source")}}))
      .expect(derivative_throws(
          "mask_broadcasts,input_broadcasts,source_used_up",
          "its forward formula makes a tangent of the gradient's size, not of `sizes`",
          "forward_ad"));
}

}  // namespace cct::opinfo
