#pragma once

#include <map>

#include "checks/experiment/aten_calls.h"

namespace cct {

// Answers some of a subject's calls in PyTorch's place. A stand-in gives the recorded results on
// the recorded arguments, and depends smoothly on every argument, by calls that have no fault. So
// the code around it is wrapped, batched and differentiated as before.
class StandIns final : public OutermostCalls {
 public:
  static bool can_replace(const AtenCall& call);

  // For each call with this one's signature, in the order in which they are added. Keeps a
  // reference.
  void add(const AtenCall& call) { by_signature_[call.signature].calls.push_back(&call); }

  void begin_forward() override;
  void begin_backward() override;

 private:
  struct Alike {
    std::vector<const AtenCall*> calls;
    size_t answered = 0;
  };

  void rewind();
  void on_outermost(AtenCall call, Stack& stack, c10::function_ref<void()> proceed) override;

  std::map<std::string, Alike> by_signature_;
};

}  // namespace cct
