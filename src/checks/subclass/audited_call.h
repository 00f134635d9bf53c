#pragma once

#include <ATen/core/Generator.h>
#include <ATen/core/dispatch/Dispatcher.h>
#include <cct/compare.h>

#include "checks/subclass/contents.h"
#include "subject/slots.h"

namespace cct::subclass {

// One call that reaches the class, and the same call on what its arguments hold.
class AuditedCall {
 public:
  // Before the class gets it. Keeps references to the first two.
  AuditedCall(const Subclass& kind, const Comparison& comparison, const c10::OperatorHandle& op,
              Stack args);

  // Afterwards. Returns false if the call throws on plain tensors.
  bool run_reference();
  void audit(const Stack& returned);

  // "aten::sub.Tensor(self=wrapped float32[3], other=float32[3], alpha=2)".
  std::string describe() const;

  // Whether it is a composite, or writes an instance into a plain tensor.
  bool may_be_noncompliant() const;

  std::vector<Breach> breaches;
  bool is_exact = true;  // Whether the class has done to the last bit what the reference has.
  std::string doubt;

 private:
  void audit_value(const std::string& name, const Contents& found, const at::Tensor& expected,
                   size_t place);
  void audit_aliases(const std::string& name, const Contents& output, const at::Tensor& expected,
                     const std::vector<Contents>& inputs);
  void audit_argument(size_t slot, const Contents& now, size_t place);
  void audit_generator();
  void audit_metadata(const std::string& name, const Contents& found);
  bool asks_for_strides() const;
  bool write_to_output_reaches(const Contents& input) const;
  bool is_spoiled() const;

  const Subclass& kind_;
  const Comparison& comparison_;
  c10::OperatorHandle op_;
  SubjectPtr subject_;
  Sample given_;
  Inputs inputs_;
  Tensors before_;  // What the slots held.
  Tensors after_;   // Copies of those, as the reference has left them.
  Tensors views_;   // Of the instances that it is to write.
  Stack expected_;
  bool is_opaque_ = false;  // Whether `unwrap` computes one of the arguments.
  // A random call's generator, and its state before the call and after the reference.
  struct Draws {
    at::Generator generator;
    at::Tensor before{};
    at::Tensor expected{};
  };
  std::optional<Draws> draws_;
};

}  // namespace cct::subclass
