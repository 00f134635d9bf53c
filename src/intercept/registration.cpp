#include "intercept/registration.h"

#include <algorithm>
#include <mutex>
#include <unordered_map>

#include "intercept/keys.h"

namespace cct {
namespace {

using c10::DispatchKey;

// The dispatcher calls a listener under its own lock, so this one only takes notes.
class ChangedOperators final : public c10::OpRegistrationListener {
 public:
  void onOperatorRegistered(const c10::OperatorHandle& op) override { note(op); }
  void onOperatorDeregistered(const c10::OperatorHandle& op) override { note(op); }

  std::vector<c10::OperatorName> take() {
    const std::scoped_lock lock(mutex_);
    return std::exchange(names_, {});
  }

 private:
  void note(const c10::OperatorHandle& op) {
    const std::scoped_lock lock(mutex_);
    names_.push_back(op.operator_name());
  }

  std::mutex mutex_;
  std::vector<c10::OperatorName> names_;
};

class Registrations {
 public:
  Registrations() : Registrations(std::make_unique<ChangedOperators>()) {}

  void refresh(c10::KernelFunction (*make_kernel)()) {
    TORCH_CHECK(!dispatcher_.hasBackendFallbackForDispatchKey(kWrapperKey), taken_by("a fallback"));
    for (const c10::OperatorName& name : changed_->take()) {
      kernels_.erase(name);
      const std::optional<c10::OperatorHandle> op = dispatcher_.findSchema(name);
      if (!op) continue;
      if (op->hasKernelForDispatchKey(kWrapperKey)) {
        rival_ = name;
      } else if (!decomposes(*op)) {
        kernels_.emplace(name, dispatcher_.registerImpl(name, kWrapperKey, make_kernel(),
                                                        std::nullopt, nullptr, "cct"));
      }
    }
    TORCH_CHECK(!rival_, taken_by(c10::str("a kernel for ", *rival_)));
  }

 private:
  // Adding a listener tells it of every operator that there is already.
  explicit Registrations(std::unique_ptr<ChangedOperators> listener)
      : changed_(listener.get()),
        listening_(dispatcher_.addRegistrationListener(std::move(listener))) {}

  static std::string taken_by(const std::string& what) {
    return c10::str("cct needs the dispatch key ", kWrapperKey,
                    ", and another library in this process has taken it with ", what);
  }

  c10::Dispatcher& dispatcher_ = c10::Dispatcher::singleton();
  ChangedOperators* changed_;
  c10::RegistrationHandleRAII listening_;
  std::unordered_map<c10::OperatorName, c10::RegistrationHandleRAII> kernels_;
  std::optional<c10::OperatorName> rival_;
};

}  // namespace

void register_wrapper_kernels(c10::KernelFunction (*make_kernel)()) {
  // Never released: LibTorch's own statics may be gone before ours.
  static auto* const registrations = new Registrations();
  registrations->refresh(make_kernel);
}

bool has_kernel(const c10::OperatorHandle& op, std::initializer_list<DispatchKey> keys) {
  return std::ranges::any_of(keys,
                             [&](DispatchKey key) { return op.hasKernelForDispatchKey(key); });
}

bool decomposes(const c10::OperatorHandle& op) {
  return has_kernel(op, {DispatchKey::CompositeImplicitAutograd}) &&
         !has_kernel(op,
                     {DispatchKey::CPU, DispatchKey::CUDA, DispatchKey::CompositeExplicitAutograd,
                      DispatchKey::CompositeExplicitAutogradNonFunctional});
}

}  // namespace cct
