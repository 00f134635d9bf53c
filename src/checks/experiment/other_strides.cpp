#include "checks/experiment/other_strides.h"

#include "sample/layouts.h"
#include "subject/operators.h"

namespace cct {

std::vector<Given> with_other_strides(const Baseline& plain, size_t step) {
  if (!is_users(plain.subject().name()) || (step == 0 && is_tagged_for_strides(plain.subject())))
    return {};
  const std::vector<Slot>& slots = plain.steps()[step].slots;
  std::vector<Given> all;
  for (const Layout& layout : all_layouts()) {
    if (!layout.changes_strides || layout.values == Layout::Values::AllEqual) continue;
    Given together = plain.given();
    size_t changed = 0;
    for (size_t i = 0; i < slots.size(); ++i) {
      const bool would_overlap = slots[i].written && layout.values != Layout::Values::Same;
      if (!is_dense(slots[i].tensor) || would_overlap) continue;
      const at::Tensor other = layout.of(slots[i].tensor);
      if (!other.defined()) continue;
      all.emplace_back(plain.given())[step][i] = together[step][i] = other;
      ++changed;
    }
    if (changed > 1) all.push_back(std::move(together));
  }
  return all;
}

Sample sample_of(const Baseline& plain, const Given& given) {
  return {.args = plain.execution().inputs().arguments(given[0]),
          .autocast = plain.sample().autocast};
}

std::vector<Note> unusual_layouts_of(const std::vector<Slot>& slots) {
  std::vector<Note> notes;
  for (const Slot& slot : slots) {
    if (!is_dense(slot.tensor) || is_packed(slot.tensor)) continue;
    notes.push_back({slot.name + " has " + describe_layout(slot.tensor) + "."});
  }
  return notes;
}

}  // namespace cct
