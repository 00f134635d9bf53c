#include "fuzz/investigate.h"

#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>

#include <algorithm>

#include "base/files.h"
#include "checks/dynamo/flags.h"
#include "exec/device.h"
#include "fuzz/check_program.h"
#include "fuzz/listing.h"
#include "fuzz/other_values.h"
#include "fuzz/program_file.h"
#include "fuzz/shrink.h"
#include "fuzz/source.h"
#include "report/python_script.h"
#include "subject/options_table.h"
#include "subject/settings.h"
#include "wrapper/rules.h"

namespace cct::fuzz {
namespace {

// Every candidate that still hangs costs this long. A program that does not takes milliseconds.
constexpr double kSecondsForAHang = 1;

// Each of torch.compile's takes a second or two. These are enough to take the nodes out.
constexpr int kSlowCandidates = 40;

// Null for `kGeneration`.
const Check* check_of(const Setup& setup, const Symptom& symptom) {
  const auto found = std::ranges::find(setup.checks, symptom.check, &Check::name);
  return found == setup.checks.end() ? nullptr : *found;
}

bool needs_torch_compile(const Setup& setup, const Symptom& symptom) {
  const Check* check = check_of(setup, symptom);
  return check != nullptr && uses_torch_compile(options_for(*check, setup.context.options));
}

Result run_again(const Setup& setup, const Program& program, const Symptom& symptom, bool explain) {
  const Check* check = check_of(setup, symptom);
  if (check == nullptr) {
    is_valid(program);
    return {};
  }
  Options options = setup.context.options;
  options.explain =
      explain || (!symptom.at.empty() && needs_stacks(symptom.check, operators_of(program)));
  options.confirm = explain && options.confirm;
  Result result = check_program(program, *check, std::move(options));
  result.operators = operators_of(program);
  return result;
}

void send(Worker& worker, const Setup& setup, const Program& program, const Symptom& symptom) {
  Provenance provenance;
  if (const Check* check = check_of(setup, symptom)) {
    provenance = {check->name(), options_for(*check, setup.context.options).settings};
  }
  worker.send(require(encode_program(program, provenance)));
  worker.send(absl::StrJoin(operators_of(program), " "));
}

// Takes the last program that a worker sent. Returns false if it sent none.
bool receive(const UnitOutput& output, ShrunkProgram& shrunk) {
  const size_t pairs = output.messages.size() / 2;
  if (pairs == 0) return false;
  shrunk.text = output.messages[2 * pairs - 2];
  shrunk.operators = absl::StrSplit(output.messages[2 * pairs - 1], ' ');
  return true;
}

UnitOutput regenerate(const Setup& setup, uint64_t seed, const Symptom& symptom) {
  return run_isolated(setup.pool, [&](Worker& worker) {
    const auto send_draft = [&](Program draft) {
      draft.outputs = {{.node = draft.nodes.size() - 1}};
      send(worker, setup, draft, symptom);
    };
    const bool dies = symptom.check == kGeneration;
    worker.preparing({});
    const std::optional<Program> program = generate(*setup.catalog, setup.generator, seed,
                                                    dies ? Draft::Witness(send_draft) : nullptr);
    if (program && !dies) send(worker, setup, *program, symptom);
  });
}

// Of the runs that a campaign makes of one compilation, finds the one that fails, and the settings
// that compile least. Each candidate of the shrinker then costs a fraction as much.
void narrow_down(Setup& setup, Program& program, c10::function_ref<bool(const Program&)> fails) {
  if (!fails(program)) {
    const std::vector<Program> others = with_other_values(program);
    if (const auto found = std::ranges::find_if(others, fails); found != others.end()) {
      program = *found;
    }
  }
  auto& settings = setup.context.options.settings;
  for (const auto& [flag, value] : cheaper_settings(setup.context.options)) {
    if (flag != "compiler" && settings.contains(flag)) continue;
    const auto before = settings;
    settings[flag] = value;
    if (!fails(program)) settings = before;
  }
}

// Sends each smaller program as it is found, so that a crash loses nothing.
UnitOutput shrink_in_worker(const Setup& setup, const std::string& text, const Symptom& symptom,
                            const IsKnown& is_known, bool isolate_candidates) {
  PoolOptions for_candidates = setup.pool;
  const bool is_slow = needs_torch_compile(setup, symptom);
  if (symptom.rule == "timeout" && !is_slow) {
    for_candidates.timeout_seconds = std::min(setup.pool.timeout_seconds, kSecondsForAHang);
  }
  PoolOptions for_shrinker = setup.pool;
  if (isolate_candidates) for_shrinker.timeout_seconds += 2 * setup.pool.timeout_seconds;

  return run_isolated(for_shrinker, [&](Worker& worker) {
    Setup narrowed = setup;
    const auto judge = [&](const Program& candidate) {
      const bool runs = symptom.check == kGeneration ||
                        is_valid(candidate, symptom.rule == rules::kValueMismatch);
      return runs ? run_again(narrowed, candidate, symptom, /*explain=*/false) : Result{};
    };
    const auto judge_apart = [&](const Program& candidate) {
      const UnitOutput output = run_isolated(for_candidates, [&](Worker& inner) {
        inner.run({.check = symptom.check}, [&] { return judge(candidate); });
      });
      return output.results.empty() ? Result{} : output.results.front();
    };
    const auto fails = [&](const Program& candidate) {
      worker.preparing({});
      return shows(isolate_candidates ? judge_apart(candidate) : judge(candidate), symptom);
    };
    Program program = require(decode_program(text));
    if (is_slow) {
      narrow_down(narrowed, program, fails);
      send(worker, setup, program, symptom);
    }
    int tries_left = is_slow ? kSlowCandidates : INT_MAX;
    std::vector<std::string> best = operators_of(program);
    shrink(program, setup.catalog->choice(), [&](const Program& candidate) {
      if (candidate.nodes.size() >= best.size() && is_known(best)) return false;
      // A program that crashes may do so in eager, and is not tried here.
      if (is_slow && !isolate_candidates && !is_valid(candidate, /*compares_values=*/false))
        return false;
      if (--tries_left < 0 || !fails(candidate)) return false;
      send(worker, setup, candidate, symptom);
      best = operators_of(candidate);
      return true;
    });
  });
}

void write_file(std::filesystem::path stem, std::string_view extension, const std::string& text) {
  require(write_atomically(stem += extension, [&](std::ostream& out) { out << text; }));
}

}  // namespace

std::optional<ShrunkProgram> shrink_seed(const Setup& setup, uint64_t seed, const Symptom& symptom,
                                         const IsKnown& is_known) {
  ShrunkProgram shrunk{.seed = seed};
  if (!receive(regenerate(setup, seed, symptom), shrunk)) return std::nullopt;
  // A worker for each candidate is slow, so that is kept for programs that need it.
  if (symptom.rule != "crash" && symptom.rule != "timeout") {
    const UnitOutput output =
        shrink_in_worker(setup, shrunk.text, symptom, is_known, /*isolate_candidates=*/false);
    receive(output, shrunk);
    if (output.results.empty()) return shrunk;
  }
  receive(shrink_in_worker(setup, shrunk.text, symptom, is_known, /*isolate_candidates=*/true),
          shrunk);
  return shrunk;
}

Result explain(const Setup& setup, const ShrunkProgram& shrunk, const Symptom& symptom) {
  const std::string name = program_name(shrunk.seed);
  UnitOutput output = run_isolated(setup.pool, [&](Worker& worker) {
    worker.run({name, name, symptom.check}, [&] {
      return run_again(setup, require(decode_program(shrunk.text)), symptom, /*explain=*/true);
    });
  });
  Result result = output.results.empty() ? Result{} : std::move(output.results.front());
  // An explanation may name the node where the quick run did not.
  const auto is_other = [&](Finding finding) {
    if (symptom.node.empty()) finding.node.clear();
    return symptom_of(result, finding) != symptom;
  };
  if (!std::ranges::all_of(result.findings, is_other)) std::erase_if(result.findings, is_other);
  return result;
}

Saved save(const Setup& setup, const ShrunkProgram& shrunk, const Symptom& symptom,
           const std::filesystem::path& stem) {
  const UnitOutput output = run_isolated(setup.pool, [&](Worker& worker) {
    worker.preparing({});
    const Program program = require(decode_program(shrunk.text));
    worker.send(listing(program));
    if (stem.empty()) return;

    const std::string title =
        absl::StrCat(program_name(program.seed), ", ", symptom.check, ": ", symptom.rule);
    ReproducerContext context = setup.context;
    context.options.seed = program.seed;
    std::filesystem::create_directories(stem.parent_path());
    write_file(stem, ".json", shrunk.text);
    write_file(stem, ".dot", graphviz(program, offending_node(program, symptom), title));
    if (!needs_torch_compile(setup, symptom)) {
      write_file(stem, ".cpp",
                 require(standalone_source(program, check_of(setup, symptom), context, title)));
      return;
    }
    const SubjectPtr subject = program_subject(program);
    const Sample sample =
        sample_on(device_of_samples(context.options), *subject, program_sample(program));
    write_file(stem, ".py",
               require(torch_compile_script(*subject, sample, context.options, title,
                                            python_setup(operators_of(program), context))));
  });
  return {.listing = output.messages.empty() ? "" : output.messages.front(),
          .extensions = needs_torch_compile(setup, symptom) ? "json,py,dot" : "json,cpp,dot",
          .status = output.results.empty() ? absl::OkStatus()
                                           : absl::UnknownError(output.results.front().reason)};
}

}  // namespace cct::fuzz
