#pragma once

namespace cct {

// Gives the library its `subclass::python_classes()`.
void attach_classes();

}  // namespace cct
