#pragma once

#include <cct/options.h>

#include "check/plain_run.h"

namespace cct {

// Decides whether a wrapped run's results differ from the plain run's by a fault.
class Arbiter {
 public:
  Arbiter(const PlainRun& plain, std::optional<Tolerance> tolerance)
      : plain_(plain), tolerance_(tolerance) {}

  // Why the tensor is wrong, or nothing. `actual` is the step's result number `index`, unwrapped.
  std::optional<std::string> objection(size_t step, size_t index, const at::Tensor& actual);

  // Whether the plain run's result changes with the values of the inputs.
  bool depends_on_inputs(size_t step, size_t index);

  // Why a difference was let go although it could not be told from a fault. Empty if none was.
  const std::string& doubt() const { return doubt_; }

 private:
  // Another plain run, made when it is first needed.
  struct Witness {
    bool called = false;
    std::vector<Tensors> results;
  };

  const at::Tensor* testimony(Witness& witness, size_t step, size_t index,
                              const std::function<Sample()>& sample,
                              const PlainRun::Change& change);

  const PlainRun& plain_;
  std::optional<Tolerance> tolerance_;
  Witness repeated_;
  Witness in_double_;
  std::array<Witness, 2> perturbed_;
  std::string doubt_;
};

}  // namespace cct
