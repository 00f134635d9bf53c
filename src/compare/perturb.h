#pragma once

#include <cfenv>

#include "compare/magnitudes.h"
#include "exec/execution.h"
#include "intercept/observer.h"

// The ways to run a subject again that tell a fault from rounding. See Note [The model of noise].
namespace cct {

// What each step of a run leaves to compare.
using Steps = std::vector<NamedTensors>;

// How a run differs from the usual one.
struct Perturbation {
  std::optional<c10::ScalarType> widened{};  // As in `Execution::Setup`, like the others.
  TensorChange move{};
  bool moves_first = false;
  uint64_t draw = 0;
};

// May throw.
using RunAgain = std::function<Steps(const Perturbation&)>;

// Gives `run` the usual setup with the perturbation in it.
RunAgain run_again(const Execution::Setup& usual, std::function<Steps(Execution::Setup)> run);

enum class Ties : uint8_t {
  // Equal values stay equal, and round ones such as 0, 6 and 2.5 stay as they are. Both sides are
  // given those exactly, so what they do at a kink there is no matter of rounding.
  Kept,
  Broken,
};

// Moves each value by up to this share of itself, and keeps layouts and aliases.
TensorChange moving(double share, uint64_t seed, Ties ties = Ties::Kept);

// What a run computes with.
struct Arithmetic {
  c10::ScalarType narrowest = at::kDouble;
  int64_t longest_sum = 1;
};

Arithmetic arithmetic_of(c10::function_ref<void()> run);

// While it lives, rounds every operator's results of one dtype up or down at random, to the
// format's digits. A value that is rounded already stays, so max(x) is still one of
// x.
class RandomRounding final : private Observer {
 public:
  RandomRounding(c10::ScalarType dtype, const Format& format, uint64_t seed);

  // Does the same to what a run is given, after `first`.
  TensorChange after(TensorChange first) const;

 private:
  void on_call(const c10::OperatorHandle& op, Stack& stack,
               c10::function_ref<void()> proceed) override;
  void round(const at::Tensor& tensor) const;

  c10::ScalarType dtype_;
  Format format_;
  uint64_t seed_;
  ObserverScope scope_{*this};
};

// Has the processor round in one direction while it lives, which reaches inside a kernel.
class DirectedRounding {
 public:
  static constexpr std::array kModes = {FE_UPWARD, FE_DOWNWARD};

  explicit DirectedRounding(int mode) { std::fesetround(mode); }
  DirectedRounding(const DirectedRounding&) = delete;
  DirectedRounding& operator=(const DirectedRounding&) = delete;
  ~DirectedRounding() { std::fesetround(outer_); }

 private:
  int outer_ = std::fegetround();
};

}  // namespace cct
