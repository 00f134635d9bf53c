#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

#include <chrono>
#include <set>

#include "search/origins.h"
#include "search/shrink.h"
#include "search/trial.h"

namespace cct::search {

// Runs a trial of the sketch of this name, in a process that may die of it.
using RunTrial = std::function<Outcome(const std::string& name, Trial trial)>;

// The search's way to the operator. It keeps the budget, and sorts out the accidents.
class Attempts {
 public:
  Attempts(const Origins& origins, RunTrial run_trial, std::optional<c10::ScalarType> dtype);

  const Origins& origins() const { return *origins_; }
  std::optional<c10::ScalarType> dtype() const { return dtype_; }

  // The budget is of work, which is counted and not timed. A refused call costs 1.
  void allow(double work);
  void allow_for(double seconds);  // Whatever work that takes.
  bool is_spent() const;
  double work_left() const { return work_left_; }

  // Makes constants of the tensors that the operator gives no gradient, if it may do so.
  Outcome run(Sketch& sketch);
  // The same, but nothing if the sketch has been tried, or is not worth trying.
  std::optional<Attempt> run_if_new(Sketch sketch);

  // For a valid one, which is about to be kept.
  bool overruns_on_a_closer_look(const Sketch& sketch);

  // As `shrink`, with a trial of each candidate.
  using Judge = absl::FunctionRef<bool(const Attempt&)>;
  Attempt plainest(Attempt best, const Sketch& plain, Goal goal, Judge is_as_good);

  size_t count() const { return count_; }
  size_t deaths() const { return deaths_; }

  // The arguments whose sizes the operator has been seen to take on trust.
  const std::set<size_t>& trusted() const { return trusted_; }

  // The first accident that is the operator's fault, and the first that a guess may have caused by
  // breaking a precondition.
  const Attempt* fault() const;
  const Attempt* broken_precondition() const;

 private:
  Outcome run_once(const Sketch& sketch);
  bool is_trusting() const { return !trusted_.empty(); }
  bool is_deadly(const Sketch& sketch, std::string_view name) const;
  void sort_out(const Sketch& sketch, const Outcome& outcome);
  bool checks_every_size(const Sketch& sketch);
  bool survives_other_indices(const Sketch& sketch);

  const Origins* origins_;
  RunTrial run_trial_;
  std::optional<c10::ScalarType> dtype_;

  double work_left_ = 0;
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  std::chrono::duration<double> time_allowed_{0};
  absl::flat_hash_set<uint64_t> tried_;
  struct Record {
    size_t trials = 0;
    size_t deaths = 0;
  };
  absl::flat_hash_map<std::string, Record> records_;  // By suspect.
  size_t repeats_in_a_row_ = 0;
  bool has_got_in_ = false;
  size_t count_ = 0;
  size_t deaths_ = 0;

  enum class Meta : uint8_t { Useless, Unproven, Proven };
  Meta meta_;
  size_t refusals_by_meta_ = 0;
  std::set<size_t> trusted_;

  std::optional<Attempt> fault_;
  std::optional<Attempt> doubtful_death_;  // A fault, unless the operator is trusting.
  std::optional<Attempt> precondition_;
};

}  // namespace cct::search
