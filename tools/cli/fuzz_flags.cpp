#include "fuzz_flags.h"

#include <absl/strings/numbers.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_split.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <iostream>

#include "common_flags.h"
#include "core/operators.h"
#include "core/text.h"
#include "report/text.h"
#include "run/libraries.h"
#include "run/selection.h"

namespace cct::cli {
namespace {

// So that runs with different --seed share no program.
constexpr uint64_t kProgramsPerSeed = 1'000'000'000;
constexpr uint64_t kMaxNodes = 200;
constexpr int64_t kMaxInputs = 12;
constexpr double kMaxWeight = 1e9;
constexpr double kTimeoutSeconds = 20;
constexpr std::string_view kDirectory = "fuzz-findings";

// "N" or "FIRST-LAST".
std::pair<uint64_t, uint64_t> read_range(const Arguments& arguments, std::string_view flag,
                                         uint64_t min, uint64_t max) {
  const std::string text = arguments.text(flag);
  const std::vector<std::string> ends = absl::StrSplit(text, '-');
  std::pair<uint64_t, uint64_t> range;
  if (ends.size() > 2 || !absl::SimpleAtoi(ends.front(), &range.first) ||
      !absl::SimpleAtoi(ends.back(), &range.second) || range.first < min ||
      range.first > range.second || range.second > max) {
    throw UsageError(absl::StrCat("--", flag, " takes N or FIRST-LAST, from ", min,
                                  max == UINT64_MAX ? " up" : absl::StrCat(" to ", max),
                                  ", and not '", text, "'."));
  }
  return range;
}

c10::ScalarType read_dtype(const std::string& name) {
  const std::optional<c10::ScalarType> dtype = parse_dtype(name);
  if (!dtype)
    throw UsageError(
        absl::StrCat("unknown dtype '", name, "'.", did_you_mean(name, dtype_names())));
  return *dtype;
}

Pattern read_pattern(std::string_view flag, const std::string& text) {
  Pattern pattern(text);
  std::vector<std::string> names;
  for (const c10::OperatorHandle& op : all_operators()) {
    names.push_back(name_of(op));
    if (pattern.matches_op(names.back())) return pattern;
  }
  throw UsageError(
      absl::StrCat("--", flag, ": no operator matches '", text, "'.", did_you_mean(text, names)));
}

fuzz::OperatorChoice read_choice(const Arguments& arguments) {
  fuzz::OperatorChoice choice;
  for (const std::string& text : arguments.list("ops"))
    choice.only.push_back(read_pattern("ops", text));
  for (const std::string& text : arguments.list("exclude"))
    choice.excluded.push_back(read_pattern("exclude", text));
  for (const std::string& text : arguments.list("weight")) {
    const std::pair<std::string, std::string> parts = absl::StrSplit(text, absl::MaxSplits('=', 1));
    double factor = 0;
    if (!absl::SimpleAtod(parts.second, &factor) || std::isnan(factor) || factor < 0 ||
        factor > kMaxWeight) {
      throw UsageError(absl::StrCat(
          "--weight takes PATTERN=FACTOR, as in 'aten::round=10', and not '", text, "'."));
    }
    choice.weights.emplace_back(read_pattern("weight", parts.first), factor);
  }
  return choice;
}

}  // namespace

std::vector<Flag> fuzz_flags() {
  const fuzz::GeneratorOptions defaults;
  const std::string programs = "Programs";
  const std::string findings = "Findings";
  return {
      {"programs", "N", absl::StrCat("How many to run (default ", fuzz::Plan{}.programs, ")"),
       false, programs},
      {"seeds", "FIRST-LAST", "Run the programs with these seeds", false, programs},
      {"time", "SECONDS", "Stop after this long", false, programs},
      {"stop-at-first", "", "Stop at the first finding", false, programs},
      {"nodes", "MIN-MAX",
       absl::StrCat("Their size (default ", defaults.min_nodes, "-", defaults.max_nodes, ")"),
       false, programs},
      {"inputs", "N",
       absl::StrCat("The most inputs that one has (default ", defaults.max_inputs, ")"), false,
       programs},
      {"dtypes", "A,B", "Of their inputs (default float32, float64, complex64 and int64)", true,
       programs},
      {"ops", "PATTERN,...", "Call only these operators", true, programs},
      {"exclude", "PATTERN,...", "Never call these operators", true, programs},
      {"weight", "PATTERN=FACTOR", "Draw these operators more or less often. Repeatable", true,
       programs},
      {"replay", "FILE", "Check a saved program, and generate none. Repeatable", true, programs},
      {"out", "DIR", absl::StrCat("Where to save them (default ", kDirectory, ")"), false,
       findings},
      {"ignore", "GLOB", "Only count the findings that mention this. Repeatable", true, findings},
      {"show-known", "", "Report the built-in known failures too", false, findings},
      {"timeout", "SECONDS",
       absl::StrCat("The limit on one result, or 0 (default ", kTimeoutSeconds, ")")},
  };
}

fuzz::GeneratorOptions read_generator_options(const Arguments& arguments) {
  fuzz::GeneratorOptions options;
  if (arguments.has("nodes")) {
    std::tie(options.min_nodes, options.max_nodes) = read_range(arguments, "nodes", 1, kMaxNodes);
  }
  options.max_inputs =
      arguments.integer("inputs", static_cast<int64_t>(options.max_inputs), 1, kMaxInputs);
  if (const std::vector<std::string> names = arguments.list("dtypes"); !names.empty()) {
    options.dtypes.clear();
    std::ranges::transform(names, std::back_inserter(options.dtypes), read_dtype);
  }
  return options;
}

fuzz::Plan read_plan(const Arguments& arguments) {
  fuzz::Plan plan{.first_seed = read_seed(arguments) * kProgramsPerSeed,
                  .shard = read_shard(arguments),
                  .seconds = arguments.number("time", 0),
                  .stop_at_first = arguments.has("stop-at-first")};
  if (arguments.has("time")) {
    if (plan.seconds == 0) throw UsageError("--time takes a number of seconds above 0.");
    plan.programs = kProgramsPerSeed;
  }
  plan.programs = arguments.integer("programs", static_cast<int64_t>(plan.programs), 1);
  if (arguments.has("seeds")) {
    if (arguments.has("seed") || arguments.has("programs")) {
      throw UsageError("--seeds takes the place of --seed and --programs.");
    }
    const auto [first, last] = read_range(arguments, "seeds", 0, UINT64_MAX);
    plan.first_seed = first;
    plan.programs = std::min<uint64_t>(last - first, INT64_MAX) + 1;
  }
  return plan;
}

fuzz::TriageOptions read_triage_options(const Arguments& arguments, const Session& session) {
  fuzz::TriageOptions options{.known = fuzz::KnownFailures(session.options()),
                              .ignored = arguments.all("ignore"),
                              .directory = arguments.text("out", std::string(kDirectory))};
  Arguments of_a_replay = arguments;
  of_a_replay.flags.erase("seed");  // A program file has its own.
  options.rerun_flags.emplace(fuzz::kGeneration, repeat_verdict_flags(of_a_replay, nullptr));
  for (const Check* check : session.checks()) {
    options.rerun_flags.emplace(check->name(), repeat_verdict_flags(of_a_replay, check));
  }
  std::error_code error;
  std::filesystem::path nearest = std::filesystem::absolute(options.directory, error);
  while (nearest.has_relative_path() && !std::filesystem::exists(nearest, error))
    nearest = nearest.parent_path();
  if (!std::filesystem::is_directory(nearest, error) || access(nearest.c_str(), W_OK) != 0) {
    throw UsageError(absl::StrCat("--out: cannot write in '", options.directory.string(), "'."));
  }

  for (const Expectation& line : session.expectations()) options.known.add(line);
  if (!arguments.has("show-known")) {
    options.known.add(Registry::global());
    for (fuzz::ProgramFailure& known : fuzz::libtorch_program_failures(session.options()))
      options.known.add(std::move(known));
  }
  return options;
}

PoolOptions read_fuzz_pool_options(const Arguments& arguments) {
  PoolOptions pool = read_pool_options(arguments);
  pool.timeout_seconds = arguments.number("timeout", kTimeoutSeconds);
  return pool;
}

fuzz::Catalog read_catalog(const Arguments& arguments, Session& session) {
  const Registry& registry = Registry::global();
  fuzz::OperatorChoice choice = read_choice(arguments);
  RegistryQuery query{.users_operators = loaded_operators()};
  std::ranges::copy_if(
      loaded_operators(), std::back_inserter(query.patterns),
      [&](const std::string& op) { return registry.find(op) == nullptr && choice.allows(op); });

  fuzz::Guesses guesses;
  if (!query.patterns.empty()) {
    for (Target& target : require(select_entries(registry, query, session.pool_options()))) {
      show_guessed_inputs(target, query.expansion.seed, session.pool_options(),
                          target.guessing_results);
      for (Result& result : target.guessing_results) session.add(std::move(result));
      if (!target.guesses.empty()) {
        guesses[target.op] = std::move(target.guesses);
      } else if (target.is_guessed()) {
        session.out() << printable(
                             absl::StrCat("No program calls ", target.op, ": ", target.guess_note))
                      << '\n';
      }
    }
  }

  fuzz::Catalog catalog(registry, guesses, std::move(choice));
  if (Random random(0); catalog.draw(fuzz::Catalog::Role::Compute, random) == nullptr) {
    throw UsageError(
        "a program needs an operator that has samples and writes nothing, and the flags leave "
        "none.");
  }
  return catalog;
}

}  // namespace cct::cli
