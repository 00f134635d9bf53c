#include "sample/resizing.h"

#include <set>

namespace cct {
namespace {

// The starts and lengths of the parts of a dimension to try: its halves, then all but an end.
std::vector<std::pair<int64_t, int64_t>> parts_of(int64_t size) {
  if (size <= 1) return {};
  std::vector<std::pair<int64_t, int64_t>> parts = {{0, size / 2}, {size / 2, size - (size / 2)}};
  if (size > 2) parts.emplace_back(0, size - 1);
  if (size > 3) parts.emplace_back(1, size - 1);
  return parts;
}

}  // namespace

std::optional<Resizing> Resizing::between(at::IntArrayRef from, at::IntArrayRef to) {
  if (from.size() != to.size()) return std::nullopt;
  Resizing resizing;
  for (size_t dim = 0; dim < from.size(); ++dim) {
    if (resizing.sizes_.emplace(from[dim], to[dim]).first->second != to[dim]) return std::nullopt;
  }
  return resizing;
}

Ints Resizing::operator()(at::IntArrayRef sizes) const {
  Ints resized = sizes.vec();
  for (int64_t& size : resized) {
    if (const auto found = sizes_.find(size); found != sizes_.end()) size = found->second;
  }
  return resized;
}

Ints Cut::of(size_t place, Ints sizes) const {
  if (!tensor) return Resizing(size, length)(sizes);
  if (place != tensor) return sizes;
  sizes[dim] = length;
  if (length == 0) sizes.erase(sizes.begin() + dim);
  return sizes;
}

at::Tensor Cut::of(size_t place, at::Tensor values) const {
  const Ints left = of(place, values.sizes().vec());
  if (std::ssize(left) < values.dim()) return values.squeeze(dim);
  for (int64_t each = 0; each < values.dim(); ++each) {
    if (left[each] != values.size(each)) values = values.narrow(each, start, length);
  }
  return values;
}

std::vector<Cut> cuts_of(const std::vector<Ints>& shapes) {
  std::vector<Cut> cuts;
  // Operands must usually agree on their sizes, so equal sizes are first cut together.
  std::set<int64_t, std::greater<>> sizes;
  for (const Ints& shape : shapes) sizes.insert(shape.begin(), shape.end());
  for (const int64_t size : sizes) {
    for (const auto& [start, length] : parts_of(size)) cuts.push_back({{}, 0, size, start, length});
  }
  for (size_t place = 0; place < shapes.size(); ++place) {
    for (int64_t dim = 0; dim < std::ssize(shapes[place]); ++dim) {
      const int64_t size = shapes[place][dim];
      for (const auto& [start, length] : parts_of(size)) {
        cuts.push_back({place, dim, size, start, length});
      }
      if (size == 1) cuts.push_back({place, dim, size});
    }
  }
  return cuts;
}

}  // namespace cct
