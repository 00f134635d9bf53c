#pragma once

#include <absl/container/flat_hash_map.h>
#include <c10/util/FunctionRef.h>
#include <cct/sample.h>

#include <span>
#include <string>

#include "intercept/arguments.h"

namespace cct {

// Note [Reusing kernel results]
// From one permutation to the next, the same backend kernels run on the same bytes. Only they are
// skipped: every composite, formula and rule still runs. A call is reused only if it is to one of
// ATen's own deterministic, functional operators, every argument is equal in value and layout, and
// it was seen to leave its arguments alone and to return tensors of its own.
class ResultCache {
 public:
  // Leaves on `stack` what `make_call` would. The arguments are plain.
  void call(const c10::OperatorHandle& op, Stack& stack, c10::function_ref<void()> make_call);

 private:
  void store(const std::string& key, c10::ArrayRef<c10::IValue> arguments,
             std::span<const c10::IValue> results);

  absl::flat_hash_map<std::string, Tensors> results_;
  std::string key_;  // Kept for its capacity.
  size_t bytes_ = 0;
};

}  // namespace cct
