#pragma once

#include <cct/sample.h>

namespace cct {

// For a run in the caller's process. Puts back, when it is destroyed, the values of every tensor
// that the subject uses and was not given, such as the buffers behind `lambda x: model(x)`.
class KeptTensors {
 public:
  // Calls the subject once, to see them.
  KeptTensors(const Subject& subject, const Sample& sample);
  KeptTensors(const KeptTensors&) = delete;
  KeptTensors& operator=(const KeptTensors&) = delete;
  ~KeptTensors();

  struct Kept {
    at::Tensor tensor;
    at::Tensor bytes;  // Of its whole storage.
    int64_t version;
  };

 private:
  std::vector<Kept> kept_;
};

}  // namespace cct
