#pragma once

#include <absl/status/statusor.h>
#include <cct/options.h>

#include "fuzz/program.h"

// Programs as JSON, as docs/reference/fuzzing.md describes it.
namespace cct::fuzz {

inline constexpr int kProgramFormat = 1;

// How the program was checked when it was saved.
struct Provenance {
  std::string check{};
  std::map<std::string, std::string, std::less<>> settings{};  // As in `Options`.
};

// Fails for an argument that has no text.
absl::StatusOr<std::string> encode_program(const Program& program,
                                           const Provenance& provenance = {});

// An error names the leaf, node or output that is wrong. Runs no node.
absl::StatusOr<Program> decode_program(std::string_view text);

// Unlike `decode_program`, it does no tensor work.
absl::StatusOr<Provenance> decode_provenance(std::string_view text);

}  // namespace cct::fuzz
