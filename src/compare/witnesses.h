#pragma once

#include <map>

#include "compare/envelope.h"
#include "compare/perturb.h"

namespace cct {

// The tensor of that name, or an undefined one.
at::Tensor find_tensor(const NamedTensors& tensors, std::string_view name);

// What the two sides have in common.
enum class Sides : uint8_t {
  // One backend, which should give the same result either way, however far that is from the truth.
  SameKernels,
  // The candidate may as well be nearer to the truth than the reference is.
  OtherKernels,
  // The reference and its truth. They get the very same inputs, so how far those move it is no
  // noise.
  TwoDtypes,
};

// Further runs of the two sides. Either may be null, and they are made only when values differ.
struct Reruns {
  RunAgain reference{};
  RunAgain candidate{};
  bool may_be_random = true;  // See `Subject::may_be_random`.
  // If so, a wider type may draw others, and is no truth.
  bool drew_random_numbers = false;
};

// Makes those runs when they are first needed. One that cannot be made excuses nothing.
class Witnesses {
 public:
  // One tensor of the reference.
  struct Place {
    size_t step = 0;
    std::string_view name{};
    at::Tensor tensor{};
  };

  Witnesses(Reruns reruns, Sides sides) : reruns_(std::move(reruns)), sides_(sides) {}

  // The tensor in the widest type that the reference takes, or an undefined one.
  at::Tensor widest(const Place& place);

  // The same, unless it may have drawn other random numbers there.
  at::Tensor truth(const Place& place);

  // What the tensor is computed in. That is narrower than `dtype` under autocast.
  Format format_of(const Place& place, c10::ScalarType dtype);

  // Widens the envelope by the first few perturbed runs, or by the others.
  void add_first_runs(Envelope& envelope, const Place& place, const Format& format);
  void add_other_runs(Envelope& envelope, const Place& place, const Format& format);

  // The same by runs that move zeros and ties too.
  void add_runs_off_ties(Envelope& envelope, const Place& place, const Format& format);

  // The candidate's and the reference's tensor in a wider type, at the sample or a little `beside`
  // it. Both are undefined unless both sides take one.
  std::pair<at::Tensor, at::Tensor> both_widened(const Place& place, const Format& format,
                                                 bool beside);

  void forget_candidate();

  // Whether a second run, with the same random numbers, differs by no more than rounding.
  bool is_repeatable(const Place& place);

  // How far from the reference each element may land with other random numbers. Infinite for one
  // that is never written, and undefined if all runs agree.
  at::Tensor noise(const Place& place);

 private:
  enum class Kind : uint8_t {
    Widened,
    Candidate,
    Moved,
    MovedAndWidened,
    OffTies,
    OffTiesAndWidened,
    Rounded,
    Directed,
    Tainted,
    Drawn
  };

  // The tensor in the run that is known by its kind, its index and the format's unit.
  at::Tensor find(const Place& place, Kind kind, size_t index, double unit,
                  c10::function_ref<Steps()> run);
  at::Tensor widened(const Place& place, c10::ScalarType dtype);
  at::Tensor moved(const Place& place, const Format& format, size_t index, Ties ties);
  void add_moved_run(Envelope& envelope, const Place& place, const Format& format, size_t index,
                     Ties ties = Ties::Kept);
  at::Tensor drawn(const Place& place, size_t draw);
  std::optional<c10::ScalarType> widest_dtype(const Place& place);
  size_t affordable(size_t runs) const;

  Reruns reruns_;
  Sides sides_;
  std::optional<Arithmetic> arithmetic_;
  std::map<std::tuple<Kind, size_t, double>, Steps> runs_;
  int64_t elements_in_a_run_ = 1;
};

}  // namespace cct
