#include "checks/dynamo/transcript.h"

#include <absl/cleanup/cleanup.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>

#include <map>

#include "base/text.h"
#include "checks/reference/observation.h"
#include "intercept/observer.h"
#include "sample/python_literals.h"

namespace cct {
namespace {

// A program's inputs keep the names that its listing shows.
std::string parameter_name(const std::string& slot, size_t place) {
  const bool is_programs = slot.size() > 1 && slot.starts_with('x') &&
                           slot.find_first_not_of("0123456789", 1) == std::string::npos;
  return is_programs ? slot : absl::StrCat("t", place);
}

class Scribe final : public Observer {
 public:
  explicit Scribe(const EagerModel& model) {
    std::vector<std::string> parameters(model.inputs.size());
    for (size_t i = 0; i < model.inputs.size(); ++i) {
      parameters[i] = bind(model.inputs[i], parameter_name(model.input_names[i], i));
    }
    transcript_.source = absl::StrCat("def subject(", absl::StrJoin(parameters, ", "), "):\n");
  }

  void on_call(const c10::OperatorHandle& op, Stack& stack,
               c10::function_ref<void()> proceed) override {
    if (is_within_call_) return proceed();
    is_within_call_ = true;
    const absl::Cleanup leave = [this] { is_within_call_ = false; };

    const c10::FunctionSchema& schema = op.schema();
    const std::string call = python_call(schema, torch::jit::last(stack, schema.arguments().size()),
                                         std::bind_front(&Scribe::name_of, this));
    proceed();
    const std::string targets =
        name_results(schema, torch::jit::last(stack, schema.returns().size()));
    absl::StrAppend(&transcript_.source, "    ",
                    c10::GradMode::is_enabled() ? "" : "with torch.no_grad(): ", targets,
                    targets.empty() ? "" : " = ", call, "\n");
    ++calls_;
  }

  Transcript finish(const Tensors& outputs) && {
    const auto append = [this](std::string* out, const at::Tensor& output) {
      *out += output.defined() ? name_of(output) : "None";
    };
    absl::StrAppend(&transcript_.source, "    return [", absl::StrJoin(outputs, ", ", append),
                    "]\n");
    return std::move(transcript_);
  }

 private:
  std::string bind(const at::Tensor& tensor, std::string name) {
    named_[tensor.unsafeGetTensorImpl()] = {name, tensor};
    return name;
  }

  std::string name_of(const at::Tensor& tensor) {
    const auto found = named_.find(tensor.unsafeGetTensorImpl());
    if (found != named_.end()) return found->second.name;
    NamedTensors& constants = transcript_.constants;
    constants.push_back({bind(tensor, absl::StrCat("constant", constants.size())), tensor});
    return constants.back().name;
  }

  // The left of the assignment. What a call writes keeps the name that it had.
  std::string name_results(const c10::FunctionSchema& schema, c10::ArrayRef<c10::IValue> results) {
    size_t count = 0;
    const std::function<void(std::string*, const c10::IValue&)> append =
        [&](std::string* out, const c10::IValue& result) {
          if (result.isTensorList()) {
            absl::StrAppend(out, "[", absl::StrJoin(result.toListRef(), ", ", append), "]");
          } else if (!result.isTensor() || !result.toTensor().defined() ||
                     (schema.is_mutable() && named_.contains(result.unsafeToTensorImpl()))) {
            *out += "_";
          } else {
            const std::string suffix = count++ == 0 ? "" : absl::StrCat("_", count - 1);
            *out += bind(result.toTensor(), absl::StrCat("v", calls_, suffix));
          }
        };
    const std::string targets = absl::StrJoin(results, ", ", append);
    return count == 0 ? "" : targets;
  }

  Transcript transcript_;
  std::map<const c10::TensorImpl*, NamedTensor> named_;  // Holds each, so no address is reused.
  size_t calls_ = 0;
  bool is_within_call_ = false;
};

}  // namespace

Transcript transcribe(Execution& execution) try {
  const c10::AutoGradMode grad_mode(true);
  const EagerModel model = eager_model(execution);
  Scribe scribe(model);
  Tensors outputs;
  {
    const ObserverScope observing(scribe);
    outputs = model.call(model.inputs);
  }
  return std::move(scribe).finish(outputs);
} catch (const std::invalid_argument& refusal) {
  throw Unsupported(refusal.what());
}

}  // namespace cct
