#include "run/worker.h"

#include <malloc.h>
#include <sys/socket.h>
#include <unistd.h>

#include <cerrno>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <exception>
#include <fstream>
#include <iostream>

#include "base/python.h"
#include "base/text.h"
#include "exec/threads.h"
#include "subject/checks.h"
#include "subject/codec.h"

namespace cct {
namespace {

std::string current_exception_message() {
  try {
    throw;
  } catch (const std::exception& error) {
    return message_of(error);
  } catch (...) {
    return "an exception that is not a std::exception";
  }
}

Result run_item(const ItemName& name, absl::FunctionRef<Result()> item) {
  const StackBase base;
  const auto start = std::chrono::steady_clock::now();
  Result result;
  try {
    result = item();
  } catch (...) {
    result = verdict_because(Verdict::Error, current_exception_message());
  }
  result.seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  return named(std::move(result), name);
}

// Returns the result of an exception from outside the unit's items, if there is one.
std::optional<Result> run_unit(size_t unit, const WorkerPool::Work& work, Worker& worker) {
  const std::string name = "unit " + std::to_string(unit);
  worker.preparing({.name = name, .op = name, .check = "setup"});
  try {
    work(unit, worker);
    return std::nullopt;
  } catch (...) {
    return verdict_because(Verdict::Error, current_exception_message());
  }
}

class LocalWorker final : public Worker {
 public:
  UnitOutput complete(size_t unit, const WorkerPool::Work& work) {
    output_.unit = unit;
    if (std::optional<Result> failure = run_unit(unit, work, *this)) {
      output_.results.push_back(named(*std::move(failure), preparation_.view()));
    }
    return std::move(output_);
  }

  void run(const ItemName& name, absl::FunctionRef<Result()> item) override {
    if (InterruptScope::signal() == 0) output_.results.push_back(run_item(name, item));
  }
  void preparing(const ItemName& name) override { preparation_.assign(name); }
  void give_up(const std::string& cause) override { throw std::runtime_error(cause); }
  void send(std::string_view message) override { output_.messages.emplace_back(message); }

 private:
  UnitOutput output_;
  StoredName preparation_;
};

class ForkedWorker final : public Worker {
 public:
  ForkedWorker(int socket, BlackBox& box) : socket_(socket), box_(&box) {}

  void complete(const Assignment& assignment, const WorkerPool::Work& work) {
    skip_ = assignment.skip;
    next_item_ = 0;
    if (std::optional<Result> failure = run_unit(assignment.unit, work, *this)) {
      write(encode(named(*std::move(failure), box_->preparation_name.view())));
    }
    std::cout.flush();
    std::fflush(nullptr);
    write(encode(Packet::UnitDone, ""));
    box_->outbox.flush(socket_);
  }

  void run(const ItemName& name, absl::FunctionRef<Result()> item) override {
    const uint64_t number = next_item_++;
    if (number < skip_) return;
    box_->item_name.assign(name);
    box_->item = number;
    restart_clock();
    box_->in_item = true;
    const Result result = run_item(name, item);
    write(encode(result));
    if (result.verdict == Verdict::Crash) _exit(1);
    restart_clock();
    box_->in_item = false;
    box_->fresh = false;
  }

  void preparing(const ItemName& name) override {
    box_->preparation_name.assign(name);
    restart_clock();
  }

  void give_up(const std::string& cause) override {
    box_->uncaught.assign(cause);
    _exit(1);
  }

  void send(std::string_view message) override { write(encode(Packet::Message, message)); }

  // Safe in a signal handler.
  void record_stack() const {
    if (box_->depth == 0) box_->depth = capture_stack(box_->stack.data(), box_->stack.size());
  }

  [[noreturn]] void die_of_signal(int signal) const {
    box_->signal = signal;
    record_stack();
    record_python_frames();
    _exit(1);
  }

  // A rule that was broken inside `noexcept` code is a finding, and not a crash.
  [[noreturn]] void terminate() {
    record_stack();
    if (std::current_exception()) box_->uncaught.assign(current_exception_message());
    if (box_->in_item) {
      if (std::optional<Result> result = interrupted_result()) {
        write(encode(named(*std::move(result), box_->item_name.view())));
      }
    }
    die_of_signal(SIGABRT);
  }

 private:
  // Not safe in a signal handler, so it comes last. If it crashes or hangs, only they are lost.
  void record_python_frames() const {
    if (python() == nullptr) return;
    std::signal(SIGALRM, SIG_DFL);
    alarm(2);
    box_->python_frames.assign(to_bytes(to_json(python()->frames())));
  }

  void write(std::string_view bytes) const { box_->outbox.write(socket_, bytes); }

  void restart_clock() const {
    box_->crumbs.phase[0] = box_->crumbs.permutation[0] = '\0';
    ++box_->step;
  }

  int socket_;
  BlackBox* box_;
  uint64_t skip_ = 0;
  uint64_t next_item_ = 0;
};

ForkedWorker* this_worker = nullptr;

void catch_fatal_signals() {
  // A stack overflow leaves no room for a handler.
  static std::array<char, size_t{256} * 1024> spare_stack;
  const stack_t stack{.ss_sp = spare_stack.data(), .ss_flags = 0, .ss_size = spare_stack.size()};
  sigaltstack(&stack, nullptr);

  struct sigaction action{};
  action.sa_handler = [](int signal) { this_worker->die_of_signal(signal); };
  action.sa_flags = SA_ONSTACK | SA_RESETHAND;
  for (const int signal : {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGABRT, SIGTRAP, kStopSignal}) {
    sigaction(signal, &action, nullptr);
  }
  std::signal(SIGINT, SIG_DFL);
  std::signal(SIGTERM, SIG_DFL);
}

void prepare_for_the_worst(ForkedWorker& worker) {
  this_worker = &worker;
  catch_fatal_signals();
  std::set_terminate([] { this_worker->terminate(); });
  on_exit(
      [](int status, void* /*unused*/) {
        this_worker->record_stack();
        _exit(status);
      },
      nullptr);
  // Should the machine run out of memory before the cap is reached, let it be a worker that dies.
  std::ofstream("/proc/self/oom_score_adj") << 1000;
}

}  // namespace

void serve(int socket, BlackBox& box, const WorkerPool::Work& work) {
  const StackBase base;
  ForkedWorker worker(socket, box);
  prepare_for_the_worst(worker);
  leave_breadcrumbs_in(&box.crumbs);
  keep_to_one_thread();
  // Without jemalloc, aligned tensor allocations keep making glibc merge its fast bins, which costs
  // more than they save.
  mallopt(M_MXFAST, 0);
  for (;;) {
    Assignment assignment;
    const ssize_t size = recv(socket, &assignment, sizeof assignment, MSG_WAITALL);
    if (size < 0 && errno == EINTR) continue;
    if (size != sizeof assignment) _exit(0);  // Without LibTorch's slow static destructors.
    worker.complete(assignment, work);
  }
}

UnitOutput run_in_process(size_t unit, const WorkerPool::Work& work) {
  return LocalWorker().complete(unit, work);
}

}  // namespace cct
