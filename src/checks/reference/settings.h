#pragma once

#include <cct/check.h>
#include <cct/compare.h>

namespace cct {

// The rule of a node that diverges on golden inputs.
inline constexpr const char* kWrongNode = "wrong_node";

inline constexpr const char* kThrowsWhenCompiled = "throws_when_compiled";
// In its place, for a candidate that throws with no compiler at work.
inline constexpr const char* kCandidateThrows = "candidate_throws";

enum class Level : uint8_t { Run, Forward, Gradients };

// What `compiled`, `stages` and `verify` have in common.
struct ParitySettings {
  Comparison comparison{};
  Level level = Level::Gradients;
  // Whether a run that could compare no gradient is `not_applicable`, instead of a forward pass.
  bool needs_gradients = false;
  uint64_t seed = 0;
  bool explain = true;
  bool searches = false;  // Whether other inputs than the sample's are wanted too.
  // Whether to run the candidate under guards first. See Note [Guarded memory].
  bool guards = false;
  // Spares the runs that look for captured tensors. A difference is then only a suspicion.
  bool is_quick = false;
  std::vector<std::string> left_out{};  // Tensors, by name.
};

std::vector<Check::Flag> parity_flags();
std::vector<Check::Rule> parity_rules();

// Throws, naming the flag, if one is malformed.
ParitySettings parity_settings(const Options& options);

// Those, and what only a comparison of two models can find.
std::vector<Check::Rule> reference_rules();

// The finding for an exception that the reference does not raise.
Finding candidate_threw(std::string_view candidate, std::string_view phase,
                        const std::exception& error);
bool is_exception(const Finding& finding);

// The result for a subject that neither returns nor writes a tensor.
Result nothing_to_compare();

inline constexpr std::string_view kNoGradientCompared = "no gradient was compared: ";

// Says in the result why no gradient was compared, unless `why` is empty.
void note_no_gradients(Result& result, const ParitySettings& settings, std::string_view why);

}  // namespace cct
