#pragma once

#include <cct/options.h>
#include <cct/result.h>

#include <limits>

#include "subject/slots.h"

// Note [Effort]
// A check runs a subject many times for each of its tensors, which a large model cannot afford. So
// the cost of one run is counted, in calls and in elements and never in seconds, and decides how
// many runs there are. The parameters that this leaves no room for stay plain constants.
namespace cct {

// The bound on one check of one sample, which holds on this thread while it lives.
class Effort {
 public:
  Effort(const Subject& subject, const Sample& sample, Options options);
  Effort(const Effort&) = delete;
  Effort& operator=(const Effort&) = delete;
  ~Effort();

  // Whether the check can make about so many runs. If not, it makes fewer, and its result says so.
  static bool affords(size_t runs);

  // Refers to the one that was given.
  const Subject& subject() const { return *subject_; }
  const Options& options() const { return options_; }

  // Says what was sampled, if anything was.
  void qualify(Result& result) const;

 private:
  Effort* outer_;
  SubjectPtr subject_;
  Options options_;
  double runs_ = std::numeric_limits<double>::infinity();
  bool has_refused_ = false;
  std::string sampled_;
};

}  // namespace cct
