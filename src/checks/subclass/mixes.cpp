#include "checks/subclass/mixes.h"

#include <c10/core/InferenceMode.h>

#include "base/python.h"
#include "base/refusal.h"
#include "checks/experiment/forensics.h"
#include "checks/subclass/contents.h"
#include "checks/subclass/round_trips.h"
#include "compare/closeness.h"
#include "compare/flags.h"
#include "exec/breadcrumbs.h"
#include "subject/operators.h"
#include "wrapper/referee.h"

namespace cct::subclass {
namespace {

// Autograd sees the instance, so what is inside must have no history of its own.
bool keeps_requires_grad(const Subclass& kind, const at::Tensor& tensor) {
  if (!tensor.requires_grad()) return false;
  const auto made = try_to_wrap(kind, copy_tensors(tensor).front().requires_grad_());
  const auto* instance = std::get_if<at::Tensor>(&made);
  return instance != nullptr &&
         std::ranges::any_of(Contents(kind, *instance).inner, &at::Tensor::requires_grad);
}

void add_disagreements(const Contents& contents, const std::string& name, std::string_view op,
                       const std::vector<std::string>& methods, Audit& audit) {
  for (Breach& breach : contents.disagreements()) {
    if (std::ranges::count(audit.breaches, breach.rule, &Breach::rule) > 0) continue;
    breach.text = name + " " + breach.text;
    breach.op = op;
    breach.methods = methods;
    audit.breaches.push_back(std::move(breach));
  }
}

}  // namespace

Mixes::Mixes(const Subclass& kind, Baseline& plain, const Options& options)
    : kind_(kind),
      plain_(plain),
      comparison_(comparison_from(options)),
      options_{.tolerance = comparison_.tolerance},
      unchanged_(plain, options_, {}, Sides::OtherKernels) {
  for (const Step& step : plain.steps()) {
    for (const Slot& slot : step.slots) {
      auto made = try_to_wrap(kind, copy_tensors(slot.tensor).front());
      const auto* instance = std::get_if<at::Tensor>(&made);
      widest_ += instance != nullptr ? kWrapped : kPlain;
      const auto leaks = catching([&] {
        if (instance == nullptr) return false;
        const Contents throws_if_unwrap_fails(kind, *instance);
        return plain.steps().size() > 1 && keeps_requires_grad(kind, slot.tensor);
      });
      if (!leaks.ok()) unwrap_error_ = leaks.status().message();
      leaks_grad_.push_back(leaks.value_or(false));
      if (instance != nullptr) {
        example_ = *instance;
      } else if (why_unwrapped_.empty()) {
        why_unwrapped_ = std::get<std::string>(std::move(made));
      }
    }
  }
}

bool Mixes::can_make(const Permutation& permutation) const {
  return std::ranges::equal(permutation, widest_, [](char wanted, char most) {
    return wanted == kPlain || wanted == most;
  });
}

// `held` gets copies of what the instances hold, or stays empty if that is what they were given.
Given Mixes::wrap(const Permutation& permutation, Given& held, Audit& audit) const {
  Given given;
  bool is_changed = false;
  size_t place = 0;
  for (const Step& step : plain_.steps()) {
    Tensors& tensors = given.emplace_back(copy_slots(step.slots));
    Tensors& values = held.emplace_back(tensors);
    for (size_t i = 0; i < tensors.size(); ++i, ++place) {
      if (permutation[place] != kWrapped) continue;
      auto made = try_to_wrap(kind_, tensors[i]);
      if (const auto* why = std::get_if<std::string>(&made)) refuse(*why);
      tensors[i] = std::get<at::Tensor>(std::move(made));
      const Contents contents(kind_, tensors[i]);
      const std::string name = "wrap(" + step.slots[i].name + ")";
      add_disagreements(contents, name, "wrap", constructors(), audit);
      if (leaks_grad_[place]) {
        audit.breaches.push_back({kInnerGrad, name + " holds a tensor that requires grad",
                                  constructors(), /*spoils_run=*/false, "wrap"});
      }
      values[i] = contents.as_argument();
      is_changed =
          is_changed || !contents.is_exposed || !identical(values[i], step.slots[i].tensor);
    }
  }
  if (!is_changed) held.clear();
  for (Tensors& values : held) values = copy_tensors(values);
  return given;
}

// The calls may each be right and their whole be wrong, as when one spoils an earlier result.
void Mixes::compare(size_t step, const Tensors& results, Reference& reference, Setting setting,
                    Audit& audit) const {
  const std::string op = plain_.subject().name();
  const RoundTrip* trip = round_trip_named(op);
  // The method that has had a say, and that no audit has seen.
  const char* method = trip != nullptr                ? trip->method
                       : setting == Setting::Function ? "__torch_function__"
                                                      : nullptr;
  Tensors values;
  for (const at::Tensor& result : results) {
    // Its parts may be instances, which only PyTorch can take out.
    if (result.defined() && (result.layout() != at::kStrided || result.is_meta())) return;
    const Contents contents(kind_, result);
    if (method != nullptr) add_disagreements(contents, "What comes back", op, {method}, audit);
    values.push_back(contents.values);
    const size_t place = values.size() - 1;
    if (setting == Setting::Function && contents.is_instance &&
        place < reference.results(step).size() &&
        !identical(values[place], reference.results(step)[place]) &&
        is_lost_in_storing(kind_, values[place], reference.results(step)[place]))
      values[place] = reference.results(step)[place];
  }
  const bool has_own_generator =
      std::ranges::any_of(plain_.sample().args, &c10::IValue::isGenerator);
  if (!audit.is_exact || audit.is_spoiled() || only_allocates(op) || has_own_generator) return;
  const auto found = reference.compare(step, values);
  if (!found) return;
  if (!found->doubt.empty()) {
    audit.doubt = found->doubt;
  } else if (method != nullptr) {
    audit.breaches.push_back({.rule = kMismatch,
                              .text = (trip != nullptr ? "its " : "Its ") + found->text,
                              .methods = {method},
                              .op = op,
                              .may_be_pytorchs = true});
  } else if (audit.answered.empty()) {
    audit.left_out = "PyTorch does not ask the class, and its own result is wrong for one";
  } else {
    audit.breaches.push_back(
        {.rule = kMismatch,
         .text = "Each call that reaches the class is right, but " + found->text,
         .op = op,
         .may_be_pytorchs = true});
  }
}

Audit Mixes::run(const Permutation& permutation, Setting setting) {
  Audit audit;
  Auditor auditor(kind_, comparison_, audit);
  size_t step = 0;
  size_t placed = 0;
  const auto place_breaches = [&] {
    for (; placed < audit.breaches.size(); ++placed) audit.breaches[placed].step = step;
  };
  if (!unwrap_error_.empty()) {
    return {.breaches = {{kThrows, "On what wrap returns, " + unwrap_error_, constructors(),
                          /*spoils_run=*/true, "unwrap"}}};
  }
  Referee witness;  // It sees where an exception is thrown.
  witness.begin({.stacks = true});
  const StackBase base;
  try {
    leave_breadcrumb("wrap", permutation);
    Given held;
    Given given = [&] {
      const c10::InferenceMode mode(setting == Setting::Inference);
      return wrap(permutation, held, audit);
    }();
    std::optional<Reference> changed;
    const auto run_on_held = [&] { changed.emplace(plain_, options_, held, Sides::OtherKernels); };
    if (!held.empty() && !audit.is_spoiled() && throw_in(run_on_held))
      return {.left_out = "the plain call throws on unwrap(wrap(x))"};
    for (; step < given.size() && !audit.is_spoiled(); ++step) {
      leave_breadcrumb(plain_.steps()[step].phase, permutation);
      const Tensors results = through_python([&] {
        std::optional<c10::InferenceMode> mode;
        if (is_in_inference_mode(setting)) mode.emplace();
        const ObserverScope audited(auditor);
        return plain_.run_step(step, std::move(given[step]));
      });
      compare(step, results, changed ? *changed : unchanged_, setting, audit);
      place_breaches();
    }
    audit.has_ended = step == given.size();
  } catch (const std::exception& error) {
    auditor.end_with(error, setting == Setting::Function ? plain_.subject().name() : "");
    place_breaches();
  }
  return audit;
}

std::vector<Breach> Mixes::run_after_writes(const Permutation& permutation) {
  if (std::ranges::any_of(plain_.execution().slots(), &Slot::written)) return {};
  Audit audit;
  Auditor auditor(kind_, comparison_, audit);
  leave_breadcrumb("forward after a write", permutation);
  throw_in([&] {
    Given held;
    const Tensors given = wrap(permutation, held, audit).front();
    plain_.run_step(0, given);
    for (const Write how : {Write::Scale, Write::Load}) {
      for (const at::Tensor& tensor : given) {
        if (kind_.is_instance(tensor) && is_inexact(tensor)) try_to_write(kind_, tensor, how);
      }
      const ObserverScope audited(auditor);
      plain_.run_step(0, given);
    }
  });
  std::erase_if(audit.breaches, [](const Breach& breach) { return breach.rule != kMismatch; });
  for (Breach& breach : audit.breaches) {
    breach.rule = kStale;
    breach.text += ". Its instances were used, and then written in place";
  }
  return std::move(audit.breaches);
}

}  // namespace cct::subclass
