#include "wrapper/referee.h"

#include <absl/strings/str_cat.h>
#include <c10/util/Backtrace.h>
#include <c10/util/Logging.h>
#include <torch/csrc/autograd/function.h>

#include <csignal>
#include <iostream>

#include "base/graph.h"
#include "base/python.h"
#include "base/text.h"
#include "intercept/registration.h"
#include "intercept/router.h"
#include "subject/operators.h"
#include "wrapper/kernel.h"
#include "wrapper/rules.h"
#include "wrapper/self_test.h"
#include "wrapper/storage.h"
#include "wrapper/tensor.h"

namespace cct {
namespace {

std::recursive_mutex one_at_a_time;
std::atomic<Referee*> current_referee = nullptr;

// Only its autograd kernel makes calls on wrappers for an operator that does not decompose.
bool is_in_inplace_jvp() {
  const c10::OperatorHandle* caller = caller_in_flight();
  return caller != nullptr && caller->schema().is_mutable() && !is_users(name_of(*caller)) &&
         !decomposes(*caller);
}

void trap(const Violation& violation) {
  std::cerr << "cct: " << violation.rule << ": " << violation.message << '\n';
  const std::vector<Frame> frames = resolve_stack(capture_stack());
  if (!frames.empty()) {
    std::cerr << "cct: called from " << frames.front().function << '\n';
  }
  std::raise(SIGTRAP);
}

}  // namespace

Referee::Referee() : turn_(one_at_a_time), outer_(current_referee) {
  register_wrapper_kernels(make_wrapper_kernel);
  current_referee = this;
  static bool verified = false;
  if (verified) return;
  try {
    install();
    run_self_test(*this);
  } catch (...) {
    current_referee = outer_;
    throw;
  }
  verified = true;
}

Referee::~Referee() { current_referee = outer_; }

Referee* Referee::current() { return current_referee; }

// A sealed storage throws a plain c10::Error, and the fetcher is the one hook that runs at the
// throw, while the stack and the autograd node are still there.
void Referee::install() {
  c10::SetStackTraceFetcher(std::function<c10::Backtrace()>([]() -> c10::Backtrace {
    Referee* referee = current();
    if (referee == nullptr || !referee->on_throw()) return c10::get_lazy_backtrace(1);
    return std::make_shared<c10::PrecomputedLazyValue<std::string>>("");
  }));
  learn_data_pointer_throw();
}

bool Referee::on_throw() {
  const bool reaches_memory = is_throwing_for_data_pointer();
  if (reaches_memory && !answers_overlap_queries_ && is_in_overlap_query()) {
    answers_overlap_queries_ = true;
  } else if (reaches_memory) {
    record({.rule = rules::kDataPtr,
            .at = "data_ptr",
            .message = "The memory of a wrapped tensor is reached through its data pointer.",
            .fatal = true});
  }
  if (std::this_thread::get_id() != thread_) return false;
  const c10::OperatorHandle* op = call_in_flight();
  last_throw_ = {.at = op == nullptr ? "" : name_of(*op)};
  locate(last_throw_);
  return true;
}

Violation Referee::origin_of(const std::exception& error) const {
  if (dynamic_cast<const c10::Error*>(&error) != nullptr) return last_throw_;
  const auto* raised = dynamic_cast<const PythonError*>(&error);
  if (raised == nullptr) return {};
  // Python may only have passed on what a call of its threw.
  const bool began_in_cpp = raised->stack.empty()
                                ? !raised->is_declared
                                : contains(last_throw_.stack, raised->stack.front());
  return began_in_cpp ? last_throw_ : Violation{.stack = raised->stack};
}

void Referee::locate(Violation& violation) const {
  const bool updates_tangent = violation.rule == rules::kInplaceIntoPlain && is_in_inplace_jvp();
  violation.node = updates_tangent ? std::string(rules::kInPlaceJvp) : current_node_name();
  if (settings_.stacks) violation.stack = capture_stack();
}

void Referee::begin(const Settings& settings) {
  settings_ = settings;
  violations_.clear();
  constants_.clear();
  if (!last_throw_.at.empty() || !last_throw_.stack.empty()) last_throw_ = {};
}

void Referee::record(Violation violation) {
  locate(violation);
  if (settings_.trap) trap(violation);
  const std::scoped_lock lock(mutex_);
  violations_.push_back(std::move(violation));
}

std::vector<Violation> Referee::take_violations() {
  const std::scoped_lock lock(mutex_);
  return std::exchange(violations_, {});
}

ResultCache* Referee::cache() {
  return settings_.reuse && std::this_thread::get_id() == thread_ ? &cache_ : nullptr;
}

void Referee::add_constant(const at::Tensor& tensor) {
  const std::scoped_lock lock(mutex_);
  if (tensor.has_storage()) constants_.insert(tensor.storage().getWeakStorageImpl());
}

bool Referee::is_constant(const at::Tensor& tensor) {
  const std::scoped_lock lock(mutex_);
  return !constants_.empty() && tensor.has_storage() &&
         constants_.contains(tensor.storage().getWeakStorageImpl());
}

bool Referee::lend_stand_in(uintptr_t caller) {
  if (is_in_users_code(caller) || is_in_interpreter(caller)) subject_asked_for_storage_ = true;
  return storage_requests_++ < settings_.stand_ins;
}

void Referee::forget_storage_requests() {
  storage_requests_ = 0;
  subject_asked_for_storage_ = false;
}

void report(Violation violation) {
  Referee* referee = Referee::current();
  const bool goes_on = referee != nullptr && !violation.fatal;
  const std::string error = goes_on ? "" : absl::StrCat(violation.rule, ": ", violation.message);
  if (referee != nullptr) referee->record(std::move(violation));
  TORCH_CHECK(goes_on, error);
}

void inspect(const at::Tensor& tensor, std::string_view at) {
  if (!has_wrapper_key(tensor)) return;
  const CompositeCompliantTensor* wrapper = as_wrapper(tensor);
  if (wrapper == nullptr) {
    report({.rule = rules::kSetStorage,
            .at = std::string(at),
            .message = absl::StrCat("A plain tensor has taken a wrapped tensor's storage, as with "
                                    "set_data. It is first seen at ",
                                    at, "."),
            .fatal = true});
  } else if (const std::optional<std::string> drift = wrapper->drift()) {
    report({.rule = rules::kMetadata,
            .at = std::string(at),
            .message = absl::StrCat("A wrapped tensor's ", *drift, " without the dispatcher."),
            .fatal = true});
  }
}

}  // namespace cct
