#include <ATen/Parallel.h>

#include "checks/operators.h"

namespace cct::test {
namespace {

using torch::autograd::AutogradContext;
using Keep = void (*)(AutogradContext*, const Tensor& x, const Tensor& y);
using Fetch = Tensor (*)(AutogradContext*);

void save(AutogradContext* ctx, const Tensor& x, const Tensor& /*y*/) {
  ctx->save_for_backward({x});
}
Tensor saved(AutogradContext* ctx) { return ctx->get_saved_variables()[0]; }

// x * x, with any way to get x to the backward.
struct KeptSquare : torch::autograd::Function<KeptSquare> {
  static inline Keep keep = nullptr;
  static inline Fetch fetch = nullptr;

  static Tensor forward(AutogradContext* ctx, const Tensor& x) {
    const Tensor y = x * x;
    keep(ctx, x, y);
    return y;
  }
  static Tensors backward(AutogradContext* ctx, const Tensors& grads) {
    return {grads[0] * 2 * fetch(ctx)};
  }
};

Result with_function(Keep keep, Fetch fetch) {
  KeptSquare::keep = keep;
  KeptSquare::fetch = fetch;
  return check(only("modes"), [](const Tensor& x) { return KeptSquare::apply(x); }, leaf({3, 4}));
}

Result with_kernel(Tensor (*kernel)(const Tensor&), const Tensor& x = values({3, 4})) {
  return check(only("modes"), kernel, x);
}

TEST(Modes, SoundCodePasses) {
  EXPECT_THAT(with_function(save, saved), Passes());
  EXPECT_THAT(with_kernel(twice), Passes());
  EXPECT_THAT(check(only("modes"), "aten::dropout", leaf({3, 4}), 0.5, true), Passes());
  EXPECT_THAT(check(only("modes"), "aten::mul_.Tensor", leaf({3, 4}), leaf({4})), Passes());
}

TEST(Modes, ATensorThatIsNotSavedMissesAWrite) {
  EXPECT_THAT(with_function([](auto* ctx, auto& x, auto& /*y*/) { ctx->saved_data["x"] = x; },
                            [](auto* ctx) { return ctx->saved_data["x"].toTensor(); }),
              Breaks("unsaved_tensor"));
}

TEST(Modes, AnOutputInSavedDataLeaksTheGraph) {
  static Tensors leaked;  // So that the test can break the cycles.
  const Keep keeps_output = [](auto* ctx, auto& x, auto& y) {
    ctx->save_for_backward({x});
    ctx->saved_data["y"] = leaked.emplace_back(y);
  };
  EXPECT_THAT(with_function(keeps_output, saved), Breaks("graph_leak"));
  for (const Tensor& output : std::exchange(leaked, {}))
    output.unsafeGetTensorImpl()->set_autograd_meta(nullptr);
}

TEST(Modes, AStaticVariableIsSharedByTwoForwards) {
  static Tensor last;
  EXPECT_THAT(with_function([](auto* /*ctx*/, auto& x, auto& /*y*/) { last = x.clone(); },
                            [](auto* /*ctx*/) { return last; }),
              Breaks("shared_context"));
}

TEST(Modes, HooksMoveASavedTensor) {
  const Keep keeps_address = [](auto* ctx, auto& x, auto& /*y*/) {
    ctx->save_for_backward({x});
    ctx->saved_data["address"] = reinterpret_cast<int64_t>(x.const_data_ptr());
  };
  const Fetch knows_it = [](auto* ctx) {
    const Tensor x = saved(ctx);
    return ctx->saved_data["address"].toInt() == reinterpret_cast<int64_t>(x.const_data_ptr())
               ? x
               : x * 0;
  };
  EXPECT_THAT(with_function(keeps_address, knows_it), Breaks("offload_mismatch"));
}

TEST(Modes, CheckpointingGivesEachTensorOnce) {
  EXPECT_THAT(with_function(save, [](auto* ctx) { return (saved(ctx) + saved(ctx)) / 2; }),
              Breaks("checkpoint_mismatch"));
}

TEST(Modes, InferenceGivesTheSameValues) {
  EXPECT_THAT(
      with_kernel([](const Tensor& x) { return x * (c10::InferenceMode::is_enabled() ? 3 : 2); }),
      Breaks("inference_mismatch"));
}

TEST(Modes, AFirstCallInInferenceModeMustCacheNothingOfIt) {
  EXPECT_THAT(with_kernel([](const Tensor& x) {
                static const Tensor table = at::ones_like(x);
                return x * table;
              }),
              Breaks("spoils_training"));
}

TEST(Modes, AWorkspaceIsNoResult) {
  EXPECT_THAT(with_kernel([](const Tensor& x) {
                const c10::InferenceMode for_good(false);
                static const Tensor workspace = at::empty_like(x);
                return workspace.copy_(x);
              }),
              Breaks("result_overwritten"));
}

TEST(Modes, ANewTensorNeedsADtype) {
  EXPECT_THAT(
      with_kernel([](const Tensor& x) { return at::empty(x.sizes(), x.device()).copy_(x); }),
      testing::AllOf(Breaks("default_dtype"), PointsAt("at::empty")));
}

TEST(OnTheCpu, AProductUnderAutocastIsNarrow) {
  EXPECT_THAT(with_kernel([](const Tensor& x) { return x.mm(x.t()).addmm_(x, x.t()); }),
              Breaks("autocast_throws"));
  EXPECT_THAT(with_kernel([](const Tensor& x) { return x.mm(x.t()).addmm(x, x.t()); }), Passes());
}

TEST(OnTheCpu, ThreadsMayNotDropARemainder) {
  EXPECT_THAT(with_kernel([](const Tensor& x) {
                const Tensor y = twice(x);
                y.view(-1).slice(0, x.numel() - (x.numel() % at::get_num_threads())).zero_();
                return y;
              }),
              Breaks("thread_mismatch"));
}

// As `parallel_for` at its usual grain size, a small sample gets one thread.
TEST(OnTheCpu, ASampleIsGrownUntilThreadsShareIt) {
  const auto sum = [](bool is_shared) {
    return [is_shared](const Tensor& x) {
      const int64_t parts = x.numel() > at::internal::GRAIN_SIZE ? at::get_num_threads() : 1;
      Tensor total = x.new_empty({}).zero_();
      for (const Tensor& part : x.flatten().chunk(parts))
        total = is_shared ? part.sum() : total + part.sum();
      return total;
    };
  };
  EXPECT_THAT(check(only("modes"), sum(true), values({3, 4})), Breaks("thread_mismatch"));
  EXPECT_THAT(check(only("modes"), sum(false), values({3, 4})), Passes());
}

}  // namespace
}  // namespace cct::test
