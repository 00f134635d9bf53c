#pragma once

#include "checks/modes/calls.h"

// The settings that training and serving put a call in. Each function tries some, and reports what
// differs from the plain call.
namespace cct::modes {

inline constexpr const char* kAutocastThrows = "autocast_throws";
inline constexpr const char* kAutocastMismatch = "autocast_mismatch";
inline constexpr const char* kOffloadMismatch = "offload_mismatch";
inline constexpr const char* kCheckpointMismatch = "checkpoint_mismatch";
inline constexpr const char* kUnsavedTensor = "unsaved_tensor";
inline constexpr const char* kGraphLeak = "graph_leak";
inline constexpr const char* kInferenceMismatch = "inference_mismatch";
inline constexpr const char* kSpoilsTraining = "spoils_training";
inline constexpr const char* kResultDrifts = "result_drifts";
inline constexpr const char* kResultOverwritten = "result_overwritten";
inline constexpr const char* kSharedContext = "shared_context";
inline constexpr const char* kStaleCache = "stale_cache";
inline constexpr const char* kThreadMismatch = "thread_mismatch";
inline constexpr const char* kDefaultDtype = "default_dtype";
inline constexpr const char* kDefaultDevice = "default_device";

void judge_autocast(Calls& calls);

void judge_saved_tensors(Calls& calls);
void judge_leak(Calls& calls);

void judge_inference(Calls& calls);
// For a process that has not called the subject yet, since what it caches then is kept for good.
std::optional<Finding> judge_very_first_call(const Subject& subject, const Sample& sample);

// False if equal calls give different results, so that no two runs can be compared.
bool judge_repetition(Calls& calls);
void judge_sequences(Calls& calls);

void judge_threads(Calls& calls);

void judge_defaults(Calls& calls);

}  // namespace cct::modes
