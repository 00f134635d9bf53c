#include "modules/faults.h"
#include "modules/modules.h"

namespace cct::opinfo {
namespace {

void vector_pairs(SampleBuilder& s) { s.add("batch", s.tensor({3, 4}), s.tensor({3, 4})); }

void tokens(SampleBuilder& s) { s.add("repeats", integers({2, 3}, {0, 2, 2, 4, 1, 0})); }

void module_bags(SampleBuilder& s) {
  tokens(s);
  s.add("offsets", integers({5}, {0, 2, 2, 4, 1}), integers({3}, {0, 2, 2}));
}

template <class Module>
void add_dropout(Registry& registry, const std::string& name, const Ints& sizes) {
  for (const Entry& entry : train_and_eval(registry, name, make<Module>(0.4))) {
    entry.samples(batch(sizes));
  }
}

}  // namespace

CCT_REGISTER(nn_linear, registry) {
  module_entry(registry, "Identity", make<nn::Identity>()).samples(batch({2, 3}));
  module_entry(registry, "Linear", make<nn::Linear>(3, 2))
      .samples(batch_and_item({4, 3}))
      .samples([](SampleBuilder& s) {
        s.add("sequence", s.tensor({2, 4, 3}));
        s.add("empty_batch", s.tensor({0, 3}));
      })
      .expect(bias_added_in_place())
      .expect(tangent_written_in_place());
  module_entry(registry, "Linear.no_bias", make<nn::Linear>(nn::LinearOptions(3, 2).bias(false)))
      .samples(batch({4, 3}));
  module_entry(registry, "Bilinear", make<nn::Bilinear>(4, 4, 2), {"input1", "input2"})
      .samples(vector_pairs)
      .dtypes(kFloatOnly);
  module_entry(registry, "Flatten", make<nn::Flatten>()).samples(batch({2, 3, 2}));
  module_entry(registry, "Unflatten", make<nn::Unflatten>(1, Ints{2, 3})).samples(batch({2, 6}));
  module_entry(registry, "CosineSimilarity", make<nn::CosineSimilarity>(), {"input1", "input2"})
      .samples(vector_pairs);
  module_entry(registry, "PairwiseDistance", make<nn::PairwiseDistance>(), {"input1", "input2"})
      .samples(vector_pairs);
  module_entry<nn::Sequential>(registry, "Sequential",
                               [] {
                                 return nn::Sequential(
                                     nn::Linear(3, 4), nn::Tanh(),
                                     nn::Linear(nn::LinearOptions(4, 2).bias(false)));
                               })
      .samples(batch({2, 3}))
      .dtypes(kFloatOnly);
}

CCT_REGISTER(nn_embedding, registry) {
  module_entry(registry, "Embedding", make<nn::Embedding>(5, 3)).samples(tokens);
  module_entry(
      registry, "Embedding.padded",
      make<nn::Embedding>(nn::EmbeddingOptions(5, 3).padding_idx(0).scale_grad_by_freq(true)))
      .samples(tokens)
      .nonsmooth("the gradient leaves the padding row out, and is scaled by frequency");

  const Names names = {"input", "offsets", "per_sample_weights"};
  const auto bag = [](const nn::EmbeddingBagMode& mode) {
    return make<nn::EmbeddingBag>(nn::EmbeddingBagOptions(5, 3).mode(mode));
  };
  module_entry(registry, "EmbeddingBag", bag(torch::kMean), names).samples(module_bags);
  module_entry(registry, "EmbeddingBag.max", bag(torch::kMax), names).samples(module_bags);
  module_entry(registry, "EmbeddingBag.sum", bag(torch::kSum), names).samples([](SampleBuilder& s) {
    s.add("weighted", integers({4}, {0, 2, 2, 4}), integers({2}, {0, 3}), s.tensor({4}));
  });
}

CCT_REGISTER(nn_dropout, registry) {
  add_dropout<nn::Dropout>(registry, "Dropout", {4, 6});
  add_dropout<nn::Dropout2d>(registry, "Dropout2d", {3, 4, 2, 2});
  add_dropout<nn::Dropout3d>(registry, "Dropout3d", {3, 4, 1, 2, 2});
  add_dropout<nn::AlphaDropout>(registry, "AlphaDropout", {4, 6});
  add_dropout<nn::FeatureAlphaDropout>(registry, "FeatureAlphaDropout", {3, 4, 2});
}

}  // namespace cct::opinfo
