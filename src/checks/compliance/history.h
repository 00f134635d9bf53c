#pragma once

#include <cct/result.h>

#include "checks/compliance/trace.h"

namespace cct {

// Remembers a run's calls, to say what led up to a fault. Only a failing permutation pays for it.
class History final : public CallWatcher {
 public:
  // With `keeps_values`, it copies every call's results.
  explicit History(bool keeps_values) : keeps_values_(keeps_values) {}

  void end_step() override;

  // Where a plain tensor came from.
  Note origin_of(const at::Tensor& tensor) const;

  // The calls between which a wrapper's metadata was edited.
  std::vector<Note> around_drift() const;

  // The first call at which this run parts from the plain one, with its frames.
  std::optional<Note> parting_from(const History& plain) const;

 private:
  struct Call {
    std::string op;
    std::string text;  // With the slots that it is given.
    RawStack stack;
    Tensors values;
  };

  void before(const c10::OperatorHandle& op, std::span<const c10::IValue> arguments) override;
  void after(const c10::OperatorHandle& op, std::span<const c10::IValue> results) override;
  void after_unwatched(const c10::OperatorHandle& op,
                       std::span<const c10::IValue> results) override;
  void look_for_drift(const Call* next);
  void remember(const at::Tensor& tensor, std::optional<size_t> maker);

  bool keeps_values_;
  std::vector<Call> open_;
  std::vector<Call> finished_;
  std::vector<c10::weak_intrusive_ptr<c10::TensorImpl, c10::UndefinedTensorImpl>> wrappers_;
  // The call in `finished_` that made each storage. None for one that was there before.
  absl::flat_hash_map<const c10::StorageImpl*, std::optional<size_t>> makers_;
  // For a storage with no such maker: the outermost call below autograd that returned it as new.
  absl::flat_hash_map<const c10::StorageImpl*, Call> unwatched_makers_;
  std::vector<c10::weak_intrusive_ptr<c10::StorageImpl>> reserved_addresses_;
  std::vector<std::pair<std::string, RawStack>> around_drift_;
};

}  // namespace cct
