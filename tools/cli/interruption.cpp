#include "interruption.h"

#include <unistd.h>

#include <chrono>
#include <csignal>
#include <thread>

#include "pipeline/last_resort.h"
#include "run/worker_pool.h"

namespace cct::cli {
namespace {

constexpr int kExitSignalled = 128;  // Plus the signal, as shells have it.
constexpr std::chrono::milliseconds kTick(100);
constexpr std::chrono::seconds kGrace(2);

void mask_interruptions(int how) {
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGINT);
  sigaddset(&signals, SIGTERM);
  pthread_sigmask(how, &signals, nullptr);
}

}  // namespace

void defer_interruptions() { mask_interruptions(SIG_BLOCK); }

void watch_for_interruptions() {
  static const InterruptScope scope;
  // It holds no lock while it waits, so workers can still be forked.
  std::thread([] {
    while (InterruptScope::signal() == 0) std::this_thread::sleep_for(kTick);
    std::this_thread::sleep_for(kGrace);
    std::signal(SIGINT, SIG_DFL);  // Should even the reports be stuck, on a full pipe.
    exit_if_interrupted();
  }).detach();
  mask_interruptions(SIG_UNBLOCK);
}

void exit_if_interrupted() {
  const int signal = InterruptScope::signal();
  if (signal == 0) return;
  const auto held = hold_reports();
  take_last_resort();
  _exit(kExitSignalled + signal);
}

}  // namespace cct::cli
