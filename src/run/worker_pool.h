#pragma once

#include <absl/functional/function_ref.h>
#include <cct/result.h>

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "subject/options_table.h"

namespace cct {

// Note [Units and items]
// Work comes in numbered units, which are handed to forked workers as they fall idle. A unit is a
// function that calls `Worker::run` once for each of its items, in the same order every time. When
// an item takes its worker down, it gets a result that says so, and a fresh worker calls the
// function again with the items up to that one skipped. Workers inherit the parent's memory as it
// was when they forked, and the parent should do no tensor work.

struct PoolOptions {
  int jobs = 1;
  // For each item. Zero means no limit, here and below.
  double timeout_seconds = flags::kTimeout.fallback;
  int64_t memory_mb = flags::kMemory.fallback;  // What a worker may allocate.
  size_t units_per_worker = 0;                  // After so many, a fresh worker takes over.
  bool in_process = false;                      // No fork, and so no protection: for debuggers.
  bool owns_process = false;   // Whether that process is cct's own, with nothing else to run.
  bool show_warnings = false;  // LibTorch's, which a run of every operator has dozens of.
};

// The usual timeout on a device, where a first call may compile and tune its kernels.
inline constexpr double kSecondsOnADevice = 300;

PoolOptions read_pool_options(const Arguments& arguments);

// What a result is called, which must be known before the work in case that never returns.
struct ItemName {
  std::string_view name{};
  std::string_view op{};
  std::string_view check{};
  std::string_view entry{};
  std::string_view sample{};
  std::string_view dtype{};
  std::string_view variant{};
};

// What a unit's function talks to.
class Worker {
 public:
  virtual ~Worker() = default;

  // Runs one item, unless an earlier worker did, and sends its result. An exception becomes the
  // verdict `error`. The names that the result leaves empty are taken from `name`. After a `crash`,
  // such as the loss of a device, a fresh worker takes over.
  virtual void run(const ItemName& name, absl::FunctionRef<Result()> item) = 0;

  // Names the work that follows outside any item, such as making the samples, and restarts the
  // clock. If that work throws, crashes or hangs, the unit ends with one result of this name.
  virtual void preparing(const ItemName& name) = 0;

  // Ends that work as a crash would.
  virtual void give_up(const std::string& cause) = 0;

  // Sends any other bytes. Call it within an item, or a resumed unit sends them again.
  virtual void send(std::string_view message) = 0;
};

// The start of the reason of a `timeout` whose worker waited for a thread that the fork left
// behind.
inline constexpr std::string_view kStalledByFork = "the worker was waiting for a thread";

// What a unit sent, in order. A `crash` or `timeout` has one finding, of the rule of the same name,
// which holds the phase, the permutation and the stack.
struct UnitOutput {
  size_t unit = 0;
  std::vector<Result> results{};
  std::vector<std::string> messages{};
};

class WorkerPool {
 public:
  using Work = std::function<void(size_t unit, Worker& worker)>;
  // Returns false to stop the run.
  using Receive = std::function<bool(UnitOutput output)>;

  // Workers start when they are first needed, and last from one run to the next.
  WorkerPool(PoolOptions options, Work work);
  WorkerPool(const WorkerPool&) = delete;
  WorkerPool& operator=(const WorkerPool&) = delete;
  ~WorkerPool();

  // Runs units `begin` to `end - 1`. `receive` gets them in that order, whatever the number of
  // jobs. On SIGINT or SIGTERM (see `InterruptScope`) it gets whatever had finished, and the result
  // is false.
  bool run(size_t begin, size_t end, const Receive& receive);

  // Gives each such unit a worker that runs no other.
  void isolate(std::function<bool(size_t unit)> is_isolated);

  // Has `run` say, many times a second while it waits, what its first busy worker is doing.
  void watch(std::function<void(const ItemName&)> on_tick);

  // Runs one unit. Its output is empty or cut short after an interruption.
  UnitOutput run_one(size_t unit);

 private:
  class Supervisor;
  std::unique_ptr<Supervisor> supervisor_;
};

// Runs one unit in a worker of its own.
UnitOutput run_isolated(const PoolOptions& options, const std::function<void(Worker&)>& work);

// While this lives, SIGINT or SIGTERM ends `WorkerPool::run` and not the process.
class InterruptScope {
 public:
  InterruptScope();
  InterruptScope(const InterruptScope&) = delete;
  InterruptScope& operator=(const InterruptScope&) = delete;
  ~InterruptScope();

  // The signal that came, or 0.
  static int signal();
};

// The processors that this process may use.
int available_cores();

}  // namespace cct
