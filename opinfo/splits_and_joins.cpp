#include <cct/cct.h>

#include "families/faults.h"
#include "families/shared_samples.h"

namespace cct::opinfo {
namespace {

void pieces_of_size(SampleBuilder& s) {
  s.add("uneven", s.tensor({2, 3}), 2, 1);
  s.add("empty", s.tensor({0, 2}), 1);
}

void pieces_of_sizes(SampleBuilder& s) {
  s.add("uneven", s.tensor({2, 3}), Ints{1, 2}, -1);
  s.add("empty_piece", s.tensor({2}), Ints{0, 2});
}

void concatenations(SampleBuilder& s) {
  s.add("columns", Tensors{s.tensor({2, 1}), s.tensor({2, 3})}, 1);
  s.add("one", Tensors{s.tensor({2})});
  s.add("skipped_empty", Tensors{s.tensor({0}), s.tensor({2, 2})}, -1);
  s.add("real_with_complex", Tensors{s.real({2}), s.tensor({1})});
  s.add("images", Tensors{s.tensor({1, 2, 2, 1}), s.constant({1, 2, 2, 1})}, 1).vary();
}

void stackings(SampleBuilder& s) {
  s.add("last_dim", Tensors{s.tensor({2, 2}), s.tensor({2, 2})}, -1);
  s.add("scalars", Tensors{s.tensor({}), s.constant({}), s.tensor({})});
  s.add("real_with_complex", Tensors{s.real({2}), s.tensor({2})});
}

}  // namespace

CCT_REGISTER(splits, registry) {
  aliases(registry,
          {"aten::split.Tensor", "aten::split_copy.Tensor", "aten::unsafe_split.Tensor",
           "aten::chunk", "aten::unsafe_chunk", "aten::tensor_split.sections"},
          pieces_of_size);
  aliases(registry,
          {"aten::split_with_sizes", "aten::split_with_sizes_copy", "aten::unsafe_split_with_sizes",
           "aten::split.sizes"},
          pieces_of_sizes);
  aliases(registry, {"aten::unbind.int", "aten::unbind_copy.int"}, [](SampleBuilder& s) {
    s.add("columns", s.tensor({3, 2}), 1);
    s.add("one_element", s.tensor({1}));
  });
  registry.op("aten::tensor_split.indices").samples([](SampleBuilder& s) {
    s.add("columns", s.tensor({2, 3}), Ints{1}, 1);
    s.add("overlapping", s.tensor({4}), Ints{3, 1});
  });
  registry.op("aten::tensor_split.tensor_indices_or_sections")
      .samples([](SampleBuilder& s) {
        s.add("indices", s.tensor({2, 3}), integers({1}, {1}), 1);
        s.add("sections", s.tensor({3}), integers({}, {2}));
      })
      .expect(reads_values("item", "the number of pieces"))
      .expect(reads_values("data_ptr", "where to split"));
  aliases(registry, {"aten::hsplit.int", "aten::vsplit.int", "aten::dsplit.int"},
          [](SampleBuilder& s) { s.add("halves", s.tensor({2, 2, 2}), 2); });
  aliases(registry, {"aten::hsplit.array", "aten::vsplit.array", "aten::dsplit.array"},
          [](SampleBuilder& s) { s.add("one_cut", s.tensor({2, 2, 2}), Ints{1}); });
  registry.op("aten::unflatten_dense_tensors").samples([](SampleBuilder& s) {
    s.add("two", s.tensor({5}), Tensors{s.constant({2, 2}), s.constant({1})});
    s.add("empty_piece", s.tensor({2}), Tensors{s.constant({0}), s.constant({2})});
  });
}

CCT_REGISTER(joins, registry) {
  registry.op("aten::cat").samples(concatenations);
  aliases(registry, {"aten::concat", "aten::concatenate"}, first_of(concatenations));
  registry.op("aten::stack").samples(stackings);
  registry.op("aten::_stack").samples(first_of(stackings));
  aliases(registry,
          {"aten::hstack", "aten::vstack", "aten::row_stack", "aten::dstack", "aten::column_stack"},
          [](SampleBuilder& s) {
            s.add("matrices", Tensors{s.tensor({2, 2}), s.tensor({2, 2})});
            s.add("vectors", Tensors{s.tensor({2}), s.constant({2})});
          });
  registry.op("aten::block_diag").samples([](SampleBuilder& s) {
    s.add("matrix_and_vector", Tensors{s.tensor({2, 2}), s.tensor({2})});
    s.add("scalar_and_empty", Tensors{s.tensor({}), s.tensor({0, 2})});
    s.add("real_with_complex", Tensors{s.real({1, 2}), s.tensor({1})});
  });
  registry.op("aten::flatten_dense_tensors").samples([](SampleBuilder& s) {
    s.add("two", Tensors{s.tensor({2, 2}), s.tensor({1})});
    s.add("one", Tensors{s.tensor({2, 2})});
  });
  registry.op("aten::_chunk_cat").samples([](SampleBuilder& s) {
    s.add("padded", Tensors{s.tensor({3, 2}), s.tensor({2})}, 0, 2);
  });
  registry.op("aten::pad_sequence")
      .samples([](SampleBuilder& s) {
        s.add("right", Tensors{s.tensor({3, 2}), s.tensor({1, 2})});
        s.add("left", Tensors{s.tensor({1}), s.tensor({2})}, true, 0.5, "left");
      })
      .expect({.rule = "inplace_into_plain",
               .reason = "pad_sequence copies each sequence into a tensor from at::full",
               .at = "aten::copy_"});
}

}  // namespace cct::opinfo
