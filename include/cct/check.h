#pragma once

#include <cct/options.h>
#include <cct/result.h>
#include <cct/sample.h>
#include <cct/subject.h>

#include <memory>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

namespace cct {

/// Judges one subject on one sample. Implement it and call `register_check` to add your own.
class Check {
 public:
  /// A command-line flag whose value arrives in `Options::settings`.
  struct Flag {
    std::string name{};
    std::string value_name{};  ///< Empty for a switch, whose value is "true".
    std::string help{};
    /// Whether the check looks at less when it is given, so that no expectation is then stale.
    bool lessens = false;
  };

  /// A rule that the check's findings may name.
  struct Rule {
    std::string name{};
    std::string description{};
  };

  virtual ~Check() = default;

  virtual std::string name() const = 0;
  virtual std::vector<Flag> flags() const { return {}; }
  virtual std::vector<Rule> rules() const { return {}; }

  /// Throws if the options cannot work, as with a missing device. Called once before a run.
  virtual void validate(const Options& /*options*/) const {}

  /// Whether it has nothing to say of a sample in which no tensor requires grad.
  virtual bool needs_gradients() const { return false; }

  /// Whether it applies to every subject. One whose samples it all declines is then `unchecked`.
  virtual bool always_applies(const Options& /*options*/) const { return false; }

  /// The caller fills in the result's `name`, `op` and `check`.
  virtual Result run(const Subject& subject, const Sample& sample,
                     const Options& options) const = 0;

  /// C++ statements that a reproducer needs, to set a `cct::Options options` up for this check.
  virtual std::vector<std::string> reproducer_lines(const Options& options) const;
};

/// Returns true, so that it can initialize a static. Throws if the name is taken.
bool register_check(std::unique_ptr<Check> check);

/// Runs `options.checks` in this process and joins what they say. The verdict is the worst of
/// theirs, and `not_applicable` only when none applied. One that cannot conclude is `unchecked`.
Result check(const Subject& subject, const Sample& sample, const Options& options = {});

/// Checks an operator, by name, or any function or lambda, on these arguments:
///
///   cct::check(options, "aten::gather", x, 1, index)
///   cct::check(options, [](at::Tensor x) { return Square::apply(x); }, x)
template <class Target, class... Args>
Result check(const Options& options, Target target, Args&&... args) {
  SubjectPtr subject;
  if constexpr (std::is_convertible_v<Target, std::string_view>) {
    subject = operator_subject(target);
  } else if constexpr (std::is_convertible_v<Target, SubjectPtr>) {
    subject = std::move(target);
  } else if constexpr (requires { std::function(target); }) {
    subject = function_subject("callable", std::move(target));
  } else {  // A generic lambda, which takes the arguments' own types.
    subject = function_subject(
        "callable", [target](std::decay_t<Args>... unboxed) mutable { return target(unboxed...); });
  }
  return check(*subject, make_sample(*subject, "", {Argument(std::forward<Args>(args))...}),
               options);
}

/// The same, with the default options.
template <class Target, class... Args>
  requires(!std::is_same_v<Target, Options> && !std::is_base_of_v<Subject, Target>)
Result check(const Target& target, Args&&... args) {
  return check(Options{}, target, std::forward<Args>(args)...);
}

}  // namespace cct
