#pragma once

#include "run/worker_pool.h"
#include "search/origins.h"
#include "search/trial.h"

namespace cct {

// Note [Workers of a search]
// A search runs in a worker, and keeps there all that it has learned. It never calls the operator:
// a worker of its own does, which is sent each guess by name, and is replaced when it dies.
class Trials {
 public:
  Trials(const search::Origins& origins, Options options, PoolOptions pool);
  Trials(const Trials&) = delete;
  Trials& operator=(const Trials&) = delete;
  ~Trials();

  search::Outcome run(const std::string& name, search::Trial trial);
  search::Outcome run_metered(const std::string& name, search::Trial trial,
                              const search::Allowance& allowance);

  // What the check makes of it. That is not safe unless a trial has found it valid.
  Result check(const std::string& name, const Check& check);

  // Only a search in the caller's process has either: whether it has held back guesses that might
  // have ruined its device, and the crash that has.
  bool has_held_back() const { return has_held_back_; }
  const std::optional<Result>& loss() const { return loss_; }

  // The end of a worker that runs it alone, with its stack. Nothing if the worker lives.
  std::optional<Result> death_of(const std::string& name);

 private:
  struct Request;

  Case requested_guess();
  std::optional<std::string> why_not_made(const Case& guess, c10::Device device);
  void serve(Worker& worker);
  search::Outcome outcome_of(const Case& guess) const;
  void start_afresh();
  UnitOutput ask(const std::string& name);

  const search::Origins* origins_;
  Options options_;
  PoolOptions pool_;
  Request* request_;  // In memory that the workers share.
  std::optional<WorkerPool> workers_;

  // Only a worker changes these.
  bool is_silent_ = false;
  bool has_held_back_ = false;
  std::optional<Result> loss_;
  std::optional<Case> tried_on_meta_;  // Its real trial comes next, on the same tensors.
};

// A fork takes along no device, and none of the threads that autograd starts for devices.
bool can_work_in_a_fork(const std::string& device);

// The options for a pool whose workers each hold a `Trials`, which enforces the limits.
PoolOptions for_searchers(PoolOptions pool);

}  // namespace cct
