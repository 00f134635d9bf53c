#pragma once

#include <cct/subject.h>

#include "exec/triton.h"
#include "intercept/observer.h"

namespace cct {

// Counts the work that is done while it lives, in a way that is the same on every machine.
class Meter final : private Observer {
 public:
  // Work is about a tenth of a millisecond on one core.
  static constexpr double kWorkOfASecond = 10'000;

  Meter();

  double work() const { return work_; }

  // The subject, each of whose calls throws once it has done this much. It refers to the meter.
  SubjectPtr limited(SubjectPtr subject, double most_work);
  bool has_refused() const { return has_refused_; }

  // The most that one call of such a subject has done.
  double work_of_a_call() const { return work_of_a_call_; }

  // Whether such a call did more than compose PyTorch's operators: it used a custom operator or a
  // Triton kernel, or it made an empty tensor for something to fill.
  bool saw_kernel() const { return saw_kernel_ || saw_interpreter_; }
  bool saw_interpreter() const { return saw_interpreter_; }  // Triton's.
  int64_t configs() const { return configs_; }               // The most that a Triton kernel had.

 private:
  class Limited;

  void on_call(const c10::OperatorHandle& op, Stack& stack,
               c10::function_ref<void()> proceed) override;
  void add(double work);

  double work_ = 0;
  double limit_ = INFINITY;
  double work_of_a_call_ = 0;
  bool has_refused_ = false;
  bool is_in_pytorchs_kernel_ = false;
  bool is_in_pytorchs_composite_ = false;
  bool saw_kernel_ = false;
  bool saw_interpreter_ = false;
  int64_t configs_ = 0;
  TritonWatch triton_;
  ObserverScope scope_{*this};
};

}  // namespace cct
