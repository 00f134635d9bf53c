#include "search/item_mutations.h"

#include <limits>
#include <numeric>

#include "base/text.h"
#include "search/roles.h"
#include "search/shape_mutations.h"

namespace cct::search {
namespace {

// Nothing tells an ordinary build's special value from its neighbours, so each of these is tried.
constexpr int64_t kLargestMode = 128;
constexpr size_t kMostFlagsTogether = 6;

Stack integers_for(const Sketch& sketch, const Parameter& parameter, Aim aim) {
  if (names_a_dim(parameter)) return {0, -1, 1, 2, -2, 3, -3, 4};
  Stack values = {1, 2, 0, 3, -1, 4};
  for (const int64_t size : sizes_in(sketch)) values.emplace_back(size);
  values.insert(values.end(), {8, 5, 6, 16});
  if (aim == Aim::GetIn || parameter.is_list) return values;
  for (int64_t value = 7; value <= kLargestMode; ++value) values.emplace_back(value);
  for (int64_t value = -2; value >= -8; --value) values.emplace_back(value);
  values.insert(values.end(), {-100, 255, 256, 257});
  return values;
}

Stack values_for(const Sketch& sketch, const Parameter& parameter, Aim aim) {
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  Stack values;
  switch (parameter.kind) {
    case Kind::Int:
      return integers_for(sketch, parameter, aim);
    case Kind::Scalar:
      values = {2, 1, 0, -1};
      [[fallthrough]];
    case Kind::Float:
      values.insert(values.end(), {1.0, 0.0, 2.0, 0.5, -1.0});
      if (aim == Aim::GetIn) return values;
      values.insert(values.end(), {kInfinity, 3.0, -kInfinity, -0.5, 1.5, 0.1, 0.25, -2.0, 4.0,
                                   10.0, 1e-5, 1e-12, 100.0, std::nan("")});
      return values;
    case Kind::Bool:
      return {false, true};
    case Kind::String:  // The last is for the operator to refuse, and say what it takes.
      return {"sum",     "none",  "mean",  "max",  "min",  "constant", "linear", "nearest",
              "reflect", "floor", "trunc", "tanh", "left", "right",    "same",   "valid",
              "prod",    "relu",  "gelu",  "l1",   "l2",   "fro",      "ij",     "unknown"};
    case Kind::Dtype:
      return {at::kFloat, at::kDouble,       at::kLong,     at::kInt,
              at::kHalf,  at::kComplexFloat, at::kBFloat16, at::kBool};
    case Kind::MemoryFormat:
      return {c10::MemoryFormat::Contiguous, c10::MemoryFormat::ChannelsLast,
              c10::MemoryFormat::Preserve};
    default:
      return {};
  }
}

// Lists of dims and of sizes.
std::vector<Ints> lists_for(const Sketch& sketch) {
  std::vector<Ints> lists = {{0}, {-1}, {1}, {0, 1}, {-2, -1}};
  for (const TensorSketch* tensor : sketch.tensors()) {
    const Ints& sizes = tensor->sizes;
    if (contains(lists, sizes)) continue;
    for (auto first = sizes.begin(); first != sizes.end(); ++first) {
      lists.emplace_back(first, sizes.end());
      lists.push_back({*first});
    }
    Ints dims(sizes.size());
    std::iota(dims.rbegin(), dims.rend(), 0);
    lists.push_back(dims);
    lists.push_back({tensor->numel()});
    if (!sizes.empty()) lists.push_back({0, sizes.front()});
  }
  return lists;
}

void add_list_edits(const Sketch& sketch, size_t argument, const Stack& values, Edits& edits) {
  const Term& term = sketch.terms[argument];
  const Stack& items = term.items;
  const std::optional<int32_t> declared = term->argument.N();
  for (const c10::IValue& value : values) {
    edits.push_back(
        setting(argument, Stack(std::max<size_t>(items.size(), declared.value_or(1)), value)));
  }
  // A kernel may rely on the length that its schema declares.
  const auto fits = [&](size_t length) {
    return declared.value_or(1) == 1 || std::cmp_equal(length, *declared);
  };
  for (const Ints& list : term->kind == Kind::Int ? lists_for(sketch) : std::vector<Ints>{}) {
    if (fits(list.size())) edits.push_back(setting(argument, Stack(list.begin(), list.end())));
  }
  for (const size_t length : {1, 2, 3, 4, 0, 6}) {
    Stack resized = items;
    resized.resize(length, items.empty() ? values.front() : items.back());
    if (fits(length)) edits.push_back(setting(argument, resized));
  }
  for (size_t i = 0; items.size() > 1 && i < items.size(); ++i) {
    for (const c10::IValue& value : values | std::views::take(5)) {
      Stack changed = items;
      changed[i] = value;
      edits.push_back(setting(argument, changed));
    }
  }
}

}  // namespace

Edit setting(size_t argument, Stack items) {
  return [argument, items = std::move(items)](Sketch& sketch) {
    sketch.terms[argument].is_none = false;
    sketch.terms[argument].items = items;
  };
}

Edits item_edits(const Sketch& sketch, size_t argument, Aim aim) {
  const Parameter& parameter = *sketch.terms[argument].parameter;
  const Stack values = values_for(sketch, parameter, aim);
  Edits edits;
  if (values.empty()) return edits;
  if (parameter.is_list) {
    add_list_edits(sketch, argument, values, edits);
  } else {
    for (const c10::IValue& value : values) edits.push_back(setting(argument, {value}));
  }
  return edits;
}

Edits flag_edits(const Sketch& sketch) {
  std::vector<size_t> flags;
  for (size_t i = 0; i < sketch.terms.size() && flags.size() < kMostFlagsTogether; ++i) {
    if (sketch.terms[i]->kind == Kind::Bool && !sketch.terms[i]->is_list) flags.push_back(i);
  }
  Edits edits;
  for (size_t bits = 0; flags.size() > 1 && bits < size_t{1} << flags.size(); ++bits) {
    edits.emplace_back([=](Sketch& each) {
      for (size_t i = 0; i < flags.size(); ++i) setting(flags[i], {(bits >> i & 1) != 0})(each);
    });
  }
  return edits;
}

}  // namespace cct::search
