#include "checks/compliance/history.h"

#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>

#include "compare/judge.h"
#include "intercept/arguments.h"
#include "subject/operators.h"
#include "wrapper/tensor.h"

namespace cct {
namespace {

// The caller and its caller are enough to find a line by.
std::vector<Frame> nearest_frames(const RawStack& stack) {
  std::vector<Frame> frames = resolve_stack(stack);
  frames.resize(std::min<size_t>(frames.size(), 2));
  return frames;
}

const c10::StorageImpl* storage_of(const at::Tensor& tensor) {
  return tensor.has_storage() ? tensor.storage().unsafeGetStorageImpl() : nullptr;
}

}  // namespace

void History::before(const c10::OperatorHandle& op, std::span<const c10::IValue> arguments) {
  std::vector<std::string> slots;
  for (const c10::IValue& argument : arguments) {
    for_each_tensor(argument, [&](const at::Tensor& tensor) {
      if (const std::string* slot = slot_of(tensor)) slots.push_back(*slot);
      remember(tensor, std::nullopt);
    });
  }
  Call call{.op = name_of(op), .text = name_of(op), .stack = capture_stack(), .values = {}};
  if (!slots.empty()) absl::StrAppend(&call.text, "(", absl::StrJoin(slots, ", "), ")");
  look_for_drift(&call);
  open_.resize(depth());  // Drops the calls that threw.
  open_.push_back(std::move(call));
}

void History::after(const c10::OperatorHandle& /*op*/, std::span<const c10::IValue> results) {
  look_for_drift(nullptr);
  Call& call = finished_.emplace_back(std::move(open_.at(depth())));
  for (const c10::IValue& result : results) {
    for_each_tensor(result, [&](const at::Tensor& tensor) {
      remember(tensor, finished_.size() - 1);
      if (keeps_values_ && !has_wrapper_key(unwrap(tensor))) {
        call.values.push_back(copy_tensors(unwrap(tensor)).front());
      }
    });
  }
}

void History::after_unwatched(const c10::OperatorHandle& op, std::span<const c10::IValue> results) {
  if (op.schema().hasAnyAliasInfo()) return;
  for (const c10::IValue& result : results) {
    for_each_tensor(result, [&](const at::Tensor& tensor) {
      if (has_wrapper_key(tensor) || !tensor.has_storage()) return;
      reserved_addresses_.push_back(tensor.storage().getWeakStorageImpl());
      unwatched_makers_[storage_of(tensor)] = {name_of(op), name_of(op), capture_stack(), {}};
    });
  }
}

void History::end_step() { look_for_drift(nullptr); }

void History::remember(const at::Tensor& tensor, std::optional<size_t> maker) {
  if (has_wrapper_key(tensor)) {
    wrappers_.emplace_back(tensor.getIntrusivePtr());
  } else if (tensor.has_storage() && makers_.try_emplace(storage_of(tensor), maker).second) {
    reserved_addresses_.push_back(tensor.storage().getWeakStorageImpl());
  }
}

void History::look_for_drift(const Call* next) {
  if (!around_drift_.empty() || finished_.empty()) return;
  std::erase_if(wrappers_, [](const auto& weak) { return weak.expired(); });
  for (const auto& weak : wrappers_) {
    const auto alive = weak.lock();
    const auto* wrapper = dynamic_cast<const CompositeCompliantTensor*>(alive.get());
    if (wrapper == nullptr || !wrapper->drift()) continue;
    const Call& last = finished_.back();
    around_drift_.emplace_back("The edit comes after " + last.text, last.stack);
    around_drift_.emplace_back(
        next == nullptr ? "and before the function returns." : "and before " + next->text + ".",
        next == nullptr ? RawStack() : next->stack);
    return;
  }
}

Note History::origin_of(const at::Tensor& tensor) const {
  if (const std::string* slot = slot_of(tensor)) {
    return Note{
        absl::StrCat("The plain tensor is ", tensor.is_view() ? "a view of " : "", *slot, ".")};
  }
  const auto found = makers_.find(storage_of(tensor));
  const std::optional<size_t> maker = found == makers_.end() ? std::nullopt : found->second;
  const auto unwatched = unwatched_makers_.find(storage_of(tensor));
  if (!maker && unwatched == unwatched_makers_.end()) {
    return Note{"The plain tensor was made before the run, or with no dispatcher."};
  }
  const Call& call = maker ? finished_[*maker] : unwatched->second;
  return Note{absl::StrCat("The plain tensor came from ", call.text, "."),
              nearest_frames(call.stack)};
}

std::vector<Note> History::around_drift() const {
  std::vector<Note> notes;
  notes.reserve(around_drift_.size());
  for (const auto& [text, stack] : around_drift_) notes.push_back({text, nearest_frames(stack)});
  return notes;
}

std::optional<Note> History::parting_from(const History& plain) const {
  for (size_t i = 0; i < std::min(finished_.size(), plain.finished_.size()); ++i) {
    const Call& ours = finished_[i];
    const Call& theirs = plain.finished_[i];
    if (ours.op != theirs.op) {
      return Note{absl::StrCat("The two runs first differ where the wrapped one calls ", ours.text,
                               " and the plain one ", theirs.text, "."),
                  resolve_stack(ours.stack)};
    }
    for (size_t k = 0; k < std::min(ours.values.size(), theirs.values.size()); ++k) {
      if (const auto mismatch = Judge({}).difference("", ours.values[k], theirs.values[k])) {
        return Note{absl::StrCat("The two runs first differ at ", ours.text, ", whose result ",
                                 mismatch->description, "."),
                    resolve_stack(ours.stack)};
      }
    }
  }
  return std::nullopt;
}

}  // namespace cct
