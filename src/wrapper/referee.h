#pragma once

#include <ATen/core/Tensor.h>

#include <atomic>
#include <mutex>
#include <set>
#include <string>
#include <thread>
#include <vector>

#include "base/stack_trace.h"
#include "wrapper/result_cache.h"

namespace cct {

// One breach of a rule, as it was at that moment.
struct Violation {
  std::string_view rule{};
  std::string at{};
  std::string message{};
  std::string node{};
  RawStack stack{};
  at::Tensor culprit{};  // The plain tensor that was written or mixed in.
  bool fatal = false;    // It threw, so whatever the run did next follows from it.
};

// Collects the violations of a check's runs, on any thread. They are recorded when they happen,
// since the subject may swallow an exception, and the run goes on where it can, so that one fault
// does not hide the next. A process has one referee at a time: a second thread waits.
class Referee {
 public:
  struct Settings {
    bool strict = false;
    bool all_wrapped = false;  // Every slot is, so a plain tensor was made by the subject.
    bool stacks = false;
    bool trap = false;
    bool reuse = false;  // See Note [Reusing kernel results].
    // How many calls of `storage()` get one. See Note [A wrapper has two storages].
    size_t stand_ins = SIZE_MAX;
  };

  // Installs the wrapper's kernels, and throws if they do not work in this process.
  Referee();
  Referee(const Referee&) = delete;
  Referee& operator=(const Referee&) = delete;
  ~Referee();

  static Referee* current();

  const Settings& settings() const { return settings_; }
  // Forgets the last run.
  void begin(const Settings& settings);

  // Adds the autograd node and the stack.
  void record(Violation violation);
  std::vector<Violation> take_violations();

  // Null unless the settings ask for reuse and this is the check's own thread.
  ResultCache* cache();

  // Whether wrappers are to answer them, now that the subject has made one. See Note [Overlap
  // queries].
  bool answers_overlap_queries() const { return answers_overlap_queries_; }

  // Tensors that are made from data, as by torch.tensor, and from those. Under the mode they
  // stay plain, so that their values can be read. A real mode lets anything be written into them.
  void add_constant(const at::Tensor& tensor);
  bool is_constant(const at::Tensor& tensor);

  // `caller` is the address that called `storage()`.
  bool lend_stand_in(uintptr_t caller);

  // How often it has been called, and whether any code but LibTorch's and ours did.
  size_t storage_requests() const { return storage_requests_; }
  bool subject_asked_for_storage() const { return subject_asked_for_storage_; }
  void forget_storage_requests();

  // Where the latest exception was thrown, as far as that is known: the call in flight, the node
  // and the stack.
  Violation origin_of(const std::exception& error) const;

 private:
  static void install();
  // Returns whether the error needs no backtrace of its own.
  bool on_throw();
  void locate(Violation& violation) const;

  std::unique_lock<std::recursive_mutex> turn_;
  Referee* outer_;
  std::thread::id thread_ = std::this_thread::get_id();
  Settings settings_;
  std::mutex mutex_;
  std::vector<Violation> violations_;
  std::set<c10::weak_intrusive_ptr<c10::StorageImpl>> constants_;
  Violation last_throw_;
  ResultCache cache_;
  std::atomic<size_t> storage_requests_ = 0;
  std::atomic<bool> subject_asked_for_storage_ = false;
  std::atomic<bool> answers_overlap_queries_ = false;
};

// Tells the referee, and throws if the violation is fatal or if no check is running.
void report(Violation violation);

// Reports a wrapper whose metadata has drifted, or a plain tensor that has taken a wrapper's.
void inspect(const at::Tensor& tensor, std::string_view at);

}  // namespace cct
