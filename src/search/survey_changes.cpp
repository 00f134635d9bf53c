#include "search/survey_changes.h"

#include "base/text.h"
#include "sample/layouts.h"
#include "search/item_mutations.h"
#include "search/roles.h"

namespace cct::search {
namespace {

using enum Twist;
using Places = std::vector<size_t>;

constexpr int64_t kElementsBeforeOthersGiveWay = 20'000;
constexpr size_t kMostTensorsChangedAlone = 6;
constexpr int64_t kMostConfigs = 64;
constexpr int64_t kLongRow = 3000;
constexpr int64_t kRowThatOverflowsHalf = 6000;  // In its sum, once it is shifted up.
constexpr int64_t kPastSixteenBits = 65537;
constexpr int64_t kVeryLongRow = 8200;
// Fewer values that lie close together may by chance lie far closer. PyTorch's own layer norm then
// gets no digit of its gradient right.
constexpr int64_t kFewestCrowdedValues = 8;

constexpr std::array kTwists = {Redrawn,    Within20,   AllNegative, Within200, MaskedRow,
                                ShiftedUp,  Small,      OneNan,      Clustered, Tiny,
                                MaskedHalf, ZeroRow,    ShiftedDown, Ascending, AllPositive,
                                Within2000, Within30000};

bool holds_data(const TensorSketch& tensor) {
  return c10::isFloatingType(tensor.dtype) && c10::elementSize(tensor.dtype) > 1 &&
         tensor.holds_numbers() && !tensor.is_mask;
}

bool may_hold_indices(const TensorSketch& tensor) {
  return tensor.is_integral() && tensor.fill == Fill::Given;
}

bool crowds_values(Twist twist) {
  return twist == ShiftedUp || twist == ShiftedDown || twist == Clustered;
}

Places places_with(const Sketch& sketch, bool (*is_wanted)(const TensorSketch&)) {
  Places places;
  const std::vector<const TensorSketch*> tensors = sketch.tensors();
  for (size_t place = 0; place < tensors.size() && places.size() < kMostTensorsChangedAlone;
       ++place) {
    if (is_wanted(*tensors[place])) places.push_back(place);
  }
  return places;
}

std::optional<c10::ScalarType> data_dtype(const Sketch& sketch) {
  const Places places = places_with(sketch, holds_data);
  return places.empty() ? std::nullopt : std::optional(sketch.tensors()[places[0]]->dtype);
}

Edit twisting(Places places, Twist twist) {
  return [places = std::move(places), twist](Sketch& sketch) {
    for (const size_t place : places) sketch.tensor(place).twist = twist;
  };
}

Edit all_at(size_t place, int64_t index) {
  return [=](Sketch& sketch) {
    sketch.tensor(place).fill = Fill::Full;
    sketch.tensor(place).bound = index;
  };
}

Edit laying_out(std::optional<size_t> place, size_t layout) {
  return [=](Sketch& sketch) {
    size_t next = 0;
    for (TensorSketch* tensor : sketch.tensors()) {
      if (place.value_or(next) == next) tensor->layout = layout;
      ++next;
    }
  };
}

// Few real tensors have a lazy bit, and no kernel is expected to look for one.
std::vector<size_t> layouts_of(c10::ScalarType dtype) {
  std::vector<size_t> numbers;
  for (size_t i = 0; i < layouts_for_kernels().size(); ++i) {
    const Layout& layout = layouts_for_kernels()[i];
    if (layout.values != Layout::Values::AllEqual &&
        (c10::isComplexType(dtype) || !layout.name.starts_with("lazily"))) {
      numbers.push_back(i + 1);
    }
  }
  return numbers;
}

int64_t multiple_past(int64_t least, const Dimension& dimension) {
  return ((least / dimension.size) + 1) * dimension.size;
}

Ints sizes_to_try(const Dimension& dimension) {
  const int64_t own = dimension.size;
  Ints sizes = {own + 1,
                1,
                own - 1,
                3,
                2 * own,
                33,
                1025,
                31,
                257,
                2,
                4097,
                129,
                3 * own,
                17,
                15,
                multiple_past(1024, dimension),
                65,
                63,
                127,
                255,
                513,
                511,
                1023,
                2049,
                2047,
                4095,
                multiple_past(kVeryLongRow, dimension),
                5,
                7,
                9,
                8193,
                1000,
                16385,
                32769,
                65537};
  std::erase(sizes, 0);
  // Not even PyTorch agrees with itself on a size of 0 in some tensors alone: on broadcasting to
  // it, or on attention with keys of no features.
  if (!dimension.is_apart) sizes.insert(sizes.begin() + 2, 0);
  return sizes;
}

Stack numbers_near(const Term& term, bool changes_numbers) {
  const c10::IValue& item = term.items.front();
  if (item.isBool()) return {!item.toBool()};
  if (item.isInt() && term->kind == Kind::Int &&
      (item.toInt() == -1 || (names_a_dim(*term.parameter) && std::abs(item.toInt()) < 4)))
    return {0, -1, 1};
  // A factor of 1 hides a term. A half is valid for nearly anything, even a probability.
  if (!changes_numbers && item.isDouble() && item.toDouble() == 1) return {0.5};
  if (!changes_numbers) return {};
  if (item.isInt() && term->kind != Kind::Dtype && term->kind != Kind::MemoryFormat &&
      term->kind != Kind::Other) {
    const int64_t own = item.toInt();
    if (own < 0 || own > kMostElements) return {};
    return own > 1 ? Stack{own + 1, own - 1, 2 * own, 1} : Stack{own + 1};
  }
  if (!item.isDouble() || !std::isfinite(item.toDouble())) return {};
  const double own = item.toDouble();
  if (own == 0) return {0.25};
  return {own / 2, std::abs(own) < 1e-3 ? 0.1 : own * 1.5};
}

}  // namespace

bool suits(Twist twist, const Ground& ground, std::optional<c10::ScalarType> dtype) {
  if (dtype.value_or(data_dtype(ground.sketch).value_or(at::kFloat)) != at::kHalf) return true;
  const bool leaves_range =
      twist == Within200 || twist == Within2000 || twist == Small || twist == Clustered;
  return twist != Tiny && twist != Within30000 && (ground.outcome.has_kernel || !leaves_range);
}

Edit together(Edits edits) {
  return [edits = std::move(edits)](Sketch& sketch) {
    for (const Edit& edit : edits) edit(sketch);
  };
}

Edit with_size(const Ground& ground, const Dimension& dimension, int64_t size, Twist beside) {
  const int64_t fewest = crowds_values(beside) ? kFewestCrowdedValues : 1;
  return [&ground, &dimension, size, fewest](Sketch& sketch) {
    dimension.resized(size)(sketch);
    for (const bool to_one : {false, true}) {
      for (const Dimension& other : ground.dimensions) {
        const bool must =
            to_one ? !is_feasible(sketch) : sketch.elements() > kElementsBeforeOthersGiveWay;
        if (must && size > dimension.size && !other.overlaps(dimension))
          other.resized(to_one ? 1 : std::clamp(fewest, other.least, other.size))(sketch);
      }
    }
  };
}

Edit with_twist(Twist twist) {
  return [twist](Sketch& sketch) {
    for (TensorSketch* tensor : sketch.tensors()) {
      if (holds_data(*tensor)) tensor->twist = twist;
    }
  };
}

Edit with_dtype(c10::ScalarType dtype) {
  return [dtype](Sketch& sketch) {
    const std::optional<c10::ScalarType> own = data_dtype(sketch);
    for (TensorSketch* tensor : sketch.tensors()) {
      if (tensor->dtype == own) tensor->dtype = dtype;
    }
  };
}

std::vector<c10::ScalarType> other_dtypes(const Ground& ground) {
  const std::optional<c10::ScalarType> own = data_dtype(ground.sketch);
  if (!own) return {};
  if (c10::elementSize(*own) < 4) return {at::kFloat};
  std::vector<c10::ScalarType> dtypes = {at::kHalf};
  // Triton's interpreter computes in NumPy, which has no bfloat16.
  if (!ground.outcome.is_interpreted) dtypes.push_back(at::kBFloat16);
  if (own == at::kDouble) dtypes.push_back(at::kFloat);
  return dtypes;
}

Edits size_changes(const Ground& ground, const Dimension& dimension) {
  Edits edits;
  for (const int64_t size : sizes_to_try(dimension))
    edits.push_back(with_size(ground, dimension, size));
  return edits;
}

Edits batch_changes(const Ground& ground) {
  const auto rows = std::ranges::find_if(ground.dimensions, [](const Dimension& each) {
    return each.is_first_dim() && std::ranges::all_of(each.parts, [](const Dimension::Part& part) {
             return part.dim == 0 && part.extra == 0;
           });
  });
  if (rows == ground.dimensions.end()) return {};
  Edits edits;
  for (const Ints& leading : {Ints{2, 3}, Ints{}, Ints{1, rows->size}}) {
    edits.emplace_back([&dimension = *rows, leading](Sketch& sketch) {
      for (const Dimension::Part& part : dimension.parts) {
        Ints& sizes = sketch.tensor(part.place).sizes;
        sizes.erase(sizes.begin());
        sizes.insert(sizes.begin(), leading.begin(), leading.end());
      }
    });
  }
  // No view of this as a matrix exists.
  edits.push_back(together({edits.front(), laying_out({}, layouts_of(at::kFloat).front())}));
  return edits;
}

Edits value_changes(const Ground& ground) {
  Edits edits = {
      [&ground](Sketch& sketch) { sketch.circumstances.is_redrawn = ground.outcome.has_state; }};
  for (const Twist twist : kTwists) {
    if (suits(twist, ground)) edits.push_back(with_twist(twist));
  }
  return edits;
}

Edits value_changes_of_each(const Ground& ground) {
  const Places places = places_with(ground.sketch, holds_data);
  const std::vector<const TensorSketch*> tensors = ground.sketch.tensors();
  Edits edits;
  for (const Twist twist : kTwists) {
    if (places.size() < 2 || !suits(twist, ground)) continue;
    for (const size_t place : places) {
      edits.push_back(twisting({place}, twist));
      // Two that are alike may have one role, as the two sides of a merge do.
      for (const size_t other : places) {
        if (other > place && places.size() > 2 && tensors[other]->sizes == tensors[place]->sizes)
          edits.push_back(twisting({place, other}, twist));
      }
    }
  }
  return edits;
}

std::optional<MaskChanges> mask_changes(const Ground& ground) {
  const Places places = places_with(ground.sketch, holds_data);
  if (places.empty() || ground.outcome.has_state || data_dtype(ground.sketch) == at::kHalf)
    return std::nullopt;
  // So far from zero, a gradient is all rounding.
  const Edit without_gradients = [](Sketch& sketch) {
    for (TensorSketch* tensor : sketch.tensors()) tensor->is_constant = true;
  };
  return MaskChanges{.masked = twisting({places[0]}, MaskedHalf),
                     .sunken = together({twisting({places[0]}, Sunken), without_gradients})};
}

Edits index_changes(const Ground& ground) {
  Edits edits;
  for (const size_t place : places_with(
           ground.sketch, [](const TensorSketch& tensor) { return tensor.dtype == at::kBool; })) {
    edits.push_back(twisting({place}, Redrawn));
  }
  for (const size_t place : places_with(ground.sketch, may_hold_indices)) {
    edits.push_back(all_at(place, 0));
    for (const Dimension& dimension : ground.dimensions) {
      if (dimension.is_in(place) || c10::elementSize(ground.sketch.tensors()[place]->dtype) < 4)
        continue;
      for (const int64_t size : {dimension.size, kLongRow, kPastSixteenBits})
        edits.push_back(together({with_size(ground, dimension, size), all_at(place, size - 1)}));
    }
  }
  return edits;
}

std::vector<IndexBounds> index_bounds(const Ground& ground) {
  std::vector<IndexBounds> bounds;
  for (const size_t place : places_with(ground.sketch, may_hold_indices)) {
    if (!c10::isSignedType(ground.sketch.tensors()[place]->dtype)) continue;
    for (const Dimension& dimension : ground.dimensions) {
      if (!dimension.is_in(place))
        bounds.push_back({all_at(place, dimension.size), all_at(place, -1)});
    }
  }
  return bounds;
}

Edits value_changes_at_other_sizes(const Ground& ground) {
  const Places places = places_with(ground.sketch, holds_data);
  Edits edits;
  if (places.empty()) return edits;
  const auto at_size = [&](const auto& size_of, Twist twist) {
    for (const Dimension& dimension : ground.dimensions) {
      const Edit resize = with_size(ground, dimension, size_of(dimension), twist);
      // -inf in a weight too would leave nothing but NaN.
      edits.push_back(together(
          {resize, twist == MaskedHalf ? twisting({places[0]}, twist) : with_twist(twist)}));
    }
  };
  for (const Twist twist : {AllNegative, AllPositive, Ascending, ShiftedDown, Clustered}) {
    at_size([](const Dimension& each) { return each.size + 1; }, twist);
    if (ground.is_root_affordable)
      edits.push_back(
          together({[&ground](Sketch& sketch) { sketch = ground.root; }, with_twist(twist)}));
  }
  for (const Twist twist : {Ascending, MaskedHalf, Clustered, AllPositive}) {
    at_size([](const Dimension& each) { return multiple_past(kVeryLongRow, each); }, twist);
  }
  at_size([](const Dimension& each) { return multiple_past(kLongRow, each); }, OneNan);
  for (const int64_t size : {kLongRow, kPastSixteenBits}) {
    at_size([size](const Dimension& /*each*/) { return size; }, Ascending);
  }
  return edits;
}

Edits changes_in_dtype(const Ground& ground, c10::ScalarType dtype) {
  Edits changes;
  for (const Twist twist :
       {Within20, AllPositive, Within2000, Small, Within200, AllNegative, ShiftedUp, MaskedRow,
        ZeroRow, ShiftedDown, Tiny, Clustered, Within30000}) {
    if (suits(twist, ground, dtype)) changes.push_back(with_twist(twist));
  }
  for (const Dimension& dimension : ground.dimensions) {
    changes.push_back(with_size(ground, dimension, dimension.size + 1));
    for (const auto& [least, twist] : {std::pair(kLongRow, AllPositive),
                                       {kLongRow, ShiftedUp},
                                       {kRowThatOverflowsHalf, ShiftedUp}}) {
      changes.push_back(
          together({with_size(ground, dimension, multiple_past(least, dimension), twist),
                    with_twist(twist)}));
    }
  }
  for (const size_t layout : layouts_of(dtype)) changes.push_back(laying_out({}, layout));
  for (Edit& change : changes) change = together({change, with_dtype(dtype)});
  return changes;
}

Edits layout_changes(const Ground& ground) {
  const Places places =
      places_with(ground.sketch, [](const TensorSketch& tensor) { return !tensor.sizes.empty(); });
  Edits edits;
  if (places.empty()) return edits;
  const std::vector<size_t> layouts = layouts_of(ground.sketch.main_tensor()->dtype);
  for (const size_t layout : layouts) {
    for (const size_t place : places) edits.push_back(laying_out(place, layout));
    if (places.size() > 1) edits.push_back(laying_out({}, layout));
  }
  for (const Dimension& dimension : ground.dimensions) {
    const Edit one = with_size(ground, dimension, 1);
    edits.insert(edits.begin() + 1, together({one, laying_out({}, layouts.back())}));
    // A tensor of one row may be taken for a contiguous one.
    for (const size_t layout : layouts | std::views::take(2))
      edits.push_back(together({one, laying_out({}, layout)}));
  }
  return edits;
}

Edits gradient_changes(const Ground& ground) {
  Edits edits;
  if (!ground.outcome.is_differentiable) return edits;
  for (size_t i = 0; i < all_layouts().size(); ++i) {
    if (!all_layouts()[i].name.starts_with("lazily"))
      edits.emplace_back([i](Sketch& sketch) { sketch.circumstances.gradient_layout = i + 1; });
  }
  const Places variables =
      places_with(ground.sketch, [](const TensorSketch& tensor) { return !tensor.is_constant; });
  for (const size_t place : variables) {
    edits.emplace_back([place](Sketch& sketch) { sketch.tensor(place).is_constant = true; });
  }
  edits.emplace_back([](Sketch& sketch) {
    for (TensorSketch* tensor : sketch.tensors()) tensor->is_constant = true;
  });
  return edits;
}

Edits config_changes(const Ground& ground) {
  Edits sizes = {together({})};
  for (const int64_t least : {int64_t{0}, int64_t{1024}}) {
    for (const Dimension& dimension : ground.dimensions)
      sizes.push_back(with_size(ground, dimension, std::max(least, dimension.size) + 1));
  }
  Edits edits;
  const int64_t configs =
      std::min<int64_t>(static_cast<int64_t>(ground.outcome.configs), kMostConfigs);
  for (const Edit& size : sizes) {
    for (int64_t config = ground.outcome.is_interpreted ? 2 : 1; configs > 1 && config <= configs;
         ++config) {
      edits.push_back(
          together({size, [config](Sketch& sketch) { sketch.circumstances.config = config; }}));
    }
  }
  return edits;
}

Edits option_changes(const Ground& ground, bool changes_numbers) {
  Edits edits;
  for (size_t i = 0; i < ground.sketch.terms.size(); ++i) {
    const Term& term = ground.sketch.terms[i];
    if (term->is_list || term.items.size() != 1) continue;
    for (const c10::IValue& value : numbers_near(term, changes_numbers))
      edits.push_back(setting(i, {value}));
  }
  return edits;
}

Edits string_changes(const Sketch& sketch, size_t argument) {
  const Term& term = sketch.terms[argument];
  if (term->kind != Kind::String || term->is_list || term.is_none) return {};
  Edits edits = item_edits(sketch, argument, Aim::GetAround);
  std::ranges::rotate(edits, edits.end() - 1);
  return edits;
}

Edit several_changes(const Ground& ground, Dice& dice) {
  Edits edits;
  std::vector<const Dimension*> moved;
  bool has_short_rows = false;
  for (const Dimension& dimension : ground.dimensions) {
    const auto is_tied = [&](const Dimension* other) { return other->overlaps(dimension); };
    if (!dice.chance(0.5) || std::ranges::any_of(moved, is_tied)) continue;
    moved.push_back(&dimension);
    const int64_t size = dice.chance(0.7) ? 1 + dice.below((2 * dimension.size) + 2)
                                          : dice.pick(sizes_to_try(dimension));
    edits.push_back(dimension.resized(size));
    has_short_rows = has_short_rows || size < std::min(dimension.size, kFewestCrowdedValues);
  }
  std::optional<c10::ScalarType> dtype = data_dtype(ground.sketch);
  if (!ground.dtypes.empty() && dice.chance(0.25)) dtype = dice.pick(ground.dtypes);
  for (const size_t place : places_with(ground.sketch, holds_data)) {
    const Twist twist = kTwists.at(dice.below(kTwists.size()));
    if (dice.chance(0.4) && twist != OneNan && suits(twist, ground, dtype) &&
        !(crowds_values(twist) && has_short_rows))
      edits.push_back(twisting({place}, twist));
  }
  for (size_t place = 0; place < ground.sketch.tensors().size(); ++place) {
    if (dice.chance(0.2)) edits.push_back(laying_out(place, dice.pick(layouts_of(at::kFloat))));
  }
  if (dtype) edits.push_back(with_dtype(*dtype));
  if (const Edits options = option_changes(ground, /*changes_numbers=*/false);
      !options.empty() && dice.chance(0.4))
    edits.push_back(dice.pick(options));
  if (ground.outcome.configs > 1) {
    edits.emplace_back([config = 1 + dice.below(static_cast<int64_t>(ground.outcome.configs))](
                           Sketch& sketch) { sketch.circumstances.config = config; });
  }
  return together(std::move(edits));
}

}  // namespace cct::search
