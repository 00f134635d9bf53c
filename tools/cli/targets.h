#pragma once

#include <functional>
#include <string>
#include <vector>

#include "command.h"
#include "run/selection.h"
#include "run/target.h"

// How `check`, `list` and `coverage` choose their cases.
namespace cct::cli {

Operands pattern_operands();
Flag cases_flag();
Flag dtypes_flag();

Expansion read_expansion(const Arguments& arguments);

// Throws `UsageError` if nothing is selected. `on_bad_case` gets the errors of case files.
std::vector<Target> select_targets(const Arguments& arguments,
                                   const std::function<void(std::string)>& on_bad_case,
                                   const ShowProgress& show_progress = nullptr);

// Says what guessing could not do for the target, with a line for a case file. Empty if it did all.
std::string describe_unguessed(const Target& target);

}  // namespace cct::cli
