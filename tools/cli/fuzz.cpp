#include <absl/strings/str_cat.h>

#include <algorithm>

#include "base/files.h"
#include "checks/dynamo/flags.h"
#include "command.h"
#include "console.h"
#include "fuzz/check_program.h"
#include "fuzz/program_file.h"
#include "fuzz_flags.h"
#include "report/formats.h"
#include "subject/checks.h"
#include "subject/settings.h"

namespace cct::cli {
namespace {

// What decides the programs and their verdicts, so that only shards of one campaign merge.
std::string selection_of(const Arguments& arguments, const Session& session) {
  std::string text = absl::StrCat(kFuzzSelection, arguments.repeat(flags::kChecks));
  for (const Flag& flag : fuzz_flags()) {
    if (flag.name != kOut.name) text += arguments.repeat(flag);
  }
  return text + fingerprint(session.options());
}

int fuzz_programs(const Arguments& arguments) {
  Console console(arguments);
  Session session(arguments, console);
  const fuzz::Plan plan = read_plan(arguments);
  const fuzz::GeneratorOptions generator = read_generator_options(arguments);
  const fuzz::TriageOptions triage = read_triage_options(arguments, session);
  const fuzz::Catalog catalog = read_catalog(arguments, session);
  const fuzz::Setup setup{.catalog = &catalog,
                          .generator = generator,
                          .checks = session.checks(),
                          .context = {session.options(), arguments.all(flags::kLoad)},
                          .pool = read_fuzz_pool_options(arguments, session.options())};
  session.set_selection(selection_of(arguments, session));

  // Only a report needs every result, and a long campaign has millions.
  const bool verbose = arguments.has(flags::kVerbose);
  const bool keeps_all = std::ranges::any_of(
      report_formats(), [&](const ReportFormat& format) { return arguments.has(format.name); });
  const auto listen = [&](std::vector<fuzz::Triage::Sorted> results,
                          const fuzz::Statistics& so_far) {
    for (auto& [result, is_new] : results) {
      if (is_new || verbose) {
        session.add(std::move(result));
      } else if (keeps_all) {
        session.add_quietly(std::move(result));
      }
    }
    session.show_progress([&] { return so_far.progress(); });
  };
  const fuzz::Statistics statistics = fuzz::run_campaign(setup, plan, triage, listen);
  if (statistics.programs > 0 && statistics.valid == 0 && statistics.findings.empty()) {
    session.add_input_error("no program could be made of these operators and dtypes.");
  }
  return session.finish(statistics.summary(verbose));
}

struct ProgramFile {
  std::string path{};
  std::string text{};
  fuzz::Provenance provenance{};
  std::vector<const Check*> checks{};
};

// The checks are those of the command line, or else the one that the program was saved for.
ProgramFile read_program_file(const std::string& path, const Arguments& arguments) {
  ProgramFile file{.path = path, .text = require(read_text_file(path))};
  file.provenance = within([&] { return require(fuzz::decode_provenance(file.text)); }, path);
  const std::string& saved = file.provenance.check;
  file.checks = arguments.has(flags::kChecks) || saved.empty()
                    ? require(find_checks(arguments.all(flags::kChecks)))
                    : within([&] { return require(find_checks({saved})); }, path);
  return file;
}

// The command line's settings go before the file's.
Options options_of(const ProgramFile& file, Options options) {
  options.settings.insert(file.provenance.settings.begin(), file.provenance.settings.end());
  return options;
}

// Sends a message only if the file is unreadable.
void replay_file(const ProgramFile& file, const Options& options, Worker& worker) {
  const absl::StatusOr<fuzz::Program> program = fuzz::decode_program(file.text);
  if (!program.ok()) {
    worker.send(absl::StrCat(file.path, ": ", program.status().message()));
    return;
  }
  const std::string name = fuzz::program_name(program->seed);
  for (const Check* check : file.checks) {
    worker.run({name, name, check->name()}, [&] {
      Result result = fuzz::check_program(*program, *check, options);
      result.operators = fuzz::operators_of(*program);
      return result;
    });
  }
}

int replay_programs(const Arguments& arguments) {
  refuse_campaign_flags(arguments);
  std::vector<ProgramFile> files;
  std::vector<std::string> saved_checks;
  for (const std::string& path : arguments.all(kReplay)) {
    files.push_back(read_program_file(path, arguments));
    for (const Check* check : files.back().checks) saved_checks.push_back(check->name());
  }
  Console console(arguments);
  Session session(arguments, console, saved_checks, Session::Validation::ByCommand);
  for (const ProgramFile& file : files) {
    const Options options = options_of(file, session.options());
    if (uses_torch_compile(options)) session.expect_compiling(compiler_name_of(options));
    session.validate(file.checks, options);
  }
  session.set_selection(selection_of(arguments, session));
  session.run(
      files.size(),
      [&](size_t unit, Worker& worker) {
        if (!session.in_shard(unit)) return;
        replay_file(files[unit], options_of(files[unit], session.options()), worker);
      },
      [&](UnitOutput output) {
        for (std::string& error : output.messages) session.add_input_error(std::move(error));
        for (Result& result : output.results) session.add(std::move(result));
      });
  return session.finish();
}

int run_fuzz(const Arguments& arguments) {
  if (arguments.has(flags::kWriteExpect)) {
    refuse(
        "--write-expect is for cct check. To pass over a finding of the fuzzer's, use --ignore.");
  }
  return arguments.has(kReplay) ? replay_programs(arguments) : fuzz_programs(arguments);
}

const bool has_fuzz =
    register_command({.name = "fuzz",
                      .summary = "Check random programs, and shrink the ones that fail",
                      .flags = [] { return without_leniency(with_session_flags(fuzz_flags())); },
                      .run = run_fuzz});

}  // namespace
}  // namespace cct::cli
