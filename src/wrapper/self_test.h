#pragma once

#include "wrapper/referee.h"

namespace cct {

// Breaks each kind of rule on purpose, and throws unless the referee sees it. The wrapper stands on
// the dispatcher's internals, and a LibTorch that changed them would otherwise pass everything.
void run_self_test(Referee& referee);

}  // namespace cct
