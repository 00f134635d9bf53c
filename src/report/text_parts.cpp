#include "report/text_parts.h"

#include <absl/strings/str_cat.h>
#include <absl/strings/str_replace.h>

#include <array>

#include "base/text.h"

namespace cct {
namespace {

constexpr std::string_view kGreen = "32";
constexpr std::string_view kYellow = "33";

// In the order of `Verdict`.
constexpr std::array<std::string_view, kVerdictCount> kLabels = {
    "PASS",         "FAIL",  "XFAIL", "XPASS",   "N/A",
    "INCONCLUSIVE", "ERROR", "CRASH", "TIMEOUT", "UNCHECKED"};

}  // namespace

std::string paint(std::string_view text, std::string_view color, TextStyle style) {
  return style.color ? absl::StrCat("\x1b[", color, "m", text, "\x1b[0m") : std::string(text);
}

std::string_view color_of(Verdict verdict) {
  if (is_failure(verdict)) return kRed;
  return verdict == Verdict::Pass ? kGreen : kYellow;
}

std::string_view label_of(Verdict verdict) { return kLabels.at(static_cast<size_t>(verdict)); }

std::string one_line(std::string_view text) {
  return absl::StrReplaceAll(printable(text), {{"\n", "\\n"}});
}

std::string counted(int64_t count, std::string_view noun) {
  return absl::StrCat(count, " ", noun, count == 1 ? "" : "s");
}

}  // namespace cct
