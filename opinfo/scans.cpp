#include <ATen/ops/cummax.h>
#include <cct/cct.h>

#include "families/faults.h"
#include "families/reduction.h"

namespace cct::opinfo {
namespace {

// Three increasing, unevenly spaced points.
at::Tensor coordinates(const SampleBuilder& s) { return s.values({3}, {0, 0.5, 2}); }

void add_cumulative(Registry& registry) {
  const auto widened = [](SampleBuilder& s) {
    s.add("dtype", s.tensor({3}, kNonzero), 0,
          kw("dtype", s.is_complex() ? at::kComplexDouble : at::kDouble));
    s.add("to_complex", s.tensor({3}, kNonzero), 0, kw("dtype", at::kComplexDouble));
  };
  along_dim(registry, "aten::cumsum").samples(widened);
  along_dim(registry, "aten::cumprod", kNonzero)
      .samples(widened)
      .samples([](SampleBuilder& s) {
        s.add("zeros", with_zeros(s), 1);
        s.add("one_column", s.tensor({2, 1}), 1);
      })
      .expect(complex_gradient_for_real_input("to_complex"));
  // The imaginary parts stay close, so that no sum of exponentials is near zero.
  along_dim(registry, "aten::logcumsumexp", {.low = -1, .high = 1})
      .expect(derivative_throws("empty", "logcumsumexp_jvp takes a maximum along an empty dim",
                                "forward_ad"));
  for (const char* name : {"aten::cummax", "aten::cummin"}) {
    along_dim(registry, name).real_only().samples([](SampleBuilder& s) {
      s.add("ties", tied(s), 1).nonsmooth(kTies);
    });
  }

  registry.op("aten::cumprod_backward").samples([](SampleBuilder& s) {
    // The output is a function of the input, so neither can vary alone.
    const at::Tensor input = s.constant({2, 3}, kNonzero);
    const at::Tensor zeros = with_zeros(s).detach();
    s.add("rows", s.tensor({2, 3}), input, 1, input.cumprod(1));
    s.add("zeros", s.tensor({3, 3}), zeros, 1, zeros.cumprod(1));
  });
  registry.op("aten::cummaxmin_backward").real_only().samples([](SampleBuilder& s) {
    const at::Tensor input = s.constant({2, 3});
    const auto [values, indices] = at::cummax(input, 1);
    s.add("rows", s.tensor({2, 3}), input, indices, 1);
  });
}

void add_differences(Registry& registry) {
  registry.op("aten::diff").samples([](SampleBuilder& s) {
    s.add("rows", s.tensor({2, 3}));
    s.add("second_order", s.tensor({4, 2}), 2, 0);
    s.add("zeroth_order", s.tensor({3}), 0);
    s.add("prepend", s.tensor({3}), 1, 0, s.tensor({1}));
    s.add("both_ends", s.tensor({3}), 1, 0, s.tensor({1}), s.tensor({2}));
  });

  const auto gradient = [&](const std::string& overload, const Arguments& args) {
    registry.op("aten::gradient." + overload).samples([=](SampleBuilder& s) {
      add_with(s, "first_order", {s.tensor({3, 3})}, args);
      add_with(s, "second_order", {s.tensor({3, 3}), kw("edge_order", 2)}, args);
    });
  };
  gradient("scalarint", {kw("spacing", 0.5), kw("dim", 1)});
  gradient("array", {kw("dim", Ints{0, 1})});
  gradient("scalararray", {kw("spacing", 0.5), kw("dim", Ints{0})});
  gradient("scalarrayint", {kw("spacing", Scalars{0.5, 2})});
  gradient("scalarrayarray", {kw("spacing", Scalars{0.5}), kw("dim", Ints{1})});
  registry.op("aten::gradient.tensorarrayint").samples([](SampleBuilder& s) {
    s.add("first_order", s.tensor({3}), kw("spacing", Tensors{coordinates(s)}));
  });
  registry.op("aten::gradient.tensorarray").samples([](SampleBuilder& s) {
    s.add("second_order", s.tensor({2, 3}), kw("spacing", Tensors{coordinates(s)}),
          kw("dim", Ints{1}), kw("edge_order", 2));
  });
}

void add_integrals(Registry& registry) {
  for (const std::string name : {"aten::trapezoid", "aten::trapz", "aten::cumulative_trapezoid"}) {
    registry.op(name + ".dx").samples([](SampleBuilder& s) {
      s.add("rows", s.tensor({2, 3}), kw("dx", 0.5));
      s.add("columns", s.tensor({3, 2}), kw("dim", 0));
    });
    registry.op(name + ".x").samples([](SampleBuilder& s) {
      s.add("rows", s.tensor({2, 3}), s.tensor({2, 3}));
      s.add("shared_points", s.tensor({3, 2}), coordinates(s), kw("dim", 0));
    });
  }
}

}  // namespace

CCT_REGISTER(scans, registry) {
  add_cumulative(registry);
  add_differences(registry);
  add_integrals(registry);
}

}  // namespace cct::opinfo
