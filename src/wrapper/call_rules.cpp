#include "wrapper/call_rules.h"

#include <absl/strings/str_cat.h>

#include "intercept/arguments.h"
#include "wrapper/referee.h"
#include "wrapper/rules.h"
#include "wrapper/tensor.h"

namespace cct {
namespace {

void report_call(std::string_view rule, const OperatorFacts& op, std::string_view deed,
                 const at::Tensor& culprit = {}) {
  report({.rule = rule,
          .at = op.name,
          .message = absl::StrCat(op.name, " ", deed, "."),
          .culprit = culprit});
}

// Lists of one length go index by index, as in `_foreach_add_`. Any other argument feeds them all.
bool is_fed_by_wrapper(std::span<const c10::IValue> arguments, size_t index, size_t length) {
  return std::ranges::any_of(arguments, [&](const c10::IValue& argument) {
    const bool is_parallel = argument.isList() && argument.toListRef().size() == length;
    return any_tensor({is_parallel ? &argument.toListRef()[index] : &argument, 1}, has_wrapper_key);
  });
}

at::Tensor plain_destination(std::span<const c10::IValue> arguments, const c10::IValue& written) {
  const auto is_plain = [](const c10::IValue& value) {
    return value.isTensor() && value.toTensor().defined() && !has_wrapper_key(value.toTensor());
  };
  if (is_plain(written)) return written.toTensor();
  if (!written.isList()) return {};
  const c10::ArrayRef<c10::IValue> list = written.toListRef();
  for (size_t i = 0; i < list.size(); ++i) {
    if (is_plain(list[i]) && is_fed_by_wrapper(arguments, i, list.size())) {
      return list[i].toTensor();
    }
  }
  return {};
}

void judge_writes(const OperatorFacts& op, std::span<const c10::IValue> arguments) {
  for (const OperatorFacts::Write& write : op.writes) {
    const at::Tensor plain = plain_destination(arguments, arguments[write.argument]);
    // A tensor that we cannot wrap is plain through no fault of the subject's.
    if (!is_wrappable(plain)) continue;
    if (Referee* referee = Referee::current(); referee != nullptr && referee->is_constant(plain)) {
      continue;
    }
    if (write.is_out) {
      report_call(rules::kOutIntoPlain, op, "writes a wrapped result into a plain out=", plain);
    } else {
      report_call(rules::kInplaceIntoPlain, op, "writes a wrapped tensor into a plain one", plain);
    }
    return;
  }
}

void judge_strictly(const OperatorFacts& op, std::span<const c10::IValue> arguments,
                    bool all_wrapped) {
  if (op.returns_truth) {
    report_call(rules::kValueEscape, op, "turns a wrapped tensor's values into a bool");
  }
  if (!all_wrapped) return;
  at::Tensor plain;
  for (size_t i = 0; i < arguments.size(); ++i) {
    if (std::ranges::count(op.writes, i, &OperatorFacts::Write::argument) > 0) continue;
    for_each_tensor(arguments[i], [&](const at::Tensor& tensor) {
      // Forward AD has zero tensors for missing tangents, and sizes its results on Meta copies.
      if (!is_wrappable(tensor) || tensor._is_zerotensor() || tensor.is_meta()) return;
      // DTensor takes a 0-dim tensor as it takes a number.
      if (tensor.dim() > 0) plain = tensor;
    });
  }
  if (plain.defined()) {
    report_call(rules::kPlainFactory, op,
                "mixes a wrapped tensor with a plain one that is made from no input", plain);
  }
}

}  // namespace

void judge_call(const OperatorFacts& op, std::span<const c10::IValue> arguments) {
  if (op.returns_value) {
    report_call(rules::kItem, op, "reads a wrapped tensor's value as a number");
  } else if (op.resizes) {
    report_call(rules::kResize, op, "resizes a tensor, which a subclass may not be able to do");
  } else if (op.sets_storage) {
    report_call(rules::kSetStorage, op, "swaps a tensor's storage, which a subclass may not have");
  } else {
    judge_writes(op, arguments);
  }
  const Referee* referee = Referee::current();
  if (referee != nullptr && referee->settings().strict) {
    judge_strictly(op, arguments, referee->settings().all_wrapped);
  }
}

void judge_written(const OperatorFacts& op, const at::Tensor& written) {
  const at::IntArrayRef sizes = unwrap(written).sizes();
  if (op.is_inplace_view || op.resizes || op.sets_storage || written.sizes() == sizes) return;
  report_call(rules::kResize, op,
              c10::str("resizes the tensor that it writes from ", written.sizes(), " to ", sizes));
}

}  // namespace cct
