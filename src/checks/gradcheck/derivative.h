#pragma once

#include <vector>

#include "checks/experiment/baseline.h"

namespace cct {

using Vector = std::vector<double>;

// A formula is asked for a multiple of a row, since one that ignores its grad_output is right for a
// weight of 1.
inline constexpr double kRowWeight = -1.25;

// A backward step of an experiment, seen as the derivative of the steps before it: a function from
// real vectors to real vectors. A complex element is two real ones.
class Derivative {
 public:
  // One tensor's share of the input or the output vector.
  struct Part {
    std::string name{};
    at::Tensor like{};
    size_t begin = 0;
    size_t size = 0;
    size_t step = 0;   // Where an input is given.
    size_t index = 0;  // Its slot there, or an output's place in the results.

    size_t end() const { return begin + size; }
  };

  // If the run found nothing to differentiate at the step `order`, the formula is taken to be zero.
  // So it is for the `dropped` outputs, which require no grad.
  Derivative(Baseline& plain, size_t order, const std::vector<size_t>& dropped = {});

  const std::vector<Part>& inputs() const { return inputs_; }
  const std::vector<Part>& outputs() const { return outputs_; }
  size_t input_size() const { return point_.size(); }
  size_t output_size() const { return at_point_.size(); }
  size_t order() const { return order_; }
  Baseline& plain() const { return plain_; }
  const Subject& subject() const { return plain_.subject(); }

  // The sample's inputs, and the function's value there.
  const Vector& point() const { return point_; }
  const Vector& at_point() const { return at_point_; }

  // The narrowest dtype that it computes in.
  c10::ScalarType dtype() const { return dtype_; }

  // The function's value with `shift`, if there is one, added to the sample's inputs. NaN where it
  // has none.
  Vector value(const Vector& shift = {});

  // What is left of the shift once the inputs are rounded to their dtypes.
  Vector rounded(const Vector& shift) const;

  // The function's value there, and what the formula gives for `weights` times the Jacobian.
  std::pair<Vector, Vector> value_and_gradient(const Vector& shift, const Vector& weights);

  // The second of those at the sample. Throws if the formula does.
  Vector gradient(const Vector& weights);

  // What forward AD gives for the Jacobian times `direction`. Only the inputs that it moves get a
  // tangent. For the first order alone, and throws if the subject does.
  Vector tangent(const Vector& direction);

  // The formula's row of the Jacobian.
  Vector row(size_t output, double weight = kRowWeight);

  // "x[1, 0]" or "imag(z[2])".
  std::string input_name(size_t element) const { return name_in(inputs_, element); }
  std::string output_name(size_t element) const { return name_in(outputs_, element); }

  // A vector of the inputs' or the outputs' size, as a tensor for each part.
  static Tensors tensors_in(const std::vector<Part>& parts, const Vector& vector);

  static const Part& part_of(const std::vector<Part>& parts, size_t element);

  // An output's tensor at the sample, with its history.
  at::Tensor output_tensor(size_t element);

 private:
  static std::string name_in(const std::vector<Part>& parts, size_t element);

  Tensors run_function(const Vector& shift);
  Vector run_formula(const Vector& weights);
  Vector as_vector(const Tensors& results) const;
  void look_inside();

  Baseline& plain_;
  size_t order_;
  std::vector<Part> inputs_;
  std::vector<Part> outputs_;
  Vector point_;
  Vector at_point_;
  c10::ScalarType dtype_ = at::kDouble;
};

// A vector of zeros with `value` at one element.
Vector unit(size_t size, size_t element, double value = 1);

}  // namespace cct
