#pragma once

namespace cct {

// Gives the library its `python()`. See Note [In a Python process].
void attach_interpreter();

}  // namespace cct
