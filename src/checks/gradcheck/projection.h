#pragma once

#include <span>

#include "checks/gradcheck/differences.h"

// A Jacobian seen through two vectors, and the arithmetic of those.
namespace cct {

// It leaves out the outputs that are not finite.
Line random_line(const Derivative& function, const FiniteDifferences& differences, uint64_t seed);

struct Range {
  size_t begin = 0;
  size_t end = 0;

  size_t size() const { return end - begin; }
};

inline Range range_of(const Derivative::Part& part) { return {part.begin, part.end()}; }

// The place of the first element that is not zero.
size_t first_used(const Vector& vector);

// The vector with zeros outside the range.
Vector restricted(const Vector& vector, Range range);

Vector scaled(Vector vector, double factor);
Vector minus(Vector a, const Vector& b);
Vector multiplied(Vector a, const Vector& b);

// The products of the elements, and their sum. A zero in `weights` leaves out even a NaN, and
// `by_sign` only that counts.
Vector weighted(const Vector& weights, const Vector& values, bool by_sign = false);
double dot(const Vector& weights, const Vector& values);

// These two go by the finite elements.
double norm(const Vector& vector);
std::optional<double> typical_of(std::span<const double> values);

// Of so many equal parts of the range, the one with the largest error. A NaN is the largest of all.
Range worst_part(Range range, size_t parts, c10::function_ref<double(Range)> error);

// Narrows the range to one element in that way.
size_t bisect(Range range, c10::function_ref<double(Range)> error);

}  // namespace cct
