#include "checks/subclass/audited_call.h"

#include <ATen/ATen.h>
#include <absl/strings/str_join.h>

#include "base/dtypes.h"
#include "base/python.h"
#include "base/refusal.h"
#include "checks/experiment/baseline.h"
#include "checks/experiment/forensics.h"
#include "compare/closeness.h"
#include "compare/judge.h"
#include "intercept/registration.h"
#include "subject/operators.h"

namespace cct::subclass {
namespace {

constexpr size_t kMostSlotsShown = 8;

bool is_unchanged(const at::Tensor& a, const at::Tensor& b) {
  if (a.defined() && b.defined() && a.is_meta() && b.is_meta())
    return a.sizes() == b.sizes() && a.dtype() == b.dtype();
  return identical(a, b) || !has_changed(a, b);
}

// The judge allows a kernel that. A class has only to call one.
bool has_been_through_single(const at::Tensor& actual, const at::Tensor& expected) {
  constexpr Tolerance kOfDoubles = {.rtol = 1e-10, .atol = 1e-10};
  return actual.scalar_type() == at::kDouble && is_dense(actual) &&
         is_unchanged(actual.to(at::kFloat).to(at::kDouble), actual) &&
         find_mismatch(actual, expected, kOfDoubles).has_value();
}

NamedTensors outputs_among(Stack returned) {
  std::ranges::transform(returned, returned.begin(), numbers_as_tensors);
  return flatten_outputs(returned);
}

std::optional<at::Generator> generator_of(const c10::OperatorHandle& op, const Sample& call) {
  if (!op.hasTag(at::Tag::nondeterministic_seeded)) return std::nullopt;
  const auto own = std::ranges::find_if(call.args, &c10::IValue::isGenerator);
  return own != call.args.end() ? own->toGenerator()
                                : at::globalContext().defaultGenerator(main_device(call));
}

// Undefined unless it shares the instance's memory, which is for the audit of `detach` to say.
at::Tensor view_of(const Subclass& kind, const Contents& instance) {
  return catching([&] {
           at::Tensor view = through_python([&] { return instance.outer.detach(); });
           return Contents(kind, view).shares_memory_with(instance) ? view : at::Tensor();
         })
      .value_or(at::Tensor());
}

}  // namespace

AuditedCall::AuditedCall(const Subclass& kind, const Comparison& comparison,
                         const c10::OperatorHandle& op, Stack args)
    : kind_(kind),
      comparison_(comparison),
      op_(op),
      subject_(operator_subject(op)),
      given_{.args = std::move(args)},
      inputs_(*subject_, given_, {}) {
  for (const Slot& slot : inputs_.slots()) {
    const Contents contents(kind, slot.tensor);
    before_.push_back(contents.as_argument());
    is_opaque_ = is_opaque_ || !contents.is_exposed;
    const bool gets_values =
        slot.written && contents.is_instance && !op.hasTag(at::Tag::inplace_view);
    views_.push_back(gets_values ? view_of(kind, contents) : at::Tensor());
  }
  before_ = copy_tensors(before_);
  if (std::optional<at::Generator> generator = generator_of(op, given_))
    draws_ = {*generator, generator->get_state()};
}

bool AuditedCall::run_reference() {
  if (is_opaque_ && addresses_memory(subject_->name())) return false;
  after_ = copy_tensors(before_);
  expected_ = inputs_.arguments(after_);
  const at::Tensor state = draws_ ? draws_->generator.get_state() : at::Tensor();
  if (draws_) draws_->generator.set_state(draws_->before);
  const bool has_run = catching([&] {
                         through_python([&] { op_.callBoxed(expected_); });
                         return true;
                       }).ok();
  if (draws_) {
    draws_->expected = draws_->generator.get_state();
    draws_->generator.set_state(state);
  }
  return has_run;
}

void AuditedCall::audit(const Stack& returned) try {
  const NamedTensors found = outputs_among(returned);
  const NamedTensors expected = outputs_among(expected_);
  if (found.size() != expected.size()) {
    breaches.push_back({kMismatch, c10::str("it returns ", found.size(),
                                            " tensors, and the plain call ", expected.size())});
    return;
  }
  std::vector<Contents> inputs;
  for (const Slot& slot : inputs_.slots()) inputs.emplace_back(kind_, slot.tensor);
  for (size_t i = 0; i < inputs.size() && !is_spoiled(); ++i)
    audit_argument(i, inputs[i], found.size() + i);
  for (size_t i = 0; i < found.size() && !is_spoiled(); ++i) {
    const auto& [name, tensor] = found[i];
    const auto is_written_slot = [&](const Slot& slot) {
      return slot.written && slot.tensor.is_same(tensor);
    };
    if (std::ranges::any_of(inputs_.slots(), is_written_slot)) continue;
    const Contents output(kind_, tensor);
    audit_metadata(name, output);
    if (!is_spoiled()) audit_value(name, output, expected[i].tensor, i);
    if (!is_spoiled()) audit_aliases(name, output, expected[i].tensor, inputs);
  }
  if (draws_ && !is_spoiled()) audit_generator();
} catch (const std::invalid_argument& error) {  // From `unwrap`.
  breaches.push_back({kMetadata, "it makes an instance on which " + message_of(error)});
}

void AuditedCall::audit_argument(size_t slot, const Contents& now, size_t place) {
  const Slot& given = inputs_.slots()[slot];
  if (!given.written && is_unchanged(after_[slot], before_[slot])) {
    if (!is_unchanged(now.values, before_[slot]))
      breaches.push_back({kWritesInput, "it changes " + given.name});
    return;
  }
  audit_metadata(given.name, now);
  if (is_spoiled()) return;
  if (!is_unchanged(after_[slot], before_[slot]) && is_unchanged(now.values, before_[slot]) &&
      !is_lost_in_storing(kind_, now.values, after_[slot])) {
    breaches.push_back({kLostWrite, "it leaves " + given.name + " as it was"});
    return;
  }
  audit_value(given.name, now, after_[slot], place);
  const at::Tensor& view = views_[slot];
  // An out= kernel may lay its result out anew.
  const bool stays_put = view.defined() && after_[slot].sizes() == before_[slot].sizes() &&
                         after_[slot].strides() == before_[slot].strides() &&
                         after_[slot].is_conj() == before_[slot].is_conj();
  if (!is_spoiled() && stays_put && !is_unchanged(Contents(kind_, view).values, now.values))
    breaches.push_back({kLostWrite, "the write does not reach the views of " + given.name});
}

// If a new instance of the same values is as wrong, every operator only repeats that.
void AuditedCall::audit_metadata(const std::string& name, const Contents& found) {
  for (Breach& breach : found.disagreements()) {
    const auto anew = try_to_wrap(kind_, copy_tensors(found.values).front());
    const auto* instance = std::get_if<at::Tensor>(&anew);
    if (instance != nullptr && std::ranges::count(Contents(kind_, *instance).disagreements(),
                                                  breach.rule, &Breach::rule) > 0)
      breach.methods = constructors();
    breach.text = name + " " + breach.text;
    breaches.push_back(std::move(breach));
  }
}

void AuditedCall::audit_value(const std::string& name, const Contents& found,
                              const at::Tensor& expected, size_t place) {
  at::Tensor actual = found.values;
  if (actual.defined() && expected.defined()) {
    if (actual.device() != expected.device()) {
      breaches.push_back({kMismatch, c10::str(name, " is on ", actual.device(), ", expected ",
                                              expected.device())});
      return;
    }
    if (asks_for_strides() && is_dense(expected) && found.outer.sizes() == expected.sizes() &&
        !have_same_strides(found.outer, expected)) {
      breaches.push_back({kMismatch, c10::str(name, " has the strides ", found.outer.strides(),
                                              ", expected ", expected.strides())});
      return;
    }
  }
  if ((!actual.defined() && !expected.defined()) || is_unchanged(actual, expected)) return;
  is_exact = false;
  if (only_allocates(subject_->name()) && actual.defined() && expected.defined() &&
      actual.sizes() == expected.sizes() && actual.dtype() == expected.dtype())
    return;
  const bool has_drawn = draws_ && !identical(draws_->expected, draws_->before);
  if (found.is_instance && is_lost_in_storing(kind_, actual, expected)) return;
  std::optional<Baseline> plain;
  if (!has_drawn) {
    plain.emplace(ExperimentKind::Operator, *subject_, Sample{.args = inputs_.arguments(before_)},
                  Execution::Setup{.numbers = true});
  }
  Judge judge(comparison_, plain ? plain->reruns() : Reruns{.may_be_random = false},
              plain ? Sides::OtherKernels : Sides::SameKernels);
  auto difference = judge.difference(std::to_string(place), actual, expected);
  if (!difference && !comparison_.tolerance && has_been_through_single(actual, expected))
    difference = {.description = "has only the precision of float32"};
  if (!difference) return;
  if (!difference->doubt.empty()) {
    doubt = absl::StrCat("in ", subject_->name(), ", ", difference->doubt);
    return;
  }
  breaches.push_back(
      {has_drawn ? kRandom : kMismatch,
       absl::StrCat(has_drawn ? "with the same seed, " : "", name, " ", difference->description)});
}

void AuditedCall::audit_aliases(const std::string& name, const Contents& output,
                                const at::Tensor& expected, const std::vector<Contents>& inputs) {
  if (!is_dense(expected) || expected.numel() == 0) return;
  for (size_t i = 0; i < inputs.size() && !is_spoiled(); ++i) {
    const Slot& slot = inputs_.slots()[i];
    const bool should_share = is_dense(after_[i]) && expected.is_alias_of(after_[i]);
    // A few operators, such as _unsafe_view, share memory and do not promise to.
    const bool is_promised =
        inputs[i].is_instance && op_.schema().arguments()[slot.argument].alias_info() != nullptr;
    if (should_share && !is_promised) continue;
    const bool is_seen = inputs[i].is_exposed || !inputs[i].inner.empty();
    const bool shares = output.shares_memory_with(inputs[i]) ||
                        (!should_share && output.shares_a_part_with(inputs[i]) &&
                         write_to_output_reaches(inputs[i]));
    if (is_seen && shares != should_share) {
      breaches.push_back(
          {shares ? kCopyShares : kViewCopies,
           absl::StrCat(name, shares ? " shares the memory of " : " is a copy of ", slot.name,
                        shares ? ", though it should be new" : ", though it should be a view")});
    } else if (output.is_instance && inputs[i].is_instance && output.outer.has_storage() &&
               slot.tensor.has_storage() && output.outer.is_alias_of(slot.tensor) != should_share) {
      breaches.push_back({kAlias,
                          absl::StrCat(name, should_share ? " is a view of " : " is no view of ",
                                       slot.name, ", but PyTorch is told otherwise"),
                          {"__torch_dispatch__"},
                          /*spoils_run=*/false});
    }
  }
}

void AuditedCall::audit_generator() {
  const at::Tensor state = draws_->generator.get_state();
  if (identical(state, draws_->expected)) return;
  is_exact = false;
  breaches.push_back({kRandom, identical(state, draws_->before)
                                   ? "it leaves the generator where it was, so the next call draws "
                                     "the same numbers"
                                   : "it draws more or fewer random numbers than the plain call"});
}

bool AuditedCall::asks_for_strides() const {
  const std::optional<int> place = op_.schema().argumentIndexWithName("memory_format");
  return place && !op_.schema().is_mutable() && given_.args[*place].isInt() &&
         given_.args[*place].toMemoryFormat() != at::MemoryFormat::Preserve;
}

// To share a part, such as the scales, is a fault only if a write changes that part.
bool AuditedCall::write_to_output_reaches(const Contents& input) const {
  if (draws_ || op_.schema().is_mutable()) return false;
  const c10::AutoGradMode no_grad(false);
  const at::Tensor before = input.values.clone();
  Stack again = given_.args;
  through_python([&] { op_.callBoxed(again); });
  for (const at::Tensor& output : slot_tensors_in(again)) {
    if (!kind_.is_instance(output) || !is_inexact(output)) continue;
    for (const Write how : {Write::Scale, Write::Load}) try_to_write(kind_, output, how);
  }
  return !is_unchanged(Contents(kind_, input.outer).values, before);
}

bool AuditedCall::is_spoiled() const { return std::ranges::any_of(breaches, &Breach::spoils_run); }

bool AuditedCall::may_be_noncompliant() const {
  return decomposes(op_) || std::ranges::any_of(inputs_.slots(), [&](const Slot& slot) {
           return slot.written && !kind_.is_instance(slot.tensor);
         });
}

std::string AuditedCall::describe() const {
  std::vector<std::string> parts;
  for (size_t i = 0; i < inputs_.slots().size(); ++i) {
    const Slot& slot = inputs_.slots()[i];
    parts.push_back(c10::str(slot.name, "=", kind_.is_instance(slot.tensor) ? "wrapped " : "",
                             dtype_name(before_[i].scalar_type()),
                             before_[i].is_nested() ? at::IntArrayRef() : before_[i].sizes()));
  }
  if (parts.size() > kMostSlotsShown) {
    parts.resize(kMostSlotsShown);
    parts.back() = "...";
  }
  for (size_t i = 0; i < given_.args.size(); ++i) {
    const c10::IValue& arg = given_.args[i];
    const c10::Argument& formal = op_.schema().arguments()[i];
    if (arg.isInt() && formal.name().ends_with("dtype")) {
      parts.push_back(absl::StrCat(formal.name(), "=", dtype_name(arg.toScalarType())));
    } else if ((arg.isScalar() || arg.isString() || arg.isIntList() || arg.isDoubleList()) &&
               formal.default_value() != arg) {
      parts.push_back(c10::str(formal.name(), "=", arg));
    }
  }
  return absl::StrCat(subject_->name(), "(", absl::StrJoin(parts, ", "), ")");
}

}  // namespace cct::subclass
