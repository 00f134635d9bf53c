#include "targets.h"

#include <absl/strings/str_cat.h>

#include "common_flags.h"
#include "core/text.h"
#include "report/text.h"
#include "run/libraries.h"
#include "run/selection.h"
#include "sample/propose.h"

namespace cct::cli {

Operands pattern_operands() {
  return {.name = "PATTERN",
          .help = "an entry, operator or case, by name or glob: gather, aten::add, 'myops::*'"};
}

Flag cases_flag() {
  return {"cases", "FILE", "Take the cases from a file, and not the registry. Repeatable",
          /*repeatable=*/true};
}

Flag dtypes_flag() {
  return {"dtypes", "A,B", "Make the registry's samples and the guesses in these dtypes",
          /*repeatable=*/true};
}

Expansion read_expansion(const Arguments& arguments) {
  Expansion expansion{.seed = read_seed(arguments)};
  for (const std::string& name : arguments.list("dtypes")) {
    const std::optional<c10::ScalarType> dtype = parse_dtype(name);
    if (!dtype) {
      throw UsageError(
          absl::StrCat("there is no dtype '", name, "'.", did_you_mean(name, dtype_names())));
    }
    if (std::ranges::count(expansion.dtypes, *dtype) == 0) expansion.dtypes.push_back(*dtype);
  }
  if (arguments.has("dtypes") && arguments.has("cases")) {
    throw UsageError("--dtypes does not go with --cases, whose tensors have their own dtypes.");
  }
  return expansion;
}

std::vector<Target> select_targets(const Arguments& arguments,
                                   const std::function<void(std::string)>& on_bad_case,
                                   const ShowProgress& show_progress) {
  if (!arguments.has("cases")) {
    const RegistryQuery query{.patterns = arguments.operands,
                              .expansion = read_expansion(arguments),
                              .users_operators = loaded_operators(),
                              .users_entries = loaded_entries(),
                              .show_progress = show_progress};
    return require(select_entries(Registry::global(), query, read_pool_options(arguments)));
  }
  CaseList list = read_case_files(arguments.all("cases"));
  for (std::string& error : list.errors) on_bad_case(std::move(error));
  if (list.records.empty()) throw UsageError("there is no case to run.");
  return require(select_records(std::move(list.records), arguments.operands));
}

std::string describe_unguessed(const Target& target) {
  std::string text;
  for (const Result& result : target.guessing_results) {
    if (!is_failure(result.verdict)) absl::StrAppend(&text, result.reason, "\n");
  }
  if (!target.guess_note.empty()) {
    absl::StrAppend(&text, "No sample could be guessed for ", target.op,
                    target.guesses.empty() ? "" : " in one of the dtypes", ": ", target.guess_note,
                    "\n  Fill this in, and give it to --cases:\n  ",
                    case_template(*operator_subject(target.op)->schema()), "\n");
  }
  return printable(text);
}

}  // namespace cct::cli
