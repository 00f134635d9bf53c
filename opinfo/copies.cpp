#include <cct/cct.h>

#include "families/shared_samples.h"

namespace cct::opinfo {
namespace {

constexpr const char* kRounds = "it rounds to a narrower dtype, which finite differences see";

c10::ScalarType widest(const SampleBuilder& s) {
  return s.is_complex() ? at::kComplexDouble : at::kDouble;
}

void copy_sources(SampleBuilder& s) {
  s.add("same_shape", s.tensor({2, 3}), s.tensor({2, 3}));
  s.add("broadcast", s.tensor({2, 3}), s.tensor({3}));
  s.add("real_source", s.tensor({2}), s.real({2}));
  s.add("from_integers", s.tensor({2}), s.indices({2}, /*below=*/5));
}

void conversions(SampleBuilder& s) {
  s.add("widen", s.tensor({2, 3}), kw("dtype", widest(s)));
  s.add("to_complex", s.tensor({2}), kw("dtype", at::kComplexDouble));
  s.add("to_bool", s.tensor({2}), kw("dtype", at::kBool));
  s.add("channels_last", s.tensor({1, 2, 2, 2}), kw("dtype", widest(s)),
        kw("memory_format", c10::MemoryFormat::ChannelsLast));
}

}  // namespace

CCT_REGISTER(copies, registry) {
  any_shape(registry, "aten::_lazy_clone");
  for (const char* name : {"aten::clone", "aten::contiguous"}) {
    any_shape(registry, name).samples([](SampleBuilder& s) {
      s.add("channels_last", s.tensor({1, 2, 2, 2}),
            kw("memory_format", c10::MemoryFormat::ChannelsLast));
    });
  }
  registry.op("aten::copy").samples(copy_sources);

  aliases(registry, {"aten::_to_copy", "aten::to.dtype", "aten::to.dtype_layout"}, conversions);
  registry.op("aten::to.device").samples([](SampleBuilder& s) {
    s.add("widen", s.tensor({2, 3}), c10::Device(c10::kCPU), widest(s));
    s.add("copy", s.tensor({2}), c10::Device(c10::kCPU), widest(s), kw("copy", true));
  });
  aliases(registry, {"aten::to.other", "aten::type_as"}, [](SampleBuilder& s) {
    s.add("widen", s.tensor({2, 3}), s.constant({1}).to(widest(s)));
    s.add("unchanged", s.tensor({2}), s.constant({1}));
  });
  registry.op("aten::_to_cpu").devices({"cpu"}).samples([](SampleBuilder& s) {
    s.add("two", Tensors{s.tensor({2}), s.tensor({})});
  });
  for (const char* name : {"aten::_cast_Byte", "aten::_cast_Char", "aten::_cast_Short",
                           "aten::_cast_Int", "aten::_cast_Long", "aten::_cast_Double"}) {
    registry.op(name).real_only().samples(
        [](SampleBuilder& s) { s.add("vector", s.tensor({3}, {.low = 0, .high = 9})); });
  }
  for (const char* name : {"aten::_cast_Half", "aten::_cast_Float", "aten::chalf"}) {
    registry.op(name).real_only().nonsmooth(kRounds).samples(
        [](SampleBuilder& s) { s.add("vector", s.tensor({3})); });
  }
  registry.op("aten::_autocast_to_reduced_precision")
      .devices({"cpu"})
      .real_only()
      .samples([](SampleBuilder& s) {
        s.add("enabled", s.tensor({3}), false, true, at::kHalf, at::kBFloat16);
        s.add("disabled", s.tensor({3}), false, false, at::kHalf, at::kBFloat16);
      });
  registry.op("aten::_autocast_to_full_precision")
      .devices({"cpu"})
      .dtypes({at::kBFloat16, at::kFloat})
      .samples([](SampleBuilder& s) { s.add("enabled", s.tensor({3}), false, true); });
}

CCT_REGISTER(fills, registry) {
  any_shape(registry, "aten::zero");
  registry.op("aten::fill.Scalar").samples([](SampleBuilder& s) {
    s.add("matrix", s.tensor({2, 3}), 1.5);
    s.add("scalar", s.tensor({}), 2);
  });
  registry.op("aten::fill.Tensor").samples([](SampleBuilder& s) {
    s.add("matrix", s.tensor({2, 3}), s.tensor({}));
    s.add("empty", s.tensor({0}), s.tensor({}));
  });
  registry.op("aten::fill_diagonal_").samples([](SampleBuilder& s) {
    s.add("square", s.tensor({3, 3}), 1.5);
    s.add("wrapped", s.tensor({5, 2}), 1.5, /*wrap=*/true);
    s.add("cube", s.tensor({2, 2, 2}), 0);
  });
}

}  // namespace cct::opinfo
