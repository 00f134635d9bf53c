#include <cct/cct.h>

#include "families/common.h"

namespace cct::opinfo {
namespace {

// The `normalization` argument of the kernels.
constexpr int64_t kUnscaled = 0;
constexpr int64_t kByRootN = 1;
constexpr int64_t kByN = 2;

void one_dimension(SampleBuilder& s) {
  s.add("rows", s.tensor({2, 4}));
  s.add("padded", s.tensor({3, 2}), 5, 0, "ortho");
  s.add("trimmed", s.tensor({5}), 3, -1, "forward");
}

void many_dimensions(SampleBuilder& s) {
  s.add("matrix", s.tensor({2, 4}));
  s.add("resized", s.tensor({2, 2, 3}), Ints{2, 3}, Ints{2, 0}, "ortho");
  s.add("one_dim", s.tensor({2, 4}), none, Ints{1});
}

void add_transforms(Registry& registry) {
  const auto transform = [&](const std::string& name, const std::vector<c10::ScalarType>& dtypes) {
    registry.op(name).dtypes(dtypes).samples(one_dimension);
    registry.op(name + "2").dtypes(dtypes).samples(many_dimensions);
    registry.op(name + "n").dtypes(dtypes).samples(many_dimensions);
  };
  for (const char* name :
       {"aten::fft_fft", "aten::fft_ifft", "aten::fft_hfft", "aten::fft_irfft"}) {
    transform(name, {at::kFloat, at::kDouble, at::kComplexFloat});
  }
  for (const char* name : {"aten::fft_rfft", "aten::fft_ihfft"}) {
    transform(name, {at::kFloat, at::kDouble});
  }
  for (const char* name : {"aten::fft_ihfft2", "aten::fft_ihfftn"}) {
    const char* reason = "for one dim, the out= form swaps the arguments of conj_physical_out";
    registry.expect(
        name,
        {.rule = "form_mismatch", .reason = reason, .checks = "layout", .samples = "one_dim"});
    registry.expect(name, {.rule = "out_into_plain",
                           .reason = reason,
                           .checks = "operator",
                           .samples = "one_dim",
                           .variants = "out"});
  }
  for (const char* name : {"aten::fft_fftshift", "aten::fft_ifftshift"}) {
    registry.op(name).samples([](SampleBuilder& s) {
      s.add("all_dims", s.tensor({2, 3}));
      s.add("rows", s.tensor({2, 3}), 1);
    });
  }
}

void add_kernels(Registry& registry) {
  registry.op("aten::_fft_c2c").dtypes({at::kComplexFloat}).samples([](SampleBuilder& s) {
    s.add("forward", s.tensor({2, 3}), Ints{1}, kUnscaled, true);
    s.add("inverse", s.tensor({2, 3}), Ints{0, 1}, kByN, false);
  });
  registry.op("aten::_fft_r2c").real_only().samples([](SampleBuilder& s) {
    s.add("onesided", s.tensor({2, 4}), Ints{1}, kUnscaled, true);
    s.add("onesided_odd", s.tensor({2, 3}), Ints{0, 1}, kByN, true);
    s.add("twosided", s.tensor({2, 3}), Ints{1}, kByRootN, false);
  });
  registry.op("aten::_fft_c2r").dtypes({at::kComplexFloat}).samples([](SampleBuilder& s) {
    s.add("even", s.tensor({2, 3}), Ints{1}, kByN, /*last_dim_size=*/4);
    s.add("odd", s.tensor({2, 3}), Ints{0, 1}, kByRootN, /*last_dim_size=*/5);
    s.add("two_points", s.tensor({2}), Ints{0}, kUnscaled, /*last_dim_size=*/2);
  });
}

void add_short_time(Registry& registry) {
  for (const char* name : {"aten::stft", "aten::stft.center"}) {
    registry.op(name)
        .samples([](SampleBuilder& s) {
          const Argument as_complex = kw("return_complex", true);
          s.add("window", s.tensor({8}), /*n_fft=*/4, /*hop_length=*/2, 4, s.tensor({4}),
                as_complex);
          s.add("short_window", s.tensor({2, 6}), 4, 2, 2, s.tensor({2}), as_complex,
                kw("normalized", true), kw("onesided", false));
          s.add("no_window", s.tensor({6}), 4, 2, as_complex);
        })
        .expect({.rule = "inplace_into_plain",
                 .reason = "stft pads a short window by copying it into at::zeros",
                 .samples = "short_window",
                 .at = "aten::copy_"});
  }
  registry.op("aten::istft").dtypes({at::kComplexFloat}).samples([](SampleBuilder& s) {
    s.add("window", s.tensor({3, 3}), /*n_fft=*/4, /*hop_length=*/2, 4, s.real({4}, kPositive));
    s.add("twosided", s.tensor({4, 2}), 4, 2, 4, s.real({4}, kPositive), kw("center", false),
          kw("onesided", false), kw("length", 5), kw("return_complex", true));
    s.add("short_window", s.tensor({2, 3, 2}), 4, 1, 3, s.real({3}, kPositive),
          kw("normalized", true));
    s.add("no_window", s.tensor({3, 3}), 4, 2);
  });
}

}  // namespace

CCT_REGISTER(fft, registry) {
  add_transforms(registry);
  add_kernels(registry);
  add_short_time(registry);
}

}  // namespace cct::opinfo
