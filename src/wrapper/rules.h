#pragma once

#include <string_view>

// The names of the compliance rules. Users' expectations depend on them.
namespace cct::rules {

inline constexpr std::string_view kInplaceIntoPlain = "inplace_into_plain";
inline constexpr std::string_view kOutIntoPlain = "out_into_plain";
inline constexpr std::string_view kItem = "item";
inline constexpr std::string_view kDataPtr = "data_ptr";
inline constexpr std::string_view kResize = "resize";
inline constexpr std::string_view kSetStorage = "set_storage";
inline constexpr std::string_view kMetadata = "metadata";
inline constexpr std::string_view kValueMismatch = "value_mismatch";
inline constexpr std::string_view kThrowsWhenWrapped = "throws_when_wrapped";
inline constexpr std::string_view kNoAutogradKernel = "no_autograd_kernel";

// Only with `Options::strict`.
inline constexpr std::string_view kPlainFactory = "plain_factory";
inline constexpr std::string_view kValueEscape = "value_escape";
inline constexpr std::string_view kPlainOutput = "plain_output";

// The node of a write with which one of LibTorch's in-place operators updates a tangent.
inline constexpr std::string_view kInPlaceJvp = "InPlaceJvp";

}  // namespace cct::rules
