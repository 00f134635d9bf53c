#include "fuzz_flags.h"

#include <absl/strings/numbers.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_split.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>

#include "base/python.h"
#include "base/text.h"
#include "checks/dynamo/flags.h"
#include "pipeline/report_files.h"
#include "pipeline/targets.h"
#include "run/libraries.h"
#include "run/selection.h"
#include "subject/operators.h"

namespace cct::cli {
namespace {

// So that runs with different --seed share no program.
constexpr uint64_t kProgramsPerSeed = 1'000'000'000;
constexpr double kMaxWeight = 1e9;

using Range = std::pair<uint64_t, uint64_t>;

// "N" or "FIRST-LAST".
template <uint64_t kMin, uint64_t kMax>
Range range(const std::string& text) {
  const std::vector<std::string> ends = absl::StrSplit(text, '-');
  Range range;
  if (ends.size() > 2 || !absl::SimpleAtoi(ends.front(), &range.first) ||
      !absl::SimpleAtoi(ends.back(), &range.second) || range.first < kMin ||
      range.first > range.second || range.second > kMax) {
    throw WrongValue(absl::StrCat("N or FIRST-LAST, from ", kMin,
                                  kMax == UINT64_MAX ? " up" : absl::StrCat(" to ", kMax)));
  }
  return range;
}

// clang-format off
constexpr TypedFlag<uint64_t> kPrograms{
    .name = "programs", .value_name = "N", .help = "How many to run",
    .parse = whole_number<uint64_t{1}>, .fallback = fuzz::Plan{}.programs, .group = "Programs"};
constexpr TypedFlag<Range> kSeeds{
    .name = "seeds", .value_name = "FIRST-LAST", .help = "Run the programs with these seeds",
    .parse = range<0, UINT64_MAX>, .group = "Programs"};
constexpr TypedFlag<double> kTime{
    .name = "time", .value_name = "SECONDS", .help = "Stop after this long",
    .parse = amount, .group = "Programs"};
constexpr Switch kStopAtFirst{
    .name = "stop-at-first", .help = "Stop at the first finding", .group = "Programs"};
constexpr TypedFlag<Range> kNodes{
    .name = "nodes", .value_name = "MIN-MAX", .help = "Their size (default 6-10)",
    .parse = range<1, 200>, .group = "Programs"};
constexpr TypedFlag<int> kInputs{
    .name = "inputs", .value_name = "N", .help = "The most inputs that one has (default 3)",
    .parse = whole_number<1, 12>, .group = "Programs"};
constexpr TypedFlag<c10::ScalarType> kInputDtypes{
    .name = "dtypes", .value_name = "A,B",
    .help = "Of their inputs (default float32, float64, complex64 and int64)",
    .parse = kDtypes.parse, .group = "Programs", .times = Times::CommaSeparated};
constexpr TextFlag kOps{
    .name = "ops", .value_name = "PATTERN,...", .help = "Call only these operators",
    .group = "Programs", .times = Times::CommaSeparated};
constexpr TextFlag kExclude{
    .name = "exclude", .value_name = "PATTERN,...", .help = "Never call these operators",
    .group = "Programs", .times = Times::CommaSeparated};
constexpr TextFlag kWeight{
    .name = "weight", .value_name = "PATTERN=FACTOR",
    .help = "Draw these operators more or less often. Repeatable",
    .group = "Programs", .times = Times::CommaSeparated};
constexpr TextFlag kIgnore{
    .name = "ignore", .value_name = "GLOB",
    .help = "Only count the findings that mention this. Repeatable",
    .group = "Findings", .times = Times::Many};
constexpr Switch kShowKnown{
    .name = "show-known", .help = "Report the built-in known failures too", .group = "Findings"};
constexpr TypedFlag<double> kShortTimeout{
    flags::kTimeout.name, flags::kTimeout.value_name, flags::kTimeout.help, amount, 20};
// clang-format on

Pattern read_pattern(std::string_view flag, const std::string& text) {
  Pattern pattern(text);
  std::vector<std::string> names;
  for (const c10::OperatorHandle& op : all_operators()) {
    names.push_back(name_of(op));
    if (pattern.matches_op(names.back())) return pattern;
  }
  refuse("--", flag, ": no operator matches '", text, "'.", did_you_mean(text, names));
}

fuzz::OperatorChoice read_choice(const Arguments& arguments) {
  fuzz::OperatorChoice choice;
  for (const std::string& text : arguments.all(kOps))
    choice.only.push_back(read_pattern(kOps, text));
  for (const std::string& text : arguments.all(kExclude))
    choice.excluded.push_back(read_pattern(kExclude, text));
  for (const std::string& text : arguments.all(kWeight)) {
    const std::pair<std::string, std::string> parts = absl::StrSplit(text, absl::MaxSplits('=', 1));
    double factor = 0;
    if (!absl::SimpleAtod(parts.second, &factor) || std::isnan(factor) || factor < 0 ||
        factor > kMaxWeight) {
      refuse("--weight takes PATTERN=FACTOR, as in 'aten::round=10', and not '", text, "'.");
    }
    choice.weights.emplace_back(read_pattern(kWeight, parts.first), factor);
  }
  return choice;
}

}  // namespace

std::vector<Flag> fuzz_flags() {
  return {kPrograms, kSeeds,  kTime,   kStopAtFirst, kNodes,  kInputs,    kInputDtypes, kOps,
          kExclude,  kWeight, kReplay, kOut,         kIgnore, kShowKnown, kShortTimeout};
}

void refuse_campaign_flags(const Arguments& arguments) {
  arguments.refuse_any({kPrograms, flags::kSeed, kSeeds, kTime, kStopAtFirst, kNodes, kInputs,
                        kInputDtypes, kOps, kExclude, kWeight},
                       "with --replay, which generates no program");
  arguments.refuse_any({kOut, kIgnore, kShowKnown, flags::kExpect},
                       "with --replay, which shows every failure and saves none");
}

fuzz::GeneratorOptions read_generator_options(const Arguments& arguments) {
  fuzz::GeneratorOptions options;
  if (arguments.has(kNodes)) std::tie(options.min_nodes, options.max_nodes) = arguments.get(kNodes);
  if (arguments.has(kInputs)) options.max_inputs = arguments.get(kInputs);
  if (arguments.has(kInputDtypes)) options.dtypes = arguments.all(kInputDtypes);
  return options;
}

fuzz::Plan read_plan(const Arguments& arguments) {
  fuzz::Plan plan{.first_seed = arguments.get(flags::kSeed) * kProgramsPerSeed,
                  .shard = read_shard(arguments),
                  .seconds = arguments.get(kTime),
                  .stop_at_first = arguments.has(kStopAtFirst)};
  if (arguments.has(kTime)) {
    if (plan.seconds == 0) refuse("--time takes a number of seconds above 0.");
    plan.programs = kProgramsPerSeed;
  }
  if (arguments.has(kPrograms)) plan.programs = arguments.get(kPrograms);
  if (arguments.has(kSeeds)) {
    if (arguments.has(flags::kSeed) || arguments.has(kPrograms)) {
      refuse("--seeds takes the place of --seed and --programs.");
    }
    const auto [first, last] = arguments.get(kSeeds);
    plan.first_seed = first;
    plan.programs = std::min<uint64_t>(last - first, INT64_MAX) + 1;
  }
  return plan;
}

fuzz::TriageOptions read_triage_options(const Arguments& arguments, const Session& session) {
  fuzz::TriageOptions options{.known = KnownFailures(session.options()),
                              .ignored = arguments.all(kIgnore),
                              .directory = arguments.get(kOut)};
  Arguments of_a_replay = arguments;
  of_a_replay.given.erase(flags::kSeed.name);  // A program file has its own.
  options.rerun_flags.emplace(fuzz::kGeneration, rerun_flags(of_a_replay, nullptr));
  for (const Check* check : session.checks()) {
    options.rerun_flags.emplace(check->name(), rerun_flags(of_a_replay, check));
  }
  std::error_code error;
  std::filesystem::path nearest = std::filesystem::absolute(options.directory, error);
  while (nearest.has_relative_path() && !std::filesystem::exists(nearest, error))
    nearest = nearest.parent_path();
  if (!std::filesystem::is_directory(nearest, error) || access(nearest.c_str(), W_OK) != 0) {
    refuse("--out: cannot write in '", options.directory.string(), "'.");
  }

  for (const Expectation& line : session.expectations()) options.known.add(line);
  if (!arguments.has(kShowKnown)) options.known.add_built_in();
  return options;
}

PoolOptions read_fuzz_pool_options(const Arguments& arguments, const Options& options) {
  PoolOptions pool = read_pool_options(arguments);
  constexpr double kSecondsToCompileAProgram = 300;
  const bool is_slow = uses_torch_compile(options) && !arguments.has(kShortTimeout);
  pool.timeout_seconds = is_slow ? kSecondsToCompileAProgram : arguments.get(kShortTimeout);
  return pool;
}

fuzz::Catalog read_catalog(const Arguments& arguments, Session& session) {
  const Registry& registry = Registry::global();
  fuzz::OperatorChoice choice = read_choice(arguments);
  RegistryQuery query{.guessing = {.pool = session.pool_options()},
                      .users_operators = loaded_operators()};
  std::ranges::copy_if(loaded_operators(), std::back_inserter(query.patterns),
                       [&](const std::string& op) {
                         return registry.find(op) == nullptr && choice.allows(op) &&
                                (python() == nullptr || !python()->stands_for_function(op));
                       });

  fuzz::Guesses guesses;
  if (!query.patterns.empty()) {
    std::vector<Target> targets = require(select_entries(registry, query));
    guess_samples(targets, query.guessing);
    for (Target& target : targets) {
      show_guessed_inputs(target, query.guessing.expansion, session.pool_options(),
                          target.guessing_results);
      for (Result& result : target.guessing_results) session.add(std::move(result));
      if (!target.guesses.empty()) {
        guesses[target.op] = std::move(target.guesses);
      } else if (target.has_only_guesses()) {
        session.out() << printable(
                             absl::StrCat("No program calls ", target.op, ": ", target.guess_note))
                      << '\n';
      }
    }
  }

  fuzz::Catalog catalog(registry, guesses, std::move(choice));
  if (Random random(0); catalog.draw(fuzz::Catalog::Role::Compute, random) == nullptr) {
    refuse(
        "a program needs an operator that has samples and writes nothing, and the flags leave "
        "none.");
  }
  return catalog;
}

}  // namespace cct::cli
