#pragma once

#include <cstdint>
#include <iosfwd>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

namespace cct {

enum class Verdict : uint8_t {
  Pass,
  Violation,
  ExpectedFailure,
  UnexpectedPass,
  NotApplicable,
  Inconclusive,
  Error,
  Crash,
  Timeout,
  Unchecked,
};

/// The verdict as reports spell it, such as "not_applicable".
std::string_view to_string(Verdict verdict);

/// Whether the verdict fails a run: a violation, unexpected pass, error, crash, timeout or
/// `unchecked`.
bool is_failure(Verdict verdict);

/// One stack frame. Without debug information only `function` is set.
struct Frame {
  std::string function{};
  std::string file{};
  int line = 0;
  std::string source{};  ///< The text of that line.

  bool operator==(const Frame&) const = default;
};

/// A further fact about a finding, such as where the plain tensor was made.
struct Note {
  std::string text{};
  std::vector<Frame> frames{};

  bool operator==(const Note&) const = default;
};

/// One cause of failure, however many permutations show it.
struct Finding {
  std::string rule{};  ///< A stable name, such as "inplace_into_plain".
  /// "wrong" if it bites in plain eager use, and otherwise "fragile". A check may leave it empty,
  /// and it is then set by the rule.
  std::string severity{};
  std::string breaks_under{};  ///< For a fragile one: "vmap", "torch.compile" and so on.
  std::string message{};       ///< What happened, in a sentence.
  std::string at{};            ///< The offending call, or the value that differs.
  std::string phase{};  ///< "forward", "backward", "double_backward", "forward_ad" or a stage.
  std::string node{};   ///< The autograd or graph node, if there is one.

  /// The smallest condition that explains it: these slots wrapped, and those plain.
  std::vector<std::string> wrapped{};
  std::vector<std::string> plain{};
  bool only_under_mode = false;  ///< Seen only when factory results are wrapped too.
  int64_t failing = 0;           ///< How many permutations show it.
  /// The first of those, simplest first. Each is one letter for each of `Result::slots` ('w' for
  /// wrapped, 'p' for plain), or "mode".
  std::vector<std::string> examples{};

  std::vector<Frame> frames{};  ///< Innermost first, from the offending call.
  std::vector<Note> notes{};
  std::string fix{};
  std::string rerun{};  ///< A shell command that runs this sample alone.
  /// Why it does not fail the run, if it does not: an expectation's reason, that it is PyTorch's
  /// own fault, or that only wrong findings fail.
  std::string expected{};

  bool operator==(const Finding&) const = default;
};

/// An expectation whose failure did not show.
struct StaleExpectation {
  std::string file{};  ///< Empty, like the next two, for one of a registry entry.
  int line = 0;
  std::string text{};                 ///< As it is written there.
  std::vector<std::string> checks{};  ///< Those under which it is stale.
  bool mended = false;                ///< Its cases ran. Otherwise it matches no case.

  bool operator==(const StaleExpectation&) const = default;
};

/// What one check made of one sample.
struct Result {
  std::string name{};  ///< The case: an entry's sample in one dtype, or a line of a case file.
  std::string op{};    ///< The subject's name.
  std::string check{};
  Verdict verdict = Verdict::Pass;
  std::string reason{};  ///< Why, for every verdict that findings do not explain.
  /// What a reader must know even if nothing fails, such as which part of a model was sampled.
  std::vector<std::string> caveats{};
  std::string candidate{};  ///< In a comparison, the name of what was held to the subject.

  std::vector<std::string> slots{};  ///< The tensors that were permuted.
  int64_t permutations = 0;          ///< How many were judged, the all-plain one included.
  int64_t left_out = 0;              ///< How many no caller could legally make.
  bool exhaustive = true;

  std::vector<Finding> findings{};
  std::vector<std::string> operators{};  ///< For a program, the operators that it calls.
  /// For a tensor subclass, the operators that it would have to support for every mix to run.
  std::vector<std::string> unsupported{};
  /// For a pass: the smallest relative error that it would have caught, were a whole tensor off by
  /// that. Zero where all values were the same.
  double resolution = 0;
  double seconds = 0;  ///< How long a worker took over it. Zero where nothing timed it.

  /// What the case is made of. Each is empty where it does not apply.
  std::string entry{};  ///< The registry entry.
  std::string sample{};
  std::string dtype{};
  std::string variant{};  ///< "base", "inplace" or "out".

  std::vector<StaleExpectation> stale{};  ///< What makes it an `unexpected_pass`.

  bool operator==(const Result&) const = default;
};

/// The result as the command line prints it.
std::string to_string(const Result& result);
std::ostream& operator<<(std::ostream& out, const Result& result);

// How each record above is written and read, in reports and between workers. A new member needs a
// line here and nothing else.
namespace detail {

enum Presence : uint8_t { kRequired, kAlways, kUnlessBlank };

template <class Member>
struct Field {
  constexpr Field(std::string_view its_key, Member its_member, Presence its_presence = kAlways)
      : key(its_key), member(its_member), presence(its_presence) {}

  std::string_view key;
  Member member;
  Presence presence;
};

template <class Record>
inline constexpr auto fields = nullptr;

template <>
inline constexpr auto fields<Frame> = std::tuple{
    Field("function", &Frame::function, kRequired),
    Field("file", &Frame::file, kUnlessBlank),
    Field("line", &Frame::line, kUnlessBlank),
    Field("source", &Frame::source, kUnlessBlank),
};

template <>
inline constexpr auto fields<Note> = std::tuple{
    Field("text", &Note::text, kRequired),
    Field("frames", &Note::frames),
};

template <>
inline constexpr auto fields<Finding> = std::tuple{
    Field("rule", &Finding::rule, kRequired),
    Field("severity", &Finding::severity, kUnlessBlank),
    Field("breaks_under", &Finding::breaks_under, kUnlessBlank),
    Field("message", &Finding::message),
    Field("wrapped", &Finding::wrapped),
    Field("plain", &Finding::plain),
    Field("at", &Finding::at),
    Field("phase", &Finding::phase),
    Field("node", &Finding::node),
    Field("only_under_mode", &Finding::only_under_mode),
    Field("failing", &Finding::failing),
    Field("examples", &Finding::examples),
    Field("frames", &Finding::frames),
    Field("notes", &Finding::notes),
    Field("fix", &Finding::fix, kUnlessBlank),
    Field("rerun", &Finding::rerun, kUnlessBlank),
    Field("expected", &Finding::expected, kUnlessBlank),
};

template <>
inline constexpr auto fields<StaleExpectation> = std::tuple{
    Field("file", &StaleExpectation::file, kUnlessBlank),
    Field("line", &StaleExpectation::line, kUnlessBlank),
    Field("text", &StaleExpectation::text, kUnlessBlank),
    Field("checks", &StaleExpectation::checks),
    Field("mended", &StaleExpectation::mended),
};

template <>
inline constexpr auto fields<Result> = std::tuple{
    Field("name", &Result::name, kRequired),
    Field("op", &Result::op, kRequired),
    Field("check", &Result::check, kRequired),
    Field("verdict", &Result::verdict, kRequired),
    Field("reason", &Result::reason, kUnlessBlank),
    Field("caveats", &Result::caveats, kUnlessBlank),
    Field("candidate", &Result::candidate, kUnlessBlank),
    Field("entry", &Result::entry, kUnlessBlank),
    Field("sample", &Result::sample, kUnlessBlank),
    Field("dtype", &Result::dtype, kUnlessBlank),
    Field("variant", &Result::variant, kUnlessBlank),
    Field("permutations", &Result::permutations),
    Field("exhaustive", &Result::exhaustive),
    Field("left_out", &Result::left_out, kUnlessBlank),
    Field("resolution", &Result::resolution, kUnlessBlank),
    Field("seconds", &Result::seconds, kUnlessBlank),
    Field("slots", &Result::slots, kUnlessBlank),
    Field("operators", &Result::operators, kUnlessBlank),
    Field("unsupported", &Result::unsupported, kUnlessBlank),
    Field("stale", &Result::stale, kUnlessBlank),
    Field("findings", &Result::findings),
};

}  // namespace detail
}  // namespace cct
