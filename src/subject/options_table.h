#pragma once

#include <cct/check.h>

#include <span>

#include "subject/flag.h"

// The options of a run, each declared once. Every front's parser and help, the rerun lines, the
// reproducers and the shards' fingerprints come from this table and from `Check::flags`.
namespace cct {
namespace flags {

// A flag's traits.
enum : uint8_t {
  kWorkers = 1 << 0,      // Every command that starts workers takes it, whether it checks or not.
  kCommandLine = 1 << 1,  // The GoogleTest front has no use for it, or has a way of its own.
  kRerun = 1 << 2,        // A verdict depends on it, so a rerun repeats it.
  kLessens = 1 << 3,      // Under it a check looks at less, so no expectation is stale.
  kWrapper = 1 << 4,      // Only the compliance checks read it, and maybe a user's.
  kSetting = 1 << 5,      // Its text goes to the checks, in `Options::settings`.
};

inline std::string permutation(const std::string& text) {
  if (text == "mode" || text.find_first_not_of("wp") == std::string::npos) return text;
  throw WrongValue("'mode', or a 'w' (wrapped) or 'p' (plain) for each tensor");
}

inline std::string failing_severity(const std::string& text) {
  if (text == "any" || text == "wrong") return text;
  throw WrongValue("'any' or 'wrong'");
}

std::pair<int, int> part_of_a_whole(const std::string& text);

inline constexpr const char* kChecksGroup = "Checks";
inline constexpr const char* kCiGroup = "Continuous integration";
inline constexpr const char* kDebuggingGroup = "Debugging";

// clang-format off
inline constexpr TextFlag kLoad{
    .name = "load", .value_name = "LIB",
    .help = "Load a library's operators, entries and checks. Repeatable",
    .times = Times::Many, .traits = kWorkers | kCommandLine | kRerun};
inline constexpr TextFlag kImport{
    .name = "import", .value_name = "MODULE",
    .help = "Import a module's operators and Functions, under python -m cct. Repeatable",
    .times = Times::Many, .traits = kWorkers | kCommandLine | kRerun};
inline constexpr TypedFlag<uint64_t> kSeed{
    .name = "seed", .value_name = "N", .help = "The seed of every random value (default 0)",
    .parse = whole_number<uint64_t{0}>, .traits = kWorkers | kRerun,
    .member = &Options::seed, .member_name = "seed"};
inline constexpr TypedFlag<int> kJobs{
    .name = "jobs", .value_name = "N",
    .help = "How many workers to run (default: one for each processor, up to 4 on a device)",
    .parse = whole_number<1, 1024>, .traits = kWorkers | kCommandLine};
inline constexpr TypedFlag<double> kTimeout{
    .name = "timeout", .value_name = "SECONDS", .help = "The limit on one result, or 0. A device or torch.compile raises the default",
    .parse = amount, .fallback = 120, .traits = kWorkers | kRerun};
inline constexpr TypedFlag<int64_t> kMemory{
    .name = "memory", .value_name = "MB", .help = "The limit on one worker, or 0",
    .parse = whole_number<int64_t{0}>, .fallback = 4096, .traits = kWorkers | kRerun};

inline constexpr TextFlag kChecks{
    .name = "checks", .value_name = "A,B", .help = "The checks to run",
    .group = kChecksGroup, .times = Times::CommaSeparated};
inline constexpr Switch kStrict{
    .name = "strict", .help = "Add three stricter compliance rules, which only some subclasses need",
    .group = kChecksGroup, .traits = kWrapper | kRerun,
    .member = &Options::strict, .member_name = "strict"};
inline constexpr TypedFlag<int64_t> kMaxPermutations{
    .name = "max-permutations", .value_name = "N",
    .help = "Past N wrapped/plain permutations, run only enough to cover each pair of tensors",
    .parse = whole_number<int64_t{1}>, .fallback = Options::kDefaultMaxPermutations,
    .group = kChecksGroup, .traits = kWrapper | kRerun,
    .member = &Options::max_permutations, .member_name = "max_permutations"};
inline constexpr TypedFlag<double> kEffort{
    .name = "effort", .value_name = "X",
    .help = "Spend X times the usual work on a large model, or 0 for no bound",
    .parse = amount, .fallback = 1, .group = kChecksGroup, .traits = kRerun,
    .member = &Options::effort, .member_name = "effort"};
inline constexpr TextFlag kFailOn{
    .name = "fail-on", .value_name = "SEVERITY",
    .help = "Fail on any finding, or only on one that is wrong in plain eager use",
    .parse = failing_severity, .fallback = "any", .group = kCiGroup, .traits = kRerun,
    .member = &Options::fail_on, .member_name = "fail_on"};
inline constexpr Switch kFailOnPytorch{
    .name = "fail-on-pytorch", .help = "Fail on the faults of PyTorch's own calls too",
    .group = kCiGroup, .traits = kRerun,
    .member = &Options::fail_on_pytorch, .member_name = "fail_on_pytorch"};

// The checks that take it declare it as theirs.
inline constexpr TextFlag kDevice{
    .name = "device", .value_name = "NAME",
    .help = "Run the checks there: cuda, cuda:1, one from --load, or lazy with --checks device"};

inline constexpr TypedFlag<std::pair<int, int>> kShard{
    .name = "shard", .value_name = "I/N", .help = "Run part I of N, counting from 1",
    .parse = part_of_a_whole, .fallback = {1, 1}, .group = kCiGroup, .traits = kCommandLine};
inline constexpr TextFlag kExpect{
    .name = "expect", .value_name = "FILE", .help = "Known failures. Repeatable",
    .group = kCiGroup, .times = Times::Many};
inline constexpr TextFlag kWriteExpect{
    .name = "write-expect", .value_name = "FILE",
    .help = "Bring a file for --expect up to date, or start one",
    .group = kCiGroup, .traits = kCommandLine};

inline constexpr Switch kVerbose{
    .name = "verbose", .help = "Print every result, and not only failures",
    .group = kDebuggingGroup, .traits = kCommandLine};
inline constexpr TextFlag kPermutation{
    .name = "permutation", .value_name = "P",
    .help = "Run this permutation alone, such as wpw or mode",
    .parse = permutation, .group = kDebuggingGroup, .traits = kWrapper | kLessens,
    .member = &Options::permutation, .member_name = "permutation"};
inline constexpr Switch kTrace{
    .name = "trace", .help = "Print each dispatched call",
    .group = kDebuggingGroup, .traits = kWrapper};
inline constexpr Switch kConfirm{
    .name = "confirm", .help = "Try each finding under vmap and functionalization",
    .group = kDebuggingGroup, .traits = kWrapper,
    .member = &Options::confirm, .member_name = "confirm"};
// With no name for its member, since a reproducer must not trap.
inline constexpr Switch kBreak{
    .name = "break", .help = "Run in process, and trap at each violation for a debugger",
    .group = kDebuggingGroup, .traits = kWrapper, .member = &Options::trap};
inline constexpr Switch kInProcess{
    .name = "in-process", .help = "Use no workers, so that a crash ends the run",
    .group = kDebuggingGroup};
// clang-format on

inline std::vector<Flag> common() {
  return {
      kLoad,        kImport,          kSeed,        kJobs,   kTimeout,       kMemory, kChecks,
      kStrict,      kMaxPermutations, kEffort,      kFailOn, kFailOnPytorch, kShard,  kExpect,
      kWriteExpect, kVerbose,         kPermutation, kTrace,  kConfirm,       kBreak,  kInProcess};
}

}  // namespace flags

// The common flags and those that checks declare: all that have these traits.
std::vector<Flag> options_table(unsigned traits = 0);

// `trace` is where --trace prints.
Options read_options(const Arguments& arguments, std::ostream& trace);

// Whether the check's verdict may depend on the flag. A user's check gets all of `Options`.
bool reads_flag(const Check& check, const Flag& flag);

// Throws for a flag that would have no effect on `checks`.
void refuse_idle_flags(const Arguments& arguments, std::span<const Check* const> checks);

// The same for `options.settings`, and for a switch there that is neither "true" nor "false".
void refuse_idle_settings(const Options& options, std::span<const Check* const> checks);

// The flags that a rerun of the check needs, as `Arguments::repeat` writes them, but for --checks.
// With no check, those that the samples depend on.
std::string rerun_flags(const Arguments& arguments, const Check* check);

// `options` without the settings that the check does not read.
Options options_for(const Check& check, Options options);

// Equal for two runs unless their options may give other verdicts. Empty for the defaults.
std::string fingerprint(const Options& options);

// Whether a check may miss under these options what it finds by default.
bool looks_at_less(const Options& options);

}  // namespace cct
