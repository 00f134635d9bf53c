#pragma once

#include "subject/case.h"

// Which guesses are not made at all.
namespace cct {

// Why a guess is no call that its operator promises to take on this device, if it is none.
std::optional<std::string> why_not_promised(const Case& guess, c10::Device device);

// Whether it is as valid as the real call that it comes from, or else is put to a reference that
// checks it on the host. Where no worker can take the loss of a device, no other guess is made.
bool cannot_ruin_a_device(const Case& guess);

inline constexpr std::string_view kOnlySafeGuesses =
    "an invalid call could make the device unusable for the rest of your process, so cct tries no "
    "other "
    "indices there, and no other sizes without a reference. To have it try those, pass CPU tensors "
    "and the option device";

}  // namespace cct
