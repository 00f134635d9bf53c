#pragma once

#include <functional>
#include <string>
#include <vector>

#include "base/dtypes.h"
#include "command.h"
#include "run/selection.h"
#include "run/target.h"

// How `check`, `list` and `coverage` choose their cases.
namespace cct::cli {

Operands pattern_operands();

inline constexpr TextFlag kCases{
    .name = "cases",
    .value_name = "FILE",
    .help = "Take the cases from a file, and not the registry. Repeatable",
    .times = Times::Many};
inline constexpr TypedFlag<c10::ScalarType> kDtypes{
    .name = "dtypes",
    .value_name = "A,B",
    .help = "Make the registry's samples and the guesses in these dtypes",
    .parse = [](const std::string& name) { return dtype_named(name); },
    .times = Times::CommaSeparated};

Expansion read_expansion(const Arguments& arguments);

// Throws if nothing is selected. `on_bad_case` gets the errors of case files.
std::vector<Target> select_targets(const Arguments& arguments,
                                   const std::function<void(std::string)>& on_bad_case,
                                   const ShowProgress& show_progress = nullptr);

// Says what guessing could not do for the target, with a line for a case file. Empty if it did all.
std::string describe_unguessed(const Target& target);

}  // namespace cct::cli
