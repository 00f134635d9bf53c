#include "modules/faults.h"
#include "modules/modules.h"

namespace cct::opinfo {
namespace {

// A batch with this many spatial dimensions, and two channels.
Ints image_sizes(int64_t dims) {
  return std::array{Ints{2, 2, 6}, Ints{2, 2, 4, 5}, Ints{1, 2, 3, 4, 4}}.at(dims - 1);
}

// The name ends in "1d", "2d" or "3d", before any dot.
template <class Module, class... Args>
Entry spatial(Registry& registry, const std::string& name, const Args&... args) {
  const int64_t dims = name.at(name.find_first_of("123")) - '0';
  return module_entry(registry, name, make<Module>(args...))
      .samples(batch_and_item(image_sizes(dims)));
}

// `places` has one index within each window.
template <class Module>
void add_unpool(Registry& registry, const std::string& name, Ints sizes, Ints places) {
  module_entry(registry, name, make<Module>(2), {"input", "indices"})
      .samples([sizes = std::move(sizes), places = std::move(places)](SampleBuilder& s) {
        s.add("batch", s.tensor(sizes), integers(sizes, places));
      });
}

template <class Module, class Options>
void add_fractional_pool(Registry& registry, const std::string& name, int64_t dims) {
  module_entry<Module>(registry, name, [dims] {
    return Module(Options(2).output_size(2)._random_samples(at::rand({1, 2, dims})));
  }).samples(batch(dims == 2 ? Ints{1, 2, 4, 5} : Ints{1, 2, 4, 4, 4}));
}

void add_upsample(Registry& registry, const std::string& name, nn::UpsampleOptions options,
                  const Ints& sizes) {
  options.scale_factor(Doubles(sizes.size() - 2, 1.5));
  module_entry(registry, name, make<nn::Upsample>(options)).samples(batch(sizes));
}

}  // namespace

CCT_REGISTER(nn_convolution, registry) {
  spatial<nn::Conv1d>(registry, "Conv1d", nn::Conv1dOptions(2, 3, 2).dilation(2));
  spatial<nn::Conv1d>(registry, "Conv1d.circular",
                      nn::Conv1dOptions(2, 2, 3).padding(1).padding_mode(torch::kCircular));
  spatial<nn::Conv2d>(registry, "Conv2d", nn::Conv2dOptions(2, 3, 3).stride(2).padding(1));
  spatial<nn::Conv2d>(registry, "Conv2d.depthwise",
                      nn::Conv2dOptions(2, 4, 3).groups(2).padding(torch::kSame).bias(false));
  spatial<nn::Conv3d>(registry, "Conv3d", 2, 2, 2);
  spatial<nn::ConvTranspose1d>(registry, "ConvTranspose1d",
                               nn::ConvTranspose1dOptions(2, 3, 3).stride(2).output_padding(1));
  spatial<nn::ConvTranspose2d>(registry, "ConvTranspose2d",
                               nn::ConvTranspose2dOptions(2, 2, 2).groups(2));
  spatial<nn::ConvTranspose3d>(registry, "ConvTranspose3d",
                               nn::ConvTranspose3dOptions(2, 1, 2).padding(1));
  module_entry(registry, "Unfold", make<nn::Unfold>(nn::UnfoldOptions(2).padding(1).stride(2)))
      .samples(batch({2, 2, 3, 3}));
  module_entry(registry, "Fold", make<nn::Fold>(nn::FoldOptions(3, 2)))
      .samples(batch_and_item({2, 4, 4}));
}

CCT_REGISTER(nn_pooling, registry) {
  spatial<nn::AvgPool1d>(registry, "AvgPool1d", nn::AvgPool1dOptions(3).stride(2).ceil_mode(true));
  spatial<nn::AvgPool2d>(registry, "AvgPool2d",
                         nn::AvgPool2dOptions(2).padding(1).count_include_pad(false));
  spatial<nn::AvgPool3d>(registry, "AvgPool3d", 2);
  spatial<nn::MaxPool1d>(registry, "MaxPool1d", nn::MaxPool1dOptions(2).dilation(2));
  spatial<nn::MaxPool2d>(registry, "MaxPool2d", nn::MaxPool2dOptions(3).stride(2).padding(1));
  spatial<nn::MaxPool3d>(registry, "MaxPool3d", 2)
      .expect(on_lazy("missing_tensor", "grad(grad_output)",
                      "lazy differentiates max_pool3d with a Function of its own, whose backward "
                      "cannot be differentiated"));
  spatial<nn::AdaptiveAvgPool1d>(registry, "AdaptiveAvgPool1d", 4);
  spatial<nn::AdaptiveAvgPool2d>(registry, "AdaptiveAvgPool2d", 3);
  spatial<nn::AdaptiveAvgPool2d>(registry, "AdaptiveAvgPool2d.global", 1);
  spatial<nn::AdaptiveAvgPool3d>(registry, "AdaptiveAvgPool3d", 2);
  spatial<nn::AdaptiveMaxPool1d>(registry, "AdaptiveMaxPool1d", 4);
  spatial<nn::AdaptiveMaxPool2d>(registry, "AdaptiveMaxPool2d", 3);
  spatial<nn::AdaptiveMaxPool3d>(registry, "AdaptiveMaxPool3d", 2);
  spatial<nn::LPPool1d>(registry, "LPPool1d", 2.0, 2).expect(lazy_has_no_zero_tensor());
  spatial<nn::LPPool2d>(registry, "LPPool2d", 2.0, 2).expect(lazy_has_no_zero_tensor());
  spatial<nn::LPPool3d>(registry, "LPPool3d", 2.0, 2).expect(lazy_has_no_zero_tensor());

  add_unpool<nn::MaxUnpool1d>(registry, "MaxUnpool1d", {1, 2, 2}, {0, 3, 1, 2});
  add_unpool<nn::MaxUnpool2d>(registry, "MaxUnpool2d", {1, 2, 1, 2}, {0, 7, 5, 2});
  add_unpool<nn::MaxUnpool3d>(registry, "MaxUnpool3d", {1, 2, 1, 1, 2}, {0, 15, 9, 2});
  add_fractional_pool<nn::FractionalMaxPool2d, nn::FractionalMaxPool2dOptions>(
      registry, "FractionalMaxPool2d", 2);
  add_fractional_pool<nn::FractionalMaxPool3d, nn::FractionalMaxPool3dOptions>(
      registry, "FractionalMaxPool3d", 3);
}

CCT_REGISTER(nn_padding, registry) {
  spatial<nn::ConstantPad1d>(registry, "ConstantPad1d", Ints{1, -2}, 0.5);
  spatial<nn::ConstantPad2d>(registry, "ConstantPad2d", Ints{1, 0, 0, 2}, 0.5);
  spatial<nn::ConstantPad3d>(registry, "ConstantPad3d", 1, 0.5);
  spatial<nn::ReflectionPad1d>(registry, "ReflectionPad1d", Ints{1, 2});
  spatial<nn::ReflectionPad2d>(registry, "ReflectionPad2d", Ints{1, 0, 2, 1});
  spatial<nn::ReflectionPad3d>(registry, "ReflectionPad3d", 1);
  spatial<nn::ReplicationPad1d>(registry, "ReplicationPad1d", Ints{1, 2});
  spatial<nn::ReplicationPad2d>(registry, "ReplicationPad2d", Ints{1, 0, 2, 1});
  spatial<nn::ReplicationPad3d>(registry, "ReplicationPad3d", 1);
  spatial<nn::ZeroPad1d>(registry, "ZeroPad1d", Ints{1, 2});
  spatial<nn::ZeroPad2d>(registry, "ZeroPad2d", Ints{1, 0, -1, 2});
  spatial<nn::ZeroPad3d>(registry, "ZeroPad3d", 1);
}

CCT_REGISTER(nn_resampling, registry) {
  module_entry(registry, "PixelShuffle", make<nn::PixelShuffle>(2))
      .samples(batch_and_item({2, 4, 2, 3}));
  module_entry(registry, "PixelUnshuffle", make<nn::PixelUnshuffle>(2))
      .samples(batch_and_item({2, 2, 2, 4}));
  const auto mode = [](const auto& name) { return nn::UpsampleOptions().mode(name); };
  add_upsample(registry, "Upsample", mode(torch::kNearest), {1, 2, 2, 4});
  add_upsample(registry, "Upsample.linear", mode(torch::kLinear).align_corners(true), {1, 2, 4});
  add_upsample(registry, "Upsample.bilinear", mode(torch::kBilinear).align_corners(false),
               {1, 2, 2, 4});
  add_upsample(registry, "Upsample.bicubic", mode(torch::kBicubic).align_corners(false),
               {1, 2, 2, 4});
  add_upsample(registry, "Upsample.trilinear", mode(torch::kTrilinear).align_corners(false),
               {1, 2, 2, 2, 2});
}

}  // namespace cct::opinfo
