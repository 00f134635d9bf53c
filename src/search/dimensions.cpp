#include "search/dimensions.h"

#include <map>

#include "base/text.h"
#include "search/roles.h"
#include "search/shape_mutations.h"

namespace cct::search {
namespace {

using Part = Dimension::Part;
using Parts = std::vector<Part>;

constexpr size_t kMostPartsInAnySubset = 6;
constexpr size_t kMostSizesScaled = 5;
constexpr int64_t kLargestMultiple = 4;  // As of fused gates.
constexpr int64_t kSizeWorthScaling = 8;

std::map<int64_t, Parts> parts_by_size(const Sketch& sketch) {
  std::map<int64_t, Parts> by_size;
  const std::vector<const TensorSketch*> tensors = sketch.tensors();
  for (size_t place = 0; place < tensors.size(); ++place) {
    const int64_t extra = tensors[place]->fill == Fill::Offsets ? 1 : 0;
    for (size_t dim = 0; dim < tensors[place]->sizes.size(); ++dim) {
      by_size[tensors[place]->sizes[dim] - extra].push_back({place, dim, 1, extra});
    }
  }
  by_size.erase(0);
  return by_size;
}

bool follows_size(const Term& term, const c10::IValue& item, int64_t size) {
  return term->kind == Kind::Int && item.isInt() && item.toInt() == size && size > 1 &&
         (!names_a_dim(*term.parameter) || size > kSizeWorthScaling / 2);
}

bool has_integer(const Sketch& sketch, int64_t size) {
  return std::ranges::any_of(sketch.terms, [&](const Term& term) {
    return std::ranges::any_of(term.items,
                               [&](auto& item) { return follows_size(term, item, size); });
  });
}

size_t dims_after(const Sketch& sketch, const Part& part) {
  return sketch.tensors()[part.place]->sizes.size() - 1 - part.dim;
}

Parts only(Parts parts, const std::function<bool(const Part&)>& is_kept) {
  std::erase_if(parts, std::not_fn(is_kept));
  return parts;
}

// The fewest parts first. Among many, only those that are alone or in one position.
std::vector<Parts> subsets_of(const Parts& whole, const Sketch& sketch) {
  std::vector<Parts> subsets;
  for (const Part& part : whole) {
    subsets.push_back({part});
    subsets.push_back(only(whole, [&](const Part& other) { return other.dim == part.dim; }));
    subsets.push_back(only(whole, [&](const Part& other) {
      return dims_after(sketch, other) == dims_after(sketch, part);
    }));
    subsets.push_back(only(whole, [&](const Part& other) {
      return other.dim == part.dim && other.place != whole.front().place;
    }));
  }
  for (size_t bits = 1; whole.size() <= kMostPartsInAnySubset && bits < size_t{1} << whole.size();
       ++bits) {
    subsets.push_back(only(whole, [&](const Part& part) {
      return (bits >> (std::ranges::find(whole, part) - whole.begin()) & 1) != 0;
    }));
  }
  std::ranges::stable_sort(subsets, {}, &Parts::size);
  return subsets;
}

// Leading sizes become a few rows, and last ones a row that fills a block.
Sketch scaled(const Sketch& sketch, const std::vector<Dimension>& large, size_t chosen,
              int64_t growth) {
  return edited(sketch, [&](Sketch& smaller) {
    int64_t next_last = 64;
    int64_t next_leading = 4;
    for (size_t i = 0; i < large.size(); ++i) {
      if ((chosen >> i & 1) == 0) continue;
      const bool is_last = std::ranges::any_of(large[i].parts, [&](const Part& part) {
        return part.dim > 0 && dims_after(sketch, part) == 0;
      });
      int64_t& next = is_last ? next_last : next_leading;
      large[i].resized(std::min(large[i].size, next * growth))(smaller);
      next = is_last ? std::max<int64_t>(next / 2, 8) : std::max<int64_t>(next - 1, 2);
    }
  });
}

}  // namespace

Edit Dimension::resized(int64_t to) const {
  return [*this, to](Sketch& sketch) {
    for (const auto& [place, dim, factor, extra] : parts)
      sketch.tensor(place).sizes[dim] = (to * factor) + extra;
    for (Term& term : sketch.terms) {
      for (c10::IValue& item : term.items) {
        if (moves_integers && follows_size(term, item, size)) item = to;
      }
    }
  };
}

bool Dimension::overlaps(const Dimension& other) const {
  return std::ranges::any_of(parts, [&](const Part& own) {
    return std::ranges::any_of(
        other.parts, [&](const Part& its) { return own.place == its.place && own.dim == its.dim; });
  });
}

bool Dimension::is_in(size_t place) const {
  return std::ranges::count(parts, place, &Part::place) > 0;
}

bool Dimension::is_first_dim() const { return parts.front().place == 0 && parts.front().dim == 0; }

std::vector<Dimension> possible_dimensions(const Sketch& sketch) {
  const std::map<int64_t, Parts> by_size = parts_by_size(sketch);
  std::vector<Dimension> found;
  const auto add = [&](int64_t size, const Parts& parts, bool is_apart) {
    if (parts.empty() || std::ranges::count(found, parts, &Dimension::parts) > 0) return;
    if (has_integer(sketch, size))
      found.push_back({size, parts, /*moves_integers=*/true, is_apart});
    found.push_back({size, parts, /*moves_integers=*/false, is_apart});
  };
  for (const auto& [size, whole] : by_size | std::views::reverse) {
    if (size > 1) add(size, whole, /*is_apart=*/false);
  }
  for (const auto& [size, whole] : by_size | std::views::reverse) {
    for (int64_t factor = 2; size > 1 && factor <= kLargestMultiple; ++factor) {
      if (!by_size.contains(size * factor)) continue;
      Parts parts = whole;
      for (Part multiple : by_size.at(size * factor)) {
        multiple.factor = factor;
        parts.push_back(multiple);
      }
      const Parts last =
          only(parts, [&](const Part& part) { return dims_after(sketch, part) == 0; });
      if (last.size() > 1 && last.front().factor != last.back().factor)
        add(size, last, /*is_apart=*/false);
      add(size, parts, /*is_apart=*/false);
    }
  }
  for (const auto& [size, whole] : by_size | std::views::reverse) {
    for (const Parts& parts : subsets_of(whole, sketch)) add(size, parts, parts != whole);
  }
  return found;
}

std::vector<Sketch> smaller_forms(const Sketch& sketch) {
  std::vector<Dimension> large;
  const std::map<int64_t, Parts> by_size = parts_by_size(sketch);
  for (const auto& [size, parts] : by_size | std::views::reverse) {
    if (size >= kSizeWorthScaling && large.size() < kMostSizesScaled)
      large.push_back({size, parts, /*moves_integers=*/true});
  }
  // A batch may be as long as a width that the parameters fix.
  for (const Dimension& whole : std::vector(large)) {
    const Parts first =
        only(whole.parts, [](const Part& part) { return part.dim == 0 && part.place == 0; });
    if (!first.empty() && first != whole.parts) large.push_back({whole.size, first});
  }
  std::vector<Sketch> forms;
  for (size_t chosen = 1; chosen < size_t{1} << large.size(); ++chosen) {
    // Some kernels take only whole blocks.
    for (const int64_t growth : {1, 32}) forms.push_back(scaled(sketch, large, chosen, growth));
  }
  std::erase_if(forms, [&](const Sketch& form) {
    return form.elements() >= sketch.elements() || !is_sensible(form);
  });
  std::ranges::stable_sort(forms, {}, &Sketch::elements);
  return forms;
}

Edits steps_towards(const Sketch& base, const Sketch& sketch) {
  const std::vector<const TensorSketch*> before = base.tensors();
  const std::vector<const TensorSketch*> now = sketch.tensors();
  std::map<std::pair<int64_t, int64_t>, Dimension> changed;  // By its two sizes.
  for (size_t place = 0; before.size() == now.size() && place < now.size(); ++place) {
    const Ints& old = before[place]->sizes;
    const Ints& sizes = now[place]->sizes;
    const int64_t extra = now[place]->fill == Fill::Offsets ? 1 : 0;
    for (size_t dim = 0; old.size() == sizes.size() && dim < sizes.size(); ++dim) {
      if (old[dim] == sizes[dim]) continue;
      Dimension& dimension = changed[{old[dim] - extra, sizes[dim] - extra}];
      dimension.size = sizes[dim] - extra;
      dimension.moves_integers = true;
      dimension.parts.push_back({place, dim, 1, extra});
    }
  }
  // Sizes that have grown in proportion go back so. The smaller comes first in the map.
  for (auto first = changed.begin(); first != changed.end(); ++first) {
    const auto [was, is] = first->first;
    for (const auto& [sizes, multiple] : std::ranges::subrange(std::next(first), changed.end())) {
      const int64_t factor = was > 0 ? sizes.first / was : 0;
      if (factor < 2 || sizes != std::pair(was * factor, is * factor)) continue;
      for (const Part& part : multiple.parts)
        first->second.parts.push_back({part.place, part.dim, factor, part.extra});
    }
  }
  Edits edits;
  for (const auto& [sizes, dimension] : changed) {
    if (base.elements() <= kMostElements) edits.push_back(dimension.resized(sizes.first));
  }
  for (const auto& [sizes, dimension] : changed) {
    for (const int64_t size : telling_sizes()) {
      if (size < dimension.size) edits.push_back(dimension.resized(size));
    }
  }
  return edits;
}

}  // namespace cct::search
