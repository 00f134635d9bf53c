#pragma once

#include <cct/sample.h>

// Memory of many gigabytes, which costs only the pages that are touched. Nothing may copy, fill or
// hash the whole of it.
namespace cct {

// Zeros on the CPU, with `margin` more bytes of them before its start. Throws if the system gives
// no such addresses.
c10::Storage vast_storage(size_t bytes, size_t margin = 0);

// Whether the tensor lies in a storage of that size, whoever made it.
bool is_vast(const at::Tensor& tensor);

// Whether it is only a few elements there.
bool is_scattered(const at::Tensor& tensor);

}  // namespace cct
