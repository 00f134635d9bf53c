#include "report/demonstrations.h"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_split.h>

#include <vector>

namespace cct {
namespace {

constexpr std::string_view kDemonstrations =
#include "demonstrations.inc"
    ;
constexpr std::string_view kFunctionStart = "\n\n\ndef ";

// As a name of its own, and not as an attribute or a part of a longer one.
bool names_function(std::string_view code, std::string_view function) {
  const auto is_in_name = [](char c) { return absl::ascii_isalnum(c) || c == '_' || c == '.'; };
  for (size_t at = code.find(function); at != std::string_view::npos;
       at = code.find(function, at + 1)) {
    const size_t end = at + function.size();
    const bool starts = at == 0 || !is_in_name(code[at - 1]);
    if (starts && (end == code.size() || !is_in_name(code[end]))) return true;
  }
  return false;
}

}  // namespace

std::string_view demonstrations_prelude() {
  const size_t start = kDemonstrations.find("\nimport ") + 1;
  return kDemonstrations.substr(start, kDemonstrations.find(kFunctionStart) + 1 - start);
}

std::string with_its_demonstrations(std::string_view statement) {
  const std::vector<std::string_view> functions =
      absl::StrSplit(absl::StripTrailingAsciiWhitespace(kDemonstrations), kFunctionStart);
  std::string code = absl::StrCat(statement, "\n");
  // A function uses only those above it. The first piece is the prelude.
  for (size_t i = functions.size() - 1; i > 0; --i) {
    const std::string_view function = functions[i];
    if (names_function(code, function.substr(0, function.find('('))) &&
        !absl::EndsWith(function, "raise NotImplementedError")) {
      code = absl::StrCat("def ", function, "\n\n\n", code);
    }
  }
  return "\n" + code;
}

}  // namespace cct
