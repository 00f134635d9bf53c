#pragma once

#include "checks/reference/observation.h"

// What a NaN or an infinity among the inputs asks of a candidate.
namespace cct {

inline constexpr const char* kSwallowedNan = "swallowed_nan";

// Whether it is dense and of floating point or complex, with an element to read.
bool has_values(const at::Tensor& tensor);
// Whether both have values, in the same sizes and dtype.
bool are_paired(const at::Tensor& actual, const at::Tensor& expected);

bool holds_nan(const at::Tensor& tensor);
bool holds_infinity(const at::Tensor& tensor);

// Whether an argument of a derived sample holds such a value, and did not in the example.
bool has_gained(const Sample& sample, bool (*holds)(const at::Tensor&));

// `actual`, with the reference's elements where the mask on the CPU is set.
at::Tensor taken_from(const at::Tensor& expected, const at::Tensor& mask, const at::Tensor& actual);

// If an input has a NaN: the finding for the first output that should have one and has none. The
// outputs then get those NaNs, so that it is said once.
std::optional<Finding> find_swallowed_nan(const Execution& reference, Observation& actual,
                                          const Observation& expected);

// What the infinities that a search has put into the inputs are to the reference.
enum class Infinities : uint8_t {
  Absent,
  Mask,      // One alone leaves no trace, as in a softmax. The result is then an answer throughout.
  Carried,   // They stay in their places, where a sound candidate may as well have NaN.
  Spoiling,  // They spread, or make NaN.
};

Infinities role_of_infinities(const Execution& reference, const Observation& expected);

// The call of PyTorch's own attention that drops a NaN during `run`, if one does. Its CPU kernel
// takes a short row of NaN for one that is masked out, and its caller can do nothing about that.
std::optional<std::string> attention_that_swallows_nan(c10::function_ref<void()> run);

}  // namespace cct
