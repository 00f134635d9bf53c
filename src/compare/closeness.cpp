#include "compare/closeness.h"

#include <ATen/ATen.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>
#include <absl/strings/str_join.h>
#include <c10/core/InferenceMode.h>

#include <cmath>
#include <complex>
#include <cstring>

#include "base/dtypes.h"
#include "exec/filled_memory.h"

namespace cct {
namespace {

using Number = std::complex<double>;

// Reads any tensor's elements in row-major order.
class Elements {
 public:
  explicit Elements(const at::Tensor& tensor)
      : values_(as_doubles(tensor)),
        parts_(static_cast<const double*>(values_.const_data_ptr())),
        is_complex_(values_.is_complex()) {}

  int64_t size() const { return values_.numel(); }

  Number operator[](int64_t i) const {
    return is_complex_ ? Number(parts_[2 * i], parts_[2 * i + 1]) : Number(parts_[i]);
  }

  std::string text(int64_t i) const {
    const Number value = (*this)[i];
    if (FilledMemory::is_junk(value.real())) return "memory that was never written";
    return is_complex_ ? absl::StrFormat("%.9g%+.9gi", value.real(), value.imag())
                       : absl::StrFormat("%.9g", value.real());
  }

 private:
  at::Tensor values_;
  const double* parts_;
  bool is_complex_;
};

bool is_finite(Number value) { return std::isfinite(value.real()) && std::isfinite(value.imag()); }
bool is_nan(Number value) { return std::isnan(value.real()) || std::isnan(value.imag()); }

std::optional<Mismatch> find_metadata_mismatch(const at::Tensor& actual,
                                               const at::Tensor& expected) {
  if (actual.scalar_type() != expected.scalar_type()) {
    return Mismatch{Mismatch::Kind::Dtype,
                    absl::StrCat("is ", dtype_name(actual.scalar_type()), ", expected ",
                                 dtype_name(expected.scalar_type()))};
  }
  if (actual.layout() != expected.layout() || actual.is_nested() != expected.is_nested()) {
    return Mismatch{Mismatch::Kind::Layout,
                    c10::str("has layout ", actual.layout(), ", expected ", expected.layout())};
  }
  if (!actual.is_nested() && actual.sizes() != expected.sizes()) {
    return Mismatch{Mismatch::Kind::Sizes,
                    c10::str("has sizes ", actual.sizes(), ", expected ", expected.sizes())};
  }
  return std::nullopt;
}

// `allowed` gives the error that an element may have, from its place and its expected magnitude.
std::optional<Mismatch> find_value_mismatch(const at::Tensor& actual, const at::Tensor& expected,
                                            c10::function_ref<double(int64_t, double)> allowed) {
  const Elements got(actual);
  const Elements want(expected);
  // Doubles cannot tell large integers apart.
  const bool is_exact =
      actual.scalar_type() == at::kLong && actual.layout() == at::kStrided && !actual.is_nested();
  const std::optional<Elements> unequal =
      is_exact ? std::optional(Elements(actual.cpu() != expected.cpu())) : std::nullopt;

  int64_t differing = 0;
  int64_t worst = 0;
  double worst_excess = -1;
  double absolute = 0;
  double relative = 0;
  for (int64_t i = 0; i < want.size(); ++i) {
    if (unequal ? (*unequal)[i] == 0.0 : got[i] == want[i]) continue;
    if (is_nan(got[i]) && is_nan(want[i])) continue;
    const bool finite = is_finite(got[i]) && is_finite(want[i]);
    const double error = finite ? std::abs(got[i] - want[i]) : INFINITY;
    const double room = allowed(i, std::abs(want[i]));
    if (room == INFINITY) continue;
    const double excess = finite ? error - room : INFINITY;
    if (excess <= 0 && !(unequal && room == 0)) continue;
    ++differing;
    absolute = std::max(absolute, error);
    relative = std::max(relative, finite ? error / std::abs(want[i]) : INFINITY);
    if (excess > worst_excess) std::tie(worst, worst_excess) = std::pair(i, excess);
  }
  if (differing == 0) return std::nullopt;
  return Mismatch{
      std::isinf(worst_excess) ? Mismatch::Kind::NonFinite : Mismatch::Kind::Values,
      absl::StrFormat(
          "differs in %d of %d elements (%.3g%%), most at %s: %s, expected %s "
          "(largest error %.3g absolute, %.3g relative)",
          differing, want.size(),
          100.0 * static_cast<double>(differing) / static_cast<double>(want.size()),
          index_text(worst, expected.is_nested() ? Ints{want.size()} : expected.sizes().vec()),
          got.text(worst), want.text(worst), absolute, relative)};
}

bool has_readable_bytes(const at::Tensor& tensor) {
  constexpr c10::DispatchKeySet kLazyBits(
      {c10::DispatchKey::Conjugate, c10::DispatchKey::Negative});
  static const c10::DispatchKeySet plain_keys = [&] {
    const c10::InferenceMode with_autograd_keys(false);
    return at::empty({0}).key_set() | kLazyBits;
  }();
  return plain_keys.isSupersetOf(tensor.key_set());
}

bool same_bytes(const char* a, const char* b, at::IntArrayRef sizes, at::IntArrayRef a_strides,
                at::IntArrayRef b_strides, int64_t item) {
  if (sizes.empty()) return std::memcmp(a, b, item) == 0;
  for (int64_t i = 0; i < sizes[0]; ++i) {
    if (!same_bytes(a + i * a_strides[0] * item, b + i * b_strides[0] * item, sizes.slice(1),
                    a_strides.slice(1), b_strides.slice(1), item)) {
      return false;
    }
  }
  return true;
}

std::optional<Mismatch> find_any_mismatch(const at::Tensor& actual, const at::Tensor& expected,
                                          c10::function_ref<std::optional<Mismatch>()> in_values) {
  if (actual.defined() != expected.defined()) {
    return Mismatch{Mismatch::Kind::Definedness, actual.defined()
                                                     ? "is defined, expected undefined"
                                                     : "is undefined, expected defined"};
  }
  if (!actual.defined() || identical(actual, expected)) return std::nullopt;
  if (auto mismatch = find_metadata_mismatch(actual, expected)) return mismatch;
  if (actual.is_meta() != expected.is_meta()) {
    return Mismatch{Mismatch::Kind::Values, actual.is_meta()
                                                ? "is a Meta tensor, with no values"
                                                : "has values, expected a Meta tensor"};
  }
  if (actual.is_meta()) return std::nullopt;
  return in_values();
}

}  // namespace

Tolerance default_tolerance(c10::ScalarType dtype) {
  switch (c10::toRealValueType(dtype)) {
    case at::kDouble:
      return {.rtol = 1e-7, .atol = 1e-7};
    case at::kFloat:
      return {.rtol = 1.3e-6, .atol = 1e-5};
    case at::kHalf:
      return {.rtol = 1e-3, .atol = 1e-5};
    case at::kBFloat16:
      return {.rtol = 1.6e-2, .atol = 1e-5};
    default:
      return {};
  }
}

bool identical(const at::Tensor& actual, const at::Tensor& expected) {
  if (!actual.defined() || !expected.defined() || !has_readable_bytes(actual) ||
      !has_readable_bytes(expected) || actual.dtype() != expected.dtype() ||
      actual.sizes() != expected.sizes() || actual.is_conj() != expected.is_conj() ||
      actual.is_neg() != expected.is_neg()) {
    return false;
  }
  if (actual.numel() == 0) return true;
  const auto* a = static_cast<const char*>(actual.const_data_ptr());
  const auto* b = static_cast<const char*>(expected.const_data_ptr());
  if (actual.strides() == expected.strides() && actual.is_non_overlapping_and_dense()) {
    return std::memcmp(a, b, actual.nbytes()) == 0;
  }
  return same_bytes(a, b, actual.sizes(), actual.strides(), expected.strides(),
                    actual.element_size());
}

std::optional<Mismatch> find_mismatch(const at::Tensor& actual, const at::Tensor& expected,
                                      Tolerance tolerance) {
  return find_any_mismatch(actual, expected, [&] {
    const bool is_inexact = expected.is_floating_point() || expected.is_complex();
    return find_value_mismatch(actual, expected, [&](int64_t /*element*/, double magnitude) {
      return is_inexact && std::isfinite(magnitude) ? tolerance.atol + tolerance.rtol * magnitude
                                                    : 0;
    });
  });
}

std::optional<Mismatch> find_mismatch(const at::Tensor& actual, const at::Tensor& expected,
                                      const at::Tensor& allowed) {
  return find_any_mismatch(actual, expected, [&] {
    const at::Tensor dense = allowed.contiguous();
    const auto* room = dense.const_data_ptr<double>();
    return find_value_mismatch(
        actual, expected, [&](int64_t element, double /*magnitude*/) { return room[element]; });
  });
}

std::string index_text(int64_t flat, at::IntArrayRef sizes) {
  Ints index(sizes.size());
  for (size_t dim = sizes.size(); dim-- > 0; flat /= sizes[dim]) index[dim] = flat % sizes[dim];
  return absl::StrCat("[", absl::StrJoin(index, ", "), "]");
}

at::Tensor as_doubles(const at::Tensor& tensor) {
  at::Tensor dense = tensor.detach();
  if (dense.is_nested()) {
    Tensors rows = dense.unbind();
    for (at::Tensor& row : rows) row = row.flatten();
    dense = at::cat(rows);
  }
  if (dense.is_quantized()) dense = dense.dequantize();
  if (dense.layout() != at::kStrided) dense = dense.to_dense();
  // PyTorch converts it to nothing, so its bytes stand for it.
  if (dense.scalar_type() == at::kFloat4_e2m1fn_x2) dense = dense.view(at::kByte);
  const auto dtype = dense.is_complex() ? at::kComplexDouble : at::kDouble;
  if (dense._is_zerotensor()) return at::zeros(dense.sizes(), dtype);
  return at::empty(dense.sizes(), dtype).copy_(dense.cpu());
}

}  // namespace cct
