#pragma once

#include <cct/options.h>
#include <cct/result.h>

#include <set>

namespace cct {

// Collects what a check learns over many runs, and makes one result of it.
class Ledger {
 public:
  void count_run() { ++runs_; }

  // Keeps the first finding of each rule, place and phase.
  void add(Finding finding);

  // Records a difference that may be no fault.
  void doubt(std::string why);

  // Records why something was not tried.
  void leave_out(std::string why);

  // True once for each text, for work that need not be done twice.
  bool is_first(std::string work) { return done_.insert(std::move(work)).second; }

  std::vector<Finding>& findings() { return findings_; }

  // `not_applicable` if no run was counted.
  Result result() &&;

 private:
  int64_t runs_ = 0;
  std::vector<Finding> findings_;
  std::string doubt_;
  std::set<std::string> done_;
  std::vector<std::string> left_out_;
};

}  // namespace cct
