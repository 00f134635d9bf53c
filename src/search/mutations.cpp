#include "search/mutations.h"

#include "base/text.h"
#include "sample/layouts.h"
#include "search/item_mutations.h"
#include "search/roles.h"
#include "search/shape_mutations.h"

namespace cct::search {
namespace {

using Of = Axis::Of;
using Change = std::function<void(TensorSketch&)>;
using Changes = std::vector<Change>;

// A long list takes no new branch for a change to its later tensors.
constexpr size_t kElementsChanged = 4;

template <class Member, class Values>
Changes each_of(Member TensorSketch::* member, const Values& values) {
  Changes changes;
  for (const Member& value : values) {
    changes.emplace_back([=](TensorSketch& tensor) { tensor.*member = value; });
  }
  return changes;
}

Changes number_fills(Aim aim) {
  using enum Fill;
  return each_of(&TensorSketch::fill,
                 aim == Aim::GetIn ? std::vector{Fractions, Definite, AboveOne, Signed, Negative}
                                   : std::vector{SomeZeros, Ties, Zeros, Fractions, Negative,
                                                 AboveOne, Signed, Large, Definite, NotFinite});
}

Changes place_fills(const Sketch& sketch, const TensorSketch& tensor, Aim aim) {
  Changes changes;
  const auto add = [&](Fill fill, int64_t bound) {
    changes.emplace_back([=](TensorSketch& each) {
      each.fill = fill;
      each.bound = bound;
    });
  };
  if (tensor.dtype == at::kBool) {
    for (const int64_t value : {0, 1}) add(Fill::Full, value);
  } else if (aim == Aim::GetAround) {
    if (tensor.fill == Fill::Indices) add(Fill::Sorted, tensor.bound);
  } else {
    const Ints sizes = sizes_in(sketch);
    for (const int64_t size : sizes) add(tensor.fill, size);
    for (const int64_t value : {0, 1}) add(Fill::Full, value);
    for (const Fill fill : {Fill::Sorted, Fill::Offsets, Fill::Full, Fill::Lengths}) {
      for (const int64_t size : sizes) add(fill, size);
    }
    add(Fill::Permutation, 0);
  }
  return changes;
}

Changes layouts() {
  std::vector<size_t> numbers = {0};
  for (size_t i = 0; i < all_layouts().size(); ++i) {
    // No code branches on that bit, and the calls that resolve it would pass for a branch.
    if (all_layouts()[i].name != "lazily negated") numbers.push_back(i + 1);
  }
  return each_of(&TensorSketch::layout, numbers);
}

// By LibTorch's own rule, no tensor may overlap one that is written.
bool may_overlap(const Sketch& sketch) {
  return std::ranges::none_of(sketch.terms, [](const Term& term) { return term->is_written; });
}

Edits for_all_numbers(const Changes& changes) {
  Edits edits;
  for (const Change& change : changes) {
    edits.emplace_back([change](Sketch& sketch) {
      for (TensorSketch* tensor : sketch.tensors()) {
        if (tensor->holds_numbers()) change(*tensor);
      }
    });
  }
  return edits;
}

// For each of the argument's first few tensors, and for all of a list's.
Edits for_tensors_of(const Sketch& sketch, size_t argument,
                     const std::function<Changes(size_t place)>& changes_for) {
  const std::vector<size_t> places = sketch.places_of(argument);
  Edits edits;
  for (const size_t place : places | std::views::take(kElementsChanged)) {
    for (const Change& change : changes_for(place)) {
      edits.emplace_back([=](Sketch& each) { change(each.tensor(place)); });
      if (places.size() == 1 || place != places.front()) continue;
      edits.emplace_back([=](Sketch& each) {
        for (const size_t other : places) change(each.tensor(other));
      });
    }
  }
  return edits;
}

Edits joint_dtype_edits(const Sketch& /*sketch*/) {
  Edits edits;
  for (const c10::ScalarType dtype :
       {at::kDouble, at::kHalf, at::kBFloat16, at::kInt, at::kComplexFloat, at::kLong, at::kFloat,
        at::kByte, at::kBool, at::kChar, at::kComplexDouble, at::kShort}) {
    edits.emplace_back([=](Sketch& sketch) { retype_all(sketch, dtype); });
  }
  return edits;
}

Edits dtype_edits(const Sketch& sketch, size_t argument, Aim aim) {
  const std::vector<size_t> places = sketch.places_of(argument);
  if (places.empty() || (aim == Aim::GetAround && !sketch.tensors()[places[0]]->holds_numbers())) {
    return {};
  }
  Edits edits;
  for (const c10::ScalarType dtype :
       aim == Aim::GetIn ? std::vector{at::kLong, at::kFloat, at::kInt, at::kBool, at::kByte,
                                       at::kComplexFloat, at::kDouble, at::kHalf}
                         : std::vector{at::kDouble, at::kHalf, at::kFloat, at::kComplexFloat}) {
    edits.emplace_back([=](Sketch& each) {
      for (const size_t place : places) retype(each, place, dtype);
    });
  }
  return edits;
}

Edits gradient_edits(const Sketch& sketch) {
  const size_t count = sketch.tensors().size();
  Edits edits = for_all_numbers(each_of(&TensorSketch::is_constant, std::array{true, false}));
  for (size_t place = 0; count > 1 && place < count; ++place) {
    for (const bool is_constant : {false, true}) {  // It alone, and all but it.
      edits.emplace_back([=](Sketch& each) {
        for (TensorSketch* tensor : each.tensors()) tensor->is_constant = !is_constant;
        each.tensor(place).is_constant = is_constant;
      });
    }
  }
  return edits;
}

Edits alias_edits(const Sketch& sketch) {
  const std::vector<const TensorSketch*> tensors = sketch.tensors();
  Edits edits;
  for (size_t later = 1; may_overlap(sketch) && later < tensors.size(); ++later) {
    for (size_t earlier = 0; earlier < std::min(later, kElementsChanged); ++earlier) {
      if (!tensors[earlier]->holds_numbers() || !tensors[later]->holds_numbers()) continue;
      edits.emplace_back([=](Sketch& each) {
        each.tensor(later).sizes = each.tensor(earlier).sizes;
        each.tensor(later).dtype = each.tensor(earlier).dtype;
        each.tensor(later).alias = earlier;
      });
    }
  }
  return edits;
}

// Lists that are as long as each other usually have to be.
Edits length_edits(const Sketch& sketch, size_t argument, Aim aim) {
  const size_t now = sketch.terms[argument].tensors.size();
  Edits edits;
  for (const size_t length : aim == Aim::GetIn
                                 ? std::vector<size_t>{1, 2, 3, 4}
                                 : std::vector<size_t>{1, 3, 2, 4, 0, 5, 6, 7, 8, 9, 16, 17, 33}) {
    edits.emplace_back([=](Sketch& each) {
      for (Term& term : each.terms) {
        const size_t own = term.items.size() + term.tensors.size();
        if (term->is_list && !term.is_none && !term->argument.N() && own == now) {
          set_length(term, length);
        }
      }
    });
    edits.emplace_back([=](Sketch& each) { set_length(each.terms[argument], length); });
  }
  if (!sketch.terms[argument]->has_optional_items) return edits;
  edits.emplace_back([=](Sketch& each) {
    std::vector<TensorSketch>& tensors = each.terms[argument].tensors;
    tensors.insert(tensors.begin(), {.is_opaque = true});
  });
  return edits;
}

Edits presence_edits(const Sketch& sketch, size_t argument) {
  const Term& term = sketch.terms[argument];
  if (!term.is_none) {
    return {[=](Sketch& each) {
      each.terms[argument] = {.parameter = each.terms[argument].parameter, .is_none = true};
    }};
  }
  if (term->kind != Kind::Tensor) return {};
  Sketch present = sketch;
  const TensorSketch* main = sketch.main_tensor();
  TensorSketch usual = usual_tensor(*term.parameter, main == nullptr ? Ints{3} : main->sizes);
  if (main != nullptr && main->holds_numbers() && usual.holds_numbers()) usual.dtype = main->dtype;
  present.terms[argument].tensors = {usual};
  std::vector<Ints> shapes = shapes_for(present, present.places_of(argument).front());
  shapes.insert(shapes.begin(), usual.sizes);
  Edits edits;
  for (const Ints& sizes : shapes) {
    usual.sizes = sizes;
    edits.emplace_back([=](Sketch& each) {
      each.terms[argument].is_none = false;
      each.terms[argument].tensors = {usual};
    });
  }
  return edits;
}

void add_tensor_axes(const Term& term, size_t i, Aim aim, std::vector<Axis>& axes) {
  const auto add = [&](Of of, Changes (*changes)(const Sketch&, size_t, Aim)) {
    axes.push_back({of, i, [=](const Sketch& sketch) {
                      return for_tensors_of(
                          sketch, i, [&](size_t place) { return changes(sketch, place, aim); });
                    }});
  };
  add(Of::Shapes, [](const Sketch& sketch, size_t place, Aim) {
    return each_of(&TensorSketch::sizes, shapes_for(sketch, place));
  });
  add(Of::Values, [](const Sketch& sketch, size_t place, Aim its_aim) {
    const TensorSketch& tensor = *sketch.tensors()[place];
    const bool is_any_integer = its_aim == Aim::GetIn && tensor.is_integral();
    return tensor.holds_numbers() && !is_any_integer ? number_fills(its_aim)
                                                     : place_fills(sketch, tensor, its_aim);
  });
  axes.push_back({Of::Dtypes, i, [=](const Sketch& each) { return dtype_edits(each, i, aim); }});
  if (term->is_list) {
    axes.push_back(
        {Of::Presence, i, [=](const Sketch& each) { return length_edits(each, i, aim); }});
  }
  if (aim == Aim::GetAround) add(Of::Memory, [](const Sketch&, size_t, Aim) { return layouts(); });
}

}  // namespace

std::vector<Axis> axes_of(const Sketch& sketch, Aim aim) {
  std::vector<Axis> axes;
  const auto sizes = [aim](const Sketch& each) {
    return size_edits(each, aim == Aim::GetIn ? Ints{2, 3, 4, 1, 5, 6, 8, 16} : telling_sizes());
  };
  const auto is_of_tensors = [](const Term& term) { return term->kind == Kind::Tensor; };
  if (std::ranges::any_of(sketch.terms, is_of_tensors)) {
    axes = {{Of::Shapes, {}, rank_edits},
            {Of::Shapes, {}, sizes},
            {Of::Dtypes, {}, joint_dtype_edits},
            {Of::Values, {}, [aim](const Sketch&) { return for_all_numbers(number_fills(aim)); }}};
  }
  if (aim == Aim::GetAround && !axes.empty()) {
    axes.insert(axes.end(),
                {{Of::Shapes, {}, extreme_edits},
                 {Of::Memory, {}, [](const Sketch&) { return for_all_numbers(layouts()); }},
                 {Of::Memory, {}, alias_edits},
                 {Of::Gradients, {}, gradient_edits}});
  }
  if (!flag_edits(sketch).empty()) axes.push_back({Of::Items, {}, flag_edits});
  for (size_t i = 0; i < sketch.terms.size(); ++i) {
    const Term& term = sketch.terms[i];
    if (term->kind == Kind::Other) continue;
    if (term->is_optional) {
      axes.push_back(
          {Of::Presence, i, [i](const Sketch& each) { return presence_edits(each, i); }});
    }
    if (is_of_tensors(term)) {
      add_tensor_axes(term, i, aim, axes);
    } else {
      axes.push_back({Of::Items, i, [=](const Sketch& each) { return item_edits(each, i, aim); }});
    }
  }
  return axes;
}

Sketch mutated(const Sketch& sketch, const Axis& axis, Dice& dice) {
  const Edits edits = axis.edits(sketch);
  if (edits.empty()) return sketch;
  const int64_t count = std::ssize(edits);
  Sketch result =
      edited(sketch, edits[dice.below(dice.chance(0.5) ? count : 1 + dice.below(count))]);
  return is_feasible(result) ? result : sketch;
}

Sketch reshaped(const Sketch& sketch, Dice& dice) {
  return edited(sketch, [&](Sketch& each) {
    const Ints sizes = dice.shape();
    reshape(each, sizes);
    for (TensorSketch* tensor : each.tensors()) {
      if (tensor->sizes != sizes || tensor == each.main_tensor()) continue;
      tensor->sizes = dice.shape_to_go_with(sizes, /*may_grow=*/true);
    }
  });
}

void set_length(Term& term, size_t length) {
  if (term->kind == Kind::Tensor) {
    const TensorSketch last =
        term.tensors.empty() ? usual_tensor(*term.parameter) : term.tensors.back();
    term.tensors.resize(length, last);
  } else if (!term.items.empty()) {
    term.items.resize(length, c10::IValue(term.items.back()));
  }
  term.is_none = false;
}

void retype(Sketch& sketch, size_t place, c10::ScalarType dtype) {
  const Ints data = sketch.main_tensor()->sizes;
  TensorSketch& tensor = sketch.tensor(place);
  const bool was_integral = tensor.is_integral();
  const bool was_real = !was_integral && tensor.dtype != at::kBool;
  tensor.dtype = dtype;
  if (dtype == at::kBool) {
    tensor.fill = Fill::Indices;
    tensor.bound = 2;
  } else if (tensor.is_integral() && !was_integral) {
    const bool is_index = dtype == at::kLong || dtype == at::kInt;
    tensor.fill = is_index ? Fill::Sorted : Fill::AboveOne;  // Which suits more roles than any.
    tensor.bound = data.empty() ? 1 : std::ranges::min(data);
  } else if (!tensor.is_integral() && !was_real) {
    tensor.fill = Fill::Signed;
  }
}

void retype_all(Sketch& sketch, c10::ScalarType dtype) {
  const auto is_index = [](const TensorSketch* tensor) {
    return tensor->is_integral() && tensor->holds_places();
  };
  const bool for_indices =
      (dtype == at::kLong || dtype == at::kInt) && std::ranges::any_of(sketch.tensors(), is_index);
  for (TensorSketch* tensor : sketch.tensors()) {
    const bool follows = tensor->fill == Fill::Boxes && c10::isFloatingType(dtype);
    if (for_indices ? !is_index(tensor) : !tensor->holds_numbers() && !follows) continue;
    tensor->dtype = dtype;
    if (!for_indices && is_index(tensor)) tensor->fill = Fill::Signed;
  }
}

}  // namespace cct::search
