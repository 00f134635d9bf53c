#include "sample/layouts.h"

#include <ATen/ATen.h>
#include <absl/strings/str_cat.h>

#include <array>

#include "base/text.h"
#include "compare/magnitudes.h"
#include "subject/slots.h"

namespace cct {
namespace {

// The dims that have more than one element.
Ints long_dims(const at::Tensor& tensor) {
  Ints dims;
  for (int64_t dim = 0; tensor.numel() > 0 && dim < tensor.dim(); ++dim) {
    if (tensor.size(dim) > 1) dims.push_back(dim);
  }
  return dims;
}

at::Tensor poison(at::IntArrayRef sizes, const at::Tensor& like) {
  return at::full(sizes, is_inexact(like) ? NAN : 0, like.options());
}

at::Tensor filled(const at::Tensor& place, const at::Tensor& values) {
  return place.copy_(values.detach()).tensor_data();
}

at::Tensor transposed(const at::Tensor& tensor) {
  const Ints dims = long_dims(tensor);
  if (dims.size() < 2) return {};
  const auto swapped = [&](const at::Tensor& t) {
    return t.transpose(dims.end()[-2], dims.back());
  };
  return swapped(packed(swapped(tensor))).tensor_data();
}

at::Tensor sliced(const at::Tensor& tensor) {
  return long_dims(tensor).empty() ? at::Tensor() : noncontiguous(tensor.detach());
}

// Each row is contiguous, which is all that some kernels ask about.
at::Tensor narrowed(const at::Tensor& tensor) {
  const Ints dims = long_dims(tensor);
  if (dims.size() < 2) return {};
  Ints sizes = tensor.sizes().vec();
  ++sizes[dims.back()];
  return filled(poison(sizes, tensor).narrow(dims.back(), 0, tensor.size(dims.back())), tensor);
}

at::Tensor offset(const at::Tensor& tensor) {
  if (tensor.numel() == 0) return {};
  const int64_t skipped = tensor.is_cpu() ? 2 : kDeviceAlignment / tensor.element_size();
  return filled(poison({tensor.numel() + skipped}, tensor).slice(0, skipped).view(tensor.sizes()),
                tensor);
}

// With as much memory behind it as a contiguous one has, so that reading that is safe. Repeated
// indices or lengths may break an operator's preconditions, so integers have no such form.
at::Tensor expanded_along(const at::Tensor& tensor, at::IntArrayRef dims) {
  if (dims.empty() || !is_inexact(tensor)) return {};
  at::Tensor first = tensor;
  at::Tensor place = poison(tensor.sizes(), tensor);
  for (const int64_t dim : dims) {
    first = first.narrow(dim, 0, 1);
    place = place.narrow(dim, 0, 1);
  }
  return filled(place, first).expand(tensor.sizes()).tensor_data();
}

at::Tensor expanded(const at::Tensor& tensor) {
  const Ints dims = long_dims(tensor);
  return dims.empty() ? at::Tensor() : expanded_along(tensor, dims.front());
}

at::Tensor expanded_from_one(const at::Tensor& tensor) {
  const Ints dims = long_dims(tensor);
  return dims.size() < 2 ? at::Tensor() : expanded_along(tensor, dims);
}

at::Tensor negative_view(const at::Tensor& tensor) {
  return has_arithmetic(tensor.scalar_type()) ? at::_neg_view(packed(tensor).neg_()).tensor_data()
                                              : at::Tensor();
}

// PyTorch calls it contiguous, and so passes it on as it is.
at::Tensor with_idle_strides(const at::Tensor& tensor) {
  if (!contains(tensor.sizes(), 1)) return {};
  const at::Tensor values = packed(tensor);
  Ints strides = values.strides().vec();
  for (int64_t dim = 0; dim < tensor.dim(); ++dim) {
    if (tensor.size(dim) == 1) strides[dim] = 0;
  }
  return values.as_strided(tensor.sizes(), strides).tensor_data();
}

}  // namespace

std::span<const Layout> all_layouts() {
  return layouts_for_kernels().first(layouts_for_kernels().size() - 1);
}

std::span<const Layout> layouts_for_kernels() {
  static constexpr auto kLayouts = std::to_array<Layout>({
      {"transposed", transposed},
      {"sliced", sliced},
      {"narrowed from wider rows", narrowed},
      {.name = "offset", .of = offset, .changes_strides = false},
      {"channels-last", as_channels_last},
      {"expanded", expanded, Layout::Values::RepeatedAlongOneDim},
      {"expanded from one element", expanded_from_one, Layout::Values::AllEqual},
      {.name = "lazily conjugated", .of = as_conjugate_view, .changes_strides = false},
      {.name = "lazily negated", .of = negative_view, .changes_strides = false},
      {"strided by 0 where its size is 1", with_idle_strides},
  });
  return kLayouts;
}

at::Tensor with_gaps_between_rows(const at::Tensor& tensor) {
  if (tensor.dim() < 2) return noncontiguous(tensor.detach());
  Ints sizes = tensor.sizes().vec();
  ++sizes.back();
  return filled(poison(sizes, tensor).narrow(-1, 0, tensor.size(-1)), tensor);
}

at::Tensor as_channels_last(const at::Tensor& tensor) {
  if (tensor.dim() != 4 && tensor.dim() != 5) return {};
  const auto format =
      tensor.dim() == 4 ? at::MemoryFormat::ChannelsLast : at::MemoryFormat::ChannelsLast3d;
  return tensor.is_contiguous(format) ? at::Tensor() : tensor.detach().contiguous(format);
}

at::Tensor as_conjugate_view(const at::Tensor& tensor) {
  return tensor.is_complex() ? tensor.detach().conj_physical().conj().tensor_data() : at::Tensor();
}

bool is_packed(const at::Tensor& tensor) {
  return tensor.is_contiguous() && tensor.storage_offset() == 0 && !tensor.is_conj() &&
         !tensor.is_neg();
}

at::Tensor packed(const at::Tensor& tensor) {
  return at::empty(tensor.sizes(), tensor.options()).copy_(tensor.detach());
}

std::string describe_layout(const at::Tensor& tensor) {
  return c10::str(
      "sizes ", tensor.sizes(), ", strides ", tensor.strides(),
      tensor.storage_offset() == 0 ? "" : absl::StrCat(", offset ", tensor.storage_offset()),
      tensor.is_conj() ? ", conjugate bit" : "", tensor.is_neg() ? ", negative bit" : "");
}

}  // namespace cct
