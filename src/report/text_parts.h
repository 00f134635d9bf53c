#pragma once

#include <string>
#include <string_view>

#include "report/text.h"

// What results, tables and summaries are all written with.
namespace cct {

inline constexpr size_t kVerdictCount = static_cast<size_t>(Verdict::Unchecked) + 1;

inline constexpr std::string_view kRed = "1;31";
inline constexpr std::string_view kBold = "1";
inline constexpr std::string_view kDim = "2";

std::string paint(std::string_view text, std::string_view color, TextStyle style);
std::string_view color_of(Verdict verdict);

// "PASS", "FAIL", "XFAIL" and so on.
std::string_view label_of(Verdict verdict);

// As `printable`, with newlines spelled too.
std::string one_line(std::string_view text);

// "1 case", "2 cases".
std::string counted(int64_t count, std::string_view noun);

}  // namespace cct
