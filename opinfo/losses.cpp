#include <ATen/core/Reduction.h>
#include <cct/cct.h>

#include "families/backward.h"
#include "families/faults.h"
#include "families/shared_samples.h"

namespace cct::opinfo {
namespace {

constexpr int64_t kNoReduction = at::Reduction::None;
constexpr int64_t kMeanReduction = at::Reduction::Mean;
constexpr int64_t kSumReduction = at::Reduction::Sum;

using Operands = std::function<Arguments(SampleBuilder&)>;

// A sample for each reduction.
Samples each_reduction(Operands operands) {
  return [operands = std::move(operands)](SampleBuilder& s) {
    for (const auto& [name, reduction] :
         {std::pair("mean", kMeanReduction), std::pair("sum", kSumReduction),
          std::pair("none", kNoReduction)}) {
      Arguments args = operands(s);
      args.push_back(kw("reduction", reduction));
      s.add_arguments(name, std::move(args));
    }
  };
}

Entry loss(Registry& registry, const std::string& name, const Operands& operands) {
  return registry.op(name).real_only().samples(each_reduction(operands));
}

Entry loss_backward(Registry& registry, const std::string& forward, const Operands& operands) {
  return registry.op(forward + "_backward")
      .real_only()
      .samples(backward_of(forward, each_reduction(operands)));
}

Arguments prediction_and_target(SampleBuilder& s) { return {s.tensor({2, 3}), s.tensor({2, 3})}; }

Arguments two_probabilities(SampleBuilder& s) {
  return {s.tensor({2, 3}, kProbability), s.tensor({2, 3}, kProbability)};
}

Arguments scores_and_classes(SampleBuilder& s) {
  return {s.tensor({3, 4}), s.indices({3}, /*below=*/4)};
}

// Each row of labels ends at its first -1.
Arguments scores_and_labels(SampleBuilder& s) {
  return {s.tensor({2, 3}), integers({2, 3}, {2, 0, -1, 1, -1, 0})};
}

at::Tensor signs(SampleBuilder& s) { return s.values({3}, {1, -1, -1}).detach(); }

Arguments scores_and_signs(SampleBuilder& s) { return {s.tensor({3}), signs(s)}; }

// A loss between two tensors that broadcast together.
Entry distance_loss(Registry& registry, const std::string& name) {
  return loss(registry, name, prediction_and_target)
      .traits({.shape = ShapeRule::Broadcast, .domains = {Domain{}, Domain{}}})
      .samples([](SampleBuilder& s) {
        s.add("broadcast", s.tensor({2, 3}), s.tensor({3}));
        s.add("scalar", s.tensor({}), s.tensor({}));
        s.add("empty", s.tensor({0}), s.tensor({0}), kSumReduction);
      });
}

// Scores for three classes at each of `places`, the first of which is the batch.
Samples class_losses(const Ints& places) {
  return [places](SampleBuilder& s) {
    Ints sizes = places;
    sizes.insert(sizes.begin() + 1, 3);
    const at::Tensor target = integers(places, {0, 2, 1, 2});
    const auto weight = [&] { return s.constant({3}, kPositive); };
    s.add("mean", s.tensor(sizes), target, none, kMeanReduction, /*ignore_index=*/-100);
    s.add("weighted_mean", s.tensor(sizes), target, weight(), kMeanReduction, /*ignore_index=*/1);
    s.add("sum", s.tensor(sizes), target, none, kSumReduction, /*ignore_index=*/2);
    s.add("weighted_none", s.tensor(sizes), target, weight(), kNoReduction, /*ignore_index=*/1);
  };
}

void cross_entropies(SampleBuilder& s) {
  const auto weight = [&] { return s.constant({3}, kPositive); };
  const at::Tensor classes = integers({2}, {2, 0});
  s.add("unbatched", s.tensor({3}), integers({}, {1}));
  s.add("empty_batch", s.tensor({0, 3}), s.indices({0}, /*below=*/3), none, kSumReduction);
  s.add("smoothed", s.tensor({2, 3}), classes, kw("label_smoothing", 0.2));
  s.add("smoothed_weighted", s.tensor({2, 3}), classes, weight(), kw("ignore_index", 0),
        kw("label_smoothing", 0.2));
  s.add("smoothed_none", s.tensor({2, 3}), classes, none, kNoReduction, kw("label_smoothing", 0.2));
  s.add("probabilities", s.tensor({2, 3}), s.tensor({2, 3}, kProbability));
  s.add("probabilities_weighted", s.tensor({2, 3}), s.tensor({2, 3}, kProbability), weight(),
        kSumReduction, kw("label_smoothing", 0.2));
}

Samples alignments(bool lengths_as_tensors) {
  return [lengths_as_tensors](SampleBuilder& s) {
    const auto lengths = [&](const Ints& values) {
      return lengths_as_tensors ? Argument(integers({2}, values)) : Argument(values);
    };
    const auto log_probs = [&] { return s.constant({4, 2, 3}).log_softmax(2).requires_grad_(); };
    s.add("padded", log_probs(), integers({2, 2}, {1, 2, 2, 1}), lengths({4, 3}), lengths({2, 1}));
    s.add("impossible", log_probs(), integers({3}, {1, 1, 2}), lengths({2, 4}), lengths({2, 1}),
          kw("zero_infinity", true));
    if (takes(s, "reduction")) {
      s.add("sum", log_probs(), integers({3}, {0, 1, 1}), lengths({4, 3}), lengths({2, 1}),
            /*blank=*/2, kSumReduction);
    }
  };
}

Entry ctc_loss(Registry& registry, const std::string& name) {
  return registry.op(name)
      .real_only()
      .nonsmooth("the formula assumes normalized log-probabilities, which finite differences leave")
      .samples(alignments(name.ends_with(".Tensor")));
}

const ExpectedFailure kMeanOverTargetSize =
    wrong_gradient("broadcast",
                   "the formula for target calls the backward kernel with target as its input, so "
                   "a mean divides by target's size and not the broadcast size",
                   "target");

const ExpectedFailure kCrossEntropyTermsInPlace = {
    .rule = "inplace_into_plain",
    .reason = "binary_cross_entropy_double_backward multiplies by the gradients in place",
    .at = "aten::mul_.Tensor"};

const ExpectedFailure kPlainTemporary = {
    .rule = "out_into_plain",
    .reason = "the out= composite passes a temporary from at::empty as its kernel's second output",
    .checks = "operator",
    .variants = "out"};

const ExpectedFailure kResizedTemporary = {
    .rule = "resize",
    .reason = "the out= composite passes an empty temporary as its kernel's second output",
    .checks = "operator",
    .variants = "out"};

const ExpectedFailure kGradientInInputLayout =
    derivative_throws("mean+channels_last",
                      "nll_loss2d_backward allocates its result in the input's layout, and then "
                      "requires it to be contiguous");

}  // namespace

CCT_REGISTER(losses, registry) {
  distance_loss(registry, "aten::l1_loss");
  distance_loss(registry, "aten::mse_loss").expect(kMeanOverTargetSize);
  distance_loss(registry, "aten::huber_loss")
      .samples(
          [](SampleBuilder& s) { s.add("delta", s.tensor({4}), s.tensor({4}), kw("delta", 0.5)); })
      .expect(kMeanOverTargetSize);
  distance_loss(registry, "aten::smooth_l1_loss")
      .samples([](SampleBuilder& s) {
        s.add("beta_zero", s.tensor({4}), s.tensor({4}), kw("beta", 0.0));
      })
      .expect(kMeanOverTargetSize);

  loss_backward(registry, "aten::mse_loss", prediction_and_target)
      .expect(derivative_throws("mean+grad_*",
                                "mse_loss_double_backward divides in place, and the tangent of an "
                                "input that has none is an immutable zero tensor",
                                "forward_ad"));
  loss_backward(registry, "aten::huber_loss", prediction_and_target);
  loss_backward(registry, "aten::smooth_l1_loss", prediction_and_target);

  const Samples weighted_probabilities = [](SampleBuilder& s) {
    s.add("weighted", s.tensor({2, 3}, kProbability), s.tensor({2, 3}, kProbability),
          s.constant({3}, kPositive));
  };
  loss(registry, "aten::binary_cross_entropy", two_probabilities)
      .samples(weighted_probabilities)
      .expect(kCrossEntropyTermsInPlace);
  loss_backward(registry, "aten::binary_cross_entropy", two_probabilities)
      .samples(backward_of("aten::binary_cross_entropy", weighted_probabilities))
      .expect(kCrossEntropyTermsInPlace);
  loss(registry, "aten::binary_cross_entropy_with_logits", two_probabilities)
      .samples(weighted_probabilities)
      .samples([](SampleBuilder& s) {
        s.add("pos_weight", s.tensor({2, 3}), s.tensor({2, 3}, kProbability),
              kw("pos_weight", s.constant({3}, kPositive)));
      });
  loss(registry, "aten::kl_div", two_probabilities).samples([](SampleBuilder& s) {
    s.add("log_target", s.tensor({3}), s.tensor({3}), kw("log_target", true));
  });
  registry.op("aten::poisson_nll_loss").real_only().samples([](SampleBuilder& s) {
    s.add("log_input", s.tensor({4}), s.tensor({4}, kPositive), true, false, 1e-8, kMeanReduction);
    s.add("full", s.tensor({4}, kPositive), s.tensor({4}, kPositive), false, true, 1e-8,
          kSumReduction);
  });
}

CCT_REGISTER(margin_losses, registry) {
  loss(registry, "aten::soft_margin_loss", scores_and_signs);
  loss_backward(registry, "aten::soft_margin_loss", scores_and_signs);
  loss(registry, "aten::hinge_embedding_loss", scores_and_signs);
  loss(registry, "aten::margin_ranking_loss",
       [](SampleBuilder& s) { return Arguments{s.tensor({3}), s.tensor({3}), signs(s), 0.5}; });
  registry.op("aten::cosine_embedding_loss").real_only().samples([](SampleBuilder& s) {
    s.add("batch", s.tensor({3, 3}), s.tensor({3, 3}), signs(s), -0.5);
    s.add("unbatched", s.tensor({3}), s.constant({3}), s.values({}, {1}).detach(), 0.0,
          kNoReduction);
  });
  registry.op("aten::triplet_margin_loss").real_only().samples([](SampleBuilder& s) {
    s.add("batch", s.tensor({2, 3}), s.tensor({2, 3}), s.constant({2, 3}));
    s.add("swap", s.constant({2, 3}), s.constant({2, 3}), s.tensor({2, 3}), kw("p", 3.0),
          kw("swap", true), kw("reduction", kNoReduction));
  });

  loss(registry, "aten::multi_margin_loss", scores_and_classes).samples([](SampleBuilder& s) {
    s.add("squared_weighted", s.tensor({4}), s.indices({}, /*below=*/4), 2, 0.5,
          s.constant({4}, kPositive));
  });
  loss_backward(registry, "aten::multi_margin_loss", scores_and_classes);
  loss(registry, "aten::multilabel_margin_loss", scores_and_labels)
      .expect(kPlainTemporary)
      .expect(kResizedTemporary);
  loss(registry, "aten::multilabel_margin_loss_forward", scores_and_labels);
  registry.op("aten::multilabel_margin_loss_backward")
      .real_only()
      .samples(backward_of("aten::multilabel_margin_loss_forward",
                           each_reduction(scores_and_labels), {{"is_target", saved_output(1)}}));
}

CCT_REGISTER(class_losses, registry) {
  for (const auto& [name, places] :
       {std::pair("aten::nll_loss", Ints{4}), std::pair("aten::nll_loss2d", Ints{2, 1, 2})}) {
    const Samples samples = class_losses(places);
    const std::string kernel = c10::str(name, "_forward");
    const Entry composite = registry.op(name)
                                .real_only()
                                .samples(first_of(samples))
                                .expect(kPlainTemporary)
                                .expect(kResizedTemporary);
    const Entry forward = registry.op(kernel).real_only().samples(samples);
    registry.op(c10::str(name, "_backward"))
        .real_only()
        .samples(backward_of(kernel, samples, {{"total_weight", saved_output(1)}}));
    if (places.size() > 1) {
      composite.expect(kGradientInInputLayout);
      forward.expect(kGradientInInputLayout);
    }
  }
  registry.op("aten::nll_loss_nd").real_only().samples(class_losses({2, 2}));
  registry.op("aten::cross_entropy_loss")
      .real_only()
      .samples(class_losses({4}))
      .samples(cross_entropies)
      .expect({.rule = "inplace_into_plain",
               .reason = "cross_entropy_loss_label_smoothing fills in place, by the target's mask, "
                         "a loss made from the input alone",
               .samples = "smoothed*",
               .at = "aten::masked_fill_.Scalar"});

  ctc_loss(registry, "aten::ctc_loss.IntList").expect(filled_through_a_pointer());
  ctc_loss(registry, "aten::ctc_loss.Tensor");
  ctc_loss(registry, "aten::_ctc_loss");
  ctc_loss(registry, "aten::_ctc_loss.Tensor");
}

}  // namespace cct::opinfo
