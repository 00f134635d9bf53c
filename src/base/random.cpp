#include "base/random.h"

#include <ATen/ATen.h>
#include <ATen/CPUGeneratorImpl.h>
#include <ATen/EmptyTensor.h>

#include <span>

namespace cct {
namespace {

double draw(Random& random, const Domain& domain) {
  // Draws from what is left of the domain with (-min_magnitude, min_magnitude) cut out.
  const double gap_low = std::clamp(-domain.min_magnitude, domain.low, domain.high);
  const double gap = std::clamp(domain.min_magnitude, domain.low, domain.high) - gap_low;
  const double value = random.uniform(domain.low, domain.high - gap);
  return value < gap_low ? value : value + gap;
}

template <class Real>
at::Tensor draw_tensor(Random& random, at::IntArrayRef sizes, c10::ScalarType dtype,
                       const Domain& domain) {
  at::Tensor tensor = at::detail::empty_cpu(sizes, dtype);
  const std::span parts(static_cast<Real*>(tensor.mutable_data_ptr()),
                        tensor.nbytes() / sizeof(Real));
  for (Real& part : parts) part = static_cast<Real>(draw(random, domain));
  return tensor;
}

at::CPUGeneratorImpl& default_generator() {
  return *at::detail::getDefaultCPUGenerator().get<at::CPUGeneratorImpl>();
}

}  // namespace

uint64_t derive_seed(uint64_t seed, std::string_view name) {
  constexpr uint64_t kFnvPrime = 0x100000001b3;
  uint64_t hash = Random(seed).next();
  for (const char c : name) hash = (hash ^ static_cast<unsigned char>(c)) * kFnvPrime;
  return Random(hash).next();
}

uint64_t Random::next() {
  uint64_t mixed = state_ += 0x9e3779b97f4a7c15;
  mixed = (mixed ^ (mixed >> 30)) * 0xbf58476d1ce4e5b9;
  mixed = (mixed ^ (mixed >> 27)) * 0x94d049bb133111eb;
  return mixed ^ (mixed >> 31);
}

int64_t Random::below(int64_t bound) {
  TORCH_CHECK(bound > 0, "there is no index below ", bound);
  return static_cast<int64_t>(next() % static_cast<uint64_t>(bound));
}

double Random::uniform(double low, double high) {
  return low + (high - low) * static_cast<double>(next() >> 11) * 0x1p-53;
}

at::Tensor Random::tensor(at::IntArrayRef sizes, c10::ScalarType dtype, Domain domain) {
  TORCH_CHECK(domain.low <= domain.high, "the domain ", domain.low, " to ", domain.high,
              " is empty");
  const c10::ScalarType real = c10::toRealValueType(dtype);
  if (real == at::kFloat) return draw_tensor<float>(*this, sizes, dtype, domain);
  if (real == at::kDouble) return draw_tensor<double>(*this, sizes, dtype, domain);
  if (c10::isComplexType(dtype)) return tensor(sizes, at::kComplexDouble, domain).to(dtype);
  if (dtype == at::kFloat4_e2m1fn_x2)
    return tensor(sizes, at::kByte, {.low = 0, .high = 255}).view(dtype);
  if (dtype == at::kBool) return tensor(sizes, at::kDouble) > 0;

  at::Tensor values = tensor(sizes, at::kDouble, domain);
  if (c10::isIntegralType(dtype, /*includeBool=*/false)) {
    // Away from zero, so that a domain that excludes zero still does.
    values = values.sign() * (domain.min_magnitude > 0 || domain.low > 0 ? values.abs().ceil()
                                                                         : values.abs().round());
    if (!c10::isSignedType(dtype)) values = values.abs();
  }
  return values.to(dtype);
}

at::Tensor Random::direction(const at::Tensor& like) {
  at::Tensor dense =
      tensor(like.sizes(), like.scalar_type(), {.low = -1.5, .high = 1.5, .min_magnitude = 0.5});
  if (!like.is_cpu()) dense = dense.to(like.device());
  if (like.is_mkldnn()) return dense.to_mkldnn();
  if (like.layout() == at::kStrided) return dense;
  return dense.sparse_mask(like.is_sparse() ? like.detach().coalesce() : like.detach());
}

struct GeneratorScope::Saved {
  at::mt19937 engine = default_generator().engine();
  std::optional<float> next_float = default_generator().next_float_normal_sample();
  std::optional<double> next_double = default_generator().next_double_normal_sample();

  void restore() const {
    default_generator().set_engine(engine);
    default_generator().set_next_float_normal_sample(next_float);
    default_generator().set_next_double_normal_sample(next_double);
  }
};

GeneratorScope::GeneratorScope(uint64_t seed) : seed_(seed), saved_(std::make_unique<Saved>()) {
  default_generator().set_current_seed(seed_);
}

GeneratorScope::~GeneratorScope() { saved_->restore(); }

bool GeneratorScope::mark() {
  mark_ = was_used() ? std::make_unique<Saved>() : nullptr;
  return mark_ != nullptr;
}

void GeneratorScope::return_to_mark() const { mark_ ? mark_->restore() : rewind(); }

void GeneratorScope::rewind() const {
  // Seeding takes microseconds, and most runs draw nothing.
  if (was_used()) default_generator().set_current_seed(seed_);
}

bool GeneratorScope::was_used() const {
  const at::mt19937_data_pod state = default_generator().engine().data();
  return state.seed_ != seed_ || state.next_ != 0;
}

}  // namespace cct
