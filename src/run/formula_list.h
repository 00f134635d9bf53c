#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace cct {

// The operators whose backward formulas should run.
struct FormulaList {
  std::vector<std::string> operators{};  // Sorted, each once.
  // Those of a derivatives.yaml that have no kernel for dense CPU tensors. Not in `operators`.
  std::vector<std::string> unreachable{};
  std::vector<std::string> errors{};  // Each is "file:line: cause", or "file: cause".
};

// Reads one operator a line, or a derivatives.yaml, of which the entries with no backward formula
// are left out.
FormulaList read_formula_list(const std::string& path);

// The same for text in memory. Errors name `path`.
FormulaList parse_formula_list(const std::string& path, std::string_view text);

}  // namespace cct
