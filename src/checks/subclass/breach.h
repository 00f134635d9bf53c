#pragma once

#include <string>

#include "base/stack_trace.h"

namespace cct::subclass {

inline constexpr const char* kMismatch = "subclass_mismatch";
inline constexpr const char* kThrows = "subclass_throws";
inline constexpr const char* kMetadata = "subclass_metadata";
inline constexpr const char* kOffset = "subclass_offset";
inline constexpr const char* kLazyBit = "subclass_lazy_bit";
inline constexpr const char* kInnerGrad = "subclass_inner_grad";
inline constexpr const char* kViewCopies = "subclass_view_copies";
inline constexpr const char* kCopyShares = "subclass_copy_shares";
inline constexpr const char* kAlias = "subclass_alias";
inline constexpr const char* kLostWrite = "subclass_lost_write";
inline constexpr const char* kWritesInput = "subclass_writes_input";
inline constexpr const char* kStale = "subclass_stale";
inline constexpr const char* kRandom = "subclass_random";
inline constexpr const char* kInference = "subclass_inference_gap";
inline constexpr const char* kRoundTrip = "subclass_round_trip";
inline constexpr const char* kOtherClass = "subclass_other_class";

// One thing that a class does wrong.
struct Breach {
  const char* rule = nullptr;
  std::string text{};
  // The methods that are to blame. With none, it is the code that handles the call.
  std::vector<std::string> methods{};
  bool spoils_run = true;  // Whether what goes wrong later may only follow from it.

  std::string op{};
  size_t step = 0;
  std::string node{};
  RawStack stack{};
  // Whether PyTorch may have broken a rule of its own, as by writing into a plain tensor.
  bool may_be_pytorchs = false;
};

inline std::vector<std::string> constructors() { return {"__new__", "__init__"}; }

}  // namespace cct::subclass
