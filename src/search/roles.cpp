#include "search/roles.h"

#include <ATen/ATen.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>

#include "base/refusal.h"
#include "search/names.h"
#include "search/sketch_name.h"
#include "subject/slots.h"

namespace cct::search {
namespace {

Term blank_term(const c10::Argument& argument) {
  return {.parameter = std::make_shared<Parameter>(argument)};
}

void assign(Term& term, const c10::IValue& value) {
  term.is_none = value.isNone();
  if (term.is_none) return;
  term.items = term->is_list ? value.toListRef().vec() : Stack{value};
}

c10::IValue usual_of_type(const c10::TypePtr& type) {
  switch (type->kind()) {
    case c10::TypeKind::IntType:
    case c10::TypeKind::SymIntType:
      return 1;
    case c10::TypeKind::StringType:
      return "mean";
    case c10::TypeKind::ComplexType:
      return c10::complex<double>(0.5, 2);
    case c10::TypeKind::LayoutType:
      return at::kStrided;
    case c10::TypeKind::DeviceObjType:
      return c10::Device(c10::kCPU);
    case c10::TypeKind::ListType: {
      const c10::IValue item = usual_of_type(type->containedType(0));
      if (item.isNone()) return {};
      c10::impl::GenericList list(item.type());
      list.push_back(item);
      return list;
    }
    default:
      return {};
  }
}

Term likeliest_term(const c10::Argument& argument, int64_t& dims_seen) {
  Term term = blank_term(argument);
  const std::optional<c10::IValue>& fallback = argument.default_value();
  if (fallback && (term->kind != Kind::Tensor || fallback->isNone())) {
    assign(term, *fallback);
  } else if (term->is_optional) {
    term.is_none = true;
  } else if (term->kind == Kind::Tensor) {
    term.tensors.assign(term->is_list && !term->has_optional_items ? 2 : 1,
                        usual_tensor(*term.parameter));
  } else if (const c10::IValue item = usual_item(*term.parameter); item.isNone()) {
    refuse("cct cannot generate a value for '", argument.name(), "', of type ",
           argument.real_type()->str(), ".");
  } else if (term->is_list && names_a_size(*term.parameter) && !argument.N()) {
    term.items = {3, 4};
  } else {
    term.items.assign(term->is_list ? argument.N().value_or(1) : 1, item);
    if (!names_a_dim(*term.parameter)) return term;
    for (c10::IValue& dim : term.items) dim = dims_seen++;
  }
  return term;
}

// How a whole call is made, beyond the sizes of its data.
struct Convention {
  bool has_optionals = false;
  bool has_flat_indices = false;
  c10::ScalarType index_dtype = at::kLong;
  bool counts_rows = false;  // Whether lists have one item, and integers are the first size.
  bool has_roles = true;
};

void give_tensors(Term& term, const Ints& data, const Convention& convention) {
  if (term.is_none && !convention.has_optionals) return;
  TensorSketch tensor = usual_tensor(*term.parameter, data);
  if (tensor.is_integral()) {
    tensor.dtype = convention.index_dtype;
    if (convention.has_flat_indices && tensor.sizes.size() > 1) tensor.sizes.resize(1);
  }
  if (!convention.has_roles) tensor = {.sizes = data};
  term.tensors.assign(convention.counts_rows || term.is_none ? 1 : term.tensors.size(), tensor);
  term.is_none = false;
}

void give_integers(Term& term, const Ints& data, const Convention& convention) {
  const Parameter& parameter = *term.parameter;
  if (term.is_none || parameter.argument.default_value() || names_a_dim(parameter)) return;
  if (parameter.is_list && !parameter.argument.N() && !convention.counts_rows) {
    if (parameter.is_named(names::kOnePerSpatialDim)) {
      term.items.resize(std::max<size_t>(data.size(), 3) - 2, term.items.front());
    } else if (names_a_size(parameter)) {
      term.items.assign(data.begin(), data.end());
    }
  } else if (convention.counts_rows && names_a_size(parameter) && !data.empty()) {
    term.items.assign(parameter.argument.N().value_or(1), data.front());
  }
}

bool has_size(const Sample& sample, int64_t size) {
  return std::ranges::any_of(flatten_outputs(sample.args), [&](const NamedTensor& named) {
    return is_dense(named.tensor) && contains(named.tensor.sizes(), size);
  });
}

TensorSketch tensor_sketch_of(const Parameter& parameter, const c10::IValue& value,
                              const Sample& sample) {
  const at::Tensor given = value.isTensor() ? value.toTensor() : at::Tensor();
  if (!is_dense(given) || given.is_meta() || given.unsafeGetTensorImpl()->is_wrapped_number()) {
    return {.given = given, .is_opaque = true};
  }
  TensorSketch tensor{.sizes = given.sizes().vec(),
                      .dtype = given.scalar_type(),
                      .fill = Fill::Given,
                      .is_constant = !given.requires_grad(),
                      .given = given};
  tensor.is_mask = parameter.is_named(names::kMasks) || (given.is_cpu() && is_a_mask(given));
  if (!tensor.is_integral() || given.dim() != 1 || given.numel() == 0) return tensor;
  // So that they go on covering their data when its size changes.
  const at::Tensor values = given.to(at::kLong);
  const auto last = values[-1].item<int64_t>();
  const auto total = values.sum().item<int64_t>();
  if (values[0].item<int64_t>() == 0 && values.diff().ge(0).all().item<bool>() &&
      has_size(sample, last)) {
    tensor.fill = Fill::Offsets;
    tensor.bound = last;
  } else if (parameter.is_named(names::kLengths) && has_size(sample, total)) {
    tensor.fill = Fill::Lengths;
    tensor.bound = total;
  }
  return tensor;
}

// For a subject with no schema. The name becomes a word that no earlier argument has.
c10::Argument argument_like(const c10::IValue& value, std::string_view name,
                            const Sketch& earlier) {
  std::string word = absl::StrJoin(
      absl::StrSplit(name, absl::ByAnyChar("[]'\" .+=:/,*?"), absl::SkipEmpty()), "_");
  const auto has_it = [&](const Term& term) { return term->argument.name() == word; };
  while (word.empty() || std::ranges::any_of(earlier.terms, has_it)) word += "_";
  return {word, value.isTensor() ? c10::TensorType::get() : value.type()};
}

void sort_indices(Sketch& sketch) {
  for (TensorSketch* tensor : sketch.tensors()) {
    if (tensor->is_integral() && tensor->fill == Fill::Indices) tensor->fill = Fill::Sorted;
  }
}

}  // namespace

bool is_usually_constant(const Parameter& parameter) { return parameter.is_named(names::kBoxes); }

bool names_a_dim(const Parameter& parameter) {
  return parameter.kind == Kind::Int && parameter.is_named(names::kDims) &&
         !parameter.is_named(names::kSizesOfDims);
}

bool names_a_size(const Parameter& parameter) {
  return parameter.kind == Kind::Int && parameter.is_named(names::kSizes);
}

TensorSketch usual_tensor(const Parameter& parameter, const Ints& data) {
  const int64_t rows = data.empty() ? 1 : data.front();
  const int64_t least = data.empty() ? 1 : std::ranges::min(data);
  if (parameter.is_named(names::kMasks)) return {data, at::kBool, Fill::Indices, 2};
  if (parameter.is_named(names::kOffsets)) return {{rows + 1}, at::kLong, Fill::Offsets, rows};
  if (parameter.is_named(names::kLengths)) return {{rows}, at::kLong, Fill::Lengths, rows};
  if (parameter.is_named(names::kPermutations)) return {{rows}, at::kLong, Fill::Permutation};
  if (parameter.is_named(names::kSortedIndices)) {
    return {{rows}, at::kLong, Fill::Sorted, least};
  }
  if (parameter.has_optional_items || parameter.is_named(names::kFlatIndices)) {
    return {{rows}, at::kLong, Fill::Indices, least};
  }
  if (parameter.is_named(names::kIndices)) {
    return {data, at::kLong, Fill::Indices, least};
  }
  if (parameter.is_named(names::kBoxes)) {
    const int64_t columns = parameter.is_named(names::kBoxesWithAnImage) ? 5 : 4;
    return {{rows, columns}, at::kFloat, Fill::Boxes, data.empty() ? 1 : data.back()};
  }
  const bool is_positive = parameter.is_named(names::kFractions);
  return {.sizes = data,
          .fill = is_positive ? Fill::Fractions : Fill::Signed,
          .is_constant = parameter.is_named(names::kConstants)};
}

c10::IValue usual_item(const Parameter& parameter) {
  switch (parameter.kind) {
    case Kind::Int:
      if (parameter.is_named(names::kUsuallyZero) || names_a_dim(parameter)) return 0;
      return names_a_size(parameter) ? 2 : 1;
    case Kind::Float:
    case Kind::Scalar:
      return 0.5;
    case Kind::Bool:
      return parameter.is_list;
    case Kind::Dtype:
      return at::kFloat;
    case Kind::MemoryFormat:
      return c10::MemoryFormat::Contiguous;
    case Kind::String:
      return usual_of_type(parameter.item_type);
    default:
      if (parameter.item_type->kind() == c10::TypeKind::StringType) return {};
      return usual_of_type(parameter.item_type);
  }
}

Sketch likeliest_sketch(const c10::FunctionSchema& schema) {
  Sketch sketch{.base = std::string(kGuess)};
  int64_t dims_seen = 0;
  for (const c10::Argument& argument : schema.arguments()) {
    sketch.terms.push_back(likeliest_term(argument, dims_seen));
  }
  if (matches_any(names::kTakeSortedIndices, schema.name())) sort_indices(sketch);
  return sketch;
}

std::vector<Sketch> other_starts(const Sketch& likeliest) {
  static const std::vector<Ints> shapes = {
      {3, 4},    {4}, {2, 4, 4},    {2, 4, 4, 4}, {4, 4}, {2, 2, 2, 4, 4}, {2, 2},    {2},
      {2, 2, 2}, {},  {2, 2, 2, 2}, {3, 3},       {1},    {1, 1},          {1, 1, 1}, {1, 1, 1, 1}};
  static const std::vector<Convention> conventions = {
      {},
      {.has_flat_indices = true, .counts_rows = true},
      {.has_flat_indices = true},
      {.has_flat_indices = true, .index_dtype = at::kInt, .counts_rows = true},
      {.has_optionals = true},
      {.has_roles = false},
      {.has_optionals = true, .has_flat_indices = true, .index_dtype = at::kInt}};
  const bool is_sorted = std::ranges::count(likeliest.tensors(), Fill::Sorted, &TensorSketch::fill);
  std::vector<Sketch> starts;
  for (const Convention& convention : conventions) {
    for (const Ints& data : shapes) {
      Sketch& start = starts.emplace_back(likeliest);
      for (Term& term : start.terms) {
        if (term->kind == Kind::Tensor) give_tensors(term, data, convention);
        if (term->kind == Kind::Int) give_integers(term, data, convention);
      }
      if (is_sorted) sort_indices(start);
    }
  }
  return starts;
}

Sketch sketch_of(const Subject& subject, const Sample& sample) {
  Sketch sketch;
  for (size_t i = 0; i < sample.args.size(); ++i) {
    const c10::FunctionSchema* schema = subject.schema();
    Term& term = sketch.terms.emplace_back(blank_term(
        schema != nullptr ? schema->arguments().at(i)
                          : argument_like(sample.args[i], subject.argument_name(i), sketch)));
    assign(term, sample.args[i]);
    if (term->kind != Kind::Tensor) continue;
    for (const c10::IValue& item : std::exchange(term.items, {})) {
      term.tensors.push_back(tensor_sketch_of(*term.parameter, item, sample));
    }
  }
  return sketch;
}

}  // namespace cct::search
