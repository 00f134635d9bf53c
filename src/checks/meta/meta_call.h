#pragma once

#include "checks/experiment/baseline.h"
#include "checks/experiment/forensics.h"
#include "checks/experiment/ledger.h"

// Makes one call of an operator on Meta tensors, and for a user's operator on symbolic sizes too.
namespace cct::meta {

inline constexpr const char* kMissing = "meta_missing";
inline constexpr const char* kMismatch = "meta_mismatch";
inline constexpr const char* kThrows = "meta_throws";
inline constexpr const char* kPinsSize = "meta_pins_size";

Finding missing_kernel(const std::string& op);

// With `thrown`, for a pin that shows only as an exception.
Finding pinned_size(const std::string& op, const std::string& phase,
                    const std::optional<Throw>& thrown);

void judge_forward(const Subject& subject, const Sample& sample, const Options& options,
                   Ledger& ledger);

// `real` is the operator's backward experiment.
void judge_backward(const Baseline& real, const Options& options, Ledger& ledger);

}  // namespace cct::meta
