#include "sample/guesses.h"

#include <ATen/ATen.h>
#include <absl/strings/ascii.h>
#include <absl/strings/str_cat.h>

#include <algorithm>
#include <array>
#include <limits>
#include <numeric>

#include "base/random.h"
#include "base/text.h"
#include "subject/slots.h"

namespace cct {
namespace {

using c10::IValue;
using c10::TypeKind;

// The choices that the whole call shares, which come first.
enum Shared : uint8_t { kSizes, kValues, kDtype, kGradients };

const std::vector<Ints>& base_sizes() {
  static const std::vector<Ints> sizes{{3, 4}, {4},    {2, 4, 4},       {2, 4, 4, 4},
                                       {},     {4, 4}, {2, 4, 2, 4, 4}, {3, 3}};
  return sizes;
}

enum class Values : uint8_t { Signed, Probability, AboveOne, PositiveDefinite, Count };
constexpr std::array kDtypes{at::kFloat, at::kComplexFloat, at::kDouble, at::kLong};

// And those that come last, counted from the end. Option 0 of each leaves a guess's number small.
enum Trailing : uint8_t { kChosenDtype = 1, kIndices };

size_t option_of(const Guess& guess, Trailing choice) { return guess[guess.size() - choice]; }

// 0 for none, and otherwise the dtype's number plus one.
constexpr size_t kChosenDtypes = 64;
static_assert(static_cast<size_t>(c10::ScalarType::NumOptions) < kChosenDtypes);

// Offsets rise along their last dimension, from 0 to a size of the other tensors.
enum class Indices : uint8_t { Counted, OffsetsOfFirst, OffsetsOfLast, Zeros, Ones, Count };

enum class Kind : uint8_t { Variable, Constant, Index, Mask, Index32, Complex };

// A tensor's sizes, given the base sizes.
enum class Shape : uint8_t {
  Absent,
  Same,
  Scalar,
  Last,
  First,
  Second,
  Square,   // [last, last], as a matrix product's right operand.
  Filter,   // [channels, channels, 2...], as a convolution's weight.
  Classes,  // Without the second dimension, as a loss's target.
  Single,
};

Ints sizes_of(Shape shape, Ints base) {
  if (base.empty()) return shape == Shape::Single ? Ints{1} : base;
  const size_t second = std::min<size_t>(1, base.size() - 1);
  switch (shape) {
    case Shape::Scalar:
      return {};
    case Shape::Last:
      return {base.back()};
    case Shape::First:
      return {base.front()};
    case Shape::Second:
      return {base[second]};
    case Shape::Square:
      return {base.back(), base.back()};
    case Shape::Filter: {
      Ints filter(base.size(), 2);
      filter[0] = filter[second] = base[second];
      return filter;
    }
    case Shape::Classes:
      base.erase(base.begin() + static_cast<ptrdiff_t>(second));
      return base;
    case Shape::Single:
      return {1};
    default:
      return base;
  }
}

enum class IntList : uint8_t { Dim, Sizes, Twos, Ones, Zeros, Reversed, Pair, Last, Flat, Empty };

// `length` is the schema's N, if it gives one. Otherwise a list has an item for each spatial dim.
Ints ints_of(IntList list, const Ints& base, std::optional<int32_t> length) {
  const size_t spatial = length ? *length : std::max<size_t>(base.size(), 3) - 2;
  Ints items;
  switch (list) {
    case IntList::Dim:
      return {0};
    case IntList::Sizes:
      return base;
    case IntList::Twos:
    case IntList::Ones:
    case IntList::Zeros:
      items.assign(spatial, static_cast<int>(IntList::Zeros) - static_cast<int>(list));
      return items;
    case IntList::Reversed:
      items.resize(base.size());
      std::iota(items.rbegin(), items.rend(), 0);
      return items;
    case IntList::Pair:
      return {1, 1};
    case IntList::Last:
      return sizes_of(Shape::Last, base);
    case IntList::Flat:
      return {-1};
    default:
      return {};
  }
}

template <class T>
void prefer(std::vector<T>& options, T option) {
  const auto found = std::ranges::find(options, option);
  std::rotate(options.begin(), found, std::next(found));
}

bool named(const c10::Argument& argument, std::string_view patterns) {
  return matches_any(patterns, absl::AsciiStrToLower(argument.name()));
}

bool is_optional(const c10::TypePtr& type) { return type->kind() == TypeKind::OptionalType; }

c10::TypePtr required(const c10::TypePtr& type) {
  return is_optional(type) ? type->containedType(0) : type;
}

bool is_integer(const c10::TypePtr& type) {
  return type->kind() == TypeKind::IntType || type->kind() == TypeKind::SymIntType;
}

template <class T>
Stack repeated(std::initializer_list<T> values, size_t length) {
  Stack lists;
  for (const T value : values) lists.emplace_back(std::vector<T>(length, value));
  return lists;
}

// Values for an argument that is neither a tensor nor a list of integers.
Stack constants_for(const c10::Argument& argument, size_t& dims_seen) {
  const c10::TypePtr type = required(argument.real_type());
  switch (type->kind()) {
    case TypeKind::IntType:
    case TypeKind::SymIntType:
      if (!named(argument, "*dim*,*axis*")) return {1, 2, 0, 4, 3, -1};
      return dims_seen++ == 0 ? Stack{0, -1, 1} : Stack{1, -1, 0, 2};
    case TypeKind::FloatType:
    case TypeKind::SymFloatType:
    case TypeKind::NumberType:
      if (type->kind() == TypeKind::NumberType) return {0.5, 2, 1, 0, -1};
      return {0.5, 2.0, 1.0, 0.0};
    case TypeKind::ComplexType:
      return {c10::complex<double>(0.5, 2)};
    case TypeKind::BoolType:
    case TypeKind::SymBoolType:
      return {false, true};
    case TypeKind::StringType:
      // A guess must not make the operator touch a file.
      if (named(argument, "*file*,*path*,*dir,*url*")) return {};
      return {"mean", "sum", "none", "max", "constant", "linear", "floor", "tanh", "left", "ij"};
    case TypeKind::ScalarTypeType:
      return {at::kFloat, at::kDouble, at::kLong};
    case TypeKind::LayoutType:
      return {at::kStrided};
    case TypeKind::MemoryFormatType:
      return {c10::MemoryFormat::Contiguous};
    case TypeKind::DeviceObjType:
      return {c10::Device(c10::kCPU)};
    case TypeKind::ListType:
      break;
    default:
      return {};
  }
  const TypeKind item = type->containedType(0)->kind();
  if (item == TypeKind::BoolType) return repeated({true}, argument.N().value_or(3));
  Stack lists;
  for (const size_t length : {3, 2, 1}) {
    if (item == TypeKind::FloatType) lists.emplace_back(Doubles(length, 2.0));
    if (item == TypeKind::NumberType) lists.emplace_back(Scalars(length, 2.0));
  }
  return lists;
}

// The options that come before the guessed ones: the default, and None.
Stack usual_values(const c10::Argument& argument) {
  Stack values;
  if (const auto& fallback = argument.default_value()) values.push_back(*fallback);
  if (is_optional(argument.real_type()) && (values.empty() || !values[0].isNone())) {
    values.emplace_back();
  }
  return values;
}

// Makes the tensors of one guess.
class TensorMaker {
 public:
  TensorMaker(const Guess& guess, uint64_t seed) : guess_(&guess), random_(seed) {}

  const Ints& base() const { return base_sizes()[(*guess_)[kSizes]]; }

  at::Tensor make(Kind kind, Shape shape) {
    const Ints sizes = sizes_of(shape, base());
    if (kind == Kind::Mask) return counted(sizes, 2).to(at::kBool);
    if (kind == Kind::Index || kind == Kind::Index32) {
      return indices(sizes).to(kind == Kind::Index ? at::kLong : at::kInt);
    }
    const at::Tensor tensor = values(sizes, kind == Kind::Complex ? at::kComplexFloat : dtype());
    return tensor.requires_grad_(kind != Kind::Constant && (*guess_)[kGradients] == 0 &&
                                 is_inexact(tensor));
  }

 private:
  c10::ScalarType dtype() const {
    const size_t chosen = option_of(*guess_, kChosenDtype);
    return chosen > 0 ? static_cast<c10::ScalarType>(chosen - 1) : kDtypes[(*guess_)[kDtype]];
  }

  at::Tensor indices(const Ints& sizes) const {
    const Ints others = base().empty() ? Ints{1} : base();
    const auto pattern = static_cast<Indices>(option_of(*guess_, kIndices));
    if (pattern == Indices::Counted) return counted(sizes, std::ranges::min(others));
    if (pattern == Indices::Zeros || pattern == Indices::Ones) {
      return at::full(sizes, pattern == Indices::Ones ? 1 : 0, at::kLong);
    }
    const int64_t count = sizes.empty() ? 1 : sizes.back();
    const int64_t end = pattern == Indices::OffsetsOfFirst ? others.front() : others.back();
    return (counted(sizes, count) * end).floor_divide(std::max<int64_t>(count - 1, 1));
  }

  // 0, 1, 2... and round again: valid as indices, as offsets and, below 2, as a mixed mask.
  static at::Tensor counted(const Ints& sizes, int64_t below) {
    return at::arange(c10::multiply_integers(sizes)).remainder(below).view(sizes);
  }

  at::Tensor values(const Ints& sizes, c10::ScalarType dtype) {
    switch (static_cast<Values>((*guess_)[kValues])) {
      case Values::Signed:
        return random_.tensor(sizes, dtype, {.min_magnitude = 0.1});
      case Values::AboveOne:
        return random_.tensor(sizes, dtype, {.low = 1.1, .high = 3});
      default:
        break;
    }
    at::Tensor tensor = random_.tensor(sizes, dtype, {.low = 0.1, .high = 0.9});
    const bool is_square = tensor.dim() >= 2 && tensor.size(-1) == tensor.size(-2);
    if (static_cast<Values>((*guess_)[kValues]) == Values::Probability || !is_square) return tensor;
    const int64_t order = tensor.size(-1);
    return (tensor + tensor.mH() + at::eye(order, dtype) * (3 * order)).contiguous();
  }

  const Guess* guess_;
  Random random_;
};

}  // namespace

// How one argument follows from the choices.
struct GuessSpace::Plan {
  IValue value(const Guess& guess, TensorMaker& maker) const {
    const size_t option = guess[choice];
    if (kinds.empty()) {
      if (option < constants.size()) return constants[option];
      return ints_of(lists[option - constants.size()], maker.base(), length);
    }
    if (shapes[option] == Shape::Absent) return {};
    const auto tensor = [&] { return maker.make(kinds[guess[kind_choice]], shapes[option]); };
    if (!count_choice) return tensor();

    const size_t count_option = guess[*count_choice];
    c10::impl::GenericList list(item_type);
    if (is_optional(item_type)) {  // As indices: [t], [None, t] or [t, t].
      if (count_option > 0) list.push_back(count_option == 1 ? IValue() : IValue(tensor()));
      list.push_back(tensor());
    } else {
      for (size_t i = count_option; i < 3; ++i) list.push_back(tensor());
    }
    return list;
  }

  size_t choice = 0;  // Among `shapes`, or among `constants` and then `lists`.
  Stack constants{};
  std::vector<IntList> lists{};
  std::optional<int32_t> length{};

  std::vector<Shape> shapes{};
  std::vector<Kind> kinds{};
  size_t kind_choice = 0;
  std::optional<size_t> count_choice{};
  c10::TypePtr item_type{};
};

GuessSpace::GuessSpace(const c10::FunctionSchema& schema) {
  // The last two choices keep their options, however many arguments come before them.
  numbers_used_ *= static_cast<size_t>(Indices::Count) * kChosenDtypes;
  add_choice({.options = base_sizes().size(), .variety = base_sizes().size()});
  // An operator that takes other values or dtypes by accident makes no promise about them.
  add_choice({.options = static_cast<size_t>(Values::Count)});
  add_choice({.options = kDtypes.size(), .is_last_resort = true});
  add_choice({.options = 2});
  for (const c10::Argument& argument : schema.arguments()) plans_.push_back(plan_for(argument));
  choices_.push_back({.options = static_cast<size_t>(Indices::Count), .is_last_resort = true});
  choices_.push_back({.options = kChosenDtypes, .is_fixed = true});
}

GuessSpace::~GuessSpace() = default;

size_t GuessSpace::add_choice(Choice choice) {
  // Once the numbers run out, the remaining arguments keep their likeliest options.
  if (choice.options > std::numeric_limits<int64_t>::max() / numbers_used_) choice.options = 1;
  numbers_used_ *= choice.options;
  choices_.push_back(choice);
  return choices_.size() - 1;
}

GuessSpace::Plan GuessSpace::plan_for(const c10::Argument& argument) {
  const c10::TypePtr type = required(argument.real_type());
  const bool is_list = type->kind() == TypeKind::ListType;
  Plan plan{.length = argument.N(), .item_type = is_list ? type->containedType(0) : type};

  if (required(plan.item_type)->kind() == TypeKind::TensorType) {
    using enum Shape;
    plan.shapes = {Same, Scalar, Last, First, Second, Square, Filter, Classes, Single};
    plan.kinds = {Kind::Variable, Kind::Constant, Kind::Index,
                  Kind::Mask,     Kind::Index32,  Kind::Complex};
    if (named(argument, "*mask*,cond*")) prefer(plan.kinds, Kind::Mask);
    if (named(argument, "*ind*x*,*indices*,*idx*,*ids,*offsets*") || is_optional(plan.item_type)) {
      prefer(plan.kinds, Kind::Index);
    }
    if (is_optional(plan.item_type)) prefer(plan.shapes, First);
    if (named(argument, "running_*")) prefer(plan.kinds, Kind::Constant);
    const bool optional = is_optional(argument.real_type());
    if (optional) plan.shapes.insert(plan.shapes.begin(), Absent);

    // The first tensor's shape varies with the base sizes.
    const bool is_first = std::ranges::all_of(plans_, [](auto& p) { return p.kinds.empty(); });
    plan.choice = add_choice({.options = plan.shapes.size(),
                              .variety = is_first ? 0U : 2U,
                              .is_optional_tensor = optional});
    plan.kind_choice = add_choice({.options = plan.kinds.size()});
    if (is_list) plan.count_choice = add_choice({.options = 3, .variety = 2});
    return plan;
  }

  plan.constants = usual_values(argument);
  if (is_list && is_integer(plan.item_type)) {
    using enum IntList;
    plan.lists = {Twos, Dim, Sizes, Ones, Zeros, Reversed, Pair, Last, Flat, Empty};
    if (named(argument, "*dim*,*axes*")) prefer(plan.lists, Dim);
    if (named(argument, "*size,*sizes,*shape") && !plan.length) prefer(plan.lists, Sizes);
    if (named(argument, "stride*,dilation*")) prefer(plan.lists, Ones);
    if (named(argument, "*padding")) prefer(plan.lists, Zeros);
  } else {
    for (const IValue& value : constants_for(argument, dims_seen_)) {
      const auto is_same = [&](const IValue& usual) { return !value.isList() && usual == value; };
      if (std::ranges::none_of(plan.constants, is_same)) plan.constants.push_back(value);
    }
  }
  if (plan.constants.empty() && plan.lists.empty()) {
    obstacle_ =
        absl::StrCat("no value can be guessed for '", argument.name(), "', a ", type->str());
    plan.constants.emplace_back();
  }
  plan.choice = add_choice({.options = plan.constants.size() + plan.lists.size(),
                            .variety = type->kind() == TypeKind::StringType ? 3U : 1U});
  return plan;
}

size_t GuessSpace::number_of(const Guess& guess) const {
  size_t number = 0;
  for (size_t i = guess.size(); i-- > 0;) number = (number * choices_[i].options) + guess[i];
  return number;
}

Guess GuessSpace::guess_numbered(size_t number) const {
  Guess guess;
  for (const Choice& choice : choices_) {
    guess.push_back(number % choice.options);
    number /= choice.options;
  }
  return guess;
}

Guess GuessSpace::with_constant(Guess guess, size_t argument) const {
  const Plan& plan = plans_[argument];
  const auto option =
      static_cast<size_t>(std::ranges::find(plan.kinds, Kind::Constant) - plan.kinds.begin());
  if (option < choices_[plan.kind_choice].options) guess[plan.kind_choice] = option;
  return guess;
}

Guess GuessSpace::without_constant(Guess guess, size_t argument) const {
  const Plan& plan = plans_[argument];
  if (!plan.kinds.empty() && plan.kinds[guess[plan.kind_choice]] == Kind::Constant) {
    guess[plan.kind_choice] = 0;
  }
  return guess;
}

Guess GuessSpace::with_dtype(Guess guess, c10::ScalarType dtype) const {
  guess[choices_.size() - kChosenDtype] = static_cast<size_t>(dtype) + 1;
  return guess;
}

std::vector<Guess> GuessSpace::with_other_indices(const Guess& guess) const {
  const auto is_index = [&](const Plan& plan) {
    if (plan.kinds.empty() || plan.shapes[guess[plan.choice]] == Shape::Absent) return false;
    const Kind kind = plan.kinds[guess[plan.kind_choice]];
    return kind == Kind::Index || kind == Kind::Index32;
  };
  if (std::ranges::none_of(plans_, is_index)) return {};
  std::vector<Guess> others;
  for (size_t option = 0; option < static_cast<size_t>(Indices::Count); ++option) {
    if (option == option_of(guess, kIndices)) continue;
    others.emplace_back(guess)[choices_.size() - kIndices] = option;
  }
  return others;
}

Stack GuessSpace::arguments(const Guess& guess, uint64_t seed) const {
  TensorMaker maker(guess, seed);
  Stack args;
  for (const Plan& plan : plans_) args.push_back(plan.value(guess, maker));
  return args;
}

}  // namespace cct
