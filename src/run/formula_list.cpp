#include "run/formula_list.h"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_split.h>
#include <absl/strings/strip.h>

#include <algorithm>
#include <set>
#include <span>

#include "base/files.h"
#include "subject/operators.h"

namespace cct {
namespace {

using Lines = std::span<const std::string_view>;

constexpr std::string_view kEntryStart = "- name:";

bool starts_entry(std::string_view line) { return line.starts_with(kEntryStart); }

// Without its comment, its quotes and the space around it.
std::string_view bare(std::string_view text) {
  text = absl::StripAsciiWhitespace(text.substr(0, text.find('#')));
  for (const std::string_view quote : {"\"", "'"}) {
    if (absl::ConsumePrefix(&text, quote)) absl::ConsumeSuffix(&text, quote);
  }
  return text;
}

// The operator of "add.Tensor", "aten::add.Tensor" or a whole schema.
absl::StatusOr<c10::OperatorHandle> operator_of(std::string_view text) {
  const std::string_view name = absl::StripAsciiWhitespace(text.substr(0, text.find('(')));
  if (absl::StrContains(name, "::")) return find_operator(name);
  const std::string in_aten = absl::StrCat("aten::", name);
  if (operator_if_known(in_aten) || !absl::StrContains(name, '.')) return find_operator(in_aten);
  return find_operator(name);
}

// A key that names an argument gives its gradient. One that names a result is for forward AD.
bool has_backward_formula(const c10::FunctionSchema& schema, Lines body) {
  bool for_every_backend = true;
  for (const std::string_view line : body) {
    const std::pair<std::string_view, std::string_view> pair =
        absl::StrSplit(bare(line), absl::MaxSplits(':', 1));
    const std::string_view key = pair.first.substr(0, pair.first.find(','));
    const std::string_view formula = bare(pair.second);
    if (key == "Default" || key.starts_with("Autograd")) {
      for_every_backend = key == "Default" || key == "AutogradCPU";
    } else if (for_every_backend && absl::StrContains(line, ':') &&
               schema.argumentIndexWithName(key) && !formula.starts_with("non_differentiable") &&
               !formula.starts_with("not_implemented")) {
      return true;
    }
  }
  return false;
}

// An operator with only a CompositeImplicit kernel decomposes, and its formula is for other
// backends.
bool runs_on_cpu(const c10::OperatorHandle& op) {
  return op.hasKernelForDispatchKey(c10::DispatchKey::CPU) ||
         op.hasKernelForDispatchKey(c10::DispatchKey::CompositeExplicitAutograd) ||
         op.hasKernelForDispatchKey(c10::DispatchKey::CompositeExplicitAutogradNonFunctional);
}

}  // namespace

FormulaList parse_formula_list(const std::string& path, std::string_view text) {
  const std::vector<std::string_view> lines = absl::StrSplit(text, '\n');
  const bool is_yaml = std::ranges::any_of(lines, starts_entry);
  FormulaList list;
  std::set<std::string> wanted;
  std::set<std::string> unreachable;
  for (auto line = lines.begin(); line != lines.end(); ++line) {
    if (is_yaml ? !starts_entry(*line) : bare(*line).empty()) continue;
    const auto op = operator_of(bare(absl::StripPrefix(*line, kEntryStart)));
    if (!op.ok()) {
      list.errors.push_back(
          absl::StrCat(path, ":", line - lines.begin() + 1, ": ", op.status().message()));
    } else if (!is_yaml) {
      wanted.insert(name_of(*op));
    } else if (has_backward_formula(
                   op->schema(), {line + 1, std::find_if(line + 1, lines.end(), starts_entry)})) {
      (runs_on_cpu(*op) ? wanted : unreachable).insert(name_of(*op));
    }
  }
  list.operators.assign(wanted.begin(), wanted.end());
  list.unreachable.assign(unreachable.begin(), unreachable.end());
  return list;
}

FormulaList read_formula_list(const std::string& path) {
  const absl::StatusOr<std::string> text = read_text_file(path);
  if (!text.ok()) return {.errors = {std::string(text.status().message())}};
  return parse_formula_list(path, *text);
}

}  // namespace cct
