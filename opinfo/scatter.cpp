#include <cct/cct.h>

#include "families/backward.h"
#include "families/faults.h"
#include "families/shared_samples.h"
#include "families/smoothness.h"

namespace cct::opinfo {
namespace {

constexpr const char* kTies = "an extremum has a kink where its candidates tie";

void index_puts(SampleBuilder& s) {
  s.add("rows", s.tensor({3, 2}), OptionalTensors{s.distinct_indices({2}, /*below=*/3)},
        s.tensor({2, 2}));
  s.add("accumulate", s.tensor({3}), OptionalTensors{s.indices({4}, /*below=*/3)}, s.tensor({4}),
        /*accumulate=*/true);

  s.add("columns_broadcast", s.tensor({2, 3}),
        OptionalTensors{none, s.distinct_indices({2}, /*below=*/3)}, s.tensor({2}));
}

void masked_puts(SampleBuilder& s) {
  s.add("mask", s.tensor({3}), OptionalTensors{s.mask({3})}, s.tensor({}));
}

// For operators that take (self, dim, index, source, reduce) and reduce along a vector.
void reducing_scatters(SampleBuilder& s) {
  const auto add = [&](const std::string& name, const at::Tensor& self, const at::Tensor& source,
                       const char* reduce, bool include_self) {
    return s.add(name, self, 0, integers({4}, {0, 2, 0, 0}), source, reduce,
                 kw("include_self", include_self));
  };

  for (const char* reduce : {"prod", "mean", "amax", "amin"}) {
    add(reduce, s.tensor({3}, kNonzero), s.tensor({4}, kNonzero), reduce, true);
    add(std::string(reduce) + "_without_self", s.tensor({3}, kNonzero), s.tensor({4}, kNonzero),
        reduce, false);
  }
  add("prod_one_zero", s.values({3}, {2, 0, 3}), s.values({4}, {0, 2, 3, 4}), "prod", true);
  add("prod_two_zeros", s.values({3}, {2, 1, 3}), s.values({4}, {0, 2, 0, 4}), "prod", true);
  add("amax_equal_to_unused_self", s.values({3}, {4, 1, 5}), s.values({4}, {4, 2, 3, 1}), "amax",
      false);
  add("amax_ties", s.values({3}, {4, 1, 2}), s.values({4}, {4, 2, 4, 1}), "amax", true)
      .nonsmooth(kTies);
}

void segments(SampleBuilder& s) {
  for (const char* reduce : {"sum", "mean", "max", "min", "prod"}) {
    s.add(reduce, s.tensor({4, 2}, kNonzero), reduce, kw("lengths", integers({2}, {3, 1})));
  }
  s.add("offsets", s.tensor({4}), "sum", kw("offsets", integers({4}, {0, 3, 3, 4})),
        kw("initial", 1));
  s.add("prod_with_zero", s.values({3}, {2, 0, 3}), "prod", kw("lengths", integers({1}, {3})),
        kw("initial", 2));
  s.add("max_ties", s.values({3}, {2, 1, 2}), "max", kw("lengths", integers({1}, {3})))
      .nonsmooth(kTies);
  s.add("unchecked", s.tensor({2, 3}), "mean", kw("lengths", integers({2, 2}, {1, 2, 2, 1})),
        kw("axis", 1), kw("unsafe", true));
}

const ExpectedFailure kCountsZerosWithItem = {
    .rule = "item",
    .reason =
        "scatter_reduce_backward and index_reduce_backward ask with item() whether two zeros meet, "
        "when they are to be differentiated again",
    .checks = "double_backward",
    .samples = "prod*",
    .node = "*ReduceBackward0"};

const ExpectedFailure kUnusedSelfSharesGradient =
    wrong_gradient("amax_equal_to_unused_self",
                   "scatter_reduce_backward and index_reduce_backward give self a share of the "
                   "gradient of an extremum that it equals, even when include_self is false");

// Each element's place in row-major order.
at::Tensor places_of(const c10::IValue& self) {
  return at::arange(self.toTensor().numel()).view(self.toTensor().sizes());
}

bool index_put_overwrites(const Stack& args) {
  return !args[3].toBool() &&
         repeats(places_of(args[0]).index(args[1].toOptionalTensorList()).flatten());
}

bool put_overwrites(const Stack& args) {
  return !args[3].toBool() && repeats(places_of(args[0]).take(args[1].toTensor()).flatten());
}

bool index_copy_overwrites(const Stack& args) { return repeats(args[2].toTensor()); }

bool scatter_overwrites(const Stack& args) { return repeats(args[2].toTensor(), args[1].toInt()); }

}  // namespace

CCT_REGISTER(scatter, registry) {
  registry.op("aten::index_put")
      .nonsmooth(kWrittenTwice, index_put_overwrites)
      .samples(index_puts)
      .samples(masked_puts);
  registry.op("aten::_index_put_impl_")
      .nonsmooth(kWrittenTwice, index_put_overwrites)
      .samples(index_puts)
      .samples(masked_puts)
      .expect({.rule = "inplace_into_plain",
               .reason = "when self has no tangent, the generated forward derivative writes into "
                         "one from at::zeros",
               .checks = "forward_ad",
               .samples = "rows+grad_values",
               .at = "aten::_index_put_impl_"});
  registry.op("aten::_unsafe_index_put")
      .nonsmooth(kWrittenTwice, index_put_overwrites)
      .samples(index_puts);
  registry.op("aten::_unsafe_masked_index_put_accumulate").samples([](SampleBuilder& s) {
    s.add("vector", s.tensor({3}), s.mask({4}), OptionalTensors{s.indices({4}, /*below=*/3)},
          s.tensor({4}));
  });
  registry.op("aten::put").nonsmooth(kWrittenTwice, put_overwrites).samples([](SampleBuilder& s) {
    s.add("matrix", s.tensor({2, 3}), s.distinct_indices({2}, /*below=*/6), s.tensor({2}));
    s.add("accumulate", s.tensor({3}), s.indices({2, 2}, /*below=*/3), s.tensor({4}), true);
  });

  registry.op("aten::index_add")
      .samples([](SampleBuilder& s) {
        s.add("columns", s.tensor({2, 3}), 1, s.indices({4}, /*below=*/3), s.tensor({2, 4}),
              kw("alpha", 2));
        s.add("scalar", s.tensor({}), 0, s.indices({1}, /*below=*/1), s.tensor({}));
        s.add("empty_index", s.tensor({2}), 0, s.indices({0}, /*below=*/2), s.tensor({0}));
        if (s.is_complex()) {
          s.add("complex_alpha", s.tensor({2}), 0, s.indices({1}, /*below=*/2), s.tensor({1}),
                kw("alpha", c10::complex<double>(1, 2)));
        }
      })
      .expect(wrong_gradient("complex_alpha",
                             "the formula for source multiplies by alpha, not by its conjugate",
                             "source"));
  registry.op("aten::index_copy")
      .nonsmooth(kWrittenTwice, index_copy_overwrites)
      .samples([](SampleBuilder& s) {
        s.add("columns", s.tensor({2, 3}), 1, s.distinct_indices({2}, /*below=*/3),
              s.tensor({2, 2}));
        s.add("scalar", s.tensor({}), 0, s.indices({1}, /*below=*/1), s.tensor({}));
      });
  registry.op("aten::index_fill.int_Scalar").samples([](SampleBuilder& s) {
    s.add("columns", s.tensor({2, 3}), 1, s.indices({2}, /*below=*/3), 1.5);
    s.add("scalar", s.tensor({}), 0, s.indices({}, /*below=*/1), 1.5);
  });
  registry.op("aten::index_fill.int_Tensor").samples([](SampleBuilder& s) {
    s.add("columns", s.tensor({2, 3}), 1, s.distinct_indices({2}, /*below=*/3), s.tensor({}));
    s.add("repeated_index", s.tensor({3}), 0, integers({3}, {1, 0, 1}), s.tensor({}));
  });
  registry.op("aten::index_reduce")
      .real_only()
      .samples(reducing_scatters)
      .expect(kCountsZerosWithItem)
      .expect(kUnusedSelfSharesGradient);

  registry.op("aten::scatter.src")
      .nonsmooth(kWrittenTwice, scatter_overwrites)
      .samples([](SampleBuilder& s) {
        s.add("rows", s.tensor({2, 4}), 1, s.distinct_indices({2, 2}, /*below=*/4),
              s.tensor({2, 2}));
        s.add("smaller_index", s.tensor({2, 3}), 1, s.distinct_indices({1, 2}, /*below=*/3),
              s.constant({2, 3}));
        s.add("scalar", s.tensor({}), 0, s.indices({}, /*below=*/1), s.tensor({}));
        s.add("empty_index", s.tensor({2}), 0, s.indices({0}, /*below=*/2), s.tensor({0}));
      });
  registry.op("aten::scatter.value").samples([](SampleBuilder& s) {
    s.add("rows", s.tensor({2, 3}), 1, s.indices({2, 2}, /*below=*/3), 1.5);
  });
  registry.op("aten::scatter.reduce").samples([](SampleBuilder& s) {
    for (const char* reduce : {"add", "multiply"}) {
      s.add(reduce, s.constant({3}), 0, s.indices({4}, /*below=*/3), s.constant({4}),
            kw("reduce", reduce));
    }
  });
  registry.op("aten::scatter.value_reduce").samples([](SampleBuilder& s) {
    s.add("add", s.constant({3}), 0, s.indices({4}, /*below=*/3), 1.5, kw("reduce", "add"));
  });
  registry.op("aten::scatter_add").samples([](SampleBuilder& s) {
    s.add("rows", s.tensor({2, 3}), 1, s.indices({2, 4}, /*below=*/3), s.tensor({2, 4}));
    s.add("scalar", s.tensor({}), 0, s.indices({}, /*below=*/1), s.tensor({}));
  });
  registry.op("aten::scatter_reduce.two")
      .real_only()
      .samples([](SampleBuilder& s) {
        s.add("sum", s.tensor({2, 3}), 1, s.indices({2, 4}, /*below=*/3), s.tensor({2, 4}), "sum");
        s.add("sum_without_self", s.tensor({3}), 0, s.indices({2}, /*below=*/3), s.tensor({2}),
              "sum", kw("include_self", false));
      })
      .samples(reducing_scatters)
      .expect(kCountsZerosWithItem)
      .expect(kUnusedSelfSharesGradient)
      .expect({.rule = "error",
               .reason = "scatter_reduce_jvp returns an undefined tangent for prod, which the "
                         "in-place form then copies",
               .checks = "forward_ad",
               .samples = "prod*",
               .variants = "inplace"});

  registry.op("aten::select_scatter").samples([](SampleBuilder& s) {
    s.add("column", s.tensor({2, 3}), s.tensor({2}), 1, -1);
    s.add("element", s.tensor({3}), s.tensor({}), 0, 1);
  });
  registry.op("aten::slice_scatter").samples([](SampleBuilder& s) {
    s.add("stepped", s.tensor({2, 5}), s.tensor({2, 2}), 1, 1, 5, 2);
    s.add("everything", s.tensor({2}), s.tensor({2}));
  });
  registry.op("aten::diagonal_scatter").samples([](SampleBuilder& s) {
    s.add("main", s.tensor({2, 3}), s.tensor({2}));
    s.add("batch", s.tensor({2, 2, 3}), s.tensor({2, 2}), -1, 2, 0);
  });
  registry.op("aten::as_strided_scatter")
      .samples([](SampleBuilder& s) {
        s.add("one_element", s.tensor({3}), s.tensor({1}), Ints{1}, Ints{1});
        s.add("transposed", s.tensor({6}), s.tensor({2, 2}), Ints{2, 2}, Ints{1, 2});
        s.add("offset", s.tensor({5}), s.tensor({2}), Ints{2}, Ints{2}, /*storage_offset=*/1);
      })
      .expect(wrong_gradient("*",
                             "as_strided_scatter_backward keeps the gradient of the overwritten "
                             "elements, and zeroes the rest",
                             "self"));

  registry.op("aten::segment_reduce").real_only().samples(segments);
  registry.op("aten::_segment_reduce_backward")
      .real_only()
      .samples(backward_of("aten::segment_reduce", segments, {{"output", saved_output(0)}}));
}

}  // namespace cct::opinfo
