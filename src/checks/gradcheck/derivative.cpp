#include "checks/gradcheck/derivative.h"

#include <ATen/ATen.h>
#include <absl/strings/str_cat.h>

#include <algorithm>
#include <numbers>
#include <span>

#include "base/text.h"
#include "compare/closeness.h"
#include "compare/magnitudes.h"
#include "compare/policy.h"
#include "compare/values.h"
#include "exec/derivatives.h"
#include "subject/operators.h"

namespace cct {
namespace {

using Part = Derivative::Part;

size_t count_reals(const at::Tensor& tensor) {
  return tensor.numel() * (tensor.is_complex() ? 2 : 1);
}

void store(Vector& vector, const Part& part, const at::Tensor& tensor) {
  if (!tensor.defined()) return;
  const std::span share = std::span(vector).subspan(part.begin, part.size);
  // A shift can change an output's size, as at a tie. There is then no derivative to speak of.
  if (count_reals(tensor) != part.size) {
    std::ranges::fill(share, NAN);
    return;
  }
  const at::Tensor values = as_doubles(tensor);
  std::copy_n(static_cast<const double*>(values.const_data_ptr()), part.size, share.begin());
}

at::Tensor load(const Vector& vector, const Part& part) {
  const at::Tensor& like = part.like;
  at::Tensor values = at::empty(like.sizes(), like.is_complex() ? at::kComplexDouble : at::kDouble);
  std::ranges::copy(std::span(vector).subspan(part.begin, part.size),
                    static_cast<double*>(values.mutable_data_ptr()));
  values = values.to(like.device(), like.scalar_type());
  if (like.layout() == at::kStrided) return values;
  if (like.is_mkldnn()) return values.to_mkldnn();
  return values.sparse_mask(like.is_sparse() ? like.coalesce() : like);
}

// Only the elements that move are touched, so a negative zero stays one.
at::Tensor load_shifted(const Vector& point, const Vector& shift, Part part) {
  Vector values(part.size);
  for (size_t i = 0, at = part.begin; i < part.size; ++i, ++at) {
    values[i] = shift[at] == 0 ? point[at] : point[at] + shift[at];
  }
  part.begin = 0;
  return load(values, part);
}

// Appends the part, and its tensor's values to `values`.
void add_part(std::vector<Part>& parts, Vector& values, Part part) {
  part.begin = values.size();
  part.size = count_reals(part.like);
  values.resize(part.end());
  store(values, part, part.like);
  parts.push_back(std::move(part));
}

bool moves(const Vector& shift, const Part& part) {
  return !shift.empty() && std::ranges::any_of(std::span(shift).subspan(part.begin, part.size),
                                               [](double step) { return step != 0; });
}

}  // namespace

Derivative::Derivative(Baseline& plain, size_t order, const std::vector<size_t>& dropped)
    : plain_(plain), order_(order) {
  for (size_t step = 0; step < order; ++step) {
    const std::vector<Slot>& slots = plain.steps()[step].slots;
    for (size_t i = 0; i < slots.size(); ++i) {
      if (step > 0 || slots[i].tensor.requires_grad()) {
        add_part(
            inputs_, point_,
            {.name = slots[i].name, .like = slots[i].tensor.detach(), .step = step, .index = i});
      }
    }
  }
  // An output may be declared non-differentiable. A gradient that requires no grad claims instead
  // to be constant, and is held to that.
  const std::vector<std::string> names = plain.experiment().names(order - 1);
  const Tensors& results = plain.results(order - 1);
  for (size_t i = 0; i < results.size(); ++i) {
    const bool has_gradient = plain.steps().size() > 1 && contains(plain.steps()[1].gradient_of, i);
    if (order == 1 ? has_gradient || contains(dropped, i) : results[i].defined()) {
      add_part(outputs_, at_point_, {.name = names[i], .like = results[i].detach(), .index = i});
    }
  }
  for (const std::vector<Part>* parts : {&inputs_, &outputs_}) {
    for (const Part& part : *parts) {
      dtype_ = coarser(part.like.scalar_type(), dtype_);
    }
  }
  if (is_users(subject().name())) look_inside();
}

// A subject may take one dtype and compute in a narrower one.
void Derivative::look_inside() {
  Vector shift(input_size());
  for (size_t i = 0; i < shift.size(); ++i) shift[i] = point_[i] * std::numbers::pi * 0x1p-20;
  Vector beside;
  dtype_ = coarser(arithmetic_of([&] { beside = value(shift); }).narrowest, dtype_);

  // A kernel's own steps cannot be seen, but then every result that moves fits in a float.
  size_t moved = 0;
  size_t narrow = 0;
  for (size_t i = 0; i < beside.size(); ++i) {
    const double change = std::abs(beside[i] - at_point_[i]);
    if (!(change > 0 && change < policy::kSlopeTolerance * std::abs(beside[i]))) continue;
    ++moved;
    narrow += static_cast<float>(beside[i]) == beside[i] ? 1 : 0;
  }
  if (moved > 0 && narrow == moved) dtype_ = coarser(at::kFloat, dtype_);
}

Tensors Derivative::run_function(const Vector& shift) {
  Tensors results;
  for (size_t step = 0; step < order_; ++step) {
    Tensors tensors;
    // One at a time, so that shifting one leaves its aliases alone.
    for (const Slot& slot : plain_.steps()[step].slots) {
      tensors.push_back(copy_tensors(slot.tensor).front());
    }
    for (const Part& input : inputs_) {
      if (input.step != step || !moves(shift, input)) continue;
      if (input.like.layout() == at::kStrided) {
        tensors[input.index].copy_(load_shifted(point_, shift, input));
      } else {
        tensors[input.index].add_(load(shift, input));
      }
    }
    results = plain_.run_step(step, std::move(tensors));
  }
  return results;
}

Vector Derivative::as_vector(const Tensors& results) const {
  Vector vector(output_size());
  for (const Part& output : outputs_) store(vector, output, results.at(output.index));
  return vector;
}

Vector Derivative::value(const Vector& shift) try {
  return as_vector(run_function(shift));
} catch (const std::exception&) {
  return Vector(output_size(), NAN);  // The sample is at the edge of the operator's domain.
}

Vector Derivative::rounded(const Vector& shift) const {
  Vector left = shift;
  for (const Part& input : inputs_) {
    if (!moves(shift, input) || input.like.layout() != at::kStrided) continue;
    store(left, input, load_shifted(point_, shift, input));
    for (size_t i = input.begin; i < input.end(); ++i)
      left[i] = std::isfinite(point_[i]) ? left[i] - point_[i] : 0;
  }
  return left;
}

std::pair<Vector, Vector> Derivative::value_and_gradient(const Vector& shift,
                                                         const Vector& weights) {
  Vector there(output_size(), NAN);
  try {
    there = as_vector(run_function(shift));
    return {there, run_formula(weights)};
  } catch (const std::exception&) {
    return {there, Vector(input_size(), NAN)};
  }
}

// A backward may use up what its forward saved, which is legal where it runs only once.
Vector Derivative::gradient(const Vector& weights) {
  run_function({});
  return run_formula(weights);
}

Tensors Derivative::tensors_in(const std::vector<Part>& parts, const Vector& vector) {
  Tensors tensors;
  for (const Part& part : parts) tensors.push_back(load(vector, part));
  return tensors;
}

Vector Derivative::run_formula(const Vector& weights) {
  Vector vector(input_size());
  if (order_ == plain_.steps().size()) return vector;
  Tensors given;
  for (const size_t index : plain_.steps()[order_].gradient_of) {
    given.push_back(load(weights, *std::ranges::find(outputs_, index, &Part::index)));
  }
  const Tensors gradients = plain_.run_step(order_, std::move(given));
  for (size_t i = 0; i < inputs_.size(); ++i) {
    store(vector, inputs_[i], gradients[i]);
    // A sparse input is shifted only where it has elements, and its gradient may be dense.
    if (inputs_[i].like.layout() != at::kStrided)
      store(vector, inputs_[i], load(vector, inputs_[i]));
  }
  return vector;
}

Vector Derivative::tangent(const Vector& direction) {
  Tensors primals;
  for (const Slot& slot : plain_.steps()[0].slots)
    primals.push_back(copy_tensors(slot.tensor).front());
  Tensors tangents(primals.size());
  for (const Part& input : inputs_) {
    if (moves(direction, input)) tangents[input.index] = load(direction, input);
  }
  const auto call = [this](Tensors duals) { return plain_.run_step(0, std::move(duals)); };
  const Tensors found = jvp(call, std::move(primals), tangents).second;
  Vector vector(output_size());
  for (const Part& output : outputs_) {
    // A complex result may have a real tangent.
    const at::Tensor& tangent = found.at(output.index);
    if (tangent.defined()) store(vector, output, tangent.to(output.like.dtype()));
  }
  return vector;
}

Vector Derivative::row(size_t output, double weight) {
  Vector entries = gradient(unit(output_size(), output, weight));
  for (double& entry : entries) entry = entry / weight + 0;  // No negative zeros.
  return entries;
}

at::Tensor Derivative::output_tensor(size_t element) {
  return run_function({}).at(part_of(outputs_, element).index);
}

const Part& Derivative::part_of(const std::vector<Part>& parts, size_t element) {
  return *std::ranges::find_if(parts, [&](const Part& part) { return element < part.end(); });
}

std::string Derivative::name_in(const std::vector<Part>& parts, size_t element) {
  const Part& part = part_of(parts, element);
  const auto offset = static_cast<int64_t>(element - part.begin);
  const int64_t flat = part.like.is_complex() ? offset / 2 : offset;
  std::string name = part.name + (part.like.dim() == 0 ? "" : index_text(flat, part.like.sizes()));
  if (!part.like.is_complex()) return name;
  return absl::StrCat(offset % 2 == 0 ? "real(" : "imag(", name, ")");
}

Vector unit(size_t size, size_t element, double value) {
  Vector vector(size);
  vector[element] = value;
  return vector;
}

}  // namespace cct
