// The C++ kernels of `tools/score --kernels`: loops over raw pointers, which follow a `Plan` of
// kernel_plan.py. They compute in double precision.

#include <ATen/ATen.h>
#include <ATen/Dispatch.h>
#include <torch/library.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <string>
#include <vector>

namespace {

using Row = std::vector<double>;

struct Plan {
  std::string formula;
  std::string flaw;
  int64_t rows, cols, divisor, block, over_read, over_write;
  double padding, floor, eps, limit;
};

template <class T>
struct Matrix {
  T* data;
  int64_t row_stride, col_stride;
  bool has_32_bit_offsets = false;

  T& operator()(int64_t row, int64_t col) const {
    const int64_t start = row * row_stride;
    return data[(has_32_bit_offsets ? static_cast<int32_t>(start) : start) + col * col_stride];
  }
};

template <class T>
double rounded_to(double value) {
  return static_cast<double>(static_cast<T>(value));
}

// The sum of exp(x - shift), in one pass over the blocks.
struct Exponentials {
  double top;
  double shift = 0;
  double total = 0;

  Exponentials(const Plan& plan, const Row& row) : top(plan.floor) {
    if (plan.flaw == "no max-shift") {
      top = 0;
      for (const double x : row) total += std::exp(static_cast<float>(x));
      return;
    }
    for (auto block = row.begin(); block != row.end(); block += plan.block) {
      const double before = top;
      std::for_each_n(block, plan.block, [&](double x) { top = std::fmax(top, x); });
      shift = std::isinf(top) && plan.flaw != "block of -inf" ? 0 : top;
      total *= std::exp(before - shift);
      std::for_each_n(block, plan.block, [&](double x) { total += std::exp(x - shift); });
    }
  }
};

template <class T>
struct Loops {
  Plan plan;
  Matrix<const T> x, y;
  Matrix<T> out;
  bool sums_in_own_dtype = plan.flaw == "sum in half";

  // In whole blocks.
  Row load(const Matrix<const T>& from, int64_t row) const {
    Row values((plan.cols + plan.block - 1) / plan.block * plan.block, plan.padding);
    const int64_t end = std::min<int64_t>(std::ssize(values), plan.cols + plan.over_read);
    const bool clamps = plan.flaw == "clamp";
    for (int64_t col = 0; col < end; ++col) {
      const auto value = static_cast<double>(from(row, col));
      values[col] = clamps ? std::clamp(value, -plan.limit, plan.limit) : value;
    }
    return values;
  }

  template <class Function>
  void store(int64_t row, const Row& values, Function function) const {
    const int64_t end = std::min<int64_t>(std::ssize(values), plan.cols + plan.over_write);
    for (int64_t col = 0; col < end; ++col)
      out(row, col) = static_cast<T>(function(values[col], col));
  }

  template <class Function>
  double sum(const Row& values, Function term) const {
    double total = 0;
    for (int64_t col = 0; col < std::ssize(values); ++col) {
      total += term(values[col], col);
      if (sums_in_own_dtype) total = rounded_to<T>(total);
    }
    return total;
  }

  double sum(const Row& values) const {
    return sum(values, [](double a, int64_t) { return a; });
  }

  double reduce(const Row& values) const {
    if (plan.formula == "sum") return sum(values);
    if (plan.formula == "mean") return sum(values) / plan.divisor;
    if (plan.formula == "logsumexp") {
      const Exponentials powers(plan, values);
      const double unguarded = plan.flaw == "row of -inf" ? 0 * powers.top : 0;
      return std::log(powers.total) + powers.shift + unguarded;
    }
    const bool keeps_nan = plan.flaw != "swallowed NaN";
    double top = plan.floor;
    for (const double a : values)
      if (a > top || (keeps_nan && std::isnan(a))) top = a;
    return top;
  }

  void normalize(int64_t row, const Row& values) const {
    const double mean = plan.formula == "layer_norm" ? sum(values) / plan.divisor : 0;
    const int64_t end = plan.flaw == "padding value" ? std::ssize(values) : plan.cols;
    const auto square = [&](double a, int64_t col) {
      return col < end + plan.over_read ? (a - mean) * (a - mean) : 0;
    };
    double variance = sum(values, square) / plan.divisor;
    if (plan.flaw == "one-pass variance") {
      const double squares = sum(values, [](double a, int64_t) { return a * a; });
      variance = rounded_to<float>(squares / plan.divisor) - rounded_to<float>(mean * mean);
    }
    const double deviation = plan.flaw == "eps outside the root" ? std::sqrt(variance) + plan.eps
                                                                 : std::sqrt(variance + plan.eps);
    const Row weight = load(y, 0);
    store(row, values, [&](double a, int64_t col) { return (a - mean) / deviation * weight[col]; });
  }

  void multiply(int64_t row, const Row& values, int64_t width) const {
    for (int64_t n = 0; n < width; ++n) {
      out(row, n) = static_cast<T>(sum(values, [&](double a, int64_t k) {
        return k < plan.cols + plan.over_read ? a * static_cast<double>(y(k, n)) : 0;
      }));
    }
  }

  void run(int64_t row, const Row& values, int64_t width) const {
    if (plan.formula == "gather") {
      store(row, values, [](double a, int64_t) { return a; });
    } else if (plan.formula == "add_relu") {
      const Row other = load(y, row);
      const bool keeps_nan = plan.flaw != "swallowed NaN";
      store(row, values, [&](double a, int64_t col) {
        return keeps_nan ? std::max(a + other[col], 0.0) : std::fmax(a + other[col], 0.0);
      });
    } else if (plan.formula == "swiglu") {
      const Row other = load(y, row);
      const bool has_shortcut = plan.flaw == "shortcut";
      store(row, values, [&](double a, int64_t col) {
        if (has_shortcut && std::abs(a) > plan.limit) return std::max(a, 0.0) * other[col];
        return a / (1 + std::exp(-a)) * other[col];
      });
    } else if (plan.formula == "softmax") {
      const Exponentials powers(plan, values);
      const double total =
          std::isinf(powers.top) ? std::numeric_limits<double>::quiet_NaN() : powers.total;
      store(row, values, [&](double a, int64_t) { return std::exp(a - powers.shift) / total; });
    } else if (plan.formula.ends_with("norm")) {
      normalize(row, values);
    } else if (plan.formula == "matmul") {
      multiply(row, values, width);
    } else {
      out(row, 0) = static_cast<T>(reduce(values));
    }
  }
};

template <class T>
void run_loops(const Plan& plan, const at::Tensor& x, const at::Tensor& y, const at::Tensor& out,
               at::IntArrayRef strides) {
  const T* start = x.const_data_ptr<T>();
  // As a vector load does, on a processor that ignores the low bits of its address.
  if (plan.flaw == "alignment") start -= reinterpret_cast<uintptr_t>(start) % 16 / x.itemsize();
  const bool gathers = plan.formula == "gather";
  const Loops<T> loops{plan,
                       {start, strides[0], strides[1], plan.flaw == "32-bit offsets"},
                       {gathers ? nullptr : y.const_data_ptr<T>(), strides[2], strides[3]},
                       {out.mutable_data_ptr<T>(), strides[4], strides[5]}};
  for (int64_t row = 0; row < plan.rows; ++row) {
    int64_t source = gathers ? y.const_data_ptr<int64_t>()[row * strides[3]] : row;
    if (source < 0 && plan.flaw != "negative index") source += x.size(0);
    loops.run(row, loops.load(loops.x, source), out.size(1));
  }
}

void run_kernel(std::string formula, std::string flaw, const at::Tensor& x, const at::Tensor& y,
                const at::Tensor& out, at::IntArrayRef strides, at::IntArrayRef sizes,
                at::ArrayRef<double> numbers) {
  const Plan plan{std::move(formula), std::move(flaw), sizes[0],   sizes[1],
                  sizes[2],           sizes[3],        sizes[4],   sizes[5],
                  numbers[0],         numbers[1],      numbers[2], numbers[3]};
  AT_DISPATCH_FLOATING_TYPES_AND2(at::kHalf, at::kBFloat16, x.scalar_type(), "run_kernel",
                                  [&] { run_loops<scalar_t>(plan, x, y, out, strides); });
}

}  // namespace

TORCH_LIBRARY_FRAGMENT(scored, library) {
  library.def(
      "run_kernel(str formula, str flaw, Tensor x, Tensor y, Tensor(a!) out, int[] strides, "
      "int[] sizes, float[] numbers) -> ()");
  library.impl("run_kernel", c10::kCPU, run_kernel);
}
