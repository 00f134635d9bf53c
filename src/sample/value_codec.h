#pragma once

#include <cct/sample.h>

#include "sample/json_reader.h"
#include "sample/limits.h"

// Arguments to JSON and back, as docs/case-files.md describes them. One encoder or decoder serves
// one call, since its tensors may share memory.
namespace cct {

class TensorEncoder;
class TensorDecoder;

class ValueEncoder {
 public:
  // `values` are all that will be encoded, which tells the encoder what memory they share.
  explicit ValueEncoder(const Stack& values);
  ~ValueEncoder();

  // `type` is a schema argument's `real_type()`. Without one, a dtype is written as its integer.
  // Fails for what has no text, such as a generator or a quantized tensor.
  absl::StatusOr<Json> encode(const c10::IValue& value, const c10::TypePtr& type = nullptr);

 private:
  std::unique_ptr<TensorEncoder> tensors_;
};

class ValueDecoder {
 public:
  // `seed` gives the values of tensors that list none.
  explicit ValueDecoder(uint64_t seed, int64_t max_elements = kMaxElements);
  ~ValueDecoder();

  // Without a type, the JSON's own decides.
  absl::StatusOr<c10::IValue> decode(const Json& json, const c10::TypePtr& type = nullptr);

  // The same by the argument's real type. A single number fills an `int[N]`.
  absl::StatusOr<c10::IValue> decode(const Json& json, const c10::Argument& argument);

 private:
  std::unique_ptr<TensorDecoder> tensors_;
};

}  // namespace cct
