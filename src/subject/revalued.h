#pragma once

#include <cct/sample.h>

namespace cct {

// A subject that also derives from this has more samples for a slow compilation to run on.
class Revalued {
 public:
  virtual ~Revalued() = default;

  // Each differs from its own sample in values alone.
  virtual std::vector<Sample> revalued() const = 0;
};

}  // namespace cct
