#pragma once

#include <functional>
#include <optional>
#include <string_view>
#include <vector>

#include "exec/execution.h"

namespace cct {

// The tensor of that name, or an undefined one.
at::Tensor find_tensor(const NamedTensors& tensors, std::string_view name);

// What each step of a run leaves to compare.
using Steps = std::vector<NamedTensors>;

// Further runs of the reference, which tell a fault from rounding and noise. Each is optional, may
// throw, and is made only when values differ.
struct Reruns {
  std::function<Steps()> precise{};  // In double precision.
  // Draw 0 has the reference's own random numbers, and each other draw has others.
  std::function<Steps(uint64_t draw)> again{};
  bool may_be_random = true;  // See `Subject::may_be_random`.
  // A result that is widened from these is no more precise than they are.
  c10::ScalarType input_dtype = c10::kDouble;
};

// Those that `run` makes, given the reference's setup with one thing changed.
Reruns reruns_of(const Subject& subject, const Sample& sample, const Execution::Setup& usual,
                 const std::function<Steps(Execution::Setup)>& run);

// How many times the reference's own rounding error another formula may have.
inline constexpr double kRoundingFactor = 8;

// How many repeats show whether a subject that may be random is.
inline constexpr int kRepeatsToSeeNoise = 64;

// Makes those runs when they are first needed, and says how far off the reference may be itself.
class Witnesses {
 public:
  // One tensor of the reference.
  struct Place {
    size_t step = 0;
    std::string_view name{};
    at::Tensor tensor{};
  };

  explicit Witnesses(Reruns reruns) : reruns_(std::move(reruns)) {}

  c10::ScalarType input_dtype() const { return reruns_.input_dtype; }

  // The tensor in double precision, or an undefined one.
  at::Tensor truth(const Place& place);

  // How far rounding takes each element from the truth. See Note [Measuring rounding].
  at::Tensor rounding_error(const Place& place);

  // How far from the reference each element may land in another run. Infinite for one that is
  // never written, and undefined if all runs agree.
  at::Tensor noise(const Place& place);

  // Whether another run of the reference is itself a multiple of this one.
  bool draws_a_factor(const Place& place);

 private:
  Steps rerun(uint64_t draw) const;
  void draw_until(size_t count);

  Reruns reruns_;
  std::optional<Steps> precise_;
  std::vector<Steps> rounded_;
  std::vector<Steps> draws_;
};

}  // namespace cct
