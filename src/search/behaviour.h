#pragma once

#include <set>

#include "intercept/observer.h"

namespace cct::search {

// What an ordinary build shows of the path that an operator takes: the calls that it dispatches,
// where it makes each, and which follows which. For an operator of the user's only their own code
// counts, and not what LibTorch's kernels and formulas do in turn.
class Behaviour final : public Observer {
 public:
  explicit Behaviour(std::string op) : op_(std::move(op)) {}

  // Throws once there have been too many calls for a search.
  void on_call(const c10::OperatorHandle& op, Stack& stack,
               c10::function_ref<void()> proceed) override;

  // Each holds in every fork of the process.
  const std::set<uint64_t>& features() const { return features_; }
  size_t calls() const { return calls_; }
  bool has_refused() const;

  // Whether the latest call that threw was made by LibTorch's code alone.
  bool libtorch_threw() const { return libtorch_threw_; }

 private:
  std::string op_;
  std::set<uint64_t> features_;
  uint64_t last_ = 0;
  size_t calls_ = 0;
  size_t depth_ = 0;
  bool libtorch_threw_ = false;
};

}  // namespace cct::search
