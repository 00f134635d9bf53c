#include <cct/cct.h>

#include "families/backward.h"
#include "families/faults.h"
#include "families/shared_samples.h"

namespace cct::opinfo {
namespace {

at::Tensor conv_input(SampleBuilder& s, int64_t dims) {
  return s.tensor(spatial_sizes({1, 2}, {2, 3, 4}, dims));
}

Ints conv_kernel(int64_t dims) { return spatial_sizes({}, {1, 2, 2}, dims); }

// Two channels in and two out, which suits transposed convolutions too.
at::Tensor conv_weight(SampleBuilder& s, int64_t dims, int64_t groups = 1) {
  return s.tensor(spatial_sizes({2, 2 / groups}, conv_kernel(dims), dims));
}

// For conv1d, conv_transpose2d and the like.
Samples convolutions(int64_t dims) {
  return [dims](SampleBuilder& s) {
    s.add("strided", conv_input(s, dims), conv_weight(s, dims), kw("stride", 2));
    s.add("unbatched_groups", s.tensor(spatial_sizes({2}, {2, 3, 4}, dims)),
          conv_weight(s, dims, 2).detach(), s.tensor({2}), kw("groups", 2), kw("dilation", 2));
  };
}

Samples named_paddings(int64_t dims) {
  return [dims](SampleBuilder& s) {
    s.add("same_uneven", conv_input(s, dims), conv_weight(s, dims), kw("padding", "same"));
    s.add("valid", conv_input(s, dims).detach(), conv_weight(s, dims), kw("padding", "valid"));
  };
}

// For the kernels behind `convolution`, which take the kernel's size.
Samples slow_convolutions(int64_t dims) {
  return [dims](SampleBuilder& s) {
    s.add("strided", conv_input(s, dims), conv_weight(s, dims), conv_kernel(dims), none,
          /*stride=*/2, /*padding=*/0);
    s.add("bias", conv_input(s, dims).detach(), conv_weight(s, dims), conv_kernel(dims),
          s.tensor({2}), /*stride=*/1, spatial_sizes({}, {0, 1, 1}, dims));
  };
}

struct Geometry {
  int64_t dims = 2;
  int64_t stride = 1;
  int64_t padding = 0;
  int64_t dilation = 1;
  bool transposed = false;
  int64_t output_padding = 0;
  int64_t groups = 1;
};

// `tensors`, then the arguments that `convolution` and its relatives share.
Arguments with_geometry(Arguments tensors, const Geometry& geometry) {
  const auto each_dim = [&](int64_t value) { return Ints(geometry.dims, value); };
  tensors.insert(tensors.end(), {each_dim(geometry.stride), each_dim(geometry.padding),
                                 each_dim(geometry.dilation), geometry.transposed,
                                 each_dim(geometry.output_padding), geometry.groups});
  return tensors;
}

void general_convolutions(SampleBuilder& s) {
  const auto add = [&](const char* name, const Argument& bias, const Geometry& geometry) {
    const at::Tensor weight = conv_weight(s, geometry.dims, geometry.groups);
    s.add_arguments(name, with_geometry({conv_input(s, geometry.dims), weight, bias}, geometry));
  };
  add("strided", none, {.stride = 2, .padding = 1});
  add("bias", s.tensor({2}), {.dims = 1});
  add("groups", none, {.dilation = 2, .groups = 2});
  add("transposed", none, {.stride = 2, .transposed = true, .output_padding = 1});
  s.add_arguments("empty_batch",
                  with_geometry({s.tensor({0, 2, 3}), conv_weight(s, 1), none}, {.dims = 1}));
}

void legacy_convolution(SampleBuilder& s) {
  auto args = with_geometry({conv_input(s, 2), conv_weight(s, 2), none}, {});
  for (const char* flag : {"benchmark", "deterministic", "cudnn_enabled", "allow_tf32"}) {
    if (takes(s, flag)) args.push_back(kw(flag, false));
  }
  s.add_arguments("image", std::move(args));
}

void time_batch_channel(SampleBuilder& s) {
  s.add("padded", s.tensor({3, 1, 2}), s.tensor({2, 2, 2}), s.tensor({2}), /*pad=*/1);
}

const ExpectedFailure kInputTakenAsContiguous = wrong_gradient(
    "*+strided",
    "the weight's gradient in slow_conv2d_backward reads the input as if it were contiguous");

const ExpectedFailure kAccumulatesIntoZerosLike = {
    .rule = "inplace_into_plain",
    .reason = "conv_tbc_backward accumulates each gradient into zeros_like of its own input",
    .at = "aten::addmm_,aten::copy_"};

}  // namespace

CCT_REGISTER(convolution, registry) {
  registry.op("aten::convolution").real_only().samples(general_convolutions);
  registry.op("aten::convolution_backward")
      .real_only()
      .samples(backward_of("aten::convolution", general_convolutions,
                           {{"bias_sizes", saved_sizes("bias")}}))
      .expect(derivative_throws("transposed",
                                "_convolution_double_backward passes output_padding to a "
                                "convolution that is not transposed",
                                "double_backward,gradcheck"));
  registry.op("aten::_convolution").real_only().samples(legacy_convolution);
  registry.op("aten::_convolution.deprecated").real_only().samples(legacy_convolution);
  registry.op("aten::_convolution_mode").real_only().samples([](SampleBuilder& s) {
    s.add("same", conv_input(s, 1), conv_weight(s, 1), none, Ints{1}, "same", Ints{2}, 1);
  });
  registry.op("aten::_convolution_double_backward").real_only().samples([](SampleBuilder& s) {
    auto args =
        with_geometry({conv_input(s, 1), conv_weight(s, 1).detach(), none, s.constant({1, 2, 3}),
                       conv_weight(s, 1).detach(), conv_input(s, 1).detach()},
                      {.dims = 1});
    args.emplace_back(Bools{true, true, true});
    s.add_arguments("sequence", std::move(args));
  });

  // Complex convolutions are three real ones whatever the rank, so the 1-d operators stand for all.
  registry.op("aten::conv1d").samples(convolutions(1));
  registry.op("aten::conv1d.padding").samples(named_paddings(1));
  registry.op("aten::conv_transpose1d").samples(convolutions(1));
  for (const int64_t dims : {2, 3}) {
    const auto add = [&](const char* prefix, const char* overload, const Samples& samples) {
      registry.op(c10::str("aten::", prefix, dims, "d", overload)).real_only().samples(samples);
    };
    add("conv", "", convolutions(dims));
    add("conv", ".padding", named_paddings(dims));
    add("conv_transpose", ".input", convolutions(dims));
    add("slow_conv_dilated", "", slow_convolutions(dims));
    add("slow_conv_transpose", "", slow_convolutions(dims));
  }
  registry.op("aten::thnn_conv2d")
      .real_only()
      .samples(first_of(slow_convolutions(2)))
      .expect(kInputTakenAsContiguous);
  registry.op("aten::_slow_conv2d_forward")
      .real_only()
      .samples(slow_convolutions(2))
      .expect(kInputTakenAsContiguous);
  registry.op("aten::_slow_conv2d_backward.output_mask")
      .real_only()
      .samples(backward_of("aten::_slow_conv2d_forward", slow_convolutions(2)))
      .expect(kInputTakenAsContiguous);
  registry.op("aten::slow_conv3d").real_only().samples(first_of(slow_convolutions(3)));
  registry.op("aten::slow_conv3d_forward").real_only().samples(slow_convolutions(3));

  registry.op("aten::_nnpack_spatial_convolution")
      .until("2.15")
      .devices({"cpu"})
      .dtypes({at::kFloat})
      .samples([](SampleBuilder& s) {
        at::_nnpack_available();  // It starts NNPACK, which the operator itself does not.
        s.add("image", conv_input(s, 2), conv_weight(s, 2), s.constant({2}), /*padding=*/0);
      });

  registry.op("aten::conv_tbc")
      .real_only()
      .samples(time_batch_channel)
      .expect(kAccumulatesIntoZerosLike);
  registry.op("aten::conv_tbc_backward")
      .real_only()
      .samples([](SampleBuilder& s) {
        s.add("padded", s.tensor({4, 1, 2}), s.constant({3, 1, 2}), s.constant({2, 2, 2}),
              s.constant({2}), /*pad=*/1);
      })
      .expect(kAccumulatesIntoZerosLike);

  registry.op("aten::im2col").samples([](SampleBuilder& s) {
    s.add("batch", s.tensor({1, 2, 2, 3}), 2, /*dilation=*/1, /*padding=*/0, /*stride=*/1);
    s.add("unbatched", s.tensor({1, 3, 3}), 2, /*dilation=*/2, /*padding=*/1, /*stride=*/2);
  });
  registry.op("aten::col2im").samples([](SampleBuilder& s) {
    s.add("batch", s.tensor({1, 4, 2}), Ints{2, 3}, 2, /*dilation=*/1, /*padding=*/0, /*stride=*/1);
    s.add("unbatched", s.tensor({4, 4}), Ints{3, 3}, 2, /*dilation=*/2, /*padding=*/1,
          /*stride=*/2);
  });
}

}  // namespace cct::opinfo
