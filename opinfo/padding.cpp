#include <cct/cct.h>

#include "families/backward.h"
#include "families/shared_samples.h"

namespace cct::opinfo {
namespace {

// Padding is listed from the last dimension backwards, so fewer dimensions take a prefix.
Samples edge_paddings(int64_t dims) {
  return [dims](SampleBuilder& s) {
    const auto padding = [dims](Ints all) {
      all.resize(2 * dims);
      return all;
    };
    s.add("batch", s.tensor(spatial_sizes({1, 2}, {2, 2, 3}, dims)), padding({2, 1, 0, 1, 1, 0}));
    s.add("cropping", s.tensor(spatial_sizes({1}, {2, 2, 4}, dims)), padding({-1, 1, 1, 0, 0, 0}));
    s.add("empty_batch", s.tensor(spatial_sizes({0, 1}, {2, 2, 2}, dims)), Ints(2 * dims, 1));
  };
}

}  // namespace

CCT_REGISTER(padding, registry) {
  for (const std::string mode : {"reflection", "replication"}) {
    for (const int64_t dims : {1, 2, 3}) {
      const std::string name = c10::str("aten::", mode, "_pad", dims, "d");
      registry.op(name).samples(edge_paddings(dims));
      registry.op(name + "_backward").samples(backward_of(name, edge_paddings(dims)));
    }
  }
  registry.op("aten::constant_pad_nd").samples([](SampleBuilder& s) {
    s.add("image", s.tensor({1, 2, 2, 2}), Ints{1, 0, 0, 2}, 1.5);
    s.add("mixed", s.tensor({2, 3}), Ints{-1, 2});
    s.add("cropping", s.tensor({4}), Ints{-1, -1});
  });
  registry.op("aten::_pad_circular").samples([](SampleBuilder& s) {
    s.add("image", s.tensor({1, 2, 2, 3}), Ints{1, 2, 1, 0});
    s.add("cropping", s.tensor({1, 4}), Ints{-1, 1});
  });
  registry.op("aten::pad").samples([](SampleBuilder& s) {
    for (const char* mode : {"constant", "reflect", "replicate", "circular"}) {
      s.add(mode, s.tensor({1, 2, 3}), Ints{1, 2}, mode);
    }
    s.add("value", s.tensor({2}), Ints{1, 1}, "constant", 1.5);
  });
  registry.op("aten::_pad_enum").samples([](SampleBuilder& s) {
    s.add("reflect", s.tensor({1, 2, 3}), Ints{1, 2}, /*mode=*/0);
  });
}

}  // namespace cct::opinfo
