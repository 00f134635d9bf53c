#pragma once

#include "checks/gradcheck/differences.h"

namespace cct {

inline constexpr std::string_view kGradientMismatch = "gradient_mismatch";
inline constexpr std::string_view kSurrogateFlag = "surrogate";

struct JacobianEntry {
  size_t input = 0;
  size_t output = 0;
  double formula = 0;
  double numeric = 0;
};

// A line along which the formula for one input is wrong.
struct WrongSlope {
  Line line{};
  Slope slope{};
  std::optional<JacobianEntry> entry{};  // In a narrow dtype, no single one may be sure.
  bool is_of_ties = false;               // Whether the line moves equal elements together.
  // If all the input's entries were compared: how many, and those that look wrong too.
  size_t compared = 0;
  std::vector<JacobianEntry> disagreeing{};
};

Finding diagnose(Derivative& function, const FiniteDifferences& differences,
                 const Derivative::Part& input, const WrongSlope& wrong);

// Gives the finding the user's own node if the output has just one behind it, and else the
// output's.
void locate(Finding& finding, Derivative& function, size_t output);

}  // namespace cct
