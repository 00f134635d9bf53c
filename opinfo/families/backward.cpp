#include "families/backward.h"

#include <ATen/core/grad_mode.h>

#include <utility>

namespace cct::opinfo {
namespace {

ForwardCall call_forward(const Subject& forward, const Sample& sample, c10::ScalarType dtype) {
  const at::NoGradGuard no_grad;
  Stack copies = sample.args;  // Some operators write their arguments.
  for (c10::IValue& value : copies) {
    if (value.isTensor() && value.toTensor().defined()) value = value.toTensor().clone();
  }
  return {.schema = forward.schema(),
          .args = sample.args,
          .outputs = forward.instantiate(c10::kCPU, dtype)->call(std::move(copies), {})};
}

Bools output_mask(const ForwardCall& call, size_t size) {
  Bools mask;
  for (size_t i = 0; i < call.args.size() && mask.size() < size; ++i) {
    if (call.schema->arguments()[i].type()->isSubtypeOf(*c10::OptionalType::ofTensor())) {
      mask.push_back(call.args[i].isTensor() && call.args[i].toTensor().requires_grad());
    }
  }
  return mask;
}

c10::IValue argument_by_name(const c10::Argument& wanted, const ForwardCall& call,
                             SampleBuilder& s) {
  const std::string& name = wanted.name();
  if (name.starts_with("grad")) return s.tensor(call.outputs.front().toTensor().sizes());
  if (name.starts_with("input_size")) return call.args.front().toTensor().sizes();
  if (name == "output_mask") return output_mask(call, wanted.N().value_or(0));
  return call.argument(name);
}

}  // namespace

const c10::IValue& ForwardCall::argument(const std::string& name) const {
  const std::optional<int> index = schema->argumentIndexWithName(name);
  if (index) return args[*index];
  TORCH_CHECK(false, schema->name(), " has no argument '", name, "' to pass to its backward");
}

Saved saved_output(size_t index) {
  return [index](const ForwardCall& call) { return call.outputs.at(index); };
}

Saved saved_argument(std::string name) {
  return [name = std::move(name)](const ForwardCall& call) { return call.argument(name); };
}

Saved saved_size(std::string name, int64_t dim) {
  return [name = std::move(name), dim](const ForwardCall& call) {
    return call.argument(name).toTensor().size(dim);
  };
}

Saved saved_sizes(std::string name) {
  return [name = std::move(name)](const ForwardCall& call) {
    const c10::IValue& value = call.argument(name);
    return value.isTensor() ? c10::IValue(value.toTensor().sizes()) : c10::IValue();
  };
}

Samples backward_of(std::string forward, Samples samples, std::map<std::string, Saved> saved) {
  return [forward = std::move(forward), samples = std::move(samples),
          saved = std::move(saved)](SampleBuilder& s) {
    const SubjectPtr subject = operator_subject(forward);
    for (const Sample& sample : samples_for(*subject, samples, s)) {
      const ForwardCall call = call_forward(*subject, sample, s.dtype());
      Arguments args;
      for (const c10::Argument& wanted : s.subject().schema()->arguments()) {
        const auto source = saved.find(wanted.name());
        args.push_back(kw(wanted.name(), source != saved.end()
                                             ? source->second(call)
                                             : argument_by_name(wanted, call, s)));
      }
      s.add_arguments(sample.name, std::move(args));
    }
  };
}

}  // namespace cct::opinfo
