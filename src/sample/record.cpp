#include <absl/cleanup/cleanup.h>
#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>
#include <cct/record.h>

#include <cerrno>
#include <fstream>
#include <system_error>

#include "base/random.h"
#include "base/refusal.h"
#include "base/text.h"
#include "exec/derivatives.h"
#include "intercept/arguments.h"
#include "intercept/keys.h"
#include "intercept/observer.h"
#include "sample/case_file.h"
#include "subject/operators.h"
#include "subject/slots.h"

namespace cct {
namespace {

void describe_tensor(const at::Tensor& tensor, Tensors& earlier, std::ostream& out) {
  if (!tensor.defined() || tensor.is_nested()) return;
  out << tensor.device() << tensor.scalar_type() << tensor.layout() << tensor.sym_sizes()
      << tensor.requires_grad() << tensor.is_conj() << tensor.is_neg()
      << tensor.unsafeGetTensorImpl()->is_wrapped_number();
  if (!is_dense(tensor)) return;
  out << tensor.sym_strides();
  for (size_t i = 0; i < earlier.size(); ++i) {
    if (earlier[i].is_alias_of(tensor)) out << '@' << i;
  }
  earlier.push_back(tensor);
}

// Writes all that may pick a path through an operator, but the values of tensors and of
// floating-point numbers: a learning rate would make every step's calls new.
void describe(const c10::IValue& value, Tensors& earlier, std::ostream& out) {
  if (value.isTensor()) {
    describe_tensor(value.toTensor(), earlier, out);
  } else if (value.isList()) {
    out << '[';
    for (const c10::IValue& item : value.toListRef()) describe(item, earlier, out);
    out << ']';
  } else if (value.isDouble()) {
    // But formulas do branch on round values, as on a norm's order and on a probability of 0.
    const double number = value.toDouble();
    out << 'f';
    if (!std::isfinite(number) || number * 2 == std::trunc(number * 2)) out << number;
  } else if (value.isInt() || value.isBool() || value.isString() || value.isDevice()) {
    out << value;
  } else {
    out << value.tagKind();
  }
  out << ';';
}

std::string signature_of(const std::string& op, c10::ArrayRef<c10::IValue> args) {
  std::ostringstream out;
  out << op << ' ';
  Tensors earlier;
  for (const c10::IValue& arg : args) describe(arg, earlier, out);
  return std::move(out).str();
}

// Where autograd was off, as in a backward pass, the call could take tensors that require grad and
// still have no derivative.
Stack as_autograd_saw(c10::ArrayRef<c10::IValue> args, const c10::FunctionSchema& schema) {
  Stack seen = args.vec();
  if (!at::GradMode::is_enabled()) {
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

// A batch is often a view of a whole data set, whose storage a reader would have to allocate.
at::Tensor without_large_storage(const at::Tensor& tensor, int64_t max_elements) {
  const bool is_large =
      is_dense(tensor) &&
      std::cmp_greater(tensor.storage().nbytes() / tensor.itemsize(), max_elements);
  return is_large ? tensor.detach().clone().requires_grad_(tensor.requires_grad()) : tensor;
}

}  // namespace

class Recording::Recorder final : public Observer {
 public:
  Recorder(const std::filesystem::path& path, RecordOptions options)
      : path_(path.string()), options_(std::move(options)), file_(path, std::ios::binary) {
    TORCH_CHECK(file_.is_open(), "cannot write ", path_, ": ",
                std::generic_category().message(errno));
  }

  void on_call(const c10::OperatorHandle& op, Stack& stack,
               c10::function_ref<void()> proceed) override {
    if (inside_call_) return proceed();
    const std::string name = name_of(op);
    if (!matches_any(options_.operators, name) &&
        !matches_any(options_.operators, op.schema().name())) {
      return proceed();
    }
    inside_call_ = true;
    const absl::Cleanup leave = [this] { inside_call_ = false; };
    // The arguments are read before the call can change them, and written once it has not thrown.
    const auto call = catching([&] { return capture(name, op.schema(), stack); });
    try {
      proceed();
    } catch (...) {
      skip(name, "the call threw");
      throw;
    }
    if (!call.ok()) return skip(name, call.status().message());
    write(name, *call);
  }

  const RecordSummary& summary() const { return summary_; }
  const std::string& path() const { return path_; }

 private:
  struct Captured {
    std::string signature{};
    std::string line{};  // Empty for a duplicate.
  };

  Captured capture(const std::string& name, const c10::FunctionSchema& schema, const Stack& stack) {
    const Unobserved unobserved;
    // A mode, such as the one on a compiled function's first run, would see these calls too.
    const c10::impl::ExcludeDispatchKeyGuard no_modes(c10::python_ks);
    const size_t count = schema.arguments().size();
    const c10::ArrayRef<c10::IValue> given = c10::ArrayRef(stack).slice(stack.size() - count);
    if (is_transformed(given)) refuse("the call is under a transform, or on a tensor subclass");
    const Stack args = as_autograd_saw(given, schema);
    std::string signature = signature_of(name, args);
    if (signatures_.contains(signature)) return {};

    int64_t elements = 0;
    for (const NamedTensor& named : flatten_outputs(args)) {
      if (named.tensor.defined()) elements += named.tensor.numel();
    }
    if (elements > options_.max_elements) {
      refuse("more than max_elements (", options_.max_elements, ") tensor elements");
    }
    const auto compact = [&](const at::Tensor& tensor) {
      return without_large_storage(tensor, options_.max_elements);
    };
    auto line = encode_case({.name = case_name(name, signature, main_device({.args = args})),
                             .subject = operator_subject(name),
                             .sample = {.args = map_tensors(args, compact)}});
    require(line.status());
    return {std::move(signature), *std::move(line)};
  }

  // A case file's tensors have no device, so the name tells where the call was made.
  std::string case_name(const std::string& op, const std::string& signature, c10::Device device) {
    const std::string sample =
        options_.name_by_signature
            ? absl::StrCat(absl::Hex(derive_seed(0, signature) >> 16, absl::kZeroPad12))
            : absl::StrCat(cases_of_[op]);
    return absl::StrCat(op, "/", sample, device.is_cpu() ? "" : "@" + device.str());
  }

  void write(const std::string& name, const Captured& call) {
    if (call.line.empty()) {
      ++summary_.duplicates;
      return;
    }
    // Flushed at once, so that the file survives a crash of the program.
    if (!(file_ << call.line << '\n' << std::flush))
      return skip(name, "the file cannot be written");
    signatures_.insert(call.signature);
    ++cases_of_[name];
    ++summary_.written;
  }

  void skip(std::string_view name, std::string_view reason) {
    ++summary_.skipped[absl::StrCat(name, ": ", reason)];
  }

  std::string path_;
  RecordOptions options_;
  std::ofstream file_;
  RecordSummary summary_;
  absl::flat_hash_set<std::string> signatures_;
  absl::flat_hash_map<std::string, int64_t> cases_of_;
  bool inside_call_ = false;
  BackwardOnThisThread observable_;
  ObserverScope scope_{*this};
};

Recording::Recording(const std::filesystem::path& path, RecordOptions options)
    : recorder_(std::make_unique<Recorder>(path, std::move(options))) {}

Recording::~Recording() {
  const auto& skipped = recorder_->summary().skipped;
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
