#pragma once

#include <set>

#include "checks/reference/settings.h"

// The flags that choose torch.compile.
namespace cct {

// A result's time limit where --timeout sets none. Finding a node takes a dozen compilations.
inline constexpr double kSecondsToCompile = 1800;

struct DynamoSettings {
  ParitySettings parity{};
  std::string backend{};
  std::vector<bool> dynamic{};     // One compilation for each.
  std::set<std::string> stages{};  // Those to verify. None means all.
  bool by_stage = false;  // Whether a finding has its stage for a phase, and not in a note.
  bool finds_nodes = true;
};

// Whether --compiler is for torch.compile to look up. That is any name but those of cct's own.
bool uses_torch_compile(const Options& options);

// --compiler and --sizes.
std::vector<Check::Flag> compiler_flags();

// Throws, naming the flag, if one is malformed or does not go with the compiler.
void validate_compiler(const Options& options);

DynamoSettings dynamo_settings(const Options& options);

// Settings that each spare some compiling, and under which a given failure may still show.
std::vector<std::pair<std::string, std::string>> cheaper_settings(const Options& options);

}  // namespace cct
