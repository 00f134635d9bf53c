#include <ATen/autocast_mode.h>
#include <absl/cleanup/cleanup.h>
#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>
#include <cct/record.h>

#include <atomic>
#include <cerrno>
#include <fstream>
#include <mutex>
#include <system_error>

#include "base/dtypes.h"
#include "base/random.h"
#include "base/refusal.h"
#include "base/text.h"
#include "exec/autocast.h"
#include "exec/derivatives.h"
#include "exec/device.h"
#include "intercept/arguments.h"
#include "intercept/keys.h"
#include "intercept/observer.h"
#include "sample/call_traits.h"
#include "sample/case_file.h"
#include "sample/scale_down.h"
#include "subject/operators.h"
#include "subject/slots.h"

namespace cct {
namespace {

// A signature keeps so many calls that differ in their values or in the path that they take.
constexpr size_t kMostBehaviours = 8;

// A call that is too large is cut down to this, which is quick to check. But some faults need size,
// so the first of each operator is cut no further than it must be.
constexpr int64_t kScaledElements = 1 << 16;

// Where autograd was off, as in a backward pass, the call could take tensors that require grad and
// still have no derivative.
Stack as_autograd_saw(c10::ArrayRef<c10::IValue> args, const c10::FunctionSchema& schema,
                      bool has_grad) {
  Stack seen = args.vec();
  if (!has_grad) {
    seen = map_tensors(seen, [](const at::Tensor& tensor) { return tensor.tensor_data(); });
  }
  // A case draws from the run's own generator.
  for (size_t i = 0; i < seen.size(); ++i) {
    if (seen[i].isGenerator() && schema.arguments()[i].type()->cast<c10::OptionalType>()) {
      seen[i] = c10::IValue();
    }
  }
  return seen;
}

// Whether the call is traced or transformed, so that its tensors may have no values to read.
bool is_transformed(c10::ArrayRef<c10::IValue> args) {
  constexpr c10::DispatchKeySet kSubclassKeys(
      {c10::DispatchKey::Python, c10::DispatchKey::Functionalize, c10::DispatchKey::Batched,
       c10::DispatchKey::FuncTorchBatched, c10::DispatchKey::FuncTorchGradWrapper, kWrapperKey});
  return any_tensor(
      args, [&](const at::Tensor& tensor) { return tensor.key_set().has_any(kSubclassKeys); });
}

// They keep their strides and aliases. But a batch is often a view of a whole data set, whose
// storage a reader would have to allocate.
Stack copies_of(const Stack& args, int64_t max_elements) {
  const auto compact = [&](const at::Tensor& tensor) {
    const bool is_large =
        is_dense(tensor) &&
        std::cmp_greater(tensor.storage().nbytes() / tensor.itemsize(), max_elements);
    return is_large ? tensor.detach().clone().requires_grad_(tensor.requires_grad()) : tensor;
  };
  return snapshot_of(map_tensors(args, compact));
}

// The arguments whose tensors are there, in a call on another device.
Ints left_on_cpu(const Stack& args) {
  Ints places;
  for (int64_t i = 0; i < std::ssize(args) && !main_device({.args = args}).is_cpu(); ++i) {
    const Tensors tensors = slot_tensors_in({args[i]});
    if (!tensors.empty() && std::ranges::all_of(tensors, &at::Tensor::is_cpu)) places.push_back(i);
  }
  return places;
}

// The dtype of the autocast that is on, if that has a rule for the call.
std::optional<c10::ScalarType> autocast_of(const c10::OperatorHandle& op,
                                           std::span<const c10::IValue> args) {
  std::optional<c10::ScalarType> dtype;
  any_tensor(args, [&](const at::Tensor& tensor) {
    const c10::DeviceType device = tensor.device().type();
    if (autocast_on(device) &&
        op.hasKernelForDispatchKey(
            at::autocast::get_autocast_dispatch_key_from_device_type(device)))
      dtype = autocast_on(device);
    return dtype.has_value();
  });
  return dtype;
}

// Hides the recorder's own calls from observers, and from a mode such as the one on a
// compiled function's first run.
struct OwnCalls {
  Unobserved unobserved;
  c10::impl::ExcludeDispatchKeyGuard no_modes{c10::python_ks};
  c10::InferenceMode no_inference{false};
};

}  // namespace

class Recording::Recorder final {
 public:
  // A call that is under way.
  struct Call {
    std::string name{};
    Stack args{};
    Ints on_cpu{};
    std::optional<c10::ScalarType> autocast{};  // If that casts a call within it.
    std::string signature{};
    std::string behaviour{};  // The traits of its values, and in the end its `path`.
    uint64_t path = 0;        // A hash of the calls that it makes.
    bool is_scaled = false;
    std::string refusal{};
  };

  Recorder(const std::filesystem::path& path, RecordOptions options)
      : path_(path.string()), options_(std::move(options)), file_(path, std::ios::binary) {
    TORCH_CHECK(file_.is_open(), "cannot write ", path_, ": ",
                std::generic_category().message(errno));
  }

  bool wants(const c10::OperatorHandle& op) const {
    if (options_.without_aten && !is_users(op.schema().name())) return false;
    return matches_any(options_.operators, name_of(op)) ||
           matches_any(options_.operators, op.schema().name());
  }

  // The arguments are copied before the call can change them.
  Call begin(const c10::OperatorHandle& op, c10::ArrayRef<c10::IValue> given, bool has_grad) {
    Call call{.name = name_of(op)};
    const absl::Status status =
        catching([&] {
          if (is_transformed(given))
            refuse("the call is under a transform, or on a tensor subclass");
          call.args = as_autograd_saw(given, op.schema(), has_grad);
          if (is_capturing(main_device({.args = call.args}))) refuse("a graph is being captured");
          call.on_cpu = left_on_cpu(call.args);
          call.signature = signature_of(call.name, call.args);
          call.behaviour = value_traits_of(call.args);
          const bool is_large = count_elements(call.args) > options_.max_elements;
          if (is_large) call.args = scaled_down(call.args, size_to_scale_to(call));
          if (count_elements(call.args) > options_.max_elements) {
            refuse("more than max_elements (", options_.max_elements, ") tensor elements");
          }
          call.is_scaled = is_large;
          call.args = copies_of(call.args, options_.max_elements);
          return true;
        }).status();
    call.refusal = status.message();
    return call;
  }

  void end(const Call& call, bool threw) {
    if (threw || !call.refusal.empty())
      return skip(call.name, threw ? "the call threw" : call.refusal);
    const std::optional<std::string> name = claim(call);
    if (!name) return;
    const auto line = catching([&] {
      return require(encode_case(
          {.name = *name,
           .subject = operator_subject(call.name),
           .sample = {.args = call.args, .on_cpu = call.on_cpu, .autocast = call.autocast}}));
    });

    const std::scoped_lock lock(mutex_);
    // Flushed at once, so that the file survives a crash of the program.
    if (line.ok() && file_ << *line << '\n' << std::flush) {
      ++summary_.written;
      return;
    }
    std::erase(behaviours_[call.signature], call.behaviour);
    ++summary_.skipped[absl::StrCat(
        call.name, ": ", line.ok() ? "the file cannot be written" : line.status().message())];
  }

  RecordSummary summary() const {
    const std::scoped_lock lock(mutex_);
    return summary_;
  }

  const std::string& path() const { return path_; }

  std::atomic<bool> has_ended = false;

 private:
  int64_t size_to_scale_to(const Call& call) {
    const std::scoped_lock lock(mutex_);
    const bool is_first = scaled_.insert(call.name).second;
    return is_first ? options_.max_elements : std::min(options_.max_elements, kScaledElements);
  }

  // The name of the call's case, if it is to be written.
  std::optional<std::string> claim(const Call& call) {
    const std::scoped_lock lock(mutex_);
    std::vector<std::string>& known = behaviours_[call.signature];
    if (contains(known, call.behaviour)) {
      ++summary_.duplicates;
      return std::nullopt;
    }
    if (known.size() == kMostBehaviours) {
      ++summary_.skipped[absl::StrCat(call.name, ": ", kMostBehaviours,
                                      " calls of these sizes were kept already")];
      return std::nullopt;
    }
    const uint64_t hash =
        derive_seed(0, known.empty() ? call.signature : call.signature + call.behaviour);
    known.push_back(call.behaviour);
    const std::string sample = options_.name_by_signature
                                   ? absl::StrCat(absl::Hex(hash >> 16, absl::kZeroPad12))
                                   : absl::StrCat(cases_of_[call.name]++);
    // A case file's tensors have no device, so the name tells where the call was made.
    const c10::Device device = main_device({.args = call.args});
    return absl::StrCat(call.name, "/", sample, call.is_scaled ? kScaledDown : "",
                        device.is_cpu() ? "" : "@" + device.str());
  }

  void skip(std::string_view name, std::string_view reason) {
    const std::scoped_lock lock(mutex_);
    ++summary_.skipped[absl::StrCat(name, ": ", reason)];
  }

  std::string path_;
  RecordOptions options_;
  // No tensor is touched under it, since that may wait for Python's lock.
  mutable std::mutex mutex_;
  std::ofstream file_;
  RecordSummary summary_;
  absl::flat_hash_map<std::string, std::vector<std::string>> behaviours_;  // By signature.
  absl::flat_hash_map<std::string, int64_t> cases_of_;
  absl::flat_hash_set<std::string> scaled_;  // Operators.
};

// Tells the recorder of one thread's outermost calls.
class Recording::Watch final : public Observer {
 public:
  explicit Watch(std::shared_ptr<Recorder> recorder) : recorder_(std::move(recorder)) {}

  void on_call(const c10::OperatorHandle& op, Stack& stack,
               c10::function_ref<void()> proceed) override {
    if (call_) return follow(op, stack, proceed);
    if (recorder_->has_ended || !recorder_->wants(op)) return proceed();

    const std::span<const c10::IValue> args = arguments_of(op, stack);
    // The rule casts the arguments and makes the call again, which is the one to record.
    if (autocast_of(op, args)) return proceed();
    const bool has_grad = at::GradMode::is_enabled();
    {
      const OwnCalls unseen;
      call_ = recorder_->begin(op, c10::ArrayRef(args.data(), args.size()), has_grad);
    }
    bool threw = true;
    const absl::Cleanup leave = [&] {
      Recorder::Call call = *std::exchange(call_, std::nullopt);
      absl::StrAppend(&call.behaviour, call.path, call.autocast ? dtype_name(*call.autocast) : "");
      const OwnCalls unseen;
      const std::span<const c10::IValue> results =
          threw ? std::span<c10::IValue>() : results_of(op, stack);
      if (call.refusal.empty()) {
        call.behaviour += catching([&] {
                            return passed_on(call.args, {results.begin(), results.end()});
                          }).value_or("");
      }
      recorder_->end(call, threw);
    };
    proceed();
    threw = false;
  }

 private:
  // A call within the recorded one. A mask that it makes picks a branch, as an `if` does.
  void follow(const c10::OperatorHandle& op, Stack& stack, c10::function_ref<void()> proceed) {
    if (const auto dtype = autocast_of(op, arguments_of(op, stack))) call_->autocast = dtype;
    proceed();
    if (!call_ || !call_->refusal.empty()) return;
    const OwnCalls unseen;
    const std::string step = op.operator_name().name + mask_traits_of(results_of(op, stack));
    call_->path = derive_seed(call_->path, step);
  }

  std::shared_ptr<Recorder> recorder_;
  std::optional<Recorder::Call> call_;
  BackwardOnThisThread observable_;
  ObserverScope scope_{*this};
};

Recording::Recording(const std::filesystem::path& path, RecordOptions options)
    : recorder_(std::make_shared<Recorder>(path, std::move(options))),
      watch_(include_this_thread()) {}

std::shared_ptr<void> Recording::include_this_thread() const {
  return std::make_shared<Watch>(recorder_);
}

Recording::~Recording() {
  recorder_->has_ended = true;
  const auto skipped = recorder_->summary().skipped;
  if (skipped.empty()) return;
  const auto line = [](std::string* out, const auto& reason) {
    absl::StrAppend(out, "\n  ", reason.first, " (", reason.second, ")");
  };
  TORCH_WARN("cct::record left calls out of ", recorder_->path(), ":",
             absl::StrJoin(skipped, "", line));
}

RecordSummary Recording::summary() const { return recorder_->summary(); }

Recording record(const std::filesystem::path& path, RecordOptions options) {
  return {path, std::move(options)};
}

}  // namespace cct
