#pragma once

#include <cct/sample.h>

#include <map>
#include <string>
#include <vector>

#include "base/json.h"
#include "base/random.h"

// The tensors of one call, between JSON and memory. Both directions throw as `refuse` does.
namespace cct {

// In the tensors of one case.
inline constexpr int64_t kMaxElements = int64_t{1} << 26;

// Whether the JSON is {"tensor": ...} or {"sparse": ...}.
bool is_tensor_json(const Json& json);

class TensorDecoder {
 public:
  // `seed` gives the values of tensors that list none.
  explicit TensorDecoder(uint64_t seed, int64_t max_elements = kMaxElements);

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
  // `values` are all that will be encoded, which tells the encoder what memory they share.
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
