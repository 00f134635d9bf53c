#include "run/worker_pool.h"

#include <absl/cleanup/cleanup.h>
#include <c10/util/Exception.h>
#include <poll.h>
#include <sched.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <csignal>
#include <map>

#include "exec/quiet.h"
#include "run/worker.h"
#include "run/worker_process.h"
#include "subject/settings.h"

namespace cct {
namespace {

using Clock = std::chrono::steady_clock;

constexpr std::chrono::milliseconds kTick(25);  // How often limits are enforced.
// Time for which the parent was held up, as by Ctrl-Z or a pager, is not held against a worker.
constexpr std::chrono::duration<double> kLongestTick(0.5);

std::atomic<int> interrupting_signal = 0;
int interrupt_scopes = 0;
struct sigaction outer_sigint;
struct sigaction outer_sigterm;

}  // namespace

class WorkerPool::Supervisor {
 public:
  Supervisor(PoolOptions options, Work work) : options_(options), work_(std::move(work)) {}
  Supervisor(const Supervisor&) = delete;
  Supervisor& operator=(const Supervisor&) = delete;

  // Each takes a while to give up its memory, which they can do side by side.
  ~Supervisor() {
    for (const Process& worker : workers_) worker->dismiss();
  }

  bool run(size_t begin, size_t end, const Receive& receive) {
    std::optional<Quiet> for_workers_too;
    if (!options_.show_warnings) for_workers_too.emplace();
    if (options_.in_process) {
      for (size_t unit = begin; unit < end && InterruptScope::signal() == 0; ++unit) {
        if (!receive(run_in_process(unit, work_))) break;
      }
      return InterruptScope::signal() == 0;
    }

    const absl::Cleanup drop_unwanted_work = [this] {
      std::erase_if(workers_, [](const auto& worker) { return worker->busy(); });
      finished_.clear();
    };
    next_unit_ = begin;
    last_tick_ = Clock::now();
    for (size_t due = begin; due < end;) {
      if (InterruptScope::signal() != 0) {
        deliver_what_finished(receive);
        return false;
      }
      hand_out(end);
      if (auto node = finished_.extract(due)) {
        if (!receive(std::move(node.mapped()))) break;
        ++due;
      } else {
        wait();
      }
    }
    return true;
  }

  std::function<void(const ItemName&)> on_tick;
  std::function<bool(size_t unit)> is_isolated = [](size_t /*unit*/) { return false; };

 private:
  using Process = std::unique_ptr<WorkerProcess>;

  Process start_worker(size_t first_unit) const {
    PoolOptions options = options_;
    if (is_isolated(first_unit)) options.units_per_worker = 1;
    std::vector<int> sockets;
    sockets.reserve(workers_.size());
    for (const Process& worker : workers_) sockets.push_back(worker->socket());
    return std::make_unique<WorkerProcess>(options, work_, sockets);
  }

  void hand_out(size_t end) {
    std::erase_if(workers_, [](const Process& worker) { return worker->spent(); });
    while (next_unit_ < end &&
           std::ranges::count_if(workers_, &WorkerProcess::busy) < std::max(options_.jobs, 1)) {
      auto idle = std::ranges::find_if_not(workers_, &WorkerProcess::busy);
      if (idle == workers_.end() || is_isolated(next_unit_))
        idle = workers_.insert(workers_.end(), start_worker(next_unit_));
      (*idle)->assign({.unit = next_unit_++});
    }
  }

  void wait() {
    std::vector<pollfd> sockets;
    sockets.reserve(workers_.size());
    for (const Process& worker : workers_) {
      sockets.push_back(
          {.fd = worker->busy() ? worker->socket() : -1, .events = POLLIN, .revents = 0});
    }
    poll(sockets.data(), sockets.size(), kTick.count());
    // The signal may have reached the workers too, and such a death is no crash.
    if (InterruptScope::signal() != 0) return;
    for (size_t i = 0; i < workers_.size(); ++i) {
      if (sockets[i].revents != 0) follow_up(workers_[i], workers_[i]->read());
    }

    const std::chrono::duration<double> elapsed = Clock::now() - last_tick_;
    if (elapsed < kTick) return;
    last_tick_ = Clock::now();
    const auto busy = std::ranges::find_if(workers_, &WorkerProcess::busy);
    if (on_tick && busy != workers_.end()) on_tick((*busy)->running());
    for (Process& worker : workers_) {
      if (worker->busy()) {
        follow_up(worker, worker->enforce_limits(std::min(elapsed, kLongestTick).count()));
      }
    }
  }

  void follow_up(Process& worker, WorkerProcess::Status status) {
    if (status == WorkerProcess::Status::Done) {
      finish(*worker);
    } else if (status == WorkerProcess::Status::Died) {
      UnitOutput so_far = worker->take_output();
      worker = start_worker(so_far.unit);
      worker->assign(std::move(so_far));
    }
  }

  void finish(WorkerProcess& worker) {
    UnitOutput output = worker.take_output();
    const size_t unit = output.unit;
    finished_.emplace(unit, std::move(output));
  }

  void deliver_what_finished(const Receive& receive) {
    for (const Process& worker : workers_) {
      if (!worker->busy()) continue;
      worker->abandon();
      finish(*worker);
    }
    workers_.clear();
    for (auto& [unit, output] : finished_) {
      if (!receive(std::move(output))) break;
    }
  }

  PoolOptions options_;
  Work work_;
  std::vector<Process> workers_;
  std::map<size_t, UnitOutput> finished_;  // Waiting for their turn.
  size_t next_unit_ = 0;
  Clock::time_point last_tick_;
};

WorkerPool::WorkerPool(PoolOptions options, Work work)
    : supervisor_(std::make_unique<Supervisor>(options, std::move(work))) {}

WorkerPool::~WorkerPool() = default;

bool WorkerPool::run(size_t begin, size_t end, const Receive& receive) {
  return supervisor_->run(begin, end, receive);
}

void WorkerPool::isolate(std::function<bool(size_t unit)> is_isolated) {
  supervisor_->is_isolated = std::move(is_isolated);
}

void WorkerPool::watch(std::function<void(const ItemName&)> on_tick) {
  supervisor_->on_tick = std::move(on_tick);
}

UnitOutput WorkerPool::run_one(size_t unit) {
  UnitOutput only;
  run(unit, unit + 1, [&](UnitOutput output) {
    only = std::move(output);
    return true;
  });
  return only;
}

UnitOutput run_isolated(const PoolOptions& options, const std::function<void(Worker&)>& work) {
  return WorkerPool(options, [&](size_t /*unit*/, Worker& worker) { work(worker); }).run_one(0);
}

InterruptScope::InterruptScope() {
  if (interrupt_scopes++ > 0) return;
  struct sigaction action{};
  action.sa_handler = [](int signal) { interrupting_signal = signal; };
  action.sa_flags = SA_RESTART;  // The handler stays, since `timeout` sends its signal twice.
  sigaction(SIGINT, &action, &outer_sigint);
  sigaction(SIGTERM, &action, &outer_sigterm);
}

InterruptScope::~InterruptScope() {
  if (--interrupt_scopes > 0) return;
  sigaction(SIGINT, &outer_sigint, nullptr);
  sigaction(SIGTERM, &outer_sigterm, nullptr);
  interrupting_signal = 0;
}

int InterruptScope::signal() { return interrupting_signal; }

int available_cores() {
  cpu_set_t cores;
  return sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : 1;
}

PoolOptions read_pool_options(const Arguments& arguments) {
  using namespace flags;
  const bool traces = arguments.has(kTrace);
  // Each worker takes a context on the device, and they take turns there.
  constexpr int kJobsOnDevice = 4;
  const bool is_on_a_device = !device_of_samples(arguments.get(kDevice)).empty();
  const int usual_jobs =
      is_on_a_device ? std::min(available_cores(), kJobsOnDevice) : available_cores();
  PoolOptions pool{.jobs = arguments.has(kJobs) ? arguments.get(kJobs) : usual_jobs,
                   .timeout_seconds = is_on_a_device && !arguments.has(kTimeout)
                                          ? kSecondsOnADevice
                                          : arguments.get(kTimeout),
                   .memory_mb = arguments.get(kMemory),
                   .in_process = arguments.has(kInProcess) || arguments.has(kBreak)};
  // Or the traces would interleave.
  if (traces && std::exchange(pool.jobs, 1) > 1) {
    arguments.refuse_any({kJobs}, "with --trace, which uses one worker");
  }
  if (pool.in_process) {
    const std::string cause = arguments.spell(arguments.has(kBreak) ? kBreak : kInProcess);
    arguments.refuse_any({kJobs, kTimeout, kMemory}, "with " + cause + ", which uses no workers");
  }
  pool.show_warnings = traces || pool.in_process;
  return pool;
}

}  // namespace cct
