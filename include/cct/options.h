#pragma once

#include <cct/subject.h>

#include <cstdint>
#include <functional>
#include <iosfwd>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace cct {

/// Two numbers are close when |actual - expected| <= atol + rtol * |expected|.
struct Tolerance {
  double rtol = 0;
  double atol = 0;
};

struct Options {
  /// The checks that `cct::check` runs, or the groups "compliance", "subclass" and "all". Empty
  /// means the default ones, or those of the subclass that `settings` names.
  std::vector<std::string> checks{};
  uint64_t seed = 0;
  /// The default checks pass what is within it, as well as what rounding explains. Against a
  /// reference, a compiler or a device, it alone decides.
  std::optional<Tolerance> tolerance{};

  /// What the subject is meant to compute, on the same arguments. The check `reference` is then one
  /// of the default ones. `function_subject` and `operator_subject` make one.
  SubjectPtr reference{};
  /// Whether the subject is held to its reference on other inputs than the given ones too.
  bool search = true;

  static constexpr int64_t kDefaultMaxPermutations = 4096;
  /// A sample with more permutations than this gets a covering set of them.
  int64_t max_permutations = kDefaultMaxPermutations;
  /// Scales the work that a check spends on a large model, of whose parameters it samples some.
  /// Zero lifts the bound.
  double effort = 1;
  /// "any", or "wrong" for fragile findings to be expected failures.
  std::string fail_on = "any";
  /// Whether a fault that one of PyTorch's own calls shows alone fails the subject that makes it.
  bool fail_on_pytorch = false;
  /// Runs this permutation alone: an element of `Finding::examples`.
  std::string permutation{};
  /// Adds the rules for subclasses that ask for more: DTensor, vmap and FakeTensor.
  bool strict = false;
  /// Tries each finding under real vmap and functionalization.
  bool confirm = false;
  /// Whether findings get stacks, notes and fixes. The fuzzer turns it off while it shrinks.
  bool explain = true;
  /// Raises SIGTRAP at each violation, for a debugger.
  bool trap = false;
  /// Where to print every dispatched call.
  std::ostream* trace = nullptr;

  /// The values of the flags that checks declare (`Check::flags`), by name without the dashes.
  /// A switch is "true" or "false". A key that none of the chosen checks declares is refused.
  std::map<std::string, std::string, std::less<>> settings{};
};

}  // namespace cct
