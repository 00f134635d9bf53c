#include "run/coverage.h"

#include <algorithm>

#include "base/files.h"
#include "base/json.h"
#include "base/text.h"
#include "command.h"
#include "console.h"
#include "interruption.h"
#include "pipeline/last_resort.h"
#include "pipeline/report_files.h"
#include "pipeline/targets.h"
#include "run/formula_list.h"

namespace cct::cli {
namespace {

constexpr int kCoverageFormat = 1;

constexpr TextFlag kAgainst{"against", "FILE",
                            "The operators to cover: one a line, or a derivatives.yaml"};
constexpr TextFlag kAllowMissing{"allow-missing", "FILE",
                                 "Operators, one a line, that are known not to be covered"};
constexpr TextFlag kJson{
    .name = "json", .value_name = "[FILE]", .help = "Write the lists as JSON", .implied = "-"};

using Names = std::vector<std::string>;

struct Tally {
  Names covered{};
  Names missing{};
  Names unreachable{};
  Names unexcused{};  // Missing, and not in the file given to --allow-missing.
  Names stale{};      // In that file, and covered.

  size_t composites = 0;
  Names composites_not_called{};
  Names composites_not_subjects{};
};

Tally tally(const Coverage& coverage, const FormulaList& wanted, const Names& allowed) {
  Tally tally{.unreachable = wanted.unreachable};
  std::set<std::string> namespaces;
  for (const std::string& op : wanted.operators) {
    namespaces.insert(op.substr(0, op.find("::")));
    const bool covered = coverage.covers(op);
    (covered ? tally.covered : tally.missing).push_back(op);
    if (covered == std::ranges::binary_search(allowed, op)) {
      (covered ? tally.stale : tally.unexcused).push_back(op);
    }
  }
  for (const std::string& op : composite_operators(namespaces)) {
    ++tally.composites;
    if (!coverage.called.contains(op)) tally.composites_not_called.push_back(op);
    if (!coverage.subjects.contains(op)) tally.composites_not_subjects.push_back(op);
  }
  return tally;
}

absl::Status write_json(const Arguments& arguments, const Tally& tally, bool complete) {
  const auto held = hold_reports();
  set_last_resort(nullptr);
  if (!arguments.has(kJson)) return absl::OkStatus();
  Json json =
      json_object("format", kCoverageFormat, "torch", torch_version(), "complete", complete);
  put(json, "covered", tally.covered, "missing", tally.missing, "unreachable", tally.unreachable);
  put(json, "composite_implicit",
      json_object("total", tally.composites, "not_called", tally.composites_not_called,
                  "not_subjects", tally.composites_not_subjects));
  const std::string path = arguments.get(kJson);
  release_file(path);
  return write_atomically(path, [&](std::ostream& out) { out << to_line(json) << '\n'; });
}

void print_names(std::ostream& out, std::string_view heading, const Names& names) {
  if (names.empty()) return;
  out << heading << ":\n";
  for (const std::string& name : names) out << "  " << name << '\n';
}

void print_missing(std::ostream& out, const Coverage& coverage, const Names& missing) {
  Names lines;
  for (const std::string& op : missing) {
    lines.push_back(op + (!coverage.called.contains(op) ? ": never called"
                          : !coverage.nodes_made_by.contains(op)
                              ? ": called, but made no autograd node"
                              : ": its node never returned a gradient"));
  }
  print_names(out, "Backward formulas that did not run", lines);
}

void print(std::ostream& out, const Coverage& coverage, const Tally& tally, bool verbose) {
  print_names(out, "CompositeImplicit operators that no sample calls", tally.composites_not_called);
  if (verbose) {
    print_names(out, "CompositeImplicit operators that are the subject of no case",
                tally.composites_not_subjects);
    print_names(out, "Formulas with no kernel for dense CPU tensors", tally.unreachable);
  }
  print_missing(out, coverage, verbose ? tally.missing : tally.unexcused);
  print_names(out, "Allowed to be missing, but covered", tally.stale);

  out << coverage.cases << " cases ran, of which their subjects refused " << coverage.refused
      << ".\n"
      << tally.composites - tally.composites_not_called.size() << " of " << tally.composites
      << " CompositeImplicit operators are called, and "
      << tally.composites - tally.composites_not_subjects.size() << " are the subject of a case.\n"
      << tally.covered.size() << " of " << tally.covered.size() + tally.missing.size()
      << " backward formulas ran.";
  if (const size_t excused = tally.missing.size() - tally.unexcused.size(); excused > 0) {
    out << " Allowed to be missing: " << excused << ".";
  }
  if (!tally.unreachable.empty()) {
    out << " Left out, with no kernel for dense CPU tensors: " << tally.unreachable.size() << ".";
  }
  out << '\n';
}

int coverage(const Arguments& arguments) {
  if (!arguments.has(kAgainst)) refuse("'cct coverage' needs --against FILE.");
  Console console(arguments);
  bool bad_input = false;
  const auto on_bad_input = [&](std::string_view error) {
    console.show_input_error(error);
    bad_input = true;
  };
  const auto read_list = [&](const TextFlag& flag) {
    FormulaList list = arguments.has(flag) ? read_formula_list(arguments.get(flag)) : FormulaList{};
    std::ranges::for_each(list.errors, on_bad_input);
    return list;
  };
  const FormulaList wanted = read_list(kAgainst);
  const FormulaList allowed = read_list(kAllowMissing);
  if (wanted.operators.empty()) refuse(arguments.get(kAgainst) + " gives no operator.");

  const Expansion expansion = read_expansion(arguments);
  const Coverage measured = measure_coverage(select_targets(arguments, {on_bad_input}), expansion,
                                             read_pool_options(arguments));
  exit_if_interrupted();  // Every formula that was not reached would count as missing.
  std::ranges::for_each(measured.input_errors, on_bad_input);
  const Tally result = tally(measured, wanted, allowed.operators);
  require(write_json(arguments, result, /*complete=*/true));
  for (const Result& accident : measured.accidents) console.show(accident);
  print(console.out(), measured, result, arguments.has(flags::kVerbose));
  if (bad_input) return kExitUsage;
  const bool clean = result.unexcused.empty() && result.stale.empty() && measured.accidents.empty();
  return clean ? kExitClean : kExitFindings;
}

const bool has_coverage = register_command({
    .name = "coverage",
    .summary = "Find which backward formulas the samples really run",
    .operands = pattern_operands(),
    .flags =
        [] {
          const Flag verbose{"verbose", "", "Print every list in full"};
          return std::vector<Flag>{kAgainst, kAllowMissing, kJson, verbose} + target_flags() +
                 options_table(flags::kWorkers);
        },
    .run = coverage,
    .write_unfinished =
        [](const Arguments& arguments) { mention(write_json(arguments, {}, /*complete=*/false)); },
});

}  // namespace
}  // namespace cct::cli
