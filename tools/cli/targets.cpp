#include "targets.h"

#include <absl/strings/str_cat.h>

#include "base/text.h"
#include "run/libraries.h"
#include "run/selection.h"
#include "sample/propose.h"
#include "subject/settings.h"

namespace cct::cli {

Operands pattern_operands() {
  return {.name = "PATTERN",
          .help = "an entry, operator or case, by name or glob: gather, aten::add, 'myops::*'"};
}

Expansion read_expansion(const Arguments& arguments) {
  Expansion expansion{.seed = arguments.get(flags::kSeed),
                      .device = device_of_samples(arguments.get(flags::kDevice))};
  for (const c10::ScalarType dtype : arguments.all(kDtypes)) {
    if (!contains(expansion.dtypes, dtype)) expansion.dtypes.push_back(dtype);
  }
  if (arguments.has(kDtypes) && arguments.has(kCases)) {
    refuse("--dtypes does not go with --cases, whose tensors have their own dtypes.");
  }
  return expansion;
}

std::vector<Target> select_targets(const Arguments& arguments,
                                   const std::function<void(std::string)>& on_bad_case,
                                   const ShowProgress& show_progress) {
  if (!arguments.has(kCases)) {
    const RegistryQuery query{.patterns = arguments.operands,
                              .expansion = read_expansion(arguments),
                              .users_operators = loaded_operators(),
                              .users_entries = loaded_entries(),
                              .show_progress = show_progress};
    return require(select_entries(Registry::global(), query, read_pool_options(arguments)));
  }
  CaseList list = read_case_files(arguments.all(kCases));
  for (std::string& error : list.errors) on_bad_case(std::move(error));
  if (list.records.empty()) refuse("there is no case to run.");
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
