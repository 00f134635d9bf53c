#include "families/smoothness.h"

namespace cct::opinfo {

Condition is_set(size_t position) {
  return [position](const Stack& args) { return args.at(position).toBool(); };
}

bool repeats(const at::Tensor& indices, int64_t dim) {
  return indices.dim() > 0 && std::get<0>(indices.sort(dim)).diff(1, dim).eq(0).any().item<bool>();
}

}  // namespace cct::opinfo
