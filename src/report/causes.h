#pragma once

#include <algorithm>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "report/problems.h"

// Note [One cause]
// Problems have one cause if they break the same rule on the same source line, whichever operator,
// case or check led there. Outside compliance they must have the whole stack in common. Without a
// line nothing shows that two operators share a fault, so the cause is then the operator, the rule,
// the node and the call, or the reason if there is no finding. A Function that calls a raw kernel
// is one cause, with all that follows from that under vmap and for lazy bits. So is a backward that
// throws on guesses, whatever it says.
namespace cct {

struct Cause {
  std::string identity{};           // Equal for the same cause in another run.
  std::vector<Problem> problems{};  // Simplest first.

  const Problem& example() const { return problems.front(); }
  bool is_fragile() const { return std::ranges::all_of(problems, &Problem::is_fragile); }
};

// The wrong ones first. They point into `results`, whose order changes nothing.
std::vector<Cause> causes_of(std::span<const Result> results);

// "Seen in 3 cases under 2 checks (operator and backward), for demo::f."
// Empty if only one result shows the cause.
std::string describe_extent(const Cause& cause);

// "a::f", or "3 operators: a::f, a::g and a::h".
std::string name_operators(const std::set<std::string>& operators);

// Each check once, with the default ones first and in their order.
std::vector<std::string> checks_of(std::span<const Result> results);

}  // namespace cct
