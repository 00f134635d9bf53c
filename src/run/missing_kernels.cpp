#include "run/missing_kernels.h"

#include <absl/strings/str_cat.h>

#include "base/text.h"
#include "intercept/registration.h"
#include "run/libraries.h"
#include "run/pattern.h"
#include "subject/operators.h"

namespace cct {
namespace {

// The names that --device takes for the backends on which the operator has a kernel.
std::vector<std::string> devices_of(const c10::OperatorHandle& op) {
  using enum c10::DeviceType;
  std::vector<std::string> names;
  for (const c10::DeviceType type : {CPU, CUDA, XPU, MPS, HPU, MTIA, XLA, PrivateUse1}) {
    for (const c10::Layout layout : {c10::kStrided, c10::kSparse}) {
      const c10::DispatchKey dense = c10::computeDispatchKey(c10::kFloat, c10::kStrided, type);
      const c10::DispatchKey key = c10::toRuntimePerBackendFunctionalityKey(
          layout == c10::kSparse ? c10::DispatchKey::Sparse : c10::DispatchKey::Dense,
          c10::toBackendComponent(dense));
      if (!op.hasKernelForDispatchKey(key)) continue;
      names.push_back(c10::DeviceTypeName(type, /*lower_case=*/true));
      break;
    }
  }
  return names;
}

// Empty if it may have one, here or in Python.
std::string why_no_kernel(const std::string& name, const std::string& device) {
  using enum c10::DispatchKey;
  const std::optional<c10::OperatorHandle> op = operator_if_known(name);
  if (!op || !python_command_for(name).empty() ||
      has_kernel(*op, {CompositeImplicitAutograd, CompositeExplicitAutograd,
                       CompositeExplicitAutogradNonFunctional, BackendSelect, QuantizedCPU})) {
    return "";
  }
  const std::vector<std::string> devices = devices_of(*op);
  const std::string here = device.empty() ? "cpu" : device.substr(0, device.find(':'));
  if (contains(devices, here)) return "";
  if (!devices.empty()) {
    return absl::StrCat("there is no kernel for ", here, ". Check it with --device ", devices[0]);
  }
  return has_kernel(*op, {Autograd, AutogradCPU, AutogradCUDA})
             ? ""
             : "there is no kernel for any --device. The library that has one may not be loaded";
}

}  // namespace

void skip_those_with_no_kernel(std::span<Target> targets, const std::vector<std::string>& patterns,
                               const std::string& device) {
  std::vector<std::pair<Target*, std::string>> skipped;
  for (Target& target : targets) {
    if (!target.awaits_search || !target.has_only_guesses() || !is_users(target.op)) continue;
    std::string why = why_no_kernel(target.op, device);
    if (!why.empty()) skipped.emplace_back(&target, std::move(why));
  }
  for (const auto& [target, why] : skipped) {
    const auto names_it = [op = target->op](const std::string& pattern) {
      return pattern.find_first_of("*?") == std::string::npos && Pattern(pattern).matches_op(op);
    };
    const bool is_owed =
        skipped.size() == targets.size() || std::ranges::any_of(patterns, names_it);
    Result result{.name = target->op,
                  .op = target->op,
                  .check = std::string(kSamplesCheck),
                  .verdict = is_owed ? Verdict::Unchecked : Verdict::NotApplicable,
                  .reason = why};
    if (!is_owed) result.caveats = {"skipped, since " + why};
    target->awaits_search = false;
    target->skipped_because = why;
    target->guessing_results = {std::move(result)};
  }
}

}  // namespace cct
