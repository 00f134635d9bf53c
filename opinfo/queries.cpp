#include <cct/cct.h>

#include "families/faults.h"
#include "families/shared_samples.h"

namespace cct::opinfo {
namespace {

// Adds operators whose answer does not depend on the dtype, so that one is enough.
void queries(Registry& registry, std::initializer_list<const char*> names, const Samples& samples) {
  for (const char* name : names) registry.op(name).dtypes({at::kFloat}).samples(samples);
}

void one_matrix(SampleBuilder& s) { s.add("matrix", s.constant({2, 3})); }

void two_matrices(SampleBuilder& s) { s.add("matrices", s.constant({2, 3}), s.constant({2, 3})); }

void one_value(SampleBuilder& s) {
  s.add("scalar", s.tensor({}));
  s.add("one_element", s.tensor({1, 1}));
}

const ExpectedFailure kResizes = {
    .rule = "resize", .reason = "by nature, it resizes its argument", .checks = "operator"};

const ExpectedFailure kSwapsStorage = {.rule = "set_storage",
                                       .reason = "by nature, it swaps its argument's storage",
                                       .checks = "operator"};

}  // namespace

CCT_REGISTER(metadata, registry) {
  queries(registry,
          {"aten::sym_numel", "aten::sym_storage_offset", "aten::is_distributed",
           "aten::is_inference", "aten::is_leaf", "aten::is_neg", "aten::is_signed",
           "aten::_is_zerotensor", "aten::output_nr", "aten::retains_grad", "aten::_version",
           "aten::_debug_has_internal_overlap", "aten::data"},
          one_matrix);
  // Another device rightly gives these another answer.
  registry.op("aten::cudnn_is_acceptable")
      .devices({"cpu"})
      .dtypes({at::kFloat})
      .samples(one_matrix);
  registry.op("aten::get_device")
      .since("2.14")
      .devices({"cpu"})
      .dtypes({at::kFloat})
      .samples(one_matrix);
  aliases(registry, {"aten::is_complex", "aten::is_floating_point", "aten::is_conj"}, one_matrix);
  registry.op("aten::_shape_as_tensor")
      .dtypes({at::kFloat})
      .samples(one_matrix)
      .expect(filled_through_a_pointer());
  registry.op("aten::sym_is_contiguous").since("2.9").dtypes({at::kFloat}).samples(one_matrix);
  for (const char* name :
       {"aten::dim", "aten::numel", "aten::storage_offset", "aten::is_contiguous"}) {
    registry.op(name).since("2.14").dtypes({at::kFloat}).samples(one_matrix);
  }
  registry.op("aten::is_contiguous.memory_format")
      .since("2.14")
      .dtypes({at::kFloat})
      .samples([](SampleBuilder& s) {
        s.add("image", s.constant({1, 2, 2, 2}), c10::MemoryFormat::ChannelsLast);
      });
  queries(registry,
          {"aten::size.int", "aten::sym_size.int", "aten::stride.int", "aten::sym_stride.int"},
          [](SampleBuilder& s) { s.add("last_dim", s.constant({2, 3}), -1); });
  queries(
      registry,
      {"aten::is_same_size", "aten::_has_compatible_shallow_copy_type", "aten::result_type.Tensor"},
      two_matrices);
  queries(registry, {"aten::result_type.Scalar"},
          [](SampleBuilder& s) { s.add("integers", s.indices({2}, /*below=*/3), 1.5); });
  queries(registry, {"aten::result_type.Scalar_Tensor"},
          [](SampleBuilder& s) { s.add("integer", 2, s.constant({2})); });
  queries(registry, {"aten::result_type.Scalar_Scalar"},
          [](SampleBuilder& s) { s.add("mixed", 2, 1.5); });
  queries(registry, {"aten::can_cast", "aten::promote_types"},
          [](SampleBuilder& s) { s.add("from_integer", at::kLong, s.dtype()); });

  queries(registry,
          {"aten::is_vulkan_available", "aten::_nnpack_available",
           "aten::_use_cudnn_rnn_flatten_weight"},
          [](SampleBuilder& s) { s.add("no_arguments"); });

  registry.op("aten::requires_grad_").dtypes({at::kFloat}).samples([](SampleBuilder& s) {
    s.add("off", s.constant({2}), false);
  });
  registry.op("aten::_unpack_dual").samples([](SampleBuilder& s) {
    s.add("no_tangent", s.constant({2}), 0).nonsmooth("it takes the tangent off its input");
  });
}

CCT_REGISTER(value_reads, registry) {
  for (const char* name : {"aten::item", "aten::_local_scalar_dense", "aten::is_nonzero"}) {
    registry.op(name).samples(one_value).expect(reads_values("item", "its result"));
  }

  registry.op("aten::_reshape_from_tensor")
      .samples([](SampleBuilder& s) { s.add("matrix", s.tensor({4}), integers({2}, {2, 2})); })
      .expect(reads_values("data_ptr", "the new shape"));
}

CCT_REGISTER(storage, registry) {
  registry.op("aten::resize_")
      .samples([](SampleBuilder& s) {
        s.add("same_size", s.constant({2, 3}), Ints{2, 3});
        s.add("shrink", s.constant({2, 3}), Ints{4});
      })
      .expect(kResizes);
  registry.op("aten::resize_as_")
      .samples([](SampleBuilder& s) {
        s.add("same_size", s.constant({2, 3}), s.constant({2, 3}));
        s.add("shrink", s.constant({2, 3}), s.constant({4}));
      })
      .expect(kResizes);
  registry.op("aten::set_.source_Tensor").samples(two_matrices).expect(kSwapsStorage);
  registry.op("aten::set_.source_Tensor_storage_offset")
      .samples([](SampleBuilder& s) {
        s.add("tail", s.constant({2}), s.constant({3}), /*storage_offset=*/1, Ints{2}, Ints{1});
      })
      .expect(kSwapsStorage)
      .expect({.rule = "value_mismatch",
               .reason =
                   "set__symint takes the source's storage, which holds none of a wrapper's values",
               .checks = "operator"});
  registry.op("aten::set_data").samples(two_matrices);
}

}  // namespace cct::opinfo
