#include "search/values.h"

#include <ATen/ATen.h>

#include "sample/dice.h"
#include "sample/layouts.h"
#include "subject/slots.h"

namespace cct::search {
namespace {

// For the element at this place, in row-major order.
int64_t place_at(int64_t element, const TensorSketch& tensor) {
  const int64_t count = tensor.numel();
  const int64_t row = tensor.sizes.empty() ? 1 : tensor.sizes.back();
  const int64_t bound = tensor.bound;
  switch (tensor.fill) {
    case Fill::Indices:
      return element % std::max<int64_t>(bound, 1);
    case Fill::Sorted:
      return element % row * bound / row;
    case Fill::Permutation:
      return (element + 1) % count;
    case Fill::Offsets:
      return element % row * bound / std::max<int64_t>(row - 1, 1);
    case Fill::Lengths:
      return ((element + 1) * bound / count) - (element * bound / count);
    default:
      return bound;
  }
}

at::Tensor places(const TensorSketch& tensor) {
  Ints values(tensor.numel());
  for (int64_t i = 0; i < std::ssize(values); ++i) values[i] = place_at(i, tensor);
  return integers(tensor.sizes, values).to(tensor.dtype);
}

at::Tensor boxes(const TensorSketch& tensor, Random& random) {
  const auto extent = static_cast<double>(tensor.bound);
  at::Tensor values = random.tensor(tensor.sizes, at::kDouble, {0, 0.45 * extent});
  if (values.dim() > 0 && values.size(-1) >= 4) {
    values.slice(-1, 0, -4).zero_();
    values.slice(-1, -2) += 0.5 * extent;
  }
  return values.to(tensor.dtype);
}

at::Tensor definite(const TensorSketch& tensor, Random& random) {
  at::Tensor values = random.tensor(tensor.sizes, tensor.dtype, {0.1, 0.9});
  if (values.dim() < 2 || values.size(-1) != values.size(-2)) return values;
  const int64_t order = values.size(-1);
  return (values + values.mH() + at::eye(order, tensor.dtype) * (3 * order)).contiguous();
}

// Whether the real call's tensor is still what the sketch describes.
bool is_as_given(const TensorSketch& tensor) {
  const at::Tensor& given = tensor.given;
  if (!given.defined() || given.sizes() != at::IntArrayRef(tensor.sizes)) return false;
  if (tensor.fill == Fill::Offsets) return given.max().item<int64_t>() == tensor.bound;
  if (tensor.fill == Fill::Lengths) return given.sum().item<int64_t>() == tensor.bound;
  return tensor.fill == Fill::Given;
}

// Along each dimension if it can be, which keeps the meaning of a column. A repeat is shrunk a
// little, so that it ties with nothing, unless it is a whole number and so may be a count.
at::Tensor repeated(const TensorSketch& tensor, Random& random) {
  at::Tensor values = tensor.given.detach().cpu();
  const bool has_same_rank = values.dim() == std::ssize(tensor.sizes);
  const Ints sizes = has_same_rank ? tensor.sizes : Ints{tensor.numel()};
  if (!has_same_rank) values = values.flatten();
  for (int64_t dim = 0; dim < values.dim(); ++dim)
    values = values.slice(dim, 0, std::max<int64_t>(sizes[dim], 1));
  for (int64_t dim = 0; dim < values.dim(); ++dim) {
    const int64_t own = values.size(dim);
    values = values.index_select(dim, at::arange(sizes[dim]).remainder(own));
    if (sizes[dim] <= own || !values.is_floating_point() || values.element_size() < 2) continue;
    const at::Tensor repeats = values.slice(dim, own);
    const at::Tensor shrunk = repeats * random.tensor(repeats.sizes(), at::kFloat, {0.75, 1});
    repeats.copy_(at::where(repeats == repeats.round(), repeats, shrunk));
  }
  return packed(values.reshape(tensor.sizes));
}

at::Tensor from_given(const TensorSketch& tensor, Random& random) {
  const at::Tensor& given = tensor.given;
  at::Tensor values = is_as_given(tensor) ? given.detach() : repeated(tensor, random);
  if (c10::isComplexType(tensor.dtype) && given.is_floating_point()) {
    const at::Tensor real = values.to(at::kDouble);
    values = at::complex(real, real.flatten().roll(1).view(real.sizes()));
  }
  return values.to(tensor.dtype);
}

at::Tensor numbers(const TensorSketch& tensor, Random& random) {
  const auto within = [&](Domain domain) {
    return random.tensor(tensor.sizes, tensor.dtype, domain);
  };
  switch (tensor.fill) {
    case Fill::Fractions:
      return within({0.1, 0.9});
    case Fill::AboveOne:
      return within({1.1, 3});
    case Fill::Negative:
      return within({-2, -0.1});
    case Fill::Large:
      return within({-100, 100, 20});
    case Fill::Zeros:
      return within({0, 0});
    case Fill::Ties:
      return snapped(within({0.5, 2.5}), 1);
    default:
      break;
  }
  at::Tensor values = within({.min_magnitude = 0.1});
  const at::Tensor flat = values.view(-1);
  // At a prime's distance, so that rows and columns have one or none.
  if (tensor.fill == Fill::SomeZeros) flat.slice(0, 0, std::nullopt, 7).zero_();
  if (tensor.fill == Fill::NotFinite && is_inexact(values)) {
    flat.slice(0, 0, 1).fill_(NAN);
    flat.slice(0, 1, 2).fill_(INFINITY);
  }
  return values;
}

at::Tensor values_of(const TensorSketch& tensor, Random random) {
  if (is_as_given(tensor) ||
      (tensor.fill == Fill::Given && tensor.given.defined() && tensor.given.numel() > 0)) {
    return from_given(tensor, random);
  }
  if (tensor.fill == Fill::Boxes) return boxes(tensor, random);
  if (tensor.fill == Fill::Definite) return definite(tensor, random);
  return tensor.fill > Fill::Boxes ? places(tensor) : numbers(tensor, random);
}

// `made` holds those of the tensors before it.
at::Tensor make_tensor(const TensorSketch& tensor, bool is_written, uint64_t seed, Tensors& made) {
  if (tensor.is_opaque) return tensor.given;
  at::Tensor values = tensor.alias ? made.at(*tensor.alias) : values_of(tensor, Random(seed));
  if (!tensor.alias) values = twisted(values, tensor.twist, ~seed);
  if (tensor.given.defined() && !tensor.alias && !values.is_alias_of(tensor.given))
    values = in_order_of(tensor.given, values.to(tensor.given.device()));
  if (tensor.layout > 0 && !tensor.alias) {
    const Layout& layout = layouts_for_kernels()[tensor.layout - 1];
    const bool overlaps = layout.values != Layout::Values::Same;
    const at::Tensor laid_out = is_written && overlaps ? at::Tensor() : layout.of(values);
    if (laid_out.defined()) values = laid_out;
  }
  made.push_back(values);
  return values.tensor_data().set_requires_grad(!tensor.is_constant && is_inexact(values));
}

}  // namespace

Stack arguments_of(const Sketch& sketch, uint64_t seed) {
  Stack args;
  Tensors made;
  for (const Term& term : sketch.terms) {
    Stack items = term.items;
    Random seeds(derive_seed(seed, term->argument.name()));
    for (const TensorSketch& tensor : term.tensors) {
      const at::Tensor item = make_tensor(tensor, term->is_written, seeds.next(), made);
      items.push_back(item.defined() || !term->has_optional_items ? item : c10::IValue());
    }
    if (term.is_none || !term->is_list) {
      args.push_back(term.is_none ? c10::IValue() : items.at(0));
      continue;
    }
    const c10::TypePtr& type = term->argument.type();
    c10::impl::GenericList list(
        (term->is_optional ? type->containedType(0) : type)->containedType(0));
    for (const c10::IValue& item : items) list.push_back(item);
    args.emplace_back(std::move(list));
  }
  return args;
}

}  // namespace cct::search
