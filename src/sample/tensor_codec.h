#pragma once

#include <cct/sample.h>

#include <map>
#include <string>
#include <vector>

#include "core/random.h"
#include "sample/json_reader.h"

// The tensors of one call, between JSON and memory. Both directions throw as `refuse` does.
namespace cct {

// Whether the JSON is {"tensor": ...} or {"sparse": ...}.
bool is_tensor_json(const Json& json);

class TensorDecoder {
 public:
  TensorDecoder(uint64_t seed, int64_t max_elements);

  at::Tensor decode(const Json& json);

 private:
  struct Geometry;
  struct Memory {
    c10::Storage storage{};
    std::vector<bool> given{};  // For each byte, whether some tensor's "values" set it.
  };

  at::Tensor dense(const Json& json);
  at::Tensor sparse(const Json& json);
  at::Tensor logical_values(const Json& json, const Geometry& geometry, c10::ScalarType dtype);
  at::Tensor placed(const Json& json, const Geometry& geometry, const at::Tensor& values);
  void spend(int64_t elements);

  Random random_;
  int64_t max_elements_;
  int64_t elements_left_;
  std::map<std::string, Memory> shared_;
};

class TensorEncoder {
 public:
  explicit TensorEncoder(const Stack& values);

  Json encode(const at::Tensor& tensor);

 private:
  Json dense(const at::Tensor& tensor);
  Json sparse(const at::Tensor& tensor);

  std::vector<const c10::StorageImpl*> shared_;
  std::vector<const c10::StorageImpl*> seen_;
};

std::string layout_name(c10::Layout layout);
c10::Layout as_layout(const Json& json);

}  // namespace cct
