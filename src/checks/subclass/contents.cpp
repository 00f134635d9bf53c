#include "checks/subclass/contents.h"

#include <ATen/ATen.h>
#include <ATen/MemoryOverlap.h>
#include <ATen/ScalarOps.h>

#include "base/dtypes.h"
#include "base/python.h"
#include "base/random.h"
#include "base/refusal.h"
#include "compare/closeness.h"
#include "intercept/observer.h"
#include "subject/slots.h"

namespace cct::subclass {
namespace {

// Rounding at random errs by a whole step, which is twice the loss of rounding to the nearest. And
// the largest of 16 losses is below two thirds of the worst once in 650 times, for a single
// element.
constexpr double kLossesAllowed = 3;
constexpr int kTriesAtTheLoss = 16;

bool is_same_memory(const at::Tensor& a, const at::Tensor& b) {
  return is_dense(a) && is_dense(b) && a.is_alias_of(b);
}

// A small one, such as a codebook, may well be shared by copies.
const at::Tensor& main_tensor_of(const Contents& contents) {
  if (contents.is_exposed || contents.inner.empty()) return contents.values;
  return *std::ranges::max_element(contents.inner, {}, &at::Tensor::numel);
}

}  // namespace

Contents::Contents(const Subclass& kind, const at::Tensor& tensor)
    : outer(tensor), is_instance(tensor.defined() && kind.is_instance(tensor)), values(tensor) {
  if (!is_instance) return;
  const Unobserved own_work;
  const c10::AutoGradMode no_grad(false);
  values = within([&] { return kind.unwrap(tensor); }, "unwrap fails");
  if (!values.defined() || kind.is_instance(values)) refuse("unwrap gives no plain tensor");
  if (kind.inner) inner = kind.inner(tensor);
  is_exposed = inner.empty() ? is_same_memory(values, kind.unwrap(tensor))
                             : std::ranges::any_of(inner, std::bind_front(is_same_memory, values));
  if (!kind.inner && is_exposed) inner = {values};
}

bool Contents::shares_memory_with(const Contents& other) const {
  return is_same_memory(main_tensor_of(*this), main_tensor_of(other));
}

bool Contents::shares_a_part_with(const Contents& other) const {
  return std::ranges::find_first_of(inner, other.inner, is_same_memory) != inner.end();
}

at::Tensor Contents::as_argument() const {
  if (is_exposed || !is_dense(values) || outer.layout() != at::kStrided ||
      values.sizes() != outer.sizes() || have_same_strides(outer, values) ||
      at::has_internal_overlap(outer) == at::MemOverlap::Yes)
    return values;
  // Composite operators go by the strides that it claims.
  return at::empty_strided(outer.sizes(), outer.strides(), values.options()).copy_(values.detach());
}

std::vector<Breach> Contents::disagreements() const {
  std::vector<Breach> found;
  const auto compare = [&](const char* rule, const char* what, const auto& says, const auto& has) {
    if (says != has)
      found.push_back({rule, c10::str("says that its ", what, " ", says, ", but holds ", has)});
    return says == has;
  };
  if (!is_instance) return found;
  if (std::ranges::any_of(inner, &at::Tensor::requires_grad))
    found.push_back({kInnerGrad, "holds a tensor that requires grad", {}, /*spoils_run=*/false});
  if (!compare(kMetadata, "layout is", outer.layout(), values.layout()) || values.is_nested() ||
      !compare(kMetadata, "sizes are", outer.sizes(), values.sizes()) ||
      !compare(kMetadata, "dtype is", dtype_name(outer.scalar_type()),
               dtype_name(values.scalar_type())) ||
      !compare(kMetadata, "device is", outer.device(), values.device()) || !is_exposed ||
      !is_dense(values))
    return found;
  if (!have_same_strides(outer, values))
    compare(kMetadata, "strides are", outer.strides(), values.strides());
  const auto spell = [](bool is_set) { return std::string_view(is_set ? "True" : "False"); };
  compare(kLazyBit, "is_conj() is", spell(outer.is_conj()), spell(values.is_conj()));
  compare(kLazyBit, "is_neg() is", spell(outer.is_neg()), spell(values.is_neg()));
  if (values.numel() > 0 &&
      !compare(kOffset, "storage offset is", outer.storage_offset(), values.storage_offset()))
    found.back().spoils_run = false;
  return found;
}

std::variant<at::Tensor, std::string> try_to_wrap(const Subclass& kind,
                                                  const at::Tensor& plain) try {
  if (!is_dense(plain)) return "cct wraps only dense tensors";
  const Unobserved own_work;
  at::Tensor instance = kind.wrap(plain);
  if (instance.defined() && kind.is_instance(instance)) return instance;
  return "what wrap returns is no tensor, or its class has no __torch_dispatch__";
} catch (const std::exception& error) {
  const auto* raised = dynamic_cast<const PythonError*>(&error);
  return absl::StrCat(raised != nullptr && !raised->refuses ? kWrapFails : "wrap refuses: ",
                      message_of(error));
}

void try_to_write(const Subclass& kind, const at::Tensor& instance, Write how) {
  const Unobserved own_work;
  const c10::AutoGradMode no_grad(false);
  constexpr double kGain = 0.75;  // It keeps signs, order and most ranges.
  const auto write = [&] {
    return how == Write::Scale ? instance.mul_(at::native::wrapped_scalar_tensor(kGain))
                               : instance.copy_(kind.wrap(Contents(kind, instance).values * kGain));
  };
  // The audits of those operators report what goes wrong.
  catching([&] { return through_python(write); }).status().IgnoreError();
}

bool is_lost_in_storing(const Subclass& kind, const at::Tensor& actual,
                        const at::Tensor& expected) {
  if (!is_dense(expected) || !is_inexact(expected) || expected.numel() == 0 || expected.is_meta())
    return false;
  // It may have no way to store NaN or infinity, and is then not to blame for what it makes of
  // them.
  if (!as_doubles(expected).isfinite().all().item<bool>()) {
    const auto stored = try_to_wrap(kind, expected.detach().clone());
    const auto* instance = std::get_if<at::Tensor>(&stored);
    if (instance != nullptr && actual.defined() && actual.sizes() == expected.sizes() &&
        as_doubles(Contents(kind, *instance).values)
            .isfinite()
            .ne(as_doubles(expected).isfinite())
            .any()
            .item<bool>())
      return true;
  }
  at::Tensor near = expected.detach();
  Random random(0);
  for (int i = 0; i < kTriesAtTheLoss; ++i) {
    const auto stored = try_to_wrap(kind, near.clone());
    if (!std::holds_alternative<at::Tensor>(stored)) return false;
    const at::Tensor kept = Contents(kind, std::get<at::Tensor>(stored)).values;
    if (kept.sizes() != near.sizes()) return false;
    const auto loss =
        (as_doubles(kept) - as_doubles(near)).abs().nan_to_num(0, 0, 0).max().item<double>();
    if (loss > 0 && !find_mismatch(actual, expected, Tolerance{.atol = kLossesAllowed * loss}))
      return true;
    const at::Tensor factors = random.tensor(near.sizes(), at::kFloat, {.low = 0.8, .high = 1.1});
    near = (expected.detach() * factors.to(near.device())).to(near.scalar_type());
  }
  return false;
}

}  // namespace cct::subclass
