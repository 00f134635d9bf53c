#pragma once

#include <cct/sample.h>

namespace cct {

// An operator's in-place and out= forms, found by their schemas.
class Variants {
 public:
  struct Call {
    std::string variant{};  // "inplace" or "out".
    SubjectPtr subject{};
    Sample sample{};
  };

  explicit Variants(SubjectPtr functional);

  // The calls of those forms that compute what `sample` does. Runs the operator to learn the
  // results' sizes and dtypes: there is no in-place call if they are not the first argument's.
  std::vector<Call> calls(const Sample& sample) const;

 private:
  SubjectPtr functional_;
  SubjectPtr inplace_;
  SubjectPtr out_;
  bool inplace_is_view_ = false;
};

// "aten::add.Tensor" for the schema of "aten::add_.Tensor".
std::string functional_name(const c10::FunctionSchema& inplace);

}  // namespace cct
