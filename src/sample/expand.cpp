#include "sample/expand.h"

#include <absl/strings/str_cat.h>
#include <c10/core/GradMode.h>

#include <algorithm>

#include "base/dtypes.h"
#include "base/random.h"
#include "base/text.h"
#include "sample/variants.h"
#include "sample/variations.h"

namespace cct {
namespace {

std::vector<c10::ScalarType> dtypes_of(const OpInfo& entry) {
  if (!entry.dtypes.empty()) return entry.dtypes;
  return {c10::kFloat, c10::kDouble, c10::kComplexFloat};
}

// Whether the entry vouches that its subject takes the dtype.
bool is_declared(const OpInfo& entry, c10::ScalarType dtype) {
  if (entry.dtypes.empty()) return dtype == c10::kFloat || dtype == c10::kDouble;
  return std::ranges::find(entry.dtypes, dtype) != entry.dtypes.end();
}

std::vector<Sample> build_samples(const OpInfo& entry, const Subject& subject,
                                  c10::ScalarType dtype, uint64_t seed) {
  // A sample function may compute its tensors from others, and may draw from LibTorch's generator.
  const c10::AutoGradMode grad_mode(true);
  const GeneratorScope generator(seed);
  SampleBuilder builder(subject, dtype, seed);
  for (const auto& add_samples : entry.samples) add_samples(builder);
  std::vector<Sample> samples = builder.samples();
  for (Sample& sample : samples) {
    if (sample.nonsmooth.empty()) sample.nonsmooth = why_nonsmooth(entry, sample.args);
  }
  if (!samples.empty()) samples.front().varied = true;
  return samples;
}

// Stands in for the samples of a dtype that the entry's functions cannot make, so that it is
// counted.
Case unsupported_dtype(const OpInfo& entry, c10::ScalarType dtype, const std::string& message) {
  const auto refuse = [message](const Stack& /*args*/) -> Stack { TORCH_CHECK(false, message); };
  return {.name = absl::StrCat(entry.name, "/samples/", dtype_name(dtype)),
          .subject = boxed_subject(entry.name, refuse),
          .sample = {.name = "samples"},
          .dtype = dtype,
          .entry = &entry,
          .speculative = true};
}

class Expander {
 public:
  Expander(const OpInfo& entry, const Expansion& expansion)
      : entry_(entry), expansion_(expansion), subject_(entry.subject()), variants_(subject_) {}

  std::vector<Case> run() && {
    for (const auto dtype : expansion_.dtypes.empty() ? dtypes_of(entry_) : expansion_.dtypes) {
      add_dtype(dtype);
    }
    TORCH_CHECK(!cases_.empty(), entry_.name, " has no samples");
    return std::move(cases_);
  }

 private:
  void add_dtype(c10::ScalarType dtype) {
    const bool declared = is_declared(entry_, dtype);
    std::vector<Sample> samples;
    try {
      samples = build_samples(entry_, *subject_, dtype, derive_seed(expansion_.seed, entry_.name));
    } catch (const std::exception& error) {
      if (declared) throw;
      cases_.push_back(unsupported_dtype(entry_, dtype, message_of(error)));
    }
    for (const Sample& sample : samples) {
      add_with_variants(sample, dtype, !declared);
      if (!sample.varied || !expansion_.variations) continue;
      for (const Sample& other : layout_variations(sample)) add_with_variants(other, dtype, true);
      for (Sample& other : gradient_variations(*subject_, sample)) {
        add({"base", subject_, std::move(other)}, dtype, true);
      }
    }
  }

  void add_with_variants(const Sample& sample, c10::ScalarType dtype, bool speculative) {
    add({"base", subject_, sample}, dtype, speculative);
    if (!expansion_.variants) return;
    for (Variants::Call& call : variants_.calls(sample)) add(std::move(call), dtype, true);
  }

  void add(Variants::Call call, c10::ScalarType dtype, bool speculative) {
    std::string name = absl::StrCat(entry_.name, "/", call.sample.name, "/", dtype_name(dtype));
    if (call.variant != "base") absl::StrAppend(&name, "/", call.variant);
    cases_.push_back({std::move(name), std::move(call.subject), std::move(call.sample), dtype,
                      std::move(call.variant), &entry_, speculative});
  }

  const OpInfo& entry_;
  const Expansion& expansion_;
  SubjectPtr subject_;
  Variants variants_;
  std::vector<Case> cases_;
};

}  // namespace

std::string unavailable_reason(const OpInfo& entry) {
  if (torch_version_within(entry.since, entry.until)) return "";
  const bool is_too_old = !torch_version_within(entry.since, "");
  return absl::StrCat("needs LibTorch ", is_too_old ? entry.since : entry.until + " or earlier",
                      ", and this is ", torch_version());
}

std::vector<Case> expand(const OpInfo& entry, const Expansion& expansion) {
  return Expander(entry, expansion).run();
}

}  // namespace cct
