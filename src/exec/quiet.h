#pragma once

#include <c10/util/Exception.h>

namespace cct {

// Drops this thread's LibTorch warnings while it lives.
class Quiet final : private c10::WarningHandler {
  void process(const c10::Warning& /*warning*/) override {}

  c10::WarningUtils::WarningHandlerGuard guard_{this};
};

}  // namespace cct
