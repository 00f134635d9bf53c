#pragma once

#include "checks/compliance/permutations.h"
#include "checks/experiment/reference.h"
#include "checks/subclass/auditor.h"

namespace cct::subclass {

// Where a run makes its instances, and where it uses them.
enum class Setting : uint8_t {
  Usual,
  Inference,  // Both in inference mode.
  Serving,    // It uses them there, and has made them before, as a model's weights are.
  Function,   // As usual, but the subject is a function that `__torch_function__` sees.
};

inline bool is_in_inference_mode(Setting setting) {
  return setting == Setting::Inference || setting == Setting::Serving;
}

// Runs an experiment with a user's class in some of its slots.
class Mixes {
 public:
  // Keeps references to the first two.
  Mixes(const Subclass& kind, Baseline& plain, const Options& options);

  // Whether `wrap` takes every slot that the permutation wraps.
  bool can_make(const Permutation& permutation) const;
  // Why it refuses the first slot that it does refuse.
  const std::string& why_unwrapped() const { return why_unwrapped_; }
  // One that it has made. Undefined if it takes no slot.
  const at::Tensor& example() const { return example_; }

  Audit run(const Permutation& permutation, Setting setting);

  // The forward again, after its instances have been used and then written. That meets a cache.
  std::vector<Breach> run_after_writes(const Permutation& permutation);

 private:
  Given wrap(const Permutation& permutation, Given& held, Audit& audit) const;
  void compare(size_t step, const Tensors& results, Reference& reference, Setting setting,
               Audit& audit) const;

  const Subclass& kind_;
  Baseline& plain_;
  Comparison comparison_;
  Options options_;  // For a reference.
  Reference unchanged_;
  Permutation widest_;
  std::vector<bool> leaks_grad_;  // By slot.
  std::string why_unwrapped_;
  std::string unwrap_error_;
  at::Tensor example_;
};

}  // namespace cct::subclass
