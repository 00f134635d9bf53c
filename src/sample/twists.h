#pragma once

#include <cct/sample.h>

#include <span>

namespace cct {

// A change to a tensor's values, of a kind that kernels break on.
enum class Twist : uint8_t {
  None,
  Redrawn,
  AllNegative,
  AllPositive,
  // Scaled, so that the largest magnitude is about that.
  Within20,
  Within200,
  Within2000,
  Within30000,
  Small,
  Tiny,
  Clustered,
  ShiftedUp,
  ShiftedDown,
  Sunken,  // Below the numbers that stand in for -inf, such as -1e9.
  Ascending,
  ZeroRow,
  MaskedRow,   // With -inf.
  MaskedHalf,  // The first half of each row.
  OneNan,
};

struct TwistWords {
  std::string_view name{};         // In a sample's name.
  std::string_view description{};  // Follows the tensor's name.
};

// By number.
std::span<const TwistWords> twist_words();
inline const TwistWords& words_for(Twist twist) {
  return twist_words()[static_cast<size_t>(twist)];
}

// A new contiguous tensor. Booleans can only be drawn again. Any other that is not of floating
// point, or that is empty, is returned as it is. Infinities stay, since they are a mask.
at::Tensor twisted(const at::Tensor& tensor, Twist twist, uint64_t seed);

// Whether its values say which elements count, so that others would mean nothing.
bool is_a_mask(const at::Tensor& tensor);

// The values with their dimensions in memory as those of `like` are, if that is of their rank and
// has no gaps.
at::Tensor in_order_of(const at::Tensor& like, const at::Tensor& values);

}  // namespace cct
