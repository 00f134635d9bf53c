#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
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
std::optional<Verdict> parse_verdict(std::string_view name);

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
  std::string rule{};     ///< A stable name, such as "inplace_into_plain".
  std::string message{};  ///< What happened, in a sentence.
  std::string at{};       ///< The offending call, or the value that differs.
  std::string phase{};    ///< "forward", "backward", "double_backward", "forward_ad" or a stage.
  std::string node{};     ///< The autograd or graph node, if there is one.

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
  std::string rerun{};     ///< A shell command that runs this sample alone.
  std::string expected{};  ///< The reason given by the expectation that matched, if one did.

  bool operator==(const Finding&) const = default;
};

/// What one check made of one sample.
struct Result {
  std::string name{};  ///< The case: an entry's sample in one dtype, or a line of a case file.
  std::string op{};    ///< The subject's name.
  std::string check{};
  Verdict verdict = Verdict::Pass;
  std::string reason{};  ///< Why, for every verdict that findings do not explain.

  std::vector<std::string> slots{};  ///< The tensors that were permuted.
  int64_t permutations = 0;          ///< How many were judged, the all-plain one included.
  int64_t left_out = 0;              ///< How many no caller could legally make.
  bool exhaustive = true;

  std::vector<Finding> findings{};
  std::vector<std::string> operators{};  ///< For a program, the operators that it calls.
  double seconds = 0;  ///< How long a worker took over it. Zero where nothing timed it.

  bool operator==(const Result&) const = default;
};

/// The result as the command line prints it.
std::string to_string(const Result& result);
std::ostream& operator<<(std::ostream& out, const Result& result);

}  // namespace cct
