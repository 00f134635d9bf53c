#include "check/derivative.h"

#include <ATen/ATen.h>
#include <absl/strings/str_cat.h>
#include <torch/csrc/autograd/function.h>

#include <algorithm>

#include "compare/closeness.h"
#include "core/graph.h"

namespace cct {
namespace {

using Part = Derivative::Part;

void add_part(std::vector<Part>& parts, Part part) {
  part.begin = parts.empty() ? 0 : parts.back().begin + parts.back().size;
  part.size = part.like.numel() * (part.like.is_complex() ? 2 : 1);
  parts.push_back(std::move(part));
}

at::Tensor share_of(const at::Tensor& vector, const Part& part) {
  return vector.narrow(0, part.begin, part.size);
}

void store(const at::Tensor& vector, const Part& part, const at::Tensor& tensor) {
  if (!tensor.defined()) return;
  const at::Tensor values = as_doubles(tensor);
  const at::Tensor reals = (values.is_complex() ? at::view_as_real(values) : values).flatten();
  // A shift can change an output's size, as at a tie. There is then no derivative to speak of.
  if (reals.numel() == part.size) {
    share_of(vector, part).copy_(reals);
  } else {
    share_of(vector, part).fill_(NAN);
  }
}

at::Tensor load(const at::Tensor& vector, const Part& part) {
  at::Tensor values = share_of(vector, part).clone();
  if (part.like.is_complex()) values = at::view_as_complex(values.view({part.like.numel(), 2}));
  values = values.view(part.like.sizes()).to(part.like.scalar_type());
  if (part.like.layout() == at::kStrided) return values;
  return values.sparse_mask(part.like.is_sparse() ? part.like.coalesce() : part.like);
}

}  // namespace

Derivative::Derivative(PlainRun& plain) : plain_(plain), last_(plain.steps().size() - 1) {
  for (size_t step = 0; step < last_; ++step) {
    const std::vector<Slot>& slots = plain.steps()[step].slots;
    for (size_t i = 0; i < slots.size(); ++i) {
      if (step > 0 || slots[i].tensor.requires_grad()) {
        add_part(
            inputs_,
            {.name = slots[i].name, .like = slots[i].tensor.detach(), .step = step, .index = i});
      }
    }
  }
  // An output may be declared non-differentiable. A gradient that requires no grad claims instead
  // to be constant, and is held to that.
  const std::vector<std::string> names = plain.experiment().names(last_ - 1);
  const Tensors& results = plain.results(last_ - 1);
  for (size_t i = 0; i < results.size(); ++i) {
    if (last_ == 1 ? std::ranges::count(plain.steps()[last_].gradient_of, i) > 0
                   : results[i].defined()) {
      add_part(outputs_, {.name = names[i], .like = results[i].detach(), .index = i});
    }
  }
}

Tensors Derivative::run_function(const at::Tensor& shift) {
  Tensors results;
  for (size_t step = 0; step < last_; ++step) {
    Tensors tensors;
    // One at a time, so that shifting one leaves its aliases alone.
    for (const Slot& slot : plain_.steps()[step].slots) {
      tensors.push_back(copy_tensors(slot.tensor).front());
    }
    for (const Part& input : inputs_) {
      if (shift.defined() && input.step == step) tensors[input.index].add_(load(shift, input));
    }
    results = plain_.run_step(step, std::move(tensors));
  }
  is_at_sample_ = !shift.defined();
  return results;
}

at::Tensor Derivative::value(const at::Tensor& shift) {
  at::Tensor vector = at::zeros({output_size()}, at::kDouble);
  try {
    const Tensors results = run_function(shift);
    for (const Part& output : outputs_) store(vector, output, results.at(output.index));
  } catch (const std::exception&) {
    is_at_sample_ = false;
    vector.fill_(NAN);  // The sample is at the edge of the operator's domain.
  }
  return vector;
}

at::Tensor Derivative::gradient(const at::Tensor& weights) {
  if (!is_at_sample_) run_function({});
  Tensors given;
  for (const size_t index : plain_.steps()[last_].gradient_of) {
    given.push_back(load(weights, *std::ranges::find(outputs_, index, &Part::index)));
  }
  const Tensors gradients = plain_.run_step(last_, std::move(given));
  at::Tensor vector = at::zeros({input_size()}, at::kDouble);
  for (size_t i = 0; i < inputs_.size(); ++i) store(vector, inputs_[i], gradients[i]);
  return vector;
}

std::string Derivative::node_of(int64_t element) {
  const at::Tensor output = run_function({}).at(part_of(outputs_, element).index);
  return output.grad_fn() ? node_name(*output.grad_fn()) : "";
}

int64_t Derivative::size_of(const std::vector<Part>& parts) {
  return parts.empty() ? 0 : parts.back().begin + parts.back().size;
}

const Part& Derivative::part_of(const std::vector<Part>& parts, int64_t element) {
  return *std::ranges::find_if(parts,
                               [&](const Part& part) { return element < part.begin + part.size; });
}

std::string Derivative::name_in(const std::vector<Part>& parts, int64_t element) {
  const Part& part = part_of(parts, element);
  const int64_t offset = element - part.begin;
  const int64_t flat = part.like.is_complex() ? offset / 2 : offset;
  std::string name = part.name + (part.like.dim() == 0 ? "" : index_text(flat, part.like.sizes()));
  if (!part.like.is_complex()) return name;
  return absl::StrCat(offset % 2 == 0 ? "real(" : "imag(", name, ")");
}

}  // namespace cct
