#pragma once

#include "sample/tensor_codec.h"

// Arguments to JSON and back, as docs/reference/case-files.md describes them. One tensor encoder or
// decoder serves one call, since its tensors may share memory. All throw as `refuse` does.
namespace cct {

// `declared` is a schema argument's `real_type()`. Without one, a dtype is written as its integer.
// Refuses what has no text, such as a generator or a quantized tensor.
Json encode_value(const c10::IValue& value, const c10::TypePtr& declared, TensorEncoder& tensors);

// Without a type, the JSON's own decides.
c10::IValue decode_value(const Json& json, const c10::TypePtr& type, TensorDecoder& tensors);

// The same by the argument's real type. A single number fills an `int[N]`.
c10::IValue decode_argument(const Json& json, const c10::Argument& argument,
                            TensorDecoder& tensors);

}  // namespace cct
