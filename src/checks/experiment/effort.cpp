#include "checks/experiment/effort.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_cat.h>

#include "base/graph.h"
#include "base/text.h"
#include "checks/experiment/forensics.h"
#include "exec/execution.h"
#include "intercept/arguments.h"
#include "intercept/observer.h"
#include "subject/checks.h"
#include "subject/forwarding.h"
#include "subject/operators.h"

namespace cct {
namespace {

// In elements read or written, each of which takes about a nanosecond.
constexpr double kCostOfACall = 5e3;
constexpr double kCostOfACheck = 3e9;
constexpr double kRunsForEachTensor = 10;
// Each of those runs copies and compares every sampled element, and gradcheck does far more.
constexpr double kCostOfASampledElement = 500;
constexpr size_t kFewestSampled = 2;

thread_local Effort* current_effort = nullptr;

class RunCost final : public Observer {
 public:
  void on_call(const c10::OperatorHandle& op, Stack& stack,
               c10::function_ref<void()> proceed) override {
    total += kCostOfACall;
    add(arguments_of(op, stack));
    const Unobserved inside;
    proceed();
    add(results_of(op, stack));
  }

  double total = kCostOfACall;

 private:
  void add(std::span<const c10::IValue> values) {
    any_tensor(values, [this](const at::Tensor& tensor) {
      total += static_cast<double>(tensor.numel());
      return false;
    });
  }
};

// One tensor of the subject's state.
struct StateTensor {
  size_t place = 0;
  std::string name{};
  double elements = 0;
  bool meets_own_formula = false;  // Whether a formula of the user's gives it its gradient.
  bool requires_grad = false;
  size_t repeats = 0;  // How many before it have its name, but for the numbers of their layers.
};

struct Survey {
  double cost_of_a_run = 0;
  std::vector<StateTensor> state{};
};

Survey survey_of(const Subject& subject, const Sample& sample) {
  Execution execution(subject, sample, {});
  execution.find_writes();
  Tensors tensors = execution.fresh_inputs();
  const Tensors leaves = execution.require_grad(tensors);
  RunCost cost;
  const Effects effects = [&] {
    const ObserverScope scope(cost);
    return execution.call(std::move(tensors));
  }();
  absl::flat_hash_set<const c10::TensorImpl*> served;
  for (const torch::autograd::Node* node : custom_functions_behind(effects.tensors)) {
    for (const auto& edge : node->next_edges()) {
      served.insert(leaf_of(edge.function.get()).unsafeGetTensorImpl());
    }
  }

  Survey survey{.cost_of_a_run = cost.total};
  std::map<std::string, size_t> kinds;
  for (size_t i = 0; i < leaves.size(); ++i) {
    const Slot& slot = execution.slots()[i];
    if (slot.argument < sample.args.size()) continue;
    const bool is_served = leaves[i].defined() && served.contains(leaves[i].unsafeGetTensorImpl());
    std::string kind = slot.name;
    std::erase_if(kind, absl::ascii_isdigit);
    survey.state.push_back({survey.state.size(), slot.name,
                            static_cast<double>(slot.tensor.numel()), is_served,
                            leaves[i].defined(), kinds[kind + (is_served ? "*" : "")]++});
  }
  return survey;
}

// The user's own formulas come first, and one layer of each kind before a second.
std::vector<StateTensor> sample_of_state(std::vector<StateTensor> state, double most_tensors,
                                         double budget) {
  std::ranges::stable_sort(state, {}, [](const StateTensor& each) {
    return std::tuple(each.repeats, !each.meets_own_formula, !each.requires_grad);
  });
  const double count = std::min(most_tensors, static_cast<double>(state.size()));
  const double most_elements = budget / (count * kCostOfASampledElement);
  std::vector<StateTensor> chosen;
  double elements = 0;
  for (StateTensor& each : state) {
    const bool is_affordable = static_cast<double>(chosen.size() + 1) <= count &&
                               elements + each.elements <= most_elements;
    if (!is_affordable && !(each.meets_own_formula && chosen.size() < kFewestSampled)) continue;
    elements += each.elements;
    chosen.push_back(std::move(each));
  }
  std::ranges::sort(chosen, {}, &StateTensor::place);
  return chosen;
}

class SampledSubject final : public ForwardingSubject {
 public:
  SampledSubject(const Subject& inner, std::vector<StateTensor> chosen)
      : ForwardingSubject(inner), chosen_(std::move(chosen)) {}

  std::unique_ptr<Instance> instantiate(c10::Device device, c10::ScalarType dtype) const override {
    return std::make_unique<Sampled>(inner_->instantiate(device, dtype), *this);
  }

 private:
  class Sampled final : public ForwardingInstance {
   public:
    Sampled(std::unique_ptr<Instance> inner, const SampledSubject& subject)
        : ForwardingInstance(std::move(inner)), subject_(&subject), all_(inner_->state()) {}

    NamedTensors state() const override {
      NamedTensors state;
      for (const StateTensor& each : subject_->chosen_) state.push_back(all_[each.place]);
      return state;
    }

    Stack call(Stack args, c10::ArrayRef<at::Tensor> state) override {
      std::optional<c10::ScalarType> wider;
      for (size_t i = 0; i < state.size(); ++i) {
        if (state[i].dtype() != all_[subject_->chosen_[i].place].tensor.dtype()) {
          wider = c10::toRealValueType(state[i].scalar_type());
        }
      }
      whole_ = subject_->constants_for(all_, wider);
      for (size_t i = 0; i < state.size(); ++i) whole_[subject_->chosen_[i].place] = state[i];
      return inner_->call(std::move(args), whole_);
    }

    void resume(c10::ArrayRef<at::Tensor> /*state*/,
                const std::function<void()>& backward) override {
      inner_->resume(whole_, backward);
    }

   private:
    const SampledSubject* subject_;
    NamedTensors all_;
    Tensors whole_;  // What the last call was given.
  };

  // One copy serves every run in a dtype, but for the tensors that a run writes.
  Tensors constants_for(const NamedTensors& all, std::optional<c10::ScalarType> wider) const {
    const Unobserved own_work;
    Tensors& constants = constants_[wider];
    constants.resize(all.size());
    for (size_t i = 0; i < all.size(); ++i) {
      // batch_norm leaves the version of its running statistics as it was.
      const bool is_spent = !constants[i].defined() || constants[i]._version() > 0 ||
                            (!all[i].tensor.requires_grad() && all[i].tensor.dim() < 2);
      if (!is_spent) continue;
      constants[i] = copy_tensors(wider ? widening(*wider)(all[i].tensor) : all[i].tensor).front();
    }
    return constants;
  }

  std::vector<StateTensor> chosen_;
  mutable std::map<std::optional<c10::ScalarType>, Tensors> constants_;
};

}  // namespace

Effort::Effort(const Subject& subject, const Sample& sample, Options options)
    : outer_(current_effort), subject_(borrowed(subject)), options_(std::move(options)) {
  Survey survey;
  // If it throws, so does the check's own run, which reports that.
  if (options_.effort > 0 && subject.schema() == nullptr &&
      !throw_in([&] { survey = survey_of(subject, sample); })) {
    const double budget = options_.effort * kCostOfACheck;
    runs_ = budget / survey.cost_of_a_run;
    if (options_.max_permutations == Options::kDefaultMaxPermutations) {
      options_.max_permutations = static_cast<int64_t>(
          std::clamp<double>(runs_, 1 << kFewestSampled, Options::kDefaultMaxPermutations));
    }
    std::vector<StateTensor> chosen = sample_of_state(
        survey.state, std::max<double>(kFewestSampled, runs_ / kRunsForEachTensor), budget);
    if (chosen.size() < survey.state.size()) {
      sampled_ = absl::StrCat("the model is large, so cct sampled its arguments and ",
                              chosen.size(), " of its ", survey.state.size(),
                              " parameters and buffers", chosen.empty() ? "" : ": ",
                              join_as_prose(names_of(chosen, &StateTensor::name)));
      const auto count_own = [](const std::vector<StateTensor>& state) {
        return std::ranges::count(state, true, &StateTensor::meets_own_formula);
      };
      if (const auto left = count_own(survey.state) - count_own(chosen); left > 0) {
        absl::StrAppend(&sampled_, ". A formula of yours gives the gradient of ", left,
                        " that it left out, so check their layers alone too");
      }
      subject_ = std::make_shared<SampledSubject>(subject, std::move(chosen));
    }
  }
  current_effort = this;
}

Effort::~Effort() { current_effort = outer_; }

bool Effort::affords(size_t runs) {
  if (current_effort == nullptr || static_cast<double>(runs) <= current_effort->runs_) return true;
  current_effort->has_refused_ = true;
  return false;
}

void Effort::qualify(Result& result) const {
  if (sampled_.empty() && !has_refused_) return;
  result.exhaustive = false;
  add_caveat(result, absl::StrCat(sampled_.empty()
                                      ? "each run is long, so cct made only some of its usual runs"
                                      : sampled_,
                                  ". Raise --effort for more"));
}

}  // namespace cct
