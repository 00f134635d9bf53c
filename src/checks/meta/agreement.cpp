#include "checks/meta/agreement.h"

#include <absl/strings/str_cat.h>

#include "base/dtypes.h"
#include "base/text.h"
#include "subject/advice.h"
#include "subject/slots.h"

namespace cct {
namespace {

template <class... Parts>
MetaDifference differs(std::string fix, std::string_view verb, const Parts&... meta_then_real) {
  const std::array<std::string, 2> sides{c10::str(meta_then_real)...};
  return {.text = absl::StrCat(verb, " ", sides[0], " on Meta tensors, and ", sides[1],
                               " on real ones"),
          .fix = std::move(fix)};
}

std::optional<MetaDifference> metadata_difference(const at::Tensor& real, const at::Tensor& meta) {
  if (real.defined() != meta.defined()) {
    const auto state = [](const at::Tensor& t) { return t.defined() ? "defined" : "undefined"; };
    return differs(advice("meta_mismatch"), "is", state(meta), state(real));
  }
  if (!real.defined() || real.is_nested()) return std::nullopt;
  if (real.sizes() != meta.sizes()) {
    return differs(advice("meta_mismatch/sizes"), "has sizes", meta.sizes(), real.sizes());
  }
  if (real.dtype() != meta.dtype()) {
    return differs(advice("meta_mismatch"), "is", dtype_name(meta.scalar_type()),
                   dtype_name(real.scalar_type()));
  }
  if (real.layout() != meta.layout())
    return differs(advice("meta_mismatch"), "is", meta.layout(), real.layout());
  if (!is_dense(real) || !is_dense(meta) || have_same_strides(real, meta)) return std::nullopt;
  return differs(
      real.is_contiguous() ? advice("meta_mismatch/contiguous") : advice("meta_mismatch/strides"),
      "has strides", meta.strides(), real.strides());
}

// `is_alias_of` would ask a sealed storage for its data.
const c10::StorageImpl* memory_of(const at::Tensor& tensor) {
  return tensor.storage().unsafeGetStorageImpl();
}

// The first tensor of the call, inputs first, whose storage this one has.
size_t owner_of(const Effects& effects, size_t index) {
  const Tensors& all = effects.tensors;
  for (size_t n = 0; is_dense(all[index]) && n < all.size(); ++n) {
    const size_t other = (effects.output_count + n) % all.size();
    if (is_dense(all[other]) && memory_of(all[other]) == memory_of(all[index])) return other;
  }
  return index;
}

}  // namespace

std::vector<MetaDifference> find_meta_differences(const Execution& execution, const Effects& real,
                                                  const Effects& meta, bool with_aliasing) {
  if (real.output_count != meta.output_count) {
    MetaDifference found = differs(advice("meta_mismatch/count"), "has a length of",
                                   meta.output_count, real.output_count);
    found.name = "output";
    return {found};
  }
  std::vector<std::string> names = execution.output_names();
  for (const Slot& slot : execution.slots()) names.push_back(slot.name);
  const auto memory = [&](const Effects& effects, size_t index) {
    const size_t owner = owner_of(effects, index);
    if (owner == index) return std::string("memory of its own");
    return absl::StrCat(
        "the memory of ", names[owner], " at offset ",
        real.tensors[index].numel() > 0 ? effects.tensors[index].storage_offset() : 0);
  };
  std::vector<MetaDifference> differences;
  for (size_t i = 0; i < real.tensors.size(); ++i) {
    const bool is_output = i < real.output_count;
    if (!is_output && !execution.slots()[i - real.output_count].written) continue;
    std::optional<MetaDifference> found = metadata_difference(real.tensors[i], meta.tensors[i]);
    // An alias that the real kernel has no right to is for `schema` to report.
    const bool is_undeclared =
        owner_of(real, i) != i && !execution.subject().schema()->hasAnyAliasInfo();
    if (!found && is_output && with_aliasing && !is_undeclared &&
        memory(real, i) != memory(meta, i)) {
      found = differs(advice("meta_mismatch/view"), "has", memory(meta, i), memory(real, i));
    }
    if (!found) continue;
    found->index = i;
    found->name = names[i];
    differences.push_back(*std::move(found));
  }
  return differences;
}

std::optional<MetaDifference> find_device_difference(const Execution& execution,
                                                     const Effects& meta) {
  for (size_t i = 0; i < meta.output_count; ++i) {
    const at::Tensor& output = meta.tensors[i];
    // Lengths and seeds are kept on the CPU on purpose.
    if (!output.defined() || output.is_meta() || output.dim() == 0 || !is_inexact(output)) continue;
    return MetaDifference{i, execution.output_names().at(i),
                          c10::str("is on ", output.device(), " for Meta inputs"),
                          advice("meta_mismatch/device")};
  }
  return std::nullopt;
}

}  // namespace cct
