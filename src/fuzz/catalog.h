#pragma once

#include <cct/registry.h>

#include <array>
#include <map>

#include "base/random.h"
#include "fuzz/program.h"
#include "run/pattern.h"
#include "subject/case.h"

namespace cct::fuzz {

// Which operators programs may call, and how often.
struct OperatorChoice {
  std::vector<Pattern> only{};  // Empty means all but LibTorch's internal operators.
  std::vector<Pattern> excluded{};
  std::vector<std::pair<Pattern, double>> weights{};  // Each match multiplies the default.

  bool allows(std::string_view name) const;
};

// A sample as a pattern for a node: its other arguments stay, and its tensors may be replaced.
struct Template {
  Node node;
  Tensors tensors{};  // One for each operand.
  Ints unused_outputs{};
  std::string nonsmooth{};
};

// An operator that programs can call.
class Operator {
 public:
  using MakeCases = std::function<std::vector<Case>(c10::ScalarType)>;

  Operator(const c10::OperatorHandle& handle, Traits traits, MakeCases make_cases);

  const c10::OperatorHandle& handle() const { return handle_; }
  const Traits& traits() const { return traits_; }

  // Whether it can be trusted to refuse shapes unlike its samples'. Internal operators leave that
  // to their callers, and read out of bounds instead.
  bool checks_shapes() const { return checks_shapes_; }

  // The templates for tensors of this kind: real, complex, or integral. They are made on first
  // use, which is tensor work.
  const std::vector<Template>& templates(c10::ScalarType dtype) const;

 private:
  c10::OperatorHandle handle_;
  Traits traits_;
  MakeCases make_cases_;
  bool checks_shapes_;
  mutable std::map<c10::ScalarType, std::vector<Template>> templates_;
};

// The names of the samples that a search found, for each operator that has no entry.
using Guesses = std::map<std::string, std::vector<std::string>>;

// The registry's operators and their in-place forms, ready to be drawn.
class Catalog {
 public:
  enum class Role : uint8_t { Compute, View, Write };

  // Does no tensor work. `registry` must outlive the catalog.
  Catalog(const Registry& registry, const Guesses& guesses, OperatorChoice choice);

  // Null if no operator has the role. Views count as `Compute` too.
  const Operator* draw(Role role, Random& random) const;

  const std::vector<Operator>& operators() const { return operators_; }
  const OperatorChoice& choice() const { return choice_; }

 private:
  struct Pool {
    std::vector<size_t> operators{};
    std::vector<double> running_weights{};
  };

  void add(const c10::OperatorHandle& handle, const Traits& traits, Operator::MakeCases make_cases);
  void fill_pools();

  OperatorChoice choice_;
  std::vector<Operator> operators_;
  std::array<Pool, 3> pools_;
};

}  // namespace cct::fuzz
