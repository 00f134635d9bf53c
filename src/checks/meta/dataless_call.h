#pragma once

#include <ATen/core/dispatch/Dispatcher.h>

#include "checks/experiment/forensics.h"
#include "checks/experiment/ledger.h"
#include "checks/meta/agreement.h"

namespace cct::meta {

// One sample of one operator, on tensors that have no data: Meta ones, or Python's fakes.
class DatalessCall {
 public:
  DatalessCall(const Subject& subject, const Sample& sample, const Options& options,
               Ledger& ledger);
  virtual ~DatalessCall() = default;

  void judge_forward();

 protected:
  // Nothing if the call throws, which this then judges.
  virtual std::optional<Effects> call(const Execution& real, const Effects& expected,
                                      Execution& meta) = 0;
  virtual std::optional<MetaDifference> device_difference(const Execution& real, Execution& meta,
                                                          const Effects& found) = 0;
  virtual void judge_symbolic_forward(Execution& meta) = 0;

  void add(Finding finding, const Site& site);

  const Subject& subject_;
  c10::OperatorHandle op_;
  const Sample& sample_;
  const Options& options_;
  Ledger& ledger_;
};

}  // namespace cct::meta
