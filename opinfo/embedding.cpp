#include <cct/cct.h>

#include "families/backward.h"
#include "families/faults.h"
#include "families/shared_samples.h"
#include "families/smoothness.h"

namespace cct::opinfo {
namespace {

constexpr int64_t kBagSum = 0;
constexpr int64_t kBagMean = 1;
constexpr int64_t kBagMax = 2;
constexpr const char* kAlteredGradient = "this option alters the gradient on purpose";

void dense_lookups(SampleBuilder& s) {
  s.add("matrix", s.tensor({3, 2}), s.indices({2, 2}, /*below=*/3));
  s.add("scalar", s.tensor({3, 2}), s.indices({}, /*below=*/3));
  s.add("empty", s.tensor({3, 2}), s.indices({0}, /*below=*/3));
  s.add("padding", s.tensor({3, 2}), integers({3}, {1, 0, 1}), /*padding_idx=*/0);
  s.add("by_frequency", s.tensor({3, 2}), integers({3}, {1, 0, 1}), kw("scale_grad_by_freq", true));
}

void sparse_lookups(SampleBuilder& s) {
  s.add("sparse", s.tensor({3, 2}), s.indices({2}, /*below=*/3), kw("sparse", true));
}

Samples lookup_backwards(Samples lookups) {
  return backward_of("aten::embedding", std::move(lookups),
                     {{"num_weights", saved_size("weight", 0)}});
}

// Three bags, of which the second is empty.
SampleBuilder::Added add_bags(SampleBuilder& s, const char* name, int64_t mode,
                              const Argument& weights = none, bool sparse = false) {
  Arguments args = {s.tensor({3, 2}),
                    integers({4}, {2, 0, 1, 2}),
                    integers({3}, {0, 2, 2}),
                    /*scale_grad_by_freq=*/false,
                    mode,
                    sparse,
                    weights,
                    /*include_last_offset=*/false};
  if (takes(s, "padding_idx")) args.emplace_back(-1);
  return s.add_arguments(name, std::move(args));
}

void summed_bags(SampleBuilder& s) { add_bags(s, "sum", kBagSum); }

void averaged_bags(SampleBuilder& s) { add_bags(s, "mean", kBagMean); }

void sparse_bags(SampleBuilder& s) { add_bags(s, "sparse", kBagMean, none, /*sparse=*/true); }

void weighted_bags(SampleBuilder& s) { add_bags(s, "weighted", kBagSum, s.tensor({4})); }

void bags(SampleBuilder& s) {
  summed_bags(s);
  averaged_bags(s);
  add_bags(s, "max", kBagMax);
  weighted_bags(s);
  sparse_bags(s);
}

Samples bag_backwards(Samples samples) {
  return backward_of("aten::_embedding_bag", std::move(samples),
                     {{"offset2bag", saved_output(1)},
                      {"bag_size", saved_output(2)},
                      {"maximum_indices", saved_output(3)},
                      {"num_weights", saved_size("weight", 0)}});
}

constexpr const char* kAmbiguousReshape =
    "embedding_dense_double_backward reshapes to a size of -1, which is ambiguous with no indices";

}  // namespace

CCT_REGISTER(embedding, registry) {
  const auto op = [&](const char* name) { return registry.op(name).real_only(); };

  op("aten::embedding")
      .nonsmooth(kAlteredGradient,
                 [](const Stack& args) { return args[2].toInt() >= 0 || args[3].toBool(); })
      .samples(dense_lookups)
      .samples(sparse_lookups)
      .expect(derivative_throws("empty", kAmbiguousReshape, "double_backward,gradcheck"));
  op("aten::embedding_backward").samples(lookup_backwards(first_of(dense_lookups)));
  op("aten::embedding_dense_backward")
      .samples(lookup_backwards(dense_lookups))
      .expect(derivative_throws("empty", kAmbiguousReshape))
      .expect(wrong_gradient("by_frequency",
                             "embedding_dense_double_backward ignores scale_grad_by_freq"));
  op("aten::embedding_sparse_backward")
      .samples(lookup_backwards(sparse_lookups))
      .expect(sparse_values_cut_off());
  op("aten::embedding_renorm_").samples([](SampleBuilder& s) {
    s.add("rows", s.constant({3, 2}), s.indices({2}, /*below=*/3), /*max_norm=*/1.0,
          /*norm_type=*/2.0);
  });

  op("aten::_rowwise_prune")
      .samples([](SampleBuilder& s) { s.add("rows", s.constant({3, 2}), s.mask({3}), at::kLong); })
      .expect(reads_values("data_ptr", "which rows to keep"));

  const auto bag = [&](const char* name) {
    return op(name).nonsmooth(kAlteredGradient, is_set(3));
  };
  bag("aten::_embedding_bag")
      .samples(bags)
      .expect(derivative_throws("sum+strided",
                                "the forward kernel reads strided indices as if they were "
                                "contiguous, and the backward refuses them"));
  bag("aten::embedding_bag").samples(summed_bags).samples(weighted_bags);
  bag("aten::embedding_bag.padding_idx").samples([](SampleBuilder& s) {
    s.add("last_offset", s.tensor({3, 2}), integers({4}, {2, 0, 1, 2}), integers({3}, {0, 2, 4}),
          false, kBagMean, false, none, /*include_last_offset=*/true, /*padding_idx=*/0);
    s.add("weighted_padding", s.tensor({3, 2}), integers({3}, {2, 0, 1}), integers({2}, {0, 2}),
          false, kBagSum, false, s.tensor({3}), false, /*padding_idx=*/0);
    s.add("by_frequency", s.tensor({3, 2}), integers({3}, {2, 0, 2}), integers({2}, {0, 2}),
          /*scale_grad_by_freq=*/true, kBagSum, false, none, false, none);
  });
  op("aten::_embedding_bag_backward").samples(bag_backwards(summed_bags));
  op("aten::_embedding_bag_dense_backward").samples(bag_backwards(averaged_bags));
  op("aten::_embedding_bag_sparse_backward")
      .samples(bag_backwards(sparse_bags))
      .expect(sparse_values_cut_off())
      .expect(
          {.rule = "inplace_into_plain",
           .reason = "_embedding_bag_sparse_backward scales the gradient by the bag sizes in place",
           .at = "aten::mul_.Tensor"});
  op("aten::_embedding_bag_per_sample_weights_backward").samples(bag_backwards(weighted_bags));
}

}  // namespace cct::opinfo
