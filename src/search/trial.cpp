#include "search/trial.h"

#include <ATen/ATen.h>
#include <absl/cleanup/cleanup.h>
#include <absl/hash/hash.h>
#include <absl/strings/ascii.h>

#include <algorithm>

#include "base/graph.h"
#include "base/refusal.h"
#include "base/stack_trace.h"
#include "base/torch_errors.h"
#include "compare/closeness.h"
#include "exec/absence.h"
#include "exec/breadcrumbs.h"
#include "exec/conditions.h"
#include "exec/derivatives.h"
#include "exec/device.h"
#include "exec/execution.h"
#include "exec/guarded_memory.h"
#include "exec/meter.h"
#include "sample/layouts.h"
#include "search/behaviour.h"
#include "search/instrumentation.h"
#include "search/repairs.h"
#include "subject/checks.h"
#include "subject/operators.h"
#include "wrapper/referee.h"
#include "wrapper/rules.h"

namespace cct::search {
namespace {

using With = GuardedMemory::With;

constexpr std::string_view kForward = "the forward";
constexpr size_t kMostSlotsPermuted = 6;
constexpr size_t kMostResults = 128;
constexpr double kElementsCopiedInOneWork = 5000;
constexpr std::string_view kTooCostly = "it takes too much memory or time for a search";

// A result's values as real numbers. None for one that has no such thing.
std::vector<double> doubles_in(at::Tensor result) {
  if (!result.defined() || result.is_nested() || result.is_meta()) return {};
  if (result.is_quantized()) result = result.dequantize();
  if (result.layout() != at::kStrided) result = result.detach().to_dense();
  result = as_doubles(result);
  const auto* first = static_cast<const double*>(result.const_data_ptr());
  return {first, first + (result.numel() * (result.is_complex() ? 2 : 1))};
}

bool has_nan(const std::vector<double>& numbers) {
  return std::ranges::any_of(numbers, [](double x) { return std::isnan(x); });
}

bool are_alike(double a, double b) {
  return a == b || std::abs(a - b) <= 1e-5 + (1e-2 * std::abs(b)) ||
         (std::isnan(a) && std::isnan(b));
}

// The numbers in a call that its code may compare with constants.
Ints numbers_of(const Sample& sample) {
  Ints numbers;
  for (const c10::IValue& arg : sample.args) {
    if (arg.isInt()) numbers.push_back(arg.toInt());
    if (arg.isList()) numbers.push_back(std::ssize(arg.toListRef()));
    if (arg.isIntList()) std::ranges::copy(arg.toIntVector(), std::back_inserter(numbers));
  }
  for (const auto& [name, tensor] : flatten_outputs(sample.args)) {
    if (!is_dense(tensor)) continue;
    numbers.insert(numbers.end(), {tensor.dim(), tensor.numel()});
    std::ranges::copy(tensor.sizes(), std::back_inserter(numbers));
  }
  return numbers;
}

// The runs on plain tensors. Each step throws if the sample is not valid.
class PlainRuns {
 public:
  PlainRuns(const Subject& subject, const Sample& sample, Trial trial, Outcome& outcome)
      : execution_(subject, sample, {}),
        behaviour_(subject.name()),
        trial_(trial),
        outcome_(outcome) {}

  void run() {
    const absl::Cleanup conclude = [this] {
      outcome_.calls = behaviour_.calls();
      outcome_.features.assign(behaviour_.features().begin(), behaviour_.features().end());
    };
    leave_breadcrumb(kForward);
    const std::vector<double> first = forward({}, /*is_first=*/true);
    outcome_.has_nan = has_nan(first);
    outcome_.has_infinity = std::ranges::any_of(first, [](double x) { return std::isinf(x); });
    digest(first);
    const auto repeats_with = [&](With inside) {
      return std::ranges::equal(first, forward({inside, With::Zeros}, false), are_alike);
    };
    // A result that is left unwritten is for `schema` to report.
    outcome_.is_unwritten = !repeats_with(With::Pattern);
    if (outcome_.is_unwritten && !repeats_with(With::Zeros)) {
      refuse("its results differ from run to run, or depend on memory outside its tensors");
    }
    outcome_.got_past_forward = true;
    leave_breadcrumb("the backward");
    if (!variables().empty()) guarded({}, [&](Tensors tensors) { backward(std::move(tensors)); });
  }

 private:
  const std::vector<Slot>& slots() const { return execution_.slots(); }

  void digest(const std::vector<double>& numbers) {
    outcome_.digest = absl::HashOf(outcome_.digest, numbers);
  }

  // Runs `body` on fresh inputs. What it did to memory counts for more than what it threw.
  void guarded(GuardedMemory::Setup setup, c10::function_ref<void(Tensors)> body) {
    setup.is_tight = trial_ == Trial::Tight;
    setup.is_fatal = trial_ == Trial::Fatal;
    if (trial_ == Trial::Plain) setup.most_bytes = kMostBytesInASurvey;
    const GuardedMemory memory(setup);
    Tensors tensors;
    GuardedMemory::place_tightly([&] { tensors = execution_.fresh_inputs(); });
    std::exception_ptr thrown;
    try {
      execution_.rewind();
      body(tensors);
    } catch (const std::exception&) {
      thrown = std::current_exception();
    }
    if (GuardedMemory::has_refused() || behaviour_.has_refused()) outcome_.is_too_costly = true;
    if (const auto overrun = GuardedMemory::overrun()) {
      outcome_.overran = true;
      refuse("it ", overrun->is_write ? "writes" : "reads", " outside the memory of ",
             owner_of(overrun->data, tensors));
    }
    if (outcome_.is_too_costly) refuse(kTooCostly);
    if (thrown) std::rethrow_exception(thrown);
  }

  std::string owner_of(const void* data, const Tensors& tensors) const {
    for (size_t i = 0; i < tensors.size(); ++i) {
      if (is_dense(tensors[i]) && tensors[i].storage().data() == data) return slots()[i].name;
    }
    return "its results";
  }

  // What the call returns, and what it writes.
  Tensors results_of(const Tensors& tensors, bool is_observed = true) {
    std::optional<ObserverScope> scope;
    if (is_observed) scope.emplace(behaviour_);
    const StackBase base;
    const Effects effects = execution_.call(tensors);
    Tensors results;
    for (const size_t i : execution_.results_of(effects)) results.push_back(effects.tensors[i]);
    return results;
  }

  std::vector<double> forward(GuardedMemory::Setup setup, bool is_first) {
    Tensors results;
    guarded(setup, [&](Tensors tensors) {
      results = results_of(tensors, is_first);
      const c10::FunctionSchema* schema = execution_.subject().schema();
      for (size_t i = 0; schema != nullptr && i < tensors.size(); ++i) {
        const c10::Argument& argument = schema->arguments()[slots()[i].argument];
        if (argument.is_out() && tensors[i].sizes() != slots()[i].tensor.sizes()) {
          refuse(c10::str(argument.name(), " is resized from ", slots()[i].tensor.sizes(), " to ",
                          tensors[i].sizes()));
        }
      }
    });
    std::vector<double> numbers;
    for (const at::Tensor& result : results) {
      outcome_.is_too_costly =
          (results.size() > kMostResults && trial_ != Trial::Plain) ||
          (result.defined() && result.numel() > (trial_ == Trial::Plain ? 8 : 2) * kMostElements);
      if (outcome_.is_too_costly) refuse("its results are too large for a search");
      std::ranges::copy(doubles_in(result), std::back_inserter(numbers));
    }
    if (is_first) outcome_.elements += numbers.size();
    outcome_.results = results.size();
    outcome_.has_no_elements = numbers.empty() && !results.empty();
    for (const at::Tensor& result : results) {
      if (is_dense(result)) std::ranges::copy(result.sizes(), std::back_inserter(numbers));
    }
    return numbers;
  }

  std::set<size_t> variables() const {
    std::set<size_t> arguments;
    for (const Slot& slot : slots()) {
      if (slot.tensor.requires_grad()) arguments.insert(slot.argument);
    }
    return arguments;
  }

  bool refuses_gradient_of(size_t argument) try {
    Tensors tensors = execution_.fresh_inputs();
    execution_.require_grad(tensors);
    for (size_t i = 0; i < tensors.size(); ++i) {
      if (slots()[i].argument != argument) tensors[i] = tensors[i].detach();
    }
    results_of(tensors, /*is_observed=*/false);
    return false;
  } catch (const std::exception& error) {
    return forward_declares_no_derivative(error);
  }

  void backward(Tensors tensors) {
    Tensors results;
    try {
      execution_.find_writes();
      const Tensors leaves = execution_.require_grad(tensors);
      results = results_of(tensors);
      outcome_.is_differentiable = std::ranges::any_of(results, requires_grad);
      outcome_.has_own_backward = std::ranges::any_of(
          nodes_behind(results), [](const auto* node) { return is_custom_function(*node); });
      if (outcome_.is_differentiable) differentiate(results, leaves);
    } catch (const std::exception& error) {
      const std::string message = message_of(error);
      if (!outcome_.is_differentiable && forward_declares_no_derivative(error)) {
        std::ranges::copy_if(variables(), std::back_inserter(outcome_.constants),
                             [&](size_t argument) { return refuses_gradient_of(argument); });
        if (outcome_.constants.size() == variables().size()) outcome_.constants.clear();
      } else if (behaviour_.libtorch_threw() && says(message, TorchError::NoKernelForDtype) &&
                 at::isReducedFloatingType(main_dtype(execution_.sample()))) {
        refuse("LibTorch's own formula does not take this dtype");
      } else {
        outcome_.backward_throws = true;
        outcome_.mishaps.push_back(absl::HashOf(gist_of(message)));
      }
    }
  }

  void differentiate(const Tensors& results, const Tensors& leaves) {
    Random random(0);
    Tensors cotangents;
    for (const at::Tensor& result : results) {
      cotangents.push_back(requires_grad(result) ? random.direction(result) : at::Tensor());
    }
    Tensors gradients;
    {
      const ObserverScope scope(behaviour_);
      const StackBase base;
      execution_.resume(
          [&] { gradients = vjp(results, leaves, [&](size_t i) { return cotangents[i]; }); });
    }
    for (size_t i = 0; i < leaves.size(); ++i) {
      if (leaves[i].defined() && !gradients[i].defined())
        outcome_.ignored.push_back(slots()[i].argument);
      const std::vector<double> numbers = doubles_in(gradients[i]);
      outcome_.gradient_has_nan = outcome_.gradient_has_nan || has_nan(numbers);
      digest(numbers);
    }
  }

  Execution execution_;
  Behaviour behaviour_;
  Trial trial_;
  Outcome& outcome_;
};

// A branch may dispatch nothing, and only take a pointer.
void try_wrappers(const Subject& subject, const Sample& sample, Outcome& outcome) {
  const bool has_backward = outcome.is_differentiable && !outcome.backward_throws;
  Options options{.max_permutations = 1, .explain = false};
  if (flatten_outputs(sample.args).size() + outcome.results > kMostSlotsPermuted)
    options.permutation = "mode";
  const Check& check = *require(find_checks({has_backward ? "backward" : "operator"})).front();
  for (const Finding& finding : run_check(check, subject, sample, options).findings) {
    const bool is_libtorchs = !finding.node.empty() && absl::ascii_isdigit(finding.node.back());
    if (is_libtorchs && is_users(subject.name())) continue;
    const bool is_mishap =
        finding.rule == rules::kValueMismatch || finding.rule == rules::kThrowsWhenWrapped;
    (is_mishap ? outcome.mishaps : outcome.features)
        .push_back(absl::HashOf(finding.rule, gist_of(finding.at), finding.node));
  }
}

void run_on_meta(const Subject& subject, const Sample& sample) {
  Execution execution(subject, sample, {.device = c10::kMeta});
  const StackBase base;
  execution.call(execution.fresh_inputs());
}

void note_refusal(Outcome& outcome, c10::function_ref<void()> run) {
  Referee witness;  // It sees where an exception is thrown, and spares it a backtrace.
  witness.begin({.stacks = true});
  try {
    run();
  } catch (const std::exception& error) {
    outcome.complaint = message_of(error);
    if (outcome.complaint.empty()) outcome.complaint = "it throws, and does not say why";
    if (!outcome.overran) outcome.site = absl::HashOf(witness.origin_of(error).stack);
  }
}

}  // namespace

Outcome run_trial(const Case& guess, Trial trial, const std::string& device) {
  const Subject& subject = *guess.subject;
  const Sample sample =
      trial == Trial::OnMeta ? guess.sample : sample_on(device, subject, guess.sample);
  const StandardConditions conditions(main_device(sample));
  Outcome outcome;
  for (const auto& [name, tensor] : flatten_outputs(sample.args)) {
    if (tensor.defined()) outcome.elements += tensor.numel();
  }
  watch_instrumented_code(has_instrumented_code() ? numbers_of(sample) : Ints{});
  note_refusal(outcome, [&] {
    if (trial == Trial::OnMeta) return run_on_meta(subject, sample);
    PlainRuns(subject, sample, trial, outcome).run();
  });
  if (trial == Trial::OnMeta) return outcome;
  // The kernel took the call, and PyTorch refused its result. The checks will say so.
  if (says(outcome.complaint, TorchError::ReturnsAlias))
    return {.features = {absl::HashOf(TorchError::ReturnsAlias)}, .elements = outcome.elements};
  outcome.comparisons = comparisons_made();
  if (!outcome.is_valid()) return outcome;
  if (outcome.constants.empty() && trial != Trial::Tight && trial != Trial::Plain)
    try_wrappers(subject, sample, outcome);
  outcome.edges = edges_reached();
  return outcome;
}

Outcome metered_trial(const Case& guess, double most_work,
                      c10::function_ref<Outcome(const Case&)> run) {
  const NamedTensors state =
      guess.subject->instantiate(main_device(guess.sample), guess.dtype)->state();
  const Inputs inputs(*guess.subject, guess.sample, state);
  double elements = 0;
  for (const Slot& slot : inputs.slots()) {
    if (is_dense(slot.tensor)) elements += static_cast<double>(slot.tensor.numel());
  }
  // Each run copies its inputs, which no meter sees.
  const double work_of_copies = elements / kElementsCopiedInOneWork;
  if (work_of_copies > most_work)
    return {.complaint = std::string(kTooCostly), .is_too_costly = true};

  Meter meter;
  Case limited = guess;
  for (SubjectPtr* each : {&limited.subject, &limited.reference, &limited.candidate}) {
    if (*each != nullptr) *each = meter.limited(*each, most_work);
  }
  Outcome outcome = run(limited);
  if (meter.has_refused() || outcome.is_too_costly)
    outcome = {.complaint = std::string(kTooCostly), .is_too_costly = true};
  outcome.work = meter.work() + work_of_copies;
  outcome.work_of_a_call = meter.work_of_a_call();
  outcome.slots = inputs.slots().size();
  outcome.configs = meter.configs();
  outcome.has_state = !state.empty();
  outcome.has_kernel = meter.saw_kernel();
  outcome.is_interpreted = meter.saw_interpreter();
  return outcome;
}

Outcome outcome_of_death(const Result& death) {
  const std::string phase = death.findings.empty() ? "" : death.findings.front().phase;
  if (phase == GuardedMemory::kPhase) {
    return {.complaint = "it reaches outside the memory of its tensors",
            .overran = true,
            .death = death.reason};
  }
  const bool got_past_forward = !phase.empty() && phase != kForward;
  return {.complaint = got_past_forward ? "" : death.reason,
          .got_past_forward = got_past_forward,
          .death = death.reason,
          .hung = death.verdict == Verdict::Timeout,
          .is_differentiable = got_past_forward,
          .features = {absl::HashOf(phase, death.verdict)},
          .elements = 1};
}

}  // namespace cct::search
