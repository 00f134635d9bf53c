#include "checks/gradcheck/projection.h"

#include <ATen/ATen.h>

#include "base/random.h"

namespace cct {

Line random_line(const Derivative& function, const FiniteDifferences& differences, uint64_t seed) {
  Random random(derive_seed(seed, "gradcheck"));
  // With eight bits, a weight is the same number in every dtype.
  const auto draw = [&] {
    return static_cast<double>(64 + random.below(128)) / (random.below(2) == 0 ? 128 : -128);
  };
  Line line;
  for (const double value : function.at_point())
    line.weights.push_back(std::isfinite(value) ? draw() : 0);
  // A loss has one weight, and a formula that drops its sign is right for a positive one.
  if (!line.weights.empty()) line.weights.front() = -std::abs(line.weights.front());
  for (size_t i = 0; i < function.input_size(); ++i) {
    line.shifts.push_back(random.uniform(0.5, 1.5) * (random.below(2) == 0 ? 1 : -1) *
                          differences.step(i));
  }
  return line;
}

size_t first_used(const Vector& vector) {
  return std::ranges::find_if(vector, [](double x) { return x != 0; }) - vector.begin();
}

Vector restricted(const Vector& vector, Range range) {
  Vector part(vector.size());
  for (size_t i = range.begin; i < range.end; ++i) part[i] = vector[i];
  return part;
}

Vector scaled(Vector vector, double factor) {
  for (double& element : vector) element *= factor;
  return vector;
}

Vector minus(Vector a, const Vector& b) {
  std::ranges::transform(a, b, a.begin(), std::minus());
  return a;
}

Vector multiplied(Vector a, const Vector& b) {
  std::ranges::transform(a, b, a.begin(), std::multiplies());
  return a;
}

Vector weighted(const Vector& weights, const Vector& values, bool by_sign) {
  Vector terms;
  for (size_t i = 0; i < weights.size(); ++i) {
    if (weights[i] != 0) terms.push_back((by_sign ? 1 : weights[i]) * values[i]);
  }
  return terms;
}

double dot(const Vector& weights, const Vector& values) {
  double sum = 0;
  for (size_t i = 0; i < weights.size(); ++i) sum += weights[i] != 0 ? weights[i] * values[i] : 0;
  return sum;
}

double norm(const Vector& vector) {
  long double squares = 0;
  for (const long double element : vector)
    squares += std::isfinite(element) ? element * element : 0;
  return static_cast<double>(std::sqrt(squares));
}

std::optional<double> typical_of(std::span<const double> values) {
  Vector magnitudes(values.size());
  std::ranges::transform(values, magnitudes.begin(),
                         [](double x) { return std::isfinite(x) ? std::abs(x) : 0; });
  return typical_magnitude(std::move(magnitudes));
}

Range worst_part(Range range, size_t parts, c10::function_ref<double(Range)> error) {
  parts = std::min(parts, range.size());
  std::pair<double, Range> worst(-1, range);
  for (size_t k = 0; k < parts; ++k) {
    const Range part{range.begin + k * range.size() / parts,
                     range.begin + (k + 1) * range.size() / parts};
    const double found = std::abs(error(part));
    if (!(found <= worst.first)) worst = {std::isnan(found) ? INFINITY : found, part};
  }
  return worst.second;
}

size_t bisect(Range range, c10::function_ref<double(Range)> error) {
  while (range.size() > 1) range = worst_part(range, 2, error);
  return range.begin;
}

}  // namespace cct
