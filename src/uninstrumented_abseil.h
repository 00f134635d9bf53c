#pragma once

// Precompiled first in sanitized builds. Under AddressSanitizer, Abseil's headers change the layout
// of its containers and poison their free slots, which its prebuilt libraries know nothing of.
#include <absl/base/config.h>

#undef ABSL_HAVE_ADDRESS_SANITIZER
