#include "modules/faults.h"
#include "modules/modules.h"

namespace cct::opinfo {
namespace {

constexpr Domain kUnitInterval{.low = 0.1, .high = 0.9};

template <class Module>
Entry loss_module(Registry& registry, const std::string& name,
                  std::function<Module()> make_module) {
  return module_entry(registry, name, std::move(make_module), {"input", "target"});
}

// Options that weigh each of three classes.
template <class Module, class Options>
std::function<Module()> weighted(const Options& options) {
  return [options] { return Module(Options(options).weight(at::tensor({0.5F, 2.0F, 1.25F}))); };
}

at::Tensor plus_or_minus_ones(const SampleBuilder& s) {
  return s.values({4}, {1, -1, -1, 1}).detach();
}

void regression(SampleBuilder& s) {
  s.add("matrix", s.tensor({2, 3}), s.tensor({2, 3}));
  s.add("scalar", s.tensor({}), s.tensor({}));
}

void probability_targets(SampleBuilder& s) {
  s.add("probabilities", s.tensor({2, 3}), s.tensor({2, 3}, kUnitInterval));
}

void classes(SampleBuilder& s) {
  s.add("classes", s.tensor({4, 3}), integers({4}, {2, 0, 1, 2}));
  s.add("no_batch", s.tensor({3}), integers({}, {1}));
}

void signed_targets(SampleBuilder& s) { s.add("signs", s.tensor({4}), plus_or_minus_ones(s)); }

void triplets(SampleBuilder& s) {
  s.add("batch", s.tensor({3, 4}), s.tensor({3, 4}), s.tensor({3, 4}));
}

}  // namespace

CCT_REGISTER(nn_regression_losses, registry) {
  loss_module(registry, "L1Loss", make<nn::L1Loss>())
      .samples(regression)
      .expect(lazy_has_no_zero_tensor());
  loss_module(registry, "MSELoss", make<nn::MSELoss>()).samples(regression);
  loss_module(registry, "MSELoss.unreduced", make<nn::MSELoss>(nn::MSELossOptions(torch::kNone)))
      .samples(regression);
  loss_module(registry, "HuberLoss", make<nn::HuberLoss>(nn::HuberLossOptions().delta(1.5)))
      .samples(regression);
  loss_module(registry, "SmoothL1Loss",
              make<nn::SmoothL1Loss>(nn::SmoothL1LossOptions(torch::kSum)))
      .samples(regression);
  loss_module(registry, "PoissonNLLLoss",
              make<nn::PoissonNLLLoss>(nn::PoissonNLLLossOptions().full(true)))
      .samples([](SampleBuilder& s) {
        s.add("counts", s.tensor({2, 3}), s.tensor({2, 3}, {.low = 0.2, .high = 4}));
      })
      .expect(tangent_written_in_place());
}

CCT_REGISTER(nn_classification_losses, registry) {
  loss_module(registry, "BCELoss", weighted<nn::BCELoss>(nn::BCELossOptions()))
      .samples([](SampleBuilder& s) {
        s.add("probabilities", s.tensor({2, 3}, kUnitInterval), s.tensor({2, 3}, kUnitInterval));
      })
      .expect(second_order_in_place("binary_cross_entropy_double_backward",
                                    "BinaryCrossEntropyBackwardBackward0"));
  loss_module<nn::BCEWithLogitsLoss>(registry, "BCEWithLogitsLoss", [] {
    return nn::BCEWithLogitsLoss(
        nn::BCEWithLogitsLossOptions().pos_weight(at::tensor({0.5F, 2.0F, 1.25F})));
  }).samples(probability_targets);
  loss_module(registry, "KLDivLoss", make<nn::KLDivLoss>(nn::KLDivLossOptions(torch::kBatchMean)))
      .samples(probability_targets);
  loss_module(registry, "NLLLoss", weighted<nn::NLLLoss>(nn::NLLLossOptions().ignore_index(0)))
      .samples([](SampleBuilder& s) {
        s.add("classes", s.tensor({4, 3}), integers({4}, {2, 0, 1, 2}));
        s.add("image", s.tensor({1, 3, 2, 2}), integers({1, 2, 2}, {2, 0, 1, 2}));
      });
  loss_module(registry, "CrossEntropyLoss", make<nn::CrossEntropyLoss>())
      .samples(classes)
      .samples(probability_targets);
  loss_module(registry, "CrossEntropyLoss.smoothed",
              weighted<nn::CrossEntropyLoss>(nn::CrossEntropyLossOptions().label_smoothing(0.2)))
      .samples(classes)
      .expect(written_in_place(
          "aten::masked_fill_.Scalar",
          "cross_entropy_loss_label_smoothing masks a term of the input in place, by the target"))
      .expect(lazy_throws("backward",
                          "lazy computes a float32 scalar times a number in float64, which "
                          "nll_loss_backward then refuses"));
  loss_module(registry, "MultiLabelSoftMarginLoss",
              weighted<nn::MultiLabelSoftMarginLoss>(nn::MultiLabelSoftMarginLossOptions()))
      .samples(probability_targets);
  module_entry(registry, "CTCLoss", make<nn::CTCLoss>(),
               {"log_probs", "targets", "input_lengths", "target_lengths"})
      .samples([](SampleBuilder& s) {
        const at::Tensor log_probs = s.constant({4, 2, 3}).log_softmax(2).requires_grad_();
        s.add("batch", log_probs, integers({2, 2}, {1, 2, 2, 1}), integers({2}, {4, 3}),
              integers({2}, {2, 1}));
      })
      .nonsmooth("the gradient is that of the logits, not of the log-probabilities");

  const auto adaptive = nn::AdaptiveLogSoftmaxWithLossOptions(4, 5, /*cutoffs=*/{2}).div_value(2);
  const auto output_and_loss = [](nn::AdaptiveLogSoftmaxWithLossImpl& softmax,
                                  const at::Tensor& input, const at::Tensor& target) {
    const nn::ASMoutput result = softmax.forward(input, target);
    return std::tuple(result.output, at::scalar_tensor(result.loss, input.options()));
  };
  add_module(registry, module_subject("nn.AdaptiveLogSoftmaxWithLoss",
                                      make<nn::AdaptiveLogSoftmaxWithLoss>(adaptive),
                                      output_and_loss, {"input", "target"}))
      .samples([](SampleBuilder& s) {
        // The loss is a double, which no gradient can come back through.
        s.add("classes", s.tensor({3, 4}), integers({3}, {4, 0, 2})).unused_outputs({1});
      })
      .dtypes(kFloatOnly)
      .expect(written_in_place(
          "aten::index_copy_,aten::add_.Tensor",
          "forward gathers the clusters' results into tensors from new_zeros and new_empty"))
      .expect({.rule = "item", .reason = "forward returns the loss as a double"})
      .expect(tangent_written_in_place());
}

CCT_REGISTER(nn_margin_losses, registry) {
  loss_module(registry, "HingeEmbeddingLoss", make<nn::HingeEmbeddingLoss>())
      .samples(signed_targets);
  loss_module(registry, "SoftMarginLoss", make<nn::SoftMarginLoss>()).samples(signed_targets);
  loss_module(registry, "MultiMarginLoss",
              weighted<nn::MultiMarginLoss>(nn::MultiMarginLossOptions().p(2)))
      .samples(classes);
  loss_module(registry, "MultiLabelMarginLoss", make<nn::MultiLabelMarginLoss>())
      .samples([](SampleBuilder& s) {
        s.add("labels", s.tensor({2, 3}), integers({2, 3}, {2, 0, -1, 1, -1, -1}));
      });

  const Names pair = {"input1", "input2", "target"};
  module_entry(registry, "CosineEmbeddingLoss", make<nn::CosineEmbeddingLoss>(), pair)
      .samples([](SampleBuilder& s) {
        s.add("signs", s.tensor({4, 3}), s.tensor({4, 3}), plus_or_minus_ones(s));
      });
  module_entry(registry, "MarginRankingLoss",
               make<nn::MarginRankingLoss>(nn::MarginRankingLossOptions().margin(0.5)), pair)
      .samples([](SampleBuilder& s) {
        s.add("signs", s.tensor({4}), s.tensor({4}), plus_or_minus_ones(s));
      });

  const Names triplet = {"anchor", "positive", "negative"};
  module_entry(registry, "TripletMarginLoss",
               make<nn::TripletMarginLoss>(nn::TripletMarginLossOptions().swap(true)), triplet)
      .samples(triplets);
  module_entry(registry, "TripletMarginWithDistanceLoss", make<nn::TripletMarginWithDistanceLoss>(),
               triplet)
      .samples(triplets);
}

}  // namespace cct::opinfo
