#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "run/target.h"

namespace cct {

// What plain runs of some cases reached, forward and in two orders of backward.
struct Coverage {
  std::set<std::string> subjects{};  // Those that accepted a case.
  std::set<std::string> called{};    // Operators, at any depth.
  // A formula is a kind of autograd node, which an in-place operator may share with its functional.
  std::map<std::string, std::set<std::string>> nodes_made_by{};
  std::set<std::string> nodes_run{};

  size_t cases = 0;
  size_t refused = 0;               // Cases whose forward threw.
  std::vector<Result> accidents{};  // Crashes, timeouts, and samples that could not be made.
  std::set<std::string> input_errors{};

  // Whether the operator's backward formula was given a gradient and returned one.
  bool covers(const std::string& op) const;
};

Coverage measure_coverage(const std::vector<Target>& targets, const Expansion& expansion,
                          const PoolOptions& pool_options);

// The CompositeImplicitAutograd operators of these namespaces, by name.
std::vector<std::string> composite_operators(const std::set<std::string>& namespaces);

}  // namespace cct
