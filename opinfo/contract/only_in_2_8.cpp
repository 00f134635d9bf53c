#include "contract/faults.h"

namespace cct::opinfo {

CCT_REGISTER(faults_only_in_2_8, registry) {
  const auto expect = [&](const char* check, const char* rule, const char* reason,
                          std::initializer_list<std::string> entries, const char* variants = "*") {
    expect_of(
        registry,
        {.rule = rule, .reason = reason, .checks = check, .variants = variants, .until = "2.8"},
        entries);
  };
  expect("layout", "layout_throws", "MKL refuses the strides of an expanded gradient",
         {"_fft_c2c", "_fft_c2r", "_fft_r2c", "fft_fft", "fft_fft2", "fft_fftn", "fft_hfft",
          "fft_hfft2", "fft_hfftn", "fft_ifft", "fft_ifft2", "fft_ifftn", "fft_ihfft2",
          "fft_ihfftn", "fft_irfft", "fft_irfft2", "fft_irfftn", "stft", "stft.center"});
  expect("layout", "layout_mismatch",
         "the backward is a CPU kernel registered as a composite, so it ignores the negative bit",
         {"_grid_sampler_2d_cpu_fallback", "_grid_sampler_2d_cpu_fallback_backward"});
  expect("layout", "layout_mismatch",
         "nanmean_out calls nansum's kernel directly, so it ignores the negative bit", {"nanmean"},
         "out");
  expect("layout", "layout_mismatch",
         "by design, it factors the transpose of a contiguous matrix, so its LU depends on strides",
         {"_linalg_solve_ex"});
  constexpr const char* kGroupNorm =
      "the kernels read the weight and the gradient as if they were contiguous";
  expect("layout", "layout_mismatch", kGroupNorm,
         {"native_group_norm", "native_group_norm_backward"});
  expect("vmap", "vmap_mismatch", kGroupNorm, {"group_norm", "native_group_norm"});
  expect("vmap", "vmap_throws", "the backward's rule reshapes a gradient that was not asked for",
         {"grid_sampler", "grid_sampler_2d", "grid_sampler_3d"});
  expect("gradcheck", "undefined_gradient",
         "the formula returns nothing if only the statistics have gradients",
         {"native_group_norm"});
}

}  // namespace cct::opinfo
