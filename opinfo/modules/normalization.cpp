#include "modules/faults.h"
#include "modules/modules.h"

namespace cct::opinfo {
namespace {

ExpectedFailure batch_norm_terms_in_place() {
  return second_order_in_place("batchnorm_double_backward", "NativeBatchNormBackwardBackward0");
}

template <class Module>
void add_batch_norm_modules(Registry& registry, const std::string& name, const Ints& sizes,
                            bool affine) {
  const auto options = nn::BatchNormOptions(sizes[1]).affine(affine);
  for (const Entry& entry : train_and_eval(registry, name, make<Module>(options))) {
    entry.samples(batch(sizes)).dtypes(kFloatOnly);
    if (affine || !entry.info().name.ends_with(".eval")) entry.expect(batch_norm_terms_in_place());
  }
}

template <class Module>
void add_instance_norm(Registry& registry, const std::string& name, const Ints& sizes,
                       bool affine) {
  const auto tracking = nn::InstanceNormOptions(sizes[1]).affine(affine).track_running_stats(true);
  const auto [train, eval] = train_and_eval(registry, name, make<Module>(tracking));
  train.samples(batch(sizes))
      .dtypes(kFloatOnly)
      .expect(batch_norm_terms_in_place())
      .expect(
          on_lazy("value_mismatch", "after(running_*)",
                  "instance_norm averages copies of the statistics that batch_norm writes without "
                  "its schema saying so, and lazy records the average of the unwritten copies"));
  eval.samples(batch(sizes)).dtypes(kFloatOnly);
  if (affine) eval.expect(batch_norm_terms_in_place());
  module_entry(registry, name + ".stateless", make<Module>(sizes[1]))
      .samples(batch_and_item(sizes))
      .expect(batch_norm_terms_in_place())
      .expect(lazy_throws("double_backward",
                          "compute_shape_native_batch_norm sizes the saved statistics like the "
                          "running ones, even when those are undefined"));
}

}  // namespace

CCT_REGISTER(nn_normalization, registry) {
  add_batch_norm_modules<nn::BatchNorm1d>(registry, "BatchNorm1d", {5, 3}, /*affine=*/true);
  add_batch_norm_modules<nn::BatchNorm2d>(registry, "BatchNorm2d", {2, 3, 2, 2}, /*affine=*/true);
  add_batch_norm_modules<nn::BatchNorm3d>(registry, "BatchNorm3d", {2, 2, 1, 2, 2},
                                          /*affine=*/false);
  module_entry(registry, "BatchNorm1d.cumulative",
               make<nn::BatchNorm1d>(nn::BatchNormOptions(3).momentum(std::nullopt).affine(false)))
      .samples(batch({2, 3, 3}))
      .expect(batch_norm_terms_in_place())
      .expect({.rule = "item",
               .reason = "with no momentum, forward reads num_batches_tracked with item()"});

  add_instance_norm<nn::InstanceNorm1d>(registry, "InstanceNorm1d", {2, 3, 5}, /*affine=*/true);
  add_instance_norm<nn::InstanceNorm2d>(registry, "InstanceNorm2d", {2, 2, 2, 3}, /*affine=*/false);
  add_instance_norm<nn::InstanceNorm3d>(registry, "InstanceNorm3d", {2, 2, 1, 2, 3},
                                        /*affine=*/false);

  module_entry(registry, "GroupNorm", make<nn::GroupNorm>(2, 4)).samples(batch({2, 4, 3}));
  module_entry(registry, "LayerNorm", make<nn::LayerNorm>(Ints{2, 3}))
      .samples(batch_and_item({2, 2, 3}))
      .expect(layer_norm_terms_in_place());
  module_entry(registry, "LayerNorm.no_affine",
               make<nn::LayerNorm>(nn::LayerNormOptions({5}).elementwise_affine(false)))
      .samples(batch({2, 5}))
      .expect(layer_norm_terms_in_place());
  module_entry(registry, "LocalResponseNorm",
               make<nn::LocalResponseNorm>(nn::LocalResponseNormOptions(3).alpha(0.5)))
      .samples(batch({2, 4, 3}));
  module_entry(registry, "CrossMapLRN2d",
               make<nn::CrossMapLRN2d>(nn::CrossMapLRN2dOptions(3).alpha(0.5)))
      .samples(batch({2, 4, 2, 2}))
      .expect({.rule = "resize,out_into_plain,inplace_into_plain",
               .reason = "functions::CrossMapLRN2d makes empty tensors, resizes them and computes "
                         "in them, in forward and in backward",
               .checks = "operator,backward"})
      .expect(wrong_gradient("*",
                             "functions::CrossMapLRN2d::backward gives an output a derivative by "
                             "channels outside its window"));
}

}  // namespace cct::opinfo
