#include <cct/cct.h>

#include "families/faults.h"
#include "families/shared_samples.h"

namespace cct::opinfo {
namespace {

void triangles(SampleBuilder& s) {
  s.add("main", s.tensor({3, 4}));
  s.add("batch_above", s.tensor({2, 2, 3}), 1);
  s.add("below", s.tensor({3, 2}), -1);
  s.add("empty", s.tensor({0, 2}));
}

void repetitions(SampleBuilder& s) {
  s.add("each_dim", s.tensor({2, 2}), Ints{2, 3});
  s.add("new_dim", s.tensor({2}), Ints{2, 1});
  s.add("scalar", s.tensor({}), Ints{3});
  s.add("zero_times", s.tensor({2}), Ints{0});
}

void channel_groups(SampleBuilder& s) {
  s.add("image", s.tensor({1, 4, 2, 2}), 2);
  s.add("sequence", s.tensor({2, 6, 1}), 3);
}

const ExpectedFailure kEmptyUnshuffleKeepsItsShape = derivative_throws(
    "empty", "pixel_unshuffle_cpu returns an empty input with its shape unchanged");

}  // namespace

CCT_REGISTER(shapes, registry) {
  registry.op("aten::flip").samples([](SampleBuilder& s) {
    s.add("two_dims", s.tensor({2, 3}), Ints{0, -1});
    s.add("no_dims", s.tensor({3}), Ints{});
    s.add("scalar", s.tensor({}), Ints{0});
  });
  aliases(registry, {"aten::fliplr", "aten::flipud"},
          [](SampleBuilder& s) { s.add("matrix", s.tensor({2, 3})); });
  registry.op("aten::roll").samples([](SampleBuilder& s) {
    s.add("two_dims", s.tensor({2, 3}), Ints{1, -2}, Ints{0, 1});
    s.add("flattened", s.tensor({2, 2}), 3);
    s.add("empty", s.tensor({0, 2}), 1, 0);
  });
  registry.op("aten::rot90").samples([](SampleBuilder& s) {
    s.add("once", s.tensor({2, 3}));
    s.add("twice", s.tensor({2, 1, 2}), 2, Ints{2, 0});
    s.add("back", s.tensor({2, 3}), -1);
    s.add("full_turn", s.tensor({2, 3}), 4);
  });

  registry.op("aten::repeat").samples(repetitions);
  registry.op("aten::tile").samples(repetitions).samples([](SampleBuilder& s) {
    s.add("fewer_dims", s.tensor({2, 2}), Ints{2});
  });
  registry.op("aten::repeat_interleave.self_int").samples([](SampleBuilder& s) {
    s.add("columns", s.tensor({2, 2}), 2, 1);
    s.add("flattened", s.tensor({2, 2}), 2, kw("output_size", 8));
  });
  registry.op("aten::repeat_interleave.self_Tensor").samples([](SampleBuilder& s) {
    s.add("columns", s.tensor({2, 3}), integers({3}, {2, 0, 1}), 1);
    s.add("one_count", s.tensor({2, 2}), integers({}, {2}), kw("output_size", 8));
  });
  registry.op("aten::repeat_interleave.Tensor").dtypes({at::kLong}).samples([](SampleBuilder& s) {
    s.add("counts", integers({3}, {2, 0, 1}));
  });
  registry.op("aten::sum_to_size").samples([](SampleBuilder& s) {
    s.add("both_ways", s.tensor({2, 2, 3}), Ints{2, 1});
    s.add("same_size", s.tensor({3}), Ints{3});
  });

  aliases(registry, {"aten::tril", "aten::triu"}, triangles);
  registry.op("aten::diag").samples([](SampleBuilder& s) {
    s.add("from_vector", s.tensor({2}), 1);
    s.add("from_matrix", s.tensor({3, 2}), -1);
  });
  registry.op("aten::diagflat").samples([](SampleBuilder& s) {
    s.add("matrix", s.tensor({2, 2}), -1);
    s.add("scalar", s.tensor({}));
  });
  registry.op("aten::diag_embed").samples([](SampleBuilder& s) {
    s.add("batch", s.tensor({2, 2}));
    s.add("other_dims", s.tensor({2, 2}), 1, 2, 0);
  });

  registry.op("aten::pixel_shuffle")
      .samples([](SampleBuilder& s) {
        s.add("image", s.tensor({1, 4, 2, 1}), 2);
        s.add("empty", s.tensor({0, 4, 1, 1}), 2);
      })
      .expect(kEmptyUnshuffleKeepsItsShape);
  registry.op("aten::pixel_unshuffle")
      .samples([](SampleBuilder& s) {
        s.add("image", s.tensor({1, 2, 2, 4}), 2);
        s.add("unbatched", s.tensor({1, 2, 2}), 1);
        s.add("empty", s.tensor({0, 1, 2, 2}), 2);
      })
      .expect(kEmptyUnshuffleKeepsItsShape);
  aliases(registry, {"aten::channel_shuffle", "aten::native_channel_shuffle"}, channel_groups);

  registry.op("aten::meshgrid").samples([](SampleBuilder& s) {
    s.add("two_axes", Tensors{s.tensor({2}), s.tensor({3})});
  });
  registry.op("aten::meshgrid.indexing").samples([](SampleBuilder& s) {
    s.add("xy", Tensors{s.tensor({2}), s.tensor({3})}, kw("indexing", "xy"));
    s.add("ij_scalar", Tensors{s.tensor({}), s.tensor({2})}, kw("indexing", "ij"));
  });
  registry.op("aten::cartesian_prod").samples([](SampleBuilder& s) {
    s.add("two", Tensors{s.tensor({2}), s.tensor({3})});
    s.add("one", Tensors{s.tensor({2})});
  });
  registry.op("aten::combinations").samples([](SampleBuilder& s) {
    s.add("pairs", s.tensor({3}));
    s.add("with_replacement", s.tensor({2}), 3, true);
    s.add("of_none", s.tensor({2}), 0);
  });
}

}  // namespace cct::opinfo
