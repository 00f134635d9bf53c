#include "search/shrink.h"

#include <cmath>
#include <numeric>
#include <set>

#include "sample/resizing.h"
#include "search/dimensions.h"
#include "search/item_mutations.h"
#include "search/roles.h"
#include "search/shape_mutations.h"
#include "search/sketch_name.h"

namespace cct::search {
namespace {

using Restore = void (*)(TensorSketch& tensor, const TensorSketch& plain);

constexpr double kOneChange = 4;

TensorSketch plain_tensor(const Term& plain, size_t element) {
  if (plain.tensors.empty()) return usual_tensor(*plain.parameter);
  return plain.tensors[std::min(element, plain.tensors.size() - 1)];
}

double oddness_of_sizes(const Ints& sizes, const Ints& plain, Goal goal) {
  if (goal == Goal::Nearest) {
    double total = sizes.size() == plain.size() ? 0 : kOneChange;
    for (size_t dim = 0; dim < sizes.size(); ++dim) {
      if (dim >= plain.size() || sizes[dim] != plain[dim])
        total += 1 + std::log2(1 + static_cast<double>(sizes[dim]));
    }
    return total;
  }
  if (goal == Goal::Smallest) {
    return static_cast<double>(sizes.size()) +
           std::log2(2 + static_cast<double>(std::accumulate(sizes.begin(), sizes.end(), 0L)));
  }
  double total = std::abs(static_cast<double>(std::ssize(sizes) - std::ssize(plain)));
  for (const int64_t size : sizes) {
    const auto real = static_cast<double>(size);
    total += size < 2 ? 3 - real : std::log2(std::max(real / 4, 1.0));
  }
  return total + (sizes == plain ? 0 : 0.5) + (sizes.empty() && !plain.empty() ? 1.5 : 0);
}

double oddness_of_items(const Term& term, const Term& plain) {
  double total = 0;
  for (size_t i = 0; i < term.items.size(); ++i) {
    const c10::IValue& item = term.items[i];
    if (i < plain.items.size() && item.isSameIdentity(plain.items[i])) continue;
    if (i < plain.items.size() && term->kind != Kind::Other && item == plain.items[i]) continue;
    total += 1 + (item.isInt() ? std::log2(1 + std::abs(static_cast<double>(item.toInt()))) : 0);
  }
  return total + std::abs(static_cast<double>(std::ssize(term.items) - std::ssize(plain.items)));
}

void restore(Term& term, const Term& plain, Restore part) {
  for (size_t i = 0; i < term.tensors.size(); ++i) {
    const TensorSketch usual = plain_tensor(plain, i);
    if (!term.tensors[i].is_opaque && !usual.is_opaque) part(term.tensors[i], usual);
  }
}

void add_restorations(const Sketch& plain, Goal goal, Edits& edits) {
  static constexpr auto kParts = std::to_array<Restore>({
      [](TensorSketch& tensor, const TensorSketch& usual) { tensor.sizes = usual.sizes; },
      [](TensorSketch& tensor, const TensorSketch& usual) {
        if (tensor.holds_numbers() == usual.holds_numbers()) tensor.dtype = usual.dtype;
      },
      [](TensorSketch& tensor, const TensorSketch& usual) {
        // Offsets and lengths must go on covering their data.
        if (tensor.is_ragged()) return;
        if (tensor.holds_numbers() != usual.holds_numbers()) tensor.dtype = usual.dtype;
        tensor.fill = usual.fill;
        tensor.bound = usual.bound;
      },
      [](TensorSketch& tensor, const TensorSketch& usual) { tensor.layout = usual.layout; },
      [](TensorSketch& tensor, const TensorSketch& usual) { tensor.twist = usual.twist; },
      [](TensorSketch& tensor, const TensorSketch& usual) {
        tensor.is_constant = usual.is_constant;
      },
      [](TensorSketch& tensor, const TensorSketch& /*usual*/) { tensor.alias.reset(); },
  });
  const size_t count = plain.terms.size();
  // `steps_towards` then sees to the sizes, and keeps them in agreement.
  const auto parts = std::span(kParts).subspan(goal == Goal::Nearest ? 1 : 0);
  edits.emplace_back([](Sketch& sketch) { sketch.circumstances.is_redrawn = false; });
  edits.emplace_back([](Sketch& sketch) { sketch.circumstances.config = 0; });
  edits.emplace_back([](Sketch& sketch) { sketch.circumstances.gradient_layout = 0; });
  for (const Restore part : parts) {
    edits.emplace_back([&plain, count, part](Sketch& sketch) {
      for (size_t i = 0; i < count; ++i) restore(sketch.terms[i], plain.terms[i], part);
    });
  }
  for (size_t i = 0; i < count; ++i) {
    if (plain.terms[i]->kind == Kind::Tensor && !plain.terms[i].is_none) continue;
    edits.emplace_back([&plain, i](Sketch& sketch) { sketch.terms[i] = plain.terms[i]; });
  }
  for (size_t i = 0; i < count; ++i) {
    for (const Restore part : parts) {
      // One tensor in another dtype than the rest would be a new question.
      if (goal == Goal::Nearest && part == parts.front()) continue;
      edits.emplace_back(
          [&plain, i, part](Sketch& sketch) { restore(sketch.terms[i], plain.terms[i], part); });
    }
  }
}

void add_smaller_shapes(const Sketch& sketch, Edits& edits) {
  std::ranges::move(rank_edits(sketch), std::back_inserter(edits));
  Ints present = sizes_in(sketch);
  std::ranges::sort(present, std::greater<>());
  for (const int64_t from : present) {
    for (const int64_t to : telling_sizes()) {
      if (to < std::max<int64_t>(from, 3))
        edits.emplace_back([=](Sketch& each) { resize(each, from, to); });
    }
  }
  // Offsets and the integers that name sizes have to follow, which only `resize` sees to.
  if (sketch.holds_places()) return;
  std::vector<Ints> shapes;
  for (const TensorSketch* tensor : sketch.tensors()) shapes.push_back(tensor->sizes);
  for (const Cut& cut : cuts_of(shapes)) {
    edits.emplace_back([cut](Sketch& each) {
      size_t place = 0;
      for (TensorSketch* tensor : each.tensors()) tensor->sizes = cut.of(place++, tensor->sizes);
    });
  }
}

// A kernel that checks little accepts nonsense too, and may well fail on it in the same way.
bool is_of_same_kind(const Sketch& smaller, const Sketch& sketch) {
  const auto empties = [](const Sketch& each) {
    return std::ranges::count(each.tensors(), 0, &TensorSketch::numel);
  };
  const auto kinds = [](const Sketch& each) {
    std::set<std::tuple<size_t, size_t, bool>> found;
    for (size_t i = 0; i < each.terms.size(); ++i) {
      for (const TensorSketch& tensor : each.terms[i].tensors) {
        found.emplace(i, tensor.sizes.size(), tensor.holds_places());
      }
    }
    return found;
  };
  return empties(smaller) <= empties(sketch) &&
         (!sketch.holds_places() || std::ranges::includes(kinds(sketch), kinds(smaller)));
}

Edits simplifications(const Sketch& sketch, const Sketch& plain, Goal goal) {
  Edits edits;
  add_restorations(plain, goal, edits);
  if (goal == Goal::Nearest) {
    std::ranges::move(steps_towards(plain, sketch), std::back_inserter(edits));
    return edits;
  }
  for (size_t i = 0; i < sketch.terms.size(); ++i) {
    const Term& term = sketch.terms[i];
    if (const size_t length = term.tensors.size(); length > 1) {
      edits.emplace_back([=](Sketch& each) { set_length(each.terms[i], length - 1); });
    }
    if (term->kind != Kind::Int || term->is_list || term.is_none) continue;
    for (const int64_t value : {int64_t{1}, int64_t{2}, term.items[0].toInt() / 2}) {
      edits.push_back(setting(i, {value}));
    }
  }
  add_smaller_shapes(sketch, edits);
  return edits;
}

}  // namespace

double oddness(const Sketch& sketch, const Sketch& plain, Goal goal) {
  const auto& [is_redrawn, config, gradient_layout] = sketch.circumstances;
  double total = (is_redrawn ? 1 : 0) + (config > 0 ? 1 : 0) + (gradient_layout > 0 ? 1 : 0);
  for (size_t i = 0; i < sketch.terms.size(); ++i) {
    const Term& term = sketch.terms[i];
    const Term& base = plain.terms[i];
    total += oddness_of_items(term, base) + (term.is_none == base.is_none ? 0 : 1);
    for (size_t element = 0; element < term.tensors.size(); ++element) {
      const TensorSketch& tensor = term.tensors[element];
      const TensorSketch usual = plain_tensor(base, element);
      const std::array changes = {tensor.dtype != usual.dtype,
                                  tensor.fill != usual.fill,
                                  tensor.layout != usual.layout,
                                  tensor.alias.has_value(),
                                  tensor.is_constant != usual.is_constant,
                                  tensor.twist != usual.twist};
      total += (kOneChange * static_cast<double>(std::ranges::count(changes, true))) +
               oddness_of_sizes(tensor.sizes, usual.sizes, goal);
    }
    if (goal == Goal::Ordinary) {
      total += kOneChange *
               std::abs(static_cast<double>(std::ssize(term.tensors) - std::ssize(base.tensors)));
    }
  }
  return total;
}

Sketch shrink(Sketch sketch, const Sketch& plain, Goal goal, size_t most_tries,
              absl::FunctionRef<bool(const Sketch&)> is_as_good) {
  std::set<std::string> tried;
  const auto improves = [&](const Edit& edit) {
    Sketch candidate = edited(sketch, edit);
    if (tried.size() == most_tries || !is_sensible(candidate) ||
        (goal == Goal::Smallest && !is_of_same_kind(candidate, sketch)) ||
        oddness(candidate, plain, goal) >= oddness(sketch, plain, goal) ||
        !tried.insert(name_of(candidate, plain)).second || !is_as_good(candidate)) {
      return false;
    }
    sketch = std::move(candidate);
    return true;
  };
  while (std::ranges::any_of(simplifications(sketch, plain, goal), improves)) {
  }
  return sketch;
}

}  // namespace cct::search
