#include "search/shape_mutations.h"

#include <cmath>

#include "base/text.h"
#include "sample/resizing.h"
#include "search/roles.h"

namespace cct::search {
namespace {

constexpr int64_t kLargestCount = 64;  // An integer above this is seldom a size.
constexpr int64_t kManyElements = (int64_t{1} << 16) + 1;  // Past LibTorch's grain size.
constexpr int64_t kSomeThousands = 7000;

template <class T>
void add_once(std::vector<T>& items, T item) {
  if (!contains(items, item)) items.push_back(std::move(item));
}

Ints with_size_at(Ints sizes, size_t dim, int64_t size) {
  sizes[dim] = size;
  return sizes;
}

Ints without_dim(Ints sizes, size_t dim) {
  sizes.erase(sizes.begin() + static_cast<ptrdiff_t>(dim));
  return sizes;
}

Ints main_sizes(const Sketch& sketch) {
  const TensorSketch* main = sketch.main_tensor();
  return main == nullptr ? Ints{} : main->sizes;
}

Edit reshaping(Ints sizes) {
  return [sizes = std::move(sizes)](Sketch& sketch) { reshape(sketch, sizes); };
}

// As for a bias, a target, a matrix product's right operand and a convolution's weight.
void add_partners(const Ints& other, std::vector<Ints>& shapes) {
  add_once(shapes, other);
  if (other.empty()) return;
  add_once(shapes, {other.back()});
  for (size_t dim = 0; dim < other.size(); ++dim) {
    add_once(shapes, with_size_at(other, dim, 1));
    add_once(shapes, {other[dim]});
    add_once(shapes, without_dim(other, dim));
  }
  add_once(shapes, {other.back(), other.back()});
  add_once(shapes, {c10::multiply_integers(other)});
  if (other.size() < 2) return;
  Ints filter(other.size(), 2);
  filter[0] = filter[1] = other[1];
  add_once(shapes, filter);
  Ints transposed = other;
  std::swap(transposed.back(), transposed.end()[-2]);
  add_once(shapes, transposed);
}

}  // namespace

Ints sizes_in(const Sketch& sketch) {
  Ints sizes;
  for (const TensorSketch* tensor : sketch.tensors()) {
    for (const int64_t size : tensor->sizes) add_once(sizes, size);
  }
  for (const Term& term : sketch.terms) {
    for (const c10::IValue& item : term.items) {
      if (term->kind == Kind::Int && item.isInt() && item.toInt() <= kLargestCount) {
        add_once(sizes, item.toInt());
      }
    }
  }
  std::erase_if(sizes, [](int64_t size) { return size < 1; });
  return sizes;
}

const Ints& telling_sizes() {
  static const Ints sizes = [] {
    Ints all = {1, 2, 3, 4, 5, 6, 10, 12, 24, 48, 100, 1000, 3000};
    for (int64_t power = 8; power <= 4096; power *= 2) {
      all.insert(all.end(), {power - 1, power, power + 1});
    }
    std::ranges::sort(all);
    return all;
  }();
  return sizes;
}

void resize(Sketch& sketch, int64_t from, int64_t to) {
  for (TensorSketch* tensor : sketch.tensors()) {
    // Offsets have one element more than they have segments.
    const int64_t extra = tensor->fill == Fill::Offsets ? 1 : 0;
    tensor->sizes = Resizing(from + extra, to + extra)(tensor->sizes);
  }
  for (Term& term : sketch.terms) {
    for (c10::IValue& item : term.items) {
      if (item.isInt() && item.toInt() == from && names_a_size(*term.parameter)) item = to;
    }
  }
}

Ints with_rank(Ints sizes, size_t rank, bool at_front) {
  if (at_front) std::ranges::reverse(sizes);
  sizes.resize(rank, at_front || sizes.empty() ? 2 : std::min<int64_t>(sizes.back(), 4));
  if (at_front) std::ranges::reverse(sizes);
  return sizes;
}

void rerank(Sketch& sketch, size_t rank, bool at_front) {
  const Ints main = main_sizes(sketch);
  for (TensorSketch* tensor : sketch.tensors()) {
    const bool is_own_kind = tensor->fill == Fill::Boxes || tensor->fill >= Fill::Permutation;
    if (tensor->sizes.size() == main.size() && (!is_own_kind || tensor == sketch.main_tensor())) {
      tensor->sizes = with_rank(tensor->sizes, rank, at_front);
    }
  }
}

void reshape(Sketch& sketch, const Ints& sizes) {
  const Ints main = main_sizes(sketch);
  for (TensorSketch* tensor : sketch.tensors()) {
    if (tensor->sizes == main) tensor->sizes = sizes;
  }
}

Edits rank_edits(const Sketch& /*sketch*/) {
  Edits edits;
  for (const bool at_front : {true, false}) {
    for (const size_t rank : {1, 4, 3, 2, 0, 5, 6}) {
      edits.emplace_back([=](Sketch& sketch) { rerank(sketch, rank, at_front); });
    }
  }
  return edits;
}

Edits size_edits(const Sketch& sketch, const Ints& sizes) {
  const Ints main = main_sizes(sketch);
  const Ints present = sizes_in(sketch);
  Edits edits;
  for (const int64_t size : sizes) {
    for (size_t dim = main.size(); dim-- > 0;) {
      Ints shape = with_size_at(main, dim, size);
      if (c10::multiply_integers(shape) > kSomeThousands) {
        shape = with_size_at(Ints(main.size(), 1), dim, size);
      } else if (std::ranges::count(main, main[dim]) == 1) {
        continue;  // Its turn comes below.
      }
      edits.push_back(reshaping(shape));
    }
    for (const int64_t from : present | std::views::reverse) {
      if (from == size || (from == 1 && !contains(main, 1))) continue;
      edits.emplace_back([=](Sketch& each) { resize(each, from, size); });
    }
  }
  return edits;
}

Edits extreme_edits(const Sketch& sketch) {
  const size_t rank = main_sizes(sketch).size();
  Edits edits = size_edits(sketch, {0});
  std::ranges::reverse(edits);  // An empty batch first.
  edits.insert(edits.begin(), reshaping(Ints(rank, 1)));
  edits.push_back(reshaping({0}));
  if (rank == 0) return edits;
  edits.push_back(reshaping(Ints(rank, main_sizes(sketch).back())));
  const double side = std::pow(kManyElements, 1.0 / static_cast<double>(rank));
  edits.push_back(reshaping(Ints(rank, static_cast<int64_t>(std::ceil(side)))));
  return edits;
}

std::vector<Ints> shapes_for(const Sketch& sketch, size_t place) {
  const std::vector<const TensorSketch*> tensors = sketch.tensors();
  const Ints& own = tensors[place]->sizes;
  std::vector<Ints> others;
  for (size_t other = 0; other < tensors.size(); ++other) {
    if (other != place) add_once(others, tensors[other]->sizes);
  }
  std::vector<Ints> shapes;
  for (const Ints& other : others) add_partners(other, shapes);
  add_once(shapes, {});
  add_once(shapes, {1});
  Ints sizes = sizes_in(sketch);
  for (const int64_t size : sizes) add_once(shapes, {size + 1});
  add_once<int64_t>(sizes, 1);
  add_once<int64_t>(sizes, 2);
  for (size_t dim = 0; dim < own.size(); ++dim) {
    add_once(shapes, without_dim(own, dim));
    for (const int64_t size : sizes) add_once(shapes, with_size_at(own, dim, size));
    for (const int64_t size :
         {own[dim] + 1, own[dim] - 1, own[dim] * 2, own[dim] * 3, own[dim] * 4}) {
      if (size > 0) add_once(shapes, with_size_at(own, dim, size));
    }
  }
  for (size_t dim = 0; dim <= own.size(); ++dim) {
    for (const int64_t size : {1, 2}) {
      Ints grown = own;
      grown.insert(grown.begin() + static_cast<ptrdiff_t>(dim), size);
      add_once(shapes, grown);
    }
  }
  return shapes;
}

}  // namespace cct::search
