#include "sample/variants.h"

#include <ATen/ATen.h>
#include <absl/container/flat_hash_map.h>
#include <absl/strings/match.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/strip.h>

#include <algorithm>

#include "exec/execution.h"
#include "subject/operators.h"
#include "subject/slots.h"

namespace cct {
namespace {

// The overloads of each operator, listed again when `needed` was loaded after the last listing.
const absl::flat_hash_map<std::string, std::vector<c10::OperatorName>>& overloads_by_name(
    const std::string& needed) {
  static auto* const overloads =
      new absl::flat_hash_map<std::string, std::vector<c10::OperatorName>>();
  if (!overloads->contains(needed)) {
    overloads->clear();
    for (const c10::OperatorName& op : c10::Dispatcher::singleton().getAllOpNames()) {
      (*overloads)[op.name].push_back(op);
    }
    for (auto& [name, forms] : *overloads) {
      std::ranges::sort(forms, {}, &c10::OperatorName::overload_name);
    }
  }
  return *overloads;
}

// "aten::add_" for "aten::add", and "aten::__iand__" for "aten::__and__".
std::string inplace_name(const std::string& name) {
  return absl::EndsWith(name, "__") ? absl::StrReplaceAll(name, {{"::__", "::__i"}}) : name + "_";
}

// The overload of `name` that takes `functional`'s arguments and then `outs` more.
std::optional<c10::OperatorHandle> find_form(const c10::FunctionSchema& functional,
                                             const std::string& name, size_t outs) {
  const auto& overloads = overloads_by_name(functional.name());
  const auto found = overloads.find(name);
  if (found == overloads.end()) return std::nullopt;
  const c10::ArrayRef<c10::Argument> wanted = functional.arguments();
  const auto same_type = [](const c10::Argument& a, const c10::Argument& b) {
    return *a.type() == *b.type();
  };
  for (const c10::OperatorName& overload : found->second) {
    std::optional<c10::OperatorHandle> op = c10::Dispatcher::singleton().findSchema(overload);
    if (!op) continue;
    const c10::ArrayRef<c10::Argument> formals = op->schema().arguments();
    if (formals.size() == wanted.size() + outs && op->schema().is_mutable() &&
        std::ranges::equal(formals.slice(0, wanted.size()), wanted, same_type) &&
        std::ranges::all_of(formals.slice(wanted.size()), is_written)) {
      return op;
    }
  }
  return std::nullopt;
}

bool fits_in_place(const Stack& outputs, const c10::IValue& destination) {
  return std::ranges::equal(flatten_outputs(outputs), flatten_outputs({destination}),
                            [](const NamedTensor& a, const NamedTensor& b) {
                              return a.tensor.defined() && b.tensor.defined() &&
                                     a.tensor.sizes() == b.tensor.sizes() &&
                                     a.tensor.dtype() == b.tensor.dtype();
                            });
}

}  // namespace

std::string functional_name(const c10::FunctionSchema& inplace) {
  return c10::toString(c10::OperatorName(std::string(absl::StripSuffix(inplace.name(), "_")),
                                         inplace.overload_name()));
}

Variants::Variants(SubjectPtr functional) : functional_(std::move(functional)) {
  const c10::FunctionSchema* schema = functional_->schema();
  if (schema == nullptr || schema->returns().empty()) return;
  if (const auto op = find_form(*schema, inplace_name(schema->name()), 0)) {
    inplace_ = operator_subject(name_of(*op));
    inplace_is_view_ = op->hasTag(at::Tag::inplace_view);
  }
  if (const auto op = find_form(*schema, schema->name(), schema->returns().size())) {
    out_ = operator_subject(name_of(*op));
  }
}

std::vector<Variants::Call> Variants::calls(const Sample& sample) const {
  if (!inplace_ && !out_) return {};
  Execution execution(*functional_, sample, {});
  Stack outputs;
  try {
    outputs = execution.call(execution.fresh_inputs()).returned;
  } catch (const std::exception&) {
    return {};  // The sample's own case reports this.
  }

  std::vector<Call> calls;
  if (inplace_ && (inplace_is_view_ || fits_in_place(outputs, sample.args.front()))) {
    calls.push_back({"inplace", inplace_, sample});
  }
  const auto is_defined = [](const NamedTensor& output) { return output.tensor.defined(); };
  if (out_ && std::ranges::all_of(flatten_outputs(outputs), is_defined)) {
    // Autograd refuses out=, so nothing requires grad.
    Sample with_out{.name = sample.name,
                    .args = execution.inputs().arguments(execution.fresh_inputs())};
    std::ranges::move(
        map_tensors(outputs, [](const at::Tensor& output) { return at::zeros_like(output); }),
        std::back_inserter(with_out.args));
    calls.push_back({"out", out_, std::move(with_out)});
  }
  return calls;
}

}  // namespace cct
