#include "base/torch_errors.h"

#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>

#include <algorithm>
#include <array>

#include "base/text.h"

namespace cct {
namespace {

bool has_phrase(std::string_view text, std::initializer_list<std::string_view> phrases) {
  return std::ranges::any_of(
      phrases, [&](std::string_view phrase) { return absl::StrContainsIgnoreCase(text, phrase); });
}

bool is_about_no_derivative(std::string_view message) {
  // It is a kernel that is missing, for a dtype or a backend.
  if (has_phrase(message, {"not implemented for '", "could not run '"})) return false;
  return has_phrase(message, {"not differentiable", "non-differentiable", "you must implement",
                              "no autograd formula was registered"}) ||
         (has_phrase(message,
                     {"not implemented", "not yet implemented", "not support", "n't support",
                      "not currently support", "unsupported", "ill-defined"}) &&
          has_phrase(message, {"derivative", "backward", "differentia", "forward ad", "mode ad",
                               "jvp", "autograd"}));
}

struct Wording {
  TorchError kind;
  std::string_view name;
  std::string_view globs;
  bool (*fits)(std::string_view message) = nullptr;  // In place of globs.
};

#define CCT_KIND(name) TorchError::name, #name

constexpr auto kWordings = std::to_array<Wording>({
    {CCT_KIND(NoKernel), "*Could not run '*"},
    {CCT_KIND(NoKernelForDtype), "*implemented for '*"},
    {CCT_KIND(MixedDtypes), "*the same dtype*,*xpected scalar type*"},
    {CCT_KIND(InternalAssert), "*INTERNAL ASSERT*"},
    {CCT_KIND(DivisionByZero), "*ZeroDivisionError"},
    {CCT_KIND(ReturnsAlias), "*must not also be an input to this custom operator*"},
    {CCT_KIND(NumberIsNoTensor), "*Expected a value of type 'Tensor' for argument*"},
    {CCT_KIND(UnresolvedLazyBit), "*cloned_mutable_input*"},
    {CCT_KIND(WritesLeaf), "*leaf Variable that requires grad*"},
    {CCT_KIND(OverwroteSavedTensor), "*modified by an inplace operation*"},
    {CCT_KIND(WriteBreaksBackward),
     "*modified by an inplace*,*modified inplace*,*detached in-place*"},
    {CCT_KIND(NoSuchDerivative), "", is_about_no_derivative},
    {CCT_KIND(NoBackwardMethod), "*must implement either the backward or vjp*"},
    {CCT_KIND(RefusesTangent), "*that does not support it*"},
    {CCT_KIND(RefusesHooks), "*support saved tensor hooks*"},
    {CCT_KIND(NothingRequiresGrad), "*does not require grad*"},
    {CCT_KIND(InferenceTensor),
     "*Inference tensors cannot be saved*,*to inference tensor outside*"},
    {CCT_KIND(NoVersionCounter), "*do not track version counter*"},
    {CCT_KIND(SetsVersionCounter), "*Cannot set version_counter for inference tensor*"},
    {CCT_KIND(SingularMatrix), "*matrix is singular*"},
    {CCT_KIND(IllDefinedDerivative), "*is ill-defined*"},
    {CCT_KIND(MetaHasNoValues), "*meta tensor*,*Meta tensor*"},
    {CCT_KIND(WrongDeviceType), "*device type*"},
    {CCT_KIND(FakeHasNoValues),
     "*DataDependent*,*data-dependent*,*data pointer*,*data is not allocated*,*.numpy()*"},
    {CCT_KIND(NoFakeKernel), "*no fake impl registered*,*UnsupportedOperator*"},
    {CCT_KIND(GapOfTransform),
     "*autograd::Function*,*Batching rule not implemented*,*batching rule*,*randomness*,"
     "*autograd.Function with functorch*,*does not have vmap support*,*random operation*,"
     "*alias annotations*,*with Meta tensors*"},
    // The fallback for an operator with no rule stacks its results, whose sizes may differ.
    {CCT_KIND(BeyondVmap),
     "*NYI*,*not*support*,*n't support*,*nsupported*,*not*implemented*,*were not batched*,"
     "*vmapping over*,*not allowed*,Could not run*,stack expects each tensor*"},
    {CCT_KIND(BeyondFunctionalization),
     "*autograd.Function*,*torch::autograd::Function*,*functorch transform*,"
     "*output has alias annotations*,*no fake impl or Meta kernel*"},
    {CCT_KIND(UntracedOutput), "*did not have observable data dependence*"},
    {CCT_KIND(TracedConstantRequiresGrad), "*requires grad as a constant*"},
});
static_assert(kWordings.size() == kTorchErrorCount);

#undef CCT_KIND

}  // namespace

bool says(std::string_view message, TorchError kind) {
  const Wording& wording = *std::ranges::find(kWordings, kind, &Wording::kind);
  return wording.fits != nullptr ? wording.fits(message) : matches_any(wording.globs, message);
}

std::vector<std::string> kinds_of_error(std::string_view message) {
  std::vector<std::string> names;
  for (const Wording& wording : kWordings) {
    if (says(message, wording.kind)) names.emplace_back(wording.name);
  }
  return names;
}

bool says_no_kernel_of(std::string_view message, std::string_view op) {
  return absl::StrContains(message, absl::StrCat("Could not run '", op, "'"));
}

bool mentions_derivatives(std::string_view message) {
  return has_phrase(message, {"grad", "derivative", "differentia", "tangent"});
}

std::optional<std::string> operator_unknown_to_tracer(std::string_view message) {
  constexpr std::string_view kMarker = "We don't have an op for ";
  const size_t at = message.find(kMarker);
  if (at == std::string_view::npos) return std::nullopt;
  message.remove_prefix(at + kMarker.size());
  return std::string(message.substr(0, message.find(' ')));
}

bool is_raised_by_libtorch(std::string_view backtrace) {
  return has_phrase(backtrace.substr(0, backtrace.find('\n')), {"torch/csrc/", "/ATen/", "/c10/"});
}

std::string_view without_backtrace(std::string_view what) {
  return what.substr(0, what.find("\nException raised from "));
}

std::string_view without_script_traceback(std::string_view what) {
  constexpr std::string_view kMarker = "RuntimeError: ";
  const size_t at = what.find(kMarker);
  if (at == std::string_view::npos || what.find("TorchScript") > at) return what;
  return without_script_traceback(what.substr(at + kMarker.size()));
}

}  // namespace cct
