#pragma once

#include <sys/types.h>

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "run/channel.h"
#include "run/worker_pool.h"

namespace cct {

// The parent's handle on one forked worker. Destroying it kills the worker.
class WorkerProcess {
 public:
  // The child closes `foreign_sockets`.
  WorkerProcess(const PoolOptions& options, const WorkerPool::Work& work,
                const std::vector<int>& foreign_sockets);
  WorkerProcess(const WorkerProcess&) = delete;
  WorkerProcess& operator=(const WorkerProcess&) = delete;
  ~WorkerProcess();

  enum class Status : uint8_t { Working, Done, Died };

  // Starts a unit, or resumes it after the results that `output` has.
  void assign(UnitOutput output);
  bool busy() const { return output_.has_value(); }
  bool alive() const { return pid_ > 0; }
  // Whether it is dead, or has done all the units that one worker may.
  bool spent() const;
  int socket() const { return socket_; }

  ItemName running() const {
    return (box_->in_item ? box_->item_name : box_->preparation_name).view();
  }

  // Takes what has arrived. A death is given its result, and is `Done` if that ends the unit.
  Status read();

  // Stops the worker if it has gone past a limit, now that `seconds` more have passed.
  Status enforce_limits(double seconds);

  // Kills the worker, and does not wait for it.
  void dismiss() const;

  // Kills the worker, and keeps the results that it had finished.
  void abandon();

  UnitOutput take_output();

 private:
  enum class Limit : uint8_t { None, Time, Memory, Stall };

  // Returns false once the worker has closed its end.
  bool receive();
  bool has_stalled(double seconds);
  void stop();
  void reap();
  bool salvage();
  Status bury(Limit limit);
  Result post_mortem(Limit limit) const;

  PoolOptions options_;
  BlackBox* box_ = nullptr;
  pid_t pid_ = 0;
  int socket_ = -1;
  int wait_status_ = 0;
  int64_t inherited_bytes_ = 0;

  size_t units_ = 0;
  std::optional<UnitOutput> output_;
  std::string stream_;
  uint64_t received_ = 0;
  uint64_t step_ = 0;
  double seconds_in_step_ = 0;

  bool lacks_threads_ = false;  // Whether the fork left any of the program's behind.
  std::string last_wait_;
  double seconds_waiting_ = 0;
};

}  // namespace cct
