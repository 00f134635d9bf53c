#pragma once

#include "checks/gradcheck/differences.h"

// A Jacobian seen through two vectors, and the search of it for the entry at fault.
namespace cct {

struct Projection {
  Vector weights{};  // For the outputs. Zero for one that is not finite.
  Vector shifts{};   // For the inputs, each about as large as its step.
};

Projection random_projection(const Derivative& function, const FiniteDifferences& differences,
                             uint64_t seed);

struct Range {
  size_t begin = 0;
  size_t end = 0;
};

// The vector with zeros outside the range.
Vector restricted(const Vector& vector, Range range);

// The products of the elements in the range. A zero in `weights` leaves out even a NaN.
Vector weighted(const Vector& weights, const Vector& values, Range range);

double sum(const Vector& terms);

// Narrows the range to the element with the most error.
size_t bisect(Range range, c10::function_ref<double(Range)> error);

}  // namespace cct
