#pragma once

#include "run/worker_pool.h"

namespace cct {

// A pool for a process that goes on to do tensor work of its own. No fork survives the threads of a
// device, so its workers come from a copy of the process that was made before there were any.
class Nursery {
 public:
  Nursery(PoolOptions options, WorkerPool::Work work);

  // Makes the copy, unless there is one.
  void open();

  std::vector<Result> run(size_t unit);

 private:
  void relay(size_t unit, Worker& parent);

  WorkerPool workers_;  // Only the copy runs it.
  WorkerPool copy_;
};

}  // namespace cct
