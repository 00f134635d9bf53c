#pragma once

#include <ATen/ATen.h>
#include <cct/result.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <torch/csrc/autograd/custom_function.h>
#include <unistd.h>

#include <filesystem>
#include <string>
#include <vector>

#include "base/random.h"

namespace cct {

using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Not;

inline at::Tensor values(const std::vector<double>& numbers, c10::ScalarType dtype = at::kFloat) {
  return at::tensor(numbers, at::kDouble).to(dtype);
}

inline at::Tensor input(at::IntArrayRef sizes, uint64_t seed = 1) {
  return Random(seed).tensor(sizes, at::kFloat).requires_grad_();
}

// Each finding as "rule at".
inline std::vector<std::string> found(const Result& result) {
  std::vector<std::string> findings;
  findings.reserve(result.findings.size());
  for (const Finding& finding : result.findings)
    findings.push_back(finding.rule + " " + finding.at);
  return findings;
}

MATCHER(Passes, "") { return arg.verdict == Verdict::Pass; }

template <class Function>
std::string error_of(const Function& function) {
  try {
    function();
  } catch (const c10::Error& error) {
    return error.what_without_backtrace();
  }
  return "no error";
}

// The identity, with its gradient multiplied.
struct ScaleGradient : torch::autograd::Function<ScaleGradient> {
  static at::Tensor forward(torch::autograd::AutogradContext* context, const at::Tensor& x,
                            double factor) {
    context->saved_data["factor"] = factor;
    return x.clone();
  }

  static Tensors backward(torch::autograd::AutogradContext* context, const Tensors& gradients) {
    return {gradients[0] * context->saved_data["factor"].toDouble(), {}};
  }
};

class ScratchDirectory {
 public:
  ScratchDirectory() { std::filesystem::create_directories(path_); }
  ScratchDirectory(const ScratchDirectory&) = delete;
  ScratchDirectory& operator=(const ScratchDirectory&) = delete;
  ~ScratchDirectory() {
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
  }

  std::string operator/(std::string_view name) const { return path_ / name; }

 private:
  std::filesystem::path path_ =
      std::filesystem::temp_directory_path() / ("cct_compiled_" + std::to_string(getpid()));
};

}  // namespace cct
