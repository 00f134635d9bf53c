#pragma once

#include "check/plain_run.h"

namespace cct {

// An experiment's last step, seen as the derivative of the steps before it: a function from real
// vectors to real vectors. A complex element is two real ones. Vectors are 1-D float64 tensors.
class Derivative {
 public:
  // One tensor's share of the input or the output vector.
  struct Part {
    std::string name{};
    at::Tensor like{};
    int64_t begin = 0;
    int64_t size = 0;
    size_t step = 0;   // Where an input is given.
    size_t index = 0;  // Its slot there, or an output's place in the results.
  };

  explicit Derivative(PlainRun& plain);

  int64_t input_size() const { return size_of(inputs_); }
  int64_t output_size() const { return size_of(outputs_); }
  const std::vector<Part>& inputs() const { return inputs_; }

  // The function's value with `shift` added to the sample's inputs.
  at::Tensor value(const at::Tensor& shift);

  // What the formula gives for `weights` times the Jacobian, at the sample.
  at::Tensor gradient(const at::Tensor& weights);

  // "x[1, 0]" or "imag(z[2])".
  std::string input_name(int64_t element) const { return name_in(inputs_, element); }
  std::string output_name(int64_t element) const { return name_in(outputs_, element); }

  // The autograd node that made an output element.
  std::string node_of(int64_t element);

 private:
  static int64_t size_of(const std::vector<Part>& parts);
  static const Part& part_of(const std::vector<Part>& parts, int64_t element);
  static std::string name_in(const std::vector<Part>& parts, int64_t element);
  Tensors run_function(const at::Tensor& shift);

  PlainRun& plain_;
  size_t last_;
  std::vector<Part> inputs_;
  std::vector<Part> outputs_;
  bool is_at_sample_ = false;
};

}  // namespace cct
