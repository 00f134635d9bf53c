#include <cct/cct.h>

#include "families/backward.h"
#include "families/faults.h"
#include "families/shared_samples.h"

namespace cct::opinfo {
namespace {

constexpr double kMomentum = 0.1;
constexpr double kEpsilon = 1e-3;
constexpr const char* kSavedStatistics =
    "the formula differentiates through the saved statistics, which finite differences hold fixed";

at::Tensor running_variance(SampleBuilder& s) { return s.constant({2}, kPositive); }

struct BatchNorm {
  bool affine = false;
  bool running = false;
  bool training = true;
};

// The batch norm operators differ in which of these arguments they take.
void add_batch_norm(SampleBuilder& s, const char* name, const Ints& sizes, const BatchNorm& form) {
  Arguments args = {s.tensor(sizes)};
  const auto offer = [&](const char* argument, const Argument& value, bool present = true) {
    if (takes(s, argument)) args.push_back(kw(argument, present ? value : Argument(none)));
  };
  offer("weight", s.tensor({2}), form.affine);
  offer("bias", s.constant({2}), form.affine);
  offer("running_mean", s.constant({2}), form.running);
  offer("running_var", running_variance(s), form.running);
  offer("training", form.training);
  offer("use_input_stats", form.training);
  offer("momentum", kMomentum);
  offer("eps", kEpsilon);
  offer("cudnn_enabled", false);
  s.add_arguments(name, std::move(args));
}

void batch_statistics(SampleBuilder& s) {
  add_batch_norm(s, "image", {2, 2, 1, 3}, {});
  add_batch_norm(s, "affine", {2, 2, 3}, {.affine = true});
}

void running_statistics(SampleBuilder& s) {
  add_batch_norm(s, "running", {2, 2, 1, 3}, {.affine = true, .running = true});
}

void unweighted(SampleBuilder& s) { add_batch_norm(s, "unweighted", {3, 2}, {.running = true}); }

void evaluation(SampleBuilder& s) {
  add_batch_norm(s, "evaluation", {2, 2, 3}, {.affine = true, .running = true, .training = false});
}

void batch_norms(SampleBuilder& s) {
  batch_statistics(s);
  running_statistics(s);
  evaluation(s);
}

void layer_norms(SampleBuilder& s) {
  s.add("plain", s.tensor({2, 4}), Ints{4}, none, none, kEpsilon);
  s.add("affine", s.tensor({2, 2, 2}), Ints{2, 2}, s.tensor({2, 2}), s.tensor({2, 2}), kEpsilon);
  s.add("bias_only", s.tensor({4}), Ints{4}, none, s.tensor({4}), kEpsilon);
  s.add("empty_batch", s.tensor({0, 3}), Ints{3}, s.tensor({3}), none, kEpsilon);
}

void native_group_norms(SampleBuilder& s) {
  s.add("plain", s.tensor({2, 4, 2}), none, none, /*N=*/2, /*C=*/4, /*HxW=*/2, /*group=*/2,
        kEpsilon);
  s.add("affine", s.tensor({1, 2, 2, 2}), s.tensor({2}), s.tensor({2}), /*N=*/1, /*C=*/2, /*HxW=*/4,
        /*group=*/1, kEpsilon);
}

void rms_norms(SampleBuilder& s) {
  s.add("weighted", s.tensor({2, 3}), Ints{3}, s.tensor({3}), kEpsilon);
  s.add("plain", s.tensor({2, 2}), Ints{2, 2}, none, none);
}

void weight_norms(SampleBuilder& s) {
  s.add("first_dim", s.tensor({2, 3}, kNonzero), s.tensor({2, 1}, kNonzero), 0);
  s.add("last_dim", s.tensor({2, 3}, kNonzero), s.tensor({1, 3}, kNonzero), 1);
}

Samples weight_norm_backwards() {
  return backward_of("aten::_weight_norm_interface", weight_norms,
                     {{"saved_v", saved_argument("v")},
                      {"saved_g", saved_argument("g")},
                      {"saved_norms", saved_output(1)}});
}

const ExpectedFailure kBatchNormTermsInPlace = {
    .rule = "inplace_into_plain",
    .reason = "batchnorm_double_backward sums in place terms that depend on different inputs",
    .at = "aten::add_.Tensor,aten::sub_.Tensor",
    .node = "*BatchNormBackwardBackward0"};

const ExpectedFailure kLayerNormTermsInPlace = {
    .rule = "inplace_into_plain",
    .reason = "layer_norm_double_backward sums in place terms that depend on different inputs",
    .at = "aten::add_.Tensor,aten::sub_.Tensor",
    .node = "NativeLayerNormBackwardBackward0"};

const ExpectedFailure kBackwardNeedsWeight = derivative_throws(
    "unweighted", "the weight is optional here, but batch_norm_backward requires it");

const ExpectedFailure kBiasNeedsWeight = derivative_throws(
    "bias_only", "layer_norm_double_backward prepares the bias's term only when there is a weight",
    "double_backward,gradcheck");

const ExpectedFailure kNormsTakenAsConstant =
    wrong_gradient("*",
                   "_weight_norm_interface's formula ignores the gradient of the saved norms, so "
                   "second derivatives miss their dependence on v",
                   "v");

}  // namespace

CCT_REGISTER(normalization, registry) {
  const auto op = [&](const char* name) { return registry.op(name).real_only(); };
  const auto batch_norm = [&](const char* name) { return op(name).expect(kBatchNormTermsInPlace); };
  const auto layer_norm = [&](const char* name) { return op(name).expect(kLayerNormTermsInPlace); };

  batch_norm("aten::native_batch_norm").samples(batch_norms);
  batch_norm("aten::batch_norm").samples(batch_norms).samples([](SampleBuilder& s) {
    add_batch_norm(s, "empty_batch", {0, 2}, {.affine = true});
  });
  batch_norm("aten::instance_norm").samples(batch_norms);
  batch_norm("aten::_batch_norm_impl_index").samples(first_of(batch_statistics));
  batch_norm("aten::_native_batch_norm_legit").samples(running_statistics).samples(evaluation);
  batch_norm("aten::_native_batch_norm_legit.no_stats").samples(batch_statistics);
  batch_norm("aten::_native_batch_norm_legit_no_training").samples(running_statistics);
  batch_norm("aten::_batch_norm_with_update")
      .samples(running_statistics)
      .samples(unweighted)
      .expect(kBackwardNeedsWeight);
  batch_norm("aten::_batch_norm_no_update")
      .samples(running_statistics)
      .samples(unweighted)
      .expect(kBackwardNeedsWeight);
  batch_norm("aten::native_batch_norm_backward")
      .nonsmooth(kSavedStatistics)
      .samples(backward_of("aten::native_batch_norm", batch_statistics,
                           {{"save_mean", saved_output(1)},
                            {"save_invstd", saved_output(2)},
                            {"train", saved_argument("training")}}))
      .samples([](SampleBuilder& s) {
        s.add("evaluation", s.tensor({3, 2}), s.tensor({3, 2}), s.tensor({2}), s.constant({2}),
              running_variance(s), none, none, /*train=*/false, kEpsilon, Bools{true, true, false});
      });
  batch_norm("aten::batch_norm_backward").nonsmooth(kSavedStatistics).samples([](SampleBuilder& s) {
    s.add("training", s.tensor({3, 2}), s.constant({3, 2}), s.constant({2}), none, none,
          s.constant({2}), running_variance(s), /*update=*/true, kEpsilon,
          Bools{true, false, false},
          /*reserve=*/s.constant({0}));
  });
  batch_norm("aten::_batch_norm_impl_index_backward")
      .nonsmooth(kSavedStatistics)
      .samples([](SampleBuilder& s) {
        s.add("training", /*impl_index=*/0, s.constant({3, 2}), s.tensor({3, 2}), none, none, none,
              s.constant({2}), running_variance(s), /*train=*/true, kEpsilon,
              Bools{true, false, false},
              /*reservedSpace=*/s.constant({0}));
      });

  layer_norm("aten::native_layer_norm").samples(layer_norms).expect(kBiasNeedsWeight);
  layer_norm("aten::layer_norm").samples(layer_norms).expect(kBiasNeedsWeight);
  layer_norm("aten::native_layer_norm_backward")
      .nonsmooth(kSavedStatistics)
      .samples(backward_of("aten::native_layer_norm", first_of(layer_norms),
                           {{"mean", saved_output(1)}, {"rstd", saved_output(2)}}));
  op("aten::native_group_norm")
      .samples(native_group_norms)
      .expect({.rule = "inplace_into_plain",
               .reason = "infinitely_differentiable_native_group_norm_backward adds the gradients "
                         "of the statistics with add_",
               .checks = "backward,double_backward",
               .node = "NativeGroupNormBackward0",
               .until = "2.8"})
      .expect({.rule = "gradient_mismatch",
               .reason = "the formula returns nothing if only the statistics have gradients",
               .checks = "gradcheck",
               .samples = "plain+output1,plain+output2",
               .until = "2.8"});
  op("aten::native_group_norm_backward")
      .samples(backward_of("aten::native_group_norm", first_of(native_group_norms),
                           {{"mean", saved_output(1)}, {"rstd", saved_output(2)}}));
  op("aten::group_norm")
      .samples([](SampleBuilder& s) {
        s.add("image", s.tensor({1, 4, 1, 2}), 2);
        s.add("weighted", s.tensor({2, 2, 2}), 1, s.tensor({2}));
        s.add("bias_only", s.tensor({2, 2, 2}), 1, none, s.tensor({2}));
        s.add("empty_batch", s.tensor({0, 2, 2}), 1, s.tensor({2}));
      })
      .expect({.rule = "error",
               .reason = "the backward takes its options from the weight, which may be absent",
               .checks = "backward,double_backward,gradcheck",
               .samples = "bias_only",
               .until = "2.8"})
      .expect({.rule = "error",
               .reason = "group_norm_jvp takes a view that a channels-last input does not have",
               .checks = "forward_ad",
               .samples = "image+channels_last",
               .until = "2.8"});
  op("aten::rms_norm").samples(rms_norms);
  op("aten::_fused_rms_norm").since("2.9").samples(rms_norms);

  op("aten::_weight_norm")
      .samples(weight_norms)
      .samples([](SampleBuilder& s) {
        s.add("middle_dim", s.tensor({2, 2, 2}), s.tensor({1, 2, 1}), 1);
      })
      .expect(kNormsTakenAsConstant);
  op("aten::_weight_norm_interface")
      .samples(weight_norms)
      .expect(kNormsTakenAsConstant)
      .expect(derivative_throws(
          "first_dim+strided",
          "the forward kernel takes a strided v, and both backward operators refuse it"));
  op("aten::_weight_norm_interface_backward").samples(weight_norm_backwards());
  op("aten::_weight_norm_differentiable_backward").samples(weight_norm_backwards());
}

}  // namespace cct::opinfo
