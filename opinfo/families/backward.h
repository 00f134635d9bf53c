#pragma once

#include <cct/cct.h>

#include <functional>
#include <map>
#include <string>

#include "families/shared_samples.h"

namespace cct::opinfo {

/// One call of a forward operator.
struct ForwardCall {
  const c10::FunctionSchema* schema = nullptr;
  Stack args{};
  Stack outputs{};

  const c10::IValue& argument(const std::string& name) const;
};

/// Computes one argument of a backward operator from the forward call.
using Saved = std::function<c10::IValue(const ForwardCall&)>;

Saved saved_output(size_t index);
Saved saved_argument(std::string name);
Saved saved_size(std::string name, int64_t dim);
Saved saved_sizes(std::string name);

/// The samples of a `*_backward` operator, one for each sample of its forward operator.
/// An argument that `saved` does not name is found by its name:
///   - `grad...` is a random gradient of the first output;
///   - one that the forward operator has too is passed on;
///   - `input_size` and `input_sizes` are the sizes of the first argument;
///   - `output_mask` says which of the forward's tensors require grad.
Samples backward_of(std::string forward, Samples samples, std::map<std::string, Saved> saved = {});

}  // namespace cct::opinfo
