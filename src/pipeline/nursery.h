#pragma once

#include "run/worker_pool.h"

namespace cct {

// Runs tests for a process that goes on to do tensor work of its own. No fork survives the threads
// of a device, so they start their workers from a copy of it that was made before there were any.
class Nursery {
 public:
  using RunTest = std::function<std::vector<Result>(size_t number)>;

  Nursery(const PoolOptions& options, RunTest run_test);

  // Makes the copy, unless there is one.
  void open();

  std::vector<Result> run(size_t number);

 private:
  WorkerPool copy_;
};

}  // namespace cct
