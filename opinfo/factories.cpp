#include <cct/cct.h>

#include "families/faults.h"
#include "families/shared_samples.h"

namespace cct::opinfo {
namespace {

void like_samples(SampleBuilder& s) {
  s.add("matrix", s.tensor({2, 3}));
  s.add("scalar", s.tensor({}));
  s.add("other_dtype", s.tensor({2}), kw("dtype", at::kLong));
}

// A factory takes no tensor: only the run under the mode wraps anything.
Entry factory(Registry& registry, const std::string& name, const Stack& args) {
  return registry.op(name).real_only().samples([args](SampleBuilder& s) {
    Arguments with_dtype(args.begin(), args.end());
    with_dtype.push_back(kw("dtype", s.dtype()));
    s.add_arguments("small", std::move(with_dtype));
  });
}

}  // namespace

CCT_REGISTER(factories, registry) {
  aliases(registry, {"aten::zeros_like", "aten::ones_like"}, like_samples);
  registry.op("aten::full_like").samples([](SampleBuilder& s) {
    s.add("matrix", s.tensor({2, 3}), 1.5);
    s.add("other_dtype", s.tensor({}), 3, kw("dtype", at::kLong));
  });
  aliases(registry, {"aten::new_zeros", "aten::new_ones"}, [](SampleBuilder& s) {
    s.add("matrix", s.tensor({2}), Ints{2, 3});
    s.add("other_dtype", s.tensor({2}), Ints{}, kw("dtype", at::kLong));
  });
  registry.op("aten::new_full").samples([](SampleBuilder& s) {
    s.add("matrix", s.tensor({2}), Ints{2, 3}, 1.5);
  });

  // Uninitialized values cannot be compared, so these results have none. The compositions fill
  // some.
  registry.op("aten::empty_like").samples([](SampleBuilder& s) {
    s.add("no_elements", s.tensor({0, 3}));
  });
  registry.op("aten::new_empty").samples([](SampleBuilder& s) {
    s.add("no_elements", s.tensor({2}), Ints{0, 3});
  });
  registry.op("aten::new_empty_strided").samples([](SampleBuilder& s) {
    s.add("no_elements", s.tensor({2}), Ints{0, 3}, Ints{1, 2});
  });
  factory(registry, "aten::empty.memory_format", {Ints{0, 3}});

  factory(registry, "aten::zeros", {Ints{2, 3}});
  factory(registry, "aten::ones", {Ints{2, 3}});
  factory(registry, "aten::full", {Ints{2, 3}, 1.5});
  factory(registry, "aten::scalar_tensor", {1.5});
  factory(registry, "aten::eye.m", {2, 3});
  factory(registry, "aten::arange.start_step", {1, 4, 0.5});
  factory(registry, "aten::linspace", {0, 1, 4});
  factory(registry, "aten::logspace", {0, 1, 4});
  for (const char* name : {"aten::bartlett_window", "aten::blackman_window", "aten::hamming_window",
                           "aten::hann_window", "aten::kaiser_window"}) {
    factory(registry, name, {5});
  }
  factory(registry, "aten::fft_fftfreq", {4});
  factory(registry, "aten::fft_rfftfreq", {4});
  factory(registry, "aten::rand", {Ints{2, 3}});
  factory(registry, "aten::randn", {Ints{2, 3}});
  factory(registry, "aten::randint", {5, Ints{2, 3}});
  factory(registry, "aten::randperm", {4});
  for (const char* name : {"aten::rand.generator", "aten::randn.generator"}) {
    registry.op(name).real_only().samples([](SampleBuilder& s) {
      s.add("small", Ints{2, 3}, kw("generator", none), kw("dtype", s.dtype()));
    });
  }
  // These out= forms lack the options of their functional ones, so they are not derived.
  for (const char* name : {"aten::empty.out", "aten::randn.out", "aten::rand.generator_out",
                           "aten::randn.generator_out"}) {
    registry.op(name)
        .real_only()
        .samples([](SampleBuilder& s) {
          Arguments args = {Ints{2, 3}, kw("out", s.constant({2, 3}))};
          if (takes(s, "generator")) args.push_back(kw("generator", none));
          s.add_arguments("small", std::move(args));
        })
        .expect(
            {.rule = "resize",
             .reason =
                 "empty_out, rand_out and randn_out call resize_ even on an out of the right size",
             .checks = "operator",
             .at = "aten::resize_"});
  }
  any_shape(registry, "aten::rand_like");
  any_shape(registry, "aten::randn_like");
  registry.op("aten::randint_like").real_only().samples([](SampleBuilder& s) {
    s.add("matrix", s.tensor({2, 3}), 5);
  });
  aliases(registry, {"aten::linspace.Tensor_Tensor", "aten::logspace.Tensor_Tensor"},
          [](SampleBuilder& s) { s.add("ends", s.constant({}), s.constant({}), 4); });

  registry.op("aten::_dim_arange").samples([](SampleBuilder& s) {
    s.add("columns", s.tensor({2, 3}), 1);
  });
  registry.op("aten::one_hot")
      .dtypes({at::kLong})
      .samples([](SampleBuilder& s) {
        s.add("given_classes", s.indices({2, 2}, /*below=*/3), 3);
        s.add("inferred_classes", s.indices({3}, /*below=*/3));
        s.add("empty", s.indices({0}, /*below=*/3), 3);
      })
      .expect({.rule = "item",
               .reason = "by nature, it reads the largest index to find the number of classes",
               .samples = "inferred_classes"});
}

}  // namespace cct::opinfo
