#pragma once

#include <cct/sample.h>

namespace cct {

// A subject that also derives from this gives `compiled` its second input size. For any other
// subject the check shortens a dimension of the sample itself.
class Resizable {
 public:
  virtual ~Resizable() = default;

  // The sample at other sizes, or nothing. The check drops it if eager refuses it, or if it traces
  // to another graph, so a guess will do.
  virtual std::optional<Sample> resized(const Sample& sample) const = 0;
};

}  // namespace cct
