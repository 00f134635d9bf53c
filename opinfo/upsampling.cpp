#include <cct/cct.h>

#include "families/backward.h"
#include "families/faults.h"
#include "families/shared_samples.h"

namespace cct::opinfo {
namespace {

// Linear and cubic modes take `align_corners`, and the nearest modes do not.
Arguments with_corners(const SampleBuilder& s, Arguments args, bool align) {
  if (takes(s, "align_corners")) args.push_back(kw("align_corners", align));
  return args;
}

at::Tensor image_to_resize(SampleBuilder& s, int64_t dims) {
  return s.tensor(spatial_sizes({1, 2}, {1, 2, 3}, dims));
}

Samples resizings(int64_t dims, bool can_align) {
  return [dims, can_align](SampleBuilder& s) {
    const auto add = [&](const char* name, const Ints& sizes, bool align) {
      s.add_arguments(
          name, with_corners(s, {image_to_resize(s, dims), spatial_sizes({}, sizes, dims)}, align));
    };
    add("larger", {2, 3, 4}, false);
    add("smaller", {1, 1, 2}, can_align);
    add("same_size", {1, 2, 3}, false);
    s.add_arguments("empty_batch",
                    with_corners(s, {s.tensor(spatial_sizes({0, 1}, {1, 1, 1}, dims)), 2}, false));
  };
}

Samples sizes_or_scales(int64_t dims) {
  return [dims](SampleBuilder& s) {
    const auto add = [&](const char* name, const Argument& sizes, const Argument& scales) {
      s.add_arguments(
          name,
          with_corners(s, {image_to_resize(s, dims), sizes, kw("scale_factors", scales)}, false));
    };
    add("sizes", Ints(dims, 2), none);
    add("scales", none, Doubles(dims, 1.7));
    add("scales_keep_size", none, Doubles(dims, 1.3));
  };
}

struct Upsampling {
  std::string name{};
  int64_t dims = 2;
  bool can_align = true;
  std::string since{};
};

// Returns the entry of the overload that takes scale factors.
Entry upsampling(Registry& registry, const Upsampling& mode) {
  const auto add = [&](const char* suffix, const Samples& samples) {
    return registry.op(mode.name + suffix).real_only().since(mode.since).samples(samples);
  };
  add("", resizings(mode.dims, mode.can_align));
  add("_backward", backward_of(mode.name, resizings(mode.dims, mode.can_align)));
  return add(".vec", sizes_or_scales(mode.dims));
}

enum GridInterpolation : uint8_t { kBilinear, kNearest, kBicubic };
enum GridPadding : uint8_t { kZeros, kBorder, kReflection };

Samples grid_samplings(int64_t dims) {
  return [dims](SampleBuilder& s) {
    const auto add = [&](const char* name, int interpolation, int padding, bool align) {
      Ints grid = spatial_sizes({1}, {1, 2, 2}, dims);
      grid.push_back(dims);
      s.add(name, s.tensor(spatial_sizes({1, 2}, {2, 2, 3}, dims)),
            s.tensor(grid, {.low = -1.3, .high = 1.3}), interpolation, padding, align);
    };
    add("bilinear_zeros", kBilinear, kZeros, false);
    add("bilinear_border", kBilinear, kBorder, true);
    add("bilinear_reflection", kBilinear, kReflection, false);
    add("nearest", kNearest, kZeros, true);
    if (dims == 2) {
      add("bicubic_zeros", kBicubic, kZeros, false);
      add("bicubic_reflection", kBicubic, kReflection, true);
    }
  };
}

void affine_grids(SampleBuilder& s) {
  s.add("image", s.tensor({2, 2, 3}), Ints{2, 1, 2, 3}, false);
  s.add("volume", s.tensor({1, 3, 4}), Ints{1, 1, 2, 2, 2}, /*align_corners=*/true);
}

const ExpectedFailure kSameSizeShortcut =
    wrong_gradient("scales_keep_size",
                   "when a scale other than 1 leaves the size unchanged, one of the forward and "
                   "backward kernels copies and the other resamples");

}  // namespace

CCT_REGISTER(upsampling, registry) {
  for (const int64_t dims : {1, 2, 3}) {
    upsampling(registry,
               {.name = c10::str("aten::_upsample_nearest_exact", dims, "d"), .dims = dims});
  }
  upsampling(registry, {.name = "aten::upsample_nearest1d", .dims = 1}).expect(kSameSizeShortcut);
  upsampling(registry, {.name = "aten::upsample_nearest2d"});
  upsampling(registry, {.name = "aten::upsample_nearest3d", .dims = 3}).expect(kSameSizeShortcut);
  upsampling(registry, {.name = "aten::upsample_linear1d", .dims = 1});
  upsampling(registry, {.name = "aten::upsample_bilinear2d"});
  upsampling(registry, {.name = "aten::upsample_trilinear3d", .dims = 3});
  upsampling(registry, {.name = "aten::upsample_bicubic2d"}).expect(kSameSizeShortcut);
  upsampling(registry, {.name = "aten::_upsample_bilinear2d_aa"}).expect(kSameSizeShortcut);
  upsampling(registry, {.name = "aten::_upsample_bicubic2d_aa"}).expect(kSameSizeShortcut);
  upsampling(registry,
             {.name = "aten::_upsample_lanczos2d_aa", .can_align = false, .since = "2.12"})
      .expect(kSameSizeShortcut);
}

CCT_REGISTER(grid_sampling, registry) {
  registry.op("aten::grid_sampler").real_only().samples(first_of(grid_samplings(2)));
  registry.op("aten::grid_sampler_2d").real_only().samples(grid_samplings(2));
  registry.op("aten::grid_sampler_2d_backward")
      .real_only()
      .samples(backward_of("aten::grid_sampler_2d", grid_samplings(2)));
  registry.op("aten::grid_sampler_3d").real_only().samples(grid_samplings(3));
  registry.op("aten::grid_sampler_3d_backward")
      .real_only()
      .samples(backward_of("aten::grid_sampler_3d", grid_samplings(3)));

  // The fallback's kernels exist for float32 alone.
  const ExpectedFailure raw_backward{
      .rule = "data_ptr",
      .reason = "the backward is a CPU kernel on raw memory, registered as a composite",
      .until = "2.8"};
  registry.op("aten::_grid_sampler_2d_cpu_fallback")
      .dtypes({at::kFloat})
      .expect(raw_backward)
      .expect({.rule = "gradient_mismatch",
               .reason = "the backward's results have no history, which drops their derivative",
               .checks = "gradcheck",
               .until = "2.8"})
      .samples(first_of(grid_samplings(2)));
  registry.op("aten::_grid_sampler_2d_cpu_fallback_backward")
      .dtypes({at::kFloat})
      .expect(raw_backward)
      .samples(backward_of("aten::_grid_sampler_2d_cpu_fallback", first_of(grid_samplings(2))));

  registry.op("aten::affine_grid_generator").real_only().samples(affine_grids);
  registry.op("aten::affine_grid_generator_backward")
      .real_only()
      .samples(backward_of("aten::affine_grid_generator", affine_grids));
}

}  // namespace cct::opinfo
