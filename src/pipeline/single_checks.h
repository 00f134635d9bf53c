#pragma once

#include <set>

#include "pipeline/conclusions.h"

namespace cct {

// A run of one check on one entry at a time, for a front that makes a test of each such pair. One
// worker serves them all.
class SingleChecks {
 public:
  // Throws if the session's flags cannot work.
  explicit SingleChecks(Session& session);

  // The registry's, in its order.
  const std::vector<Target>& targets() const { return targets_; }

  // Gives the session the results.
  void run(size_t target, const Check& check, const Rerun& rerun);

 private:
  void search(size_t target);
  RawResults raw_results(size_t target, const Check& check);
  std::vector<const Check*> add_witnesses(size_t target, const Check& check, RawResults& raw);
  void work(size_t unit, Worker& worker);
  void replace_worker();

  Session* session_;
  Expansion expansion_;
  std::vector<Target> targets_;
  std::set<size_t> searched_;
  std::vector<const Check*> every_check_;  // A unit is a target and any of these, tested or not.
  std::set<const Check*> validated_;       // By the worker.
  std::optional<WorkerPool> pool_;
};

}  // namespace cct
