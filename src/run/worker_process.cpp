#include "run/worker_process.h"

#include <absl/strings/str_cat.h>
#include <absl/strings/strip.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <chrono>
#include <cstring>
#include <fstream>
#include <iostream>
#include <mutex>
#include <system_error>
#include <thread>

#include "base/json_text.h"
#include "base/python.h"
#include "run/worker.h"
#include "subject/advice.h"
#include "subject/codec.h"

namespace cct {
namespace {

constexpr int kMillisecondsToRecordStack = 1000;
constexpr double kSecondsOfAStall = 2;

bool was_forked_from_threads = false;

[[noreturn]] void fail_to_start() {
  throw std::system_error(errno, std::generic_category(), "cannot start a worker");
}

// Resident memory that no file backs. A limit on address space would break CUDA and the
// sanitizers, and would make an allocation throw where the operator could swallow it.
int64_t allocated_bytes(pid_t pid) {
  int64_t size = 0;
  int64_t resident = 0;
  int64_t shared = 0;
  std::ifstream(absl::StrCat("/proc/", pid, "/statm")) >> size >> resident >> shared;
  return (resident - shared) * sysconf(_SC_PAGESIZE);
}

// Leaves it unreaped, so that its number still names its process group.
bool has_exited(pid_t pid) {
  siginfo_t info{};
  return waitid(P_PID, pid, &info, WEXITED | WNOHANG | WNOWAIT) != 0 || info.si_pid != 0;
}

// Reaps the workers that were left before and have died since.
void leave_to_die(pid_t worker) {
  static std::mutex mutex;
  static std::vector<pid_t> dying;
  const std::scoped_lock lock(mutex);
  dying.push_back(worker);
  std::erase_if(dying, [](pid_t pid) { return waitpid(pid, nullptr, WNOHANG) != 0; });
}

// The lock that the process is waiting for, and the processor time that all of its threads have
// had. Empty if it waits for no lock.
std::string wait_of(pid_t pid) {
  int64_t call = -1;
  std::string lock;
  std::ifstream(absl::StrCat("/proc/", pid, "/syscall")) >> call >> lock;
  clockid_t clock = 0;
  timespec time{};
  if (call != SYS_futex || clock_getcpuclockid(pid, &clock) != 0) return "";
  clock_gettime(clock, &time);
  return absl::StrCat(lock, " ", time.tv_sec, " ", time.tv_nsec);
}

template <size_t Size>
std::string text_of(const std::array<char, Size>& text) {
  return {text.data(), strnlen(text.data(), Size)};
}

std::vector<Frame> last_frames(const BlackBox& box) {
  const auto runs = catching([&] {
    PythonFrames found;
    from_json(parse_json(std::string(box.python_frames.view())), found);
    return found;
  });
  const uintptr_t* stack = box.stack.data();
  return resolve_stack(interleave({stack, stack + std::min(box.depth, box.stack.size())},
                                  runs.value_or(PythonFrames())));
}

std::string cause_of_death(const BlackBox& box, int wait_status) {
  if (!box.uncaught.view().empty()) {
    return absl::StrCat("was terminated by an exception that could not be caught: ",
                        box.uncaught.view());
  }
  if (box.signal == 0 && WIFEXITED(wait_status)) {
    return absl::StrCat("exited with status ", WEXITSTATUS(wait_status));
  }
  const int signal = box.signal != 0 ? box.signal : WTERMSIG(wait_status);
  return absl::StrCat("died of signal ", signal, " (", strsignal(signal), ")");
}

}  // namespace

WorkerProcess::WorkerProcess(const PoolOptions& options, const WorkerPool::Work& work,
                             const std::vector<int>& foreign_sockets)
    : options_(options), inherited_bytes_(allocated_bytes(getpid())) {
  void* memory =
      mmap(nullptr, sizeof(BlackBox), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) fail_to_start();
  box_ = new (memory) BlackBox;

  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) fail_to_start();
  std::cout.flush();
  std::fflush(nullptr);
  const pid_t parent = getpid();
  lacks_threads_ =
      was_forked_from_threads || (python() != nullptr && python()->has_other_threads());
  pid_ = python() == nullptr ? fork() : python()->fork();
  if (pid_ < 0) fail_to_start();
  // A group of its own keeps Ctrl-C from the worker, and lets its children be killed with it.
  setpgid(pid_, 0);
  if (pid_ == 0) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() != parent) _exit(0);
    was_forked_from_threads = lacks_threads_;
    std::signal(SIGTTOU, SIG_IGN);
    for (const int foreign : foreign_sockets) close(foreign);
    close(ends[0]);
    serve(ends[1], *box_, work);
  }
  close(ends[1]);
  socket_ = ends[0];
}

WorkerProcess::~WorkerProcess() {
  // An idle one has nothing left to say, and takes milliseconds to give up its memory.
  if (alive() && !busy()) {
    dismiss();
    leave_to_die(std::exchange(pid_, 0));
  }
  reap();
  close(socket_);
  munmap(box_, sizeof(BlackBox));
}

void WorkerProcess::assign(UnitOutput output) {
  const Assignment assignment{.unit = output.unit, .skip = output.results.size()};
  output_ = std::move(output);
  ++units_;
  seconds_in_step_ = 0;
  send(socket_, &assignment, sizeof assignment, MSG_NOSIGNAL);  // `read` notices a failure.
}

bool WorkerProcess::spent() const {
  return !alive() || (!busy() && units_ == options_.units_per_worker);
}

UnitOutput WorkerProcess::take_output() { return std::exchange(output_, std::nullopt).value(); }

bool WorkerProcess::receive() {
  std::array<char, size_t{64} * 1024> buffer;
  for (;;) {
    const ssize_t size = recv(socket_, buffer.data(), buffer.size(), MSG_DONTWAIT);
    if (size < 0 && errno == EINTR) continue;
    if (size <= 0) return size < 0 && errno == EAGAIN;
    stream_.append(buffer.data(), size);
    received_ += size;
  }
}

WorkerProcess::Status WorkerProcess::read() {
  if (!receive()) return bury(Limit::None);
  return decode(stream_, output_.value()) ? Status::Done : Status::Working;
}

WorkerProcess::Status WorkerProcess::enforce_limits(double seconds) {
  if (has_exited(pid_)) return bury(Limit::None);  // A child of its may hold the socket open.
  const uint64_t step = box_->step;
  seconds_in_step_ = step == step_ ? seconds_in_step_ + seconds : 0;
  step_ = step;

  const bool overdue = options_.timeout_seconds > 0 && seconds_in_step_ > options_.timeout_seconds;
  const bool bloated = options_.memory_mb > 0 &&
                       (allocated_bytes(pid_) - inherited_bytes_) >> 20 > options_.memory_mb;
  const bool stalled = has_stalled(seconds);
  if (!overdue && !bloated && !stalled) return Status::Working;
  stop();
  return bury(stalled ? Limit::Stall : bloated ? Limit::Memory : Limit::Time);
}

bool WorkerProcess::has_stalled(double seconds) {
  if (!lacks_threads_) return false;
  const std::string before = std::exchange(last_wait_, wait_of(pid_));
  seconds_waiting_ = !before.empty() && before == last_wait_ ? seconds_waiting_ + seconds : 0;
  const bool has_limit = options_.timeout_seconds > 0;
  return seconds_waiting_ >
         (has_limit ? std::min(kSecondsOfAStall, options_.timeout_seconds / 2) : kSecondsOfAStall);
}

void WorkerProcess::abandon() {
  reap();
  salvage();
}

void WorkerProcess::stop() {
  kill(pid_, kStopSignal);
  for (int waited = 0; waited < kMillisecondsToRecordStack && !has_exited(pid_); ++waited) {
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
}

void WorkerProcess::dismiss() const {
  if (!alive()) return;
  kill(-pid_, SIGKILL);
  kill(pid_, SIGKILL);
  // The OpenMP of LLVM and of Intel makes this for each process, and removes it only at an exit.
  shm_unlink(absl::StrCat("/__KMP_REGISTERED_LIB_", pid_, "_", getuid()).c_str());
}

void WorkerProcess::reap() {
  if (!alive()) return;
  dismiss();
  while (waitpid(pid_, &wait_status_, 0) < 0 && errno == EINTR) {
  }
  pid_ = 0;
}

// Collects all that the dead worker wrote. Returns whether that finishes its unit.
bool WorkerProcess::salvage() {
  receive();
  stream_ += box_->outbox.unsent(received_);
  return decode(stream_, output_.value());
}

WorkerProcess::Status WorkerProcess::bury(Limit limit) {
  reap();
  if (salvage()) return Status::Done;
  std::vector<Result>& results = output_.value().results;

  const bool already_answered = box_->in_item && box_->item < results.size();
  const bool finished_just_in_time = limit == Limit::Time && box_->step != step_;
  // Earlier items may have leaked it, so a fresh worker gets another try.
  const bool memory_may_be_others = limit == Limit::Memory && !box_->fresh;
  if (already_answered || finished_just_in_time || memory_may_be_others) return Status::Died;

  results.push_back(post_mortem(limit));
  // The next worker would wait for the same thread.
  return box_->in_item && limit != Limit::Stall ? Status::Died : Status::Done;
}

Result WorkerProcess::post_mortem(Limit limit) const {
  Result result{.verdict = limit == Limit::Time || limit == Limit::Stall ? Verdict::Timeout
                                                                         : Verdict::Crash};
  Finding finding{.rule = std::string(to_string(result.verdict))};
  std::string cause;
  if (limit == Limit::Time) {
    result.seconds = options_.timeout_seconds;
    cause = absl::StrCat("was still running after ", options_.timeout_seconds, " s");
    finding.fix = advice("timeout");
  } else if (limit == Limit::Stall) {
    cause = absl::StrCat(absl::StripPrefix(kStalledByFork, "the worker "),
                         ", or for a lock that one holds");
    finding.fix = advice("timeout/thread");
  } else if (limit == Limit::Memory) {
    cause = absl::StrCat("allocated more than ", options_.memory_mb, " MB");
    finding.fix = advice("crash/memory");
  } else {
    cause = cause_of_death(*box_, wait_status_);
    finding.fix = advice("crash");
  }
  finding.message = absl::StrCat("The worker ", cause, cause.ends_with('.') ? "" : ".");
  finding.phase = text_of(box_->crumbs.phase);
  result.reason = absl::StrCat("the worker ", cause);
  if (!finding.phase.empty()) absl::StrAppend(&result.reason, ", in ", finding.phase);
  if (const std::string permutation = text_of(box_->crumbs.permutation); !permutation.empty()) {
    absl::StrAppend(&result.reason, ", permutation ", permutation);
    finding.examples = {permutation};
  }
  finding.frames = last_frames(*box_);
  result.findings.push_back(std::move(finding));
  return named(std::move(result), running());
}

}  // namespace cct
