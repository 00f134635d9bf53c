#include "checks/gradcheck/projection.h"

#include <cmath>
#include <numeric>

namespace cct {

Projection random_projection(const Derivative& function, const FiniteDifferences& differences,
                             uint64_t seed) {
  Random random(derive_seed(seed, "gradcheck"));
  const auto draw = [&] { return random.uniform(0.5, 1.5) * (random.below(2) == 0 ? 1 : -1); };
  Projection projection;
  for (const double value : function.at_point()) {
    projection.weights.push_back(std::isfinite(value) ? draw() : 0);
  }
  for (size_t i = 0; i < function.input_size(); ++i) {
    projection.shifts.push_back(draw() * differences.step(i));
  }
  return projection;
}

Vector restricted(const Vector& vector, Range range) {
  Vector part(vector.size());
  for (size_t i = range.begin; i < range.end; ++i) part[i] = vector[i];
  return part;
}

Vector weighted(const Vector& weights, const Vector& values, Range range) {
  Vector terms;
  for (size_t i = range.begin; i < range.end; ++i) {
    if (weights[i] != 0) terms.push_back(weights[i] * values[i]);
  }
  return terms;
}

double sum(const Vector& terms) { return std::accumulate(terms.begin(), terms.end(), 0.0); }

size_t bisect(Range range, c10::function_ref<double(Range)> error) {
  const auto size_of = [&](Range half) {
    const double found = std::abs(error(half));
    return std::isnan(found) ? INFINITY : found;
  };
  while (range.end - range.begin > 1) {
    const size_t middle = std::midpoint(range.begin, range.end);
    const Range left{range.begin, middle};
    const Range right{middle, range.end};
    range = size_of(left) >= size_of(right) ? left : right;
  }
  return range.begin;
}

}  // namespace cct
