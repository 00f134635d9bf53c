#pragma once

#include "exec/execution.h"

namespace cct {

// The operators that one call of a subject makes, as Python for Dynamo to read.
struct Transcript {
  // Defines `subject`, from the slots' tensors to a list of the outputs. It needs `torch`, `inf`,
  // `nan` and the constants.
  std::string source{};
  NamedTensors constants{};  // The tensors that the subject holds itself.
};

// Sizes, and whatever else C++ reads as a number, are written out. Throws `Unsupported` for an
// argument that Python cannot spell.
Transcript transcribe(Execution& execution);

}  // namespace cct
