#pragma once

#include <deque>

#include "pipeline/session.h"
#include "run/shrinking.h"

namespace cct {

inline constexpr TextFlag kRepro{
    .name = "repro",
    .value_name = "DIR",
    .help = "Write each failure as a case file, a GoogleTest source and a Python script"};

// A front's command that runs this result alone. The check is null if it is of making the samples.
using Rerun = std::function<std::string(const Result&, const Check*)>;

// What the workers have sent for one target.
struct RawResults {
  std::vector<Result> results{};
  bool has_gaps = false;  // Whether some of its cases could not be made or read.

  // An unreadable case goes to the session, as an input error.
  void add(std::vector<Result> more, Session& session);
};

// Makes the folder of --repro, if that is given. Throws if it cannot be written.
void prepare_for_reproducers(const Arguments& arguments);

// Turns raw results into what a user reads, the same for every front: it applies the expectations,
// shrinks what fails, and writes reproducers.
class Conclusions {
 public:
  Conclusions(Session& session, Job job, Rerun rerun);

  // Gives the session one target's results. `witnesses` are other checks, whose results among these
  // only show whether an expectation is stale. Keeps a reference to the target.
  void add(const Target& target, RawResults raw, std::span<const Check* const> witnesses = {});

  // Shrinks the failures and writes their reproducers. That comes after the run, when it is known
  // what was expected, and so that a crash gets one too.
  void follow_up();

 private:
  const Check* check_of(const Result& result) const;
  void annotate(const Target& target, std::span<Result> results) const;
  void publish(const Target& target, std::vector<Result> results);
  void note_smaller_samples(const Target& target, std::vector<Result>& results) const;
  void choose_what_to_shrink(const Target& target, std::vector<Result> results);
  void shrink();
  void write_reproducers();

  Session* session_;
  Job job_;
  Rerun rerun_;
  std::vector<Failures> to_shrink_;
  std::vector<Failures> to_reproduce_;
  std::deque<Target> with_shrunk_cases_;
};

}  // namespace cct
