#pragma once

#include "checks/experiment/baseline.h"
#include "exec/observed.h"

// The calls of PyTorch's operators that a subject's own code makes.
namespace cct {

// One of them, with copies of what it took and gave.
struct AtenCall {
  c10::OperatorHandle op;
  std::string
      signature{};  // The same in any run, whatever the tensors' values, dtypes and strides.
  Stack args{};
  Stack results{};
  bool is_in_backward = false;
  bool is_made_by_pytorch = false;  // By a line of its Python, as in torch.nn.functional.
  std::optional<c10::ScalarType> autocast{};

  // Its operator's, or its layer's.
  std::string name() const;

  // A subject that makes this call and no other, under the same autocast.
  SubjectPtr alone() const;
};

// Those of a forward and, if the experiment has one, of the formulas that the user wrote. Calls
// that these make in turn, and those of a user's backend kernel, are not among them.
std::vector<AtenCall> aten_calls_of(ExperimentKind kind, const Subject& subject,
                                    const Sample& sample, uint64_t seed);

// Sees the same calls.
class OutermostCalls : public RunObserver {
 public:
  void begin_forward() override {
    is_in_backward_ = false;
    began_with_grad_ = c10::GradMode::is_enabled();
  }
  void begin_backward() override { is_in_backward_ = true; }
  void on_call(const c10::OperatorHandle& op, Stack& stack,
               c10::function_ref<void()> proceed) final;

 protected:
  // `call` has no tensors yet.
  virtual void on_outermost(AtenCall call, Stack& stack, c10::function_ref<void()> proceed) = 0;

 private:
  bool is_in_backward_ = false;
  bool began_with_grad_ = true;
  bool is_inside_ = false;
};

}  // namespace cct
