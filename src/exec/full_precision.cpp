#include "exec/full_precision.h"

#include <ATen/Context.h>
#include <torch/version.h>

#include <ranges>

namespace cct {

// LibTorch has an older and a newer set of switches, and the older getters throw once the two
// disagree. So a program is left with the set that it uses, which its subject may go on to read.
FullPrecision::FullPrecision() {
  at::Context* context = &at::globalContext();
  try {
    if (context->allowTF32CuBLAS()) {
      const bool is_medium =
          context->float32MatmulPrecision() == at::Float32MatmulPrecision::MEDIUM;
      context->setFloat32MatmulPrecision("highest");
      undo_.emplace_back(
          [=] { context->setFloat32MatmulPrecision(is_medium ? "medium" : "high"); });
    }
    if (context->allowTF32CuDNN()) {
      context->setAllowTF32CuDNN(false);
      undo_.emplace_back([=] { context->setAllowTF32CuDNN(true); });
    }
  } catch (const c10::Error&) {  // NOLINT(bugprone-empty-catch)
  }
#if TORCH_VERSION_MAJOR > 2 || TORCH_VERSION_MINOR >= 10
  using enum at::Float32Precision;
  constexpr at::Float32Backend kCuda = at::Float32Backend::CUDA;
  for (const at::Float32Op op : {at::Float32Op::MATMUL, at::Float32Op::CONV, at::Float32Op::RNN}) {
    if (context->float32Precision(kCuda, op) != TF32) continue;
    context->setFloat32Precision(kCuda, op, IEEE);
    undo_.emplace_back([=] { context->setFloat32Precision(kCuda, op, TF32); });
  }
#endif
}

FullPrecision::~FullPrecision() {
  for (const auto& undo : undo_ | std::views::reverse) undo();
}

}  // namespace cct
