#pragma once

#include <csignal>

#include "run/channel.h"
#include "run/worker_pool.h"

// The worker's side of a pool.
namespace cct {

// Makes a worker record its stack and exit.
inline constexpr int kStopSignal = SIGUSR2;

// The whole life of a forked worker: runs the assignments that arrive on `socket`.
[[noreturn]] void serve(int socket, BlackBox& box, const WorkerPool::Work& work);

// Runs a unit in this process. It ends early on an interruption.
UnitOutput run_in_process(size_t unit, const WorkerPool::Work& work);

}  // namespace cct
