#include "sample/elements.h"

#include <absl/strings/charconv.h>

#include <array>
#include <charconv>
#include <cmath>
#include <cstring>

#include "base/json.h"

namespace cct {
namespace {

template <class T>
T load(const std::byte* element) {
  T value;
  std::memcpy(static_cast<void*>(&value), element, sizeof(T));
  return value;
}

template <class T>
[[noreturn]] void refuse_range(const Json& json) {
  refuse(to_line(json), " does not fit ", dtype_name(c10::CppTypeToScalarType<T>::value));
}

// The double nearest to the float's shortest decimal form, which JSON then prints as that form.
double shortest(float value) {
  std::array<char, 32> text{};
  const char* end = std::to_chars(text.data(), text.data() + text.size(), value).ptr;
  double rounded = value;
  absl::from_chars(text.data(), end, rounded);
  return static_cast<float>(rounded) == value ? rounded : value;
}

struct Boolean {
  static void read(const Json& json, std::byte* element) {
    *element = static_cast<std::byte>(as_bool(json));
  }
  static Json write(const std::byte* element) { return Json(*element != std::byte{0}); }
};

template <class T>
struct Integer {
  static void read(const Json& json, std::byte* element) {
    const auto narrow = [&](auto wide) {
      if (!std::in_range<T>(wide)) refuse_range<T>(json);
      return static_cast<T>(wide);
    };
    const T value = json.IsUint64() ? narrow(json.GetUint64()) : narrow(as_int(json));
    std::memcpy(element, &value, sizeof(T));
  }
  static Json write(const std::byte* element) { return Json(load<T>(element)); }
};

template <class T>
struct Floating {
  using Wide = std::conditional_t<std::is_same_v<T, double>, double, float>;

  static void read(const Json& json, std::byte* element) {
    const double wanted = as_double(json);
    const auto value = static_cast<T>(static_cast<Wide>(wanted));
    if (std::fpclassify(wanted) != FP_NAN) {
      const auto held = static_cast<Wide>(value);
      if (std::isnan(held) || std::isinf(held) != std::isinf(wanted)) refuse_range<T>(json);
    }
    std::memcpy(element, &value, sizeof(T));
  }
  static Json write(const std::byte* element) {
    const auto value = static_cast<Wide>(load<T>(element));
    if constexpr (std::is_same_v<Wide, float>) return double_to_json(shortest(value));
    return double_to_json(value);
  }
};

// It has no sign and no zero, which a conversion would drop in silence.
struct PowerOfTwo : Floating<c10::Float8_e8m0fnu> {
  static void read(const Json& json, std::byte* element) {
    if (as_double(json) <= 0) refuse_range<c10::Float8_e8m0fnu>(json);
    Floating::read(json, element);
  }
};

template <class T>
struct Complex {
  static void read(const Json& json, std::byte* element) {
    if (!json.IsArray() || json.Size() != 2) refuse_value("a pair [re, im]", json);
    Floating<T>::read(json[0], element);
    Floating<T>::read(json[1], element + sizeof(T));
  }
  static Json write(const std::byte* element) {
    return json_array(Floating<T>::write(element), Floating<T>::write(element + sizeof(T)));
  }
};

template <class Kind>
constexpr ElementCodec kCodec{Kind::read, Kind::write};

constexpr auto kCodecs = std::to_array<std::pair<c10::ScalarType, ElementCodec>>({
    {c10::kFloat, kCodec<Floating<float>>},
    {c10::kDouble, kCodec<Floating<double>>},
    {c10::kHalf, kCodec<Floating<c10::Half>>},
    {c10::kBFloat16, kCodec<Floating<c10::BFloat16>>},
    {c10::kFloat8_e5m2, kCodec<Floating<c10::Float8_e5m2>>},
    {c10::kFloat8_e4m3fn, kCodec<Floating<c10::Float8_e4m3fn>>},
    {c10::kFloat8_e5m2fnuz, kCodec<Floating<c10::Float8_e5m2fnuz>>},
    {c10::kFloat8_e4m3fnuz, kCodec<Floating<c10::Float8_e4m3fnuz>>},
    {c10::kFloat8_e8m0fnu, kCodec<PowerOfTwo>},
    {c10::kFloat4_e2m1fn_x2, kCodec<Integer<uint8_t>>},  // Two numbers in one byte.
    {c10::kComplexHalf, kCodec<Complex<c10::Half>>},
    {c10::kComplexFloat, kCodec<Complex<float>>},
    {c10::kComplexDouble, kCodec<Complex<double>>},
    {c10::kBool, kCodec<Boolean>},
    {c10::kChar, kCodec<Integer<int8_t>>},
    {c10::kShort, kCodec<Integer<int16_t>>},
    {c10::kInt, kCodec<Integer<int32_t>>},
    {c10::kLong, kCodec<Integer<int64_t>>},
    {c10::kByte, kCodec<Integer<uint8_t>>},
    {c10::kUInt16, kCodec<Integer<uint16_t>>},
    {c10::kUInt32, kCodec<Integer<uint32_t>>},
    {c10::kUInt64, kCodec<Integer<uint64_t>>},
});

}  // namespace

ElementCodec element_codec(c10::ScalarType dtype) {
  for (const auto& [known, codec] : kCodecs) {
    if (known == dtype) return codec;
  }
  refuse("case files hold no tensors of dtype ", dtype_name(dtype));
}

}  // namespace cct
