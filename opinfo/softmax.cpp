#include <cct/cct.h>

#include "families/reduction.h"

namespace cct::opinfo {
namespace {

// True hides an element. Every row and every column keeps one.
at::Tensor partial_mask() { return integers({2, 3}, {1, 0, 0, 0, 0, 1}).to(at::kBool); }

}  // namespace

CCT_REGISTER(softmax, registry) {
  for (const char* name : {"aten::softmax.int", "aten::log_softmax.int"}) {
    along_dim(registry, name).real_only().samples([](SampleBuilder& s) {
      s.add("dtype", s.tensor({3}), 0, kw("dtype", at::kDouble));
    });
  }
  alias(registry, "aten::special_softmax", "aten::softmax.int");
  alias(registry, "aten::special_log_softmax", "aten::log_softmax.int");

  for (const std::string name : {"aten::_softmax", "aten::_log_softmax"}) {
    along_dim(registry, name, kAnywhere, {kw("half_to_float", false)}).real_only();
    registry.op(name + "_backward_data").real_only().samples([name](SampleBuilder& s) {
      s.add("rows", s.tensor({2, 3}), s.tensor({2, 3}), 1, s.dtype());
      s.add("columns", s.tensor({3, 2}), s.tensor({3, 2}), 0, s.dtype());
      s.add("scalar", s.tensor({}), s.values({}, {name == "aten::_softmax" ? 1.0 : 0.0}), 0,
            s.dtype());
    });
  }
  along_dim(registry, "aten::_safe_softmax").real_only().samples([](SampleBuilder& s) {
    s.add("masked_row", s.values({2, 2}, {-kInf, -kInf, 1, -kInf}), 1)
        .nonsmooth("the input is not finite");
  });
  registry.op("aten::_masked_softmax").real_only().samples([](SampleBuilder& s) {
    s.add("rows", s.tensor({2, 3}), partial_mask(), 1, /*mask_type=*/2);
    s.add("columns", s.tensor({2, 3}), partial_mask(), 0, /*mask_type=*/2);
  });
  registry.op("aten::_masked_softmax_backward").real_only().samples([](SampleBuilder& s) {
    s.add("rows", s.tensor({2, 3}), s.tensor({2, 3}, kProbability), partial_mask(), 1);
  });
}

}  // namespace cct::opinfo
