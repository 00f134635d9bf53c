#include <cct/cct.h>

namespace cct::opinfo {

CCT_REGISTER(indexing, registry) {
  registry.op("aten::gather").samples([](SampleBuilder& s) {
    s.add("matrix", s.tensor({3, 4}), 1, s.indices({3, 2}, /*below=*/4));
    s.add("by_name", s.tensor({3}), 0, s.indices({2}, /*below=*/3), kw("sparse_grad", false));
  });
}

}  // namespace cct::opinfo
