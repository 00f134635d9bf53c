#include <ATen/ATen.h>
#include <cct/sample.h>

#include <algorithm>
#include <numeric>

#include "base/random.h"
#include "base/text.h"
#include "subject/slots.h"

namespace cct {
namespace {

at::Tensor differentiable(at::Tensor tensor) {
  if (is_inexact(tensor)) tensor.requires_grad_();
  return tensor;
}

// Drops the history of a tensor that a sample function computed, and keeps `requires_grad`.
at::Tensor as_leaf(const at::Tensor& tensor) {
  return tensor.is_leaf() ? tensor : tensor.detach().requires_grad_();
}

}  // namespace

SampleBuilder::Added SampleBuilder::Added::nonsmooth(std::string why) {
  sample_->nonsmooth = std::move(why);
  return *this;
}

SampleBuilder::Added SampleBuilder::Added::unused_outputs(Ints outputs) {
  sample_->unused_outputs = std::move(outputs);
  return *this;
}

SampleBuilder::Added SampleBuilder::Added::vary() {
  sample_->varied = true;
  return *this;
}

SampleBuilder::SampleBuilder(const Subject& subject, c10::ScalarType dtype, uint64_t seed)
    : subject_(&subject), dtype_(dtype), seed_(seed) {}

// The order in which a call's arguments are evaluated is the compiler's choice, so the values
// repeat from run to run but may differ between compilers.
uint64_t SampleBuilder::next_seed() { return seed_ = Random(seed_).next(); }

at::Tensor SampleBuilder::tensor(at::IntArrayRef sizes, Domain domain) {
  return differentiable(constant(sizes, domain));
}

at::Tensor SampleBuilder::real(at::IntArrayRef sizes, Domain domain) {
  return differentiable(Random(next_seed()).tensor(sizes, c10::toRealValueType(dtype_), domain));
}

at::Tensor SampleBuilder::constant(at::IntArrayRef sizes, Domain domain) {
  return Random(next_seed()).tensor(sizes, dtype_, domain);
}

at::Tensor SampleBuilder::values(at::IntArrayRef sizes, const Doubles& values) const {
  return differentiable(at::tensor(values, at::kDouble).reshape(sizes).to(dtype_).clone());
}

at::Tensor SampleBuilder::indices(at::IntArrayRef sizes, int64_t below) {
  Random random(next_seed());
  Ints values(c10::multiply_integers(sizes));
  for (int64_t& value : values) value = random.below(below);
  return integers(sizes, values);
}

at::Tensor SampleBuilder::distinct_indices(at::IntArrayRef sizes, int64_t below) {
  const int64_t count = c10::multiply_integers(sizes);
  TORCH_CHECK(count <= below, "there are no ", count, " distinct indices below ", below);
  Random random(next_seed());
  Ints values(below);
  std::iota(values.begin(), values.end(), 0);
  for (int64_t i = 0; i < count; ++i) std::swap(values[i], values[i + random.below(below - i)]);
  values.resize(count);
  return integers(sizes, values);
}

at::Tensor SampleBuilder::mask(at::IntArrayRef sizes) {
  return distinct_indices(sizes, c10::multiply_integers(sizes)).remainder(2) == 0;
}

SampleBuilder::Added SampleBuilder::add_arguments(std::string name, std::vector<Argument> args) {
  TORCH_CHECK(std::ranges::find(samples_, name, &Sample::name) == samples_.end(), subject_->name(),
              " has two samples named '", name, "'");
  try {
    samples_.push_back(make_sample(*subject_, "", std::move(args)));
  } catch (const c10::Error& error) {
    TORCH_CHECK(false, "sample '", name, "': ", message_of(error));
  }
  samples_.back().name = std::move(name);
  samples_.back().args = map_tensors(samples_.back().args, as_leaf);
  return Added(samples_.back());
}

at::Tensor integers(at::IntArrayRef sizes, const Ints& values) {
  return at::tensor(values, at::kLong).reshape(sizes).clone();
}

at::Tensor noncontiguous(const at::Tensor& tensor) {
  Ints sizes = tensor.sizes().vec();
  sizes.push_back(2);
  // A kernel that ignores strides reads the gaps, and NaN makes that show.
  const bool has_nan = is_inexact(tensor);
  const at::Tensor spread = at::full(sizes, has_nan ? NAN : 0, tensor.options());
  return spread.select(-1, 1)
      .copy_(tensor.detach())
      .detach()
      .requires_grad_(tensor.requires_grad());
}

}  // namespace cct
