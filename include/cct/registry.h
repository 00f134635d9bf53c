#pragma once

#include <cct/options.h>
#include <cct/sample.h>
#include <cct/subject.h>

#include <deque>
#include <functional>
#include <optional>
#include <string>
#include <utility>
#include <vector>

namespace cct {

/// A known fault. It excuses the findings that match all of its fields, and makes the results in
/// its scope `unexpected_pass` once none of them shows it. Patterns are globs; `a,b` is either.
struct ExpectedFailure {
  std::string rule{};
  std::string reason{};  ///< The cause.
  std::string checks = "*";
  std::string samples = "*";  ///< A sample's variations (`name+strided`) go with it.
  std::string dtypes = "*";
  std::string variants = "*";   ///< "base", "inplace" or "out".
  std::string at = "*";         ///< Matches `Finding::at`.
  std::string node = "*";       ///< Matches `Finding::node`.
  std::string phase = "*";      ///< Matches `Finding::phase`.
  std::string message = "*";    ///< Matches `Finding::message`, or the reason of a verdict.
  std::string since{};          ///< The first LibTorch version that has the fault, as "2.9".
  std::string until{};          ///< The last one.
  std::string devices = "*";    ///< Matches the type of the device that `--device` names.
  std::string compilers = "*";  ///< Matches `--compiler`, whose default is "torchscript".
  /// Python replaces some of LibTorch's Meta kernels with its own, which have other faults.
  std::optional<bool> with_python{};  ///< Whether it holds only with Python, or only without.
};

/// How an operator's tensor arguments must be shaped.
enum class ShapeRule : uint8_t {
  Sampled,    ///< As in its samples.
  Any,        ///< One tensor of any shape.
  Broadcast,  ///< Tensors that broadcast together.
};

/// What a family helper knows of its operators, for the fuzzer.
struct Traits {
  ShapeRule shape = ShapeRule::Sampled;
  std::vector<Domain> domains{};  ///< One for each tensor operand, so its size is the arity.
};

/// Calls of an operator at which finite differences cannot agree with its formula.
struct Nonsmooth {
  std::string why{};
  std::function<bool(const Stack& args)> when{};  ///< Null for every call.
};

/// An entry as data.
struct OpInfo {
  std::string name{};
  std::string family{};
  /// Called when the entry is first used, since its operator may be loaded after it.
  std::function<SubjectPtr()> subject{};
  std::vector<std::function<void(SampleBuilder&)>> samples{};
  /// Empty means float32, float64 and, where the subject takes it, complex64.
  std::vector<c10::ScalarType> dtypes{};
  std::optional<Tolerance> tolerance{};
  std::vector<ExpectedFailure> expected_failures{};
  std::vector<Nonsmooth> nonsmooth{};
  std::vector<std::string> devices{};  ///< The device types that it runs on. Empty means all.
  std::string since{};                 ///< The first LibTorch version that has the operator.
  std::string until{};                 ///< The last one.
  Traits traits{};
  /// The LibTorch releases on which its expected failures were verified, as "2.8,2.14". On any
  /// other, one that does not show is not stale. Empty means all. See `CCT_VERIFIED_ON`.
  std::string verified_on{};
  SubjectPtr reference{};  ///< As in `Options`.
};

/// Fills in an entry. Each method returns the entry, so that calls chain.
class Entry {
 public:
  explicit Entry(OpInfo& info) : info_(&info) {}

  /// Adds samples. May be called more than once.
  Entry samples(std::function<void(SampleBuilder&)> make) const;
  Entry dtypes(std::vector<c10::ScalarType> dtypes) const;
  /// Short for float32 and float64.
  Entry real_only() const;
  Entry tolerance(Tolerance tolerance) const;
  /// Throws unless the failure names a rule and a reason.
  Entry expect(ExpectedFailure failure) const;
  /// Has gradcheck leave out the calls for which `when` holds, or all of them. That goes for the
  /// operator's calls from case files and `cct::check` too. May be called more than once.
  Entry nonsmooth(std::string why, std::function<bool(const Stack& args)> when = nullptr) const;
  Entry devices(std::vector<std::string> device_types) const;
  Entry since(std::string torch_version) const;
  Entry until(std::string torch_version) const;
  Entry traits(Traits traits) const;
  /// Holds the subject to another, or to a function or a lambda, that takes the same arguments: on
  /// the entry's samples, and on those that a search derives from the first.
  Entry reference(SubjectPtr reference) const;
  template <class Function>
    requires(!std::is_convertible_v<Function, SubjectPtr>)
  Entry reference(Function function) const {
    return reference(function_subject("the reference", std::move(function)));
  }

  const OpInfo& info() const { return *info_; }

 private:
  OpInfo* info_;
};

class Registry;

namespace detail {
/// Runs `add` on the global registry, and puts the entries that it adds in `family`. Returns true.
bool add_family(std::string family, void (*add)(Registry&), std::string_view verified_on);
}  // namespace detail

class Registry {
 public:
  /// The registry that `CCT_REGISTER` fills.
  static Registry& global();

  /// Adds an entry for a dispatcher operator. Throws if it has one already.
  Entry op(const std::string& name);
  /// Adds an entry for any other subject.
  Entry subject(SubjectPtr subject);
  /// Adds an entry for a function or a lambda.
  template <class Function>
  Entry function(std::string name, Function function,
                 std::vector<std::string> argument_names = {}) {
    return subject(
        function_subject(std::move(name), std::move(function), std::move(argument_names)));
  }

  /// Like `Entry::expect`, for the entry of this name, whether it is added before or after.
  void expect(const std::string& name, ExpectedFailure failure);

  const std::deque<OpInfo>& entries() const { return entries_; }
  const OpInfo* find(std::string_view name) const;

 private:
  friend bool detail::add_family(std::string family, void (*add)(Registry&),
                                 std::string_view verified_on);

  Entry add(std::string name, std::function<SubjectPtr()> subject);

  std::deque<OpInfo> entries_;
  std::map<std::string, OpInfo*, std::less<>> by_name_;
  std::map<std::string, OpInfo, std::less<>> awaited_;  // Only their expected failures.
  std::string family_ = "user";
};

}  // namespace cct

/// The `OpInfo::verified_on` of the entries that `CCT_REGISTER` adds. A build may define it.
#ifndef CCT_VERIFIED_ON
#define CCT_VERIFIED_ON ""
#endif

/// Defines a family of entries in the global registry:
///
///   CCT_REGISTER(indexing, registry) { registry.op("aten::gather").samples(...); }
// NOLINTBEGIN(bugprone-macro-parentheses): `registry` names a parameter.
#define CCT_REGISTER(family, registry)                                            \
  static void cct_register_##family(::cct::Registry& registry);                   \
  [[maybe_unused]] static const bool cct_registered_##family =                    \
      ::cct::detail::add_family(#family, cct_register_##family, CCT_VERIFIED_ON); \
  static void cct_register_##family(::cct::Registry& registry)
// NOLINTEND(bugprone-macro-parentheses)
