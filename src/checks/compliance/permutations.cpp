#include "checks/compliance/permutations.h"

#include <algorithm>

namespace cct {
namespace {

constexpr char kEither = '.';

// A call writes the data of slot `source` into slot `destination`.
struct Flow {
  size_t source;
  size_t destination;
};

std::vector<Flow> flows_of(const Step& step) {
  const std::vector<Slot>& slots = step.slots;
  const size_t primals = step.first_tangent.value_or(slots.size());
  const auto list_size = [&](const Slot& slot) {
    return std::ranges::count(c10::ArrayRef(slots.data(), primals), slot.argument, &Slot::argument);
  };
  std::vector<Flow> flows;
  for (size_t to = 0; to < slots.size(); ++to) {
    if (!slots[to].written) continue;
    // A tangent is computed from primals and tangents, and a primal from primals alone.
    for (size_t from = 0; from < (to < primals ? primals : slots.size()); ++from) {
      const bool other_index = slots[from].element && slots[to].element &&
                               slots[from].element != slots[to].element &&
                               list_size(slots[from]) == list_size(slots[to]);
      if (from != to && !other_index) flows.push_back({from, to});
    }
  }
  return flows;
}

bool breaks(const Permutation& permutation, const Flow& flow) {
  return permutation[flow.source] == kWrapped && permutation[flow.destination] == kPlain;
}

int64_t erase_illegal(std::vector<Permutation>& permutations, const std::vector<Flow>& flows) {
  return static_cast<int64_t>(std::erase_if(permutations, [&](const Permutation& permutation) {
    return std::ranges::any_of(flows, [&](Flow flow) { return breaks(permutation, flow); });
  }));
}

std::vector<Permutation> all_permutations(size_t slots) {
  std::vector<Permutation> permutations(size_t{1} << slots, Permutation(slots, kPlain));
  for (size_t bits = 0; bits < permutations.size(); ++bits) {
    for (size_t slot = 0; slot < slots; ++slot) {
      if (((bits >> (slots - 1 - slot)) & 1) != 0) permutations[bits][slot] = kWrapped;
    }
  }
  return permutations;
}

std::vector<Permutation> covering_permutations(size_t slots, const std::vector<Flow>& flows) {
  std::vector<Permutation> permutations;
  for (const auto& [most, one] : {std::pair(kPlain, kWrapped), std::pair(kWrapped, kPlain)}) {
    permutations.emplace_back(slots, most);
    for (size_t slot = 0; slot < slots; ++slot) {
      Permutation& permutation = permutations.emplace_back(slots, most);
      permutation[slot] = one;
      // The nearest legal one: a wrapped source takes its destinations along, and the reverse.
      for (const Flow& flow : flows) {
        if (breaks(permutation, flow)) {
          permutation[one == kWrapped ? flow.destination : flow.source] = one;
        }
      }
    }
  }
  std::ranges::sort(permutations);
  permutations.erase(std::ranges::unique(permutations).begin(), permutations.end());
  return permutations;
}

}  // namespace

PermutationPlan plan_permutations(const std::vector<Step>& steps, int64_t limit) {
  constexpr size_t kMostExhaustiveSlots = 24;
  size_t slots = 0;
  for (const Step& step : steps) slots += step.slots.size();
  const std::vector<Flow> flows = flows_of(steps.front());

  PermutationPlan plan;
  plan.exhaustive = slots < 2 || (slots <= kMostExhaustiveSlots && (int64_t{1} << slots) <= limit);
  plan.permutations =
      plan.exhaustive ? all_permutations(slots) : covering_permutations(slots, flows);
  plan.left_out = erase_illegal(plan.permutations, flows);
  return plan;
}

std::vector<Permutation> neighbours_of(const Permutation& permutation,
                                       const std::vector<Step>& steps) {
  std::vector<Permutation> neighbours(permutation.size(), permutation);
  for (size_t slot = 0; slot < permutation.size(); ++slot) {
    neighbours[slot][slot] = permutation[slot] == kWrapped ? kPlain : kWrapped;
  }
  erase_illegal(neighbours, flows_of(steps.front()));
  return neighbours;
}

std::string smallest_condition(const std::vector<Permutation>& permutations,
                               const std::vector<bool>& failing) {
  const Permutation* simplest = nullptr;
  for (size_t i = 0; i < permutations.size(); ++i) {
    if (failing[i] && (simplest == nullptr || is_simpler(permutations[i], *simplest))) {
      simplest = &permutations[i];
    }
  }
  TORCH_INTERNAL_ASSERT(simplest != nullptr);

  std::string condition = *simplest;
  const auto suffices = [&] {
    const auto agrees = [](char wanted, char state) {
      return wanted == kEither || wanted == state;
    };
    for (size_t i = 0; i < permutations.size(); ++i) {
      if (!failing[i] && std::ranges::equal(condition, permutations[i], agrees)) return false;
    }
    return true;
  };
  for (const char state : {kPlain, kWrapped}) {
    for (char& letter : condition) {
      if (letter != state) continue;
      letter = kEither;
      if (!suffices()) letter = state;
    }
  }
  return condition;
}

bool is_simpler(const Permutation& a, const Permutation& b) {
  const auto wrapped_a = std::ranges::count(a, kWrapped);
  const auto wrapped_b = std::ranges::count(b, kWrapped);
  return wrapped_a != wrapped_b ? wrapped_a < wrapped_b : a > b;
}

}  // namespace cct
