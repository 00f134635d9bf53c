#include "checks/gradcheck/kinks.h"

#include <map>

#include "checks/gradcheck/projection.h"
#include "compare/policy.h"

namespace cct {
namespace {

constexpr std::array kPlaces = {-2.0, -1.0, 1.0, 2.0};

// Where nearly all are at a kink, it lies deep inside, and leaving them out would leave nothing.
bool leaves_enough(const Vector& before, const Vector& after) {
  const auto count = [](const Vector& vector) {
    return static_cast<double>(std::ssize(vector) - std::ranges::count(vector, 0.0));
  };
  return count(after) > policy::kSmoothShare * count(before) ||
         count(after) >= policy::kFewestValues;
}

}  // namespace

std::vector<size_t> leave_out_kinks(Derivative& function, const FiniteDifferences& differences,
                                    Line& line) {
  // In double precision a narrower step avoids the kinks that are only near.
  const double scale = differences.is_coarse() ? 1 : policy::kDoubleSteps[1];
  const double share = differences.is_coarse() ? policy::kSmoothShare : differences.tolerance();

  std::array<Vector, kPlaces.size()> g;
  for (size_t k = 0; k < g.size(); ++k) {
    g.at(k) = function.value_and_gradient(scaled(line.shifts, scale * kPlaces.at(k)), line.weights)
                  .second;
  }
  const double noise = differences.term_tolerance() *
                       typical_of(weighted(line.shifts, g[1], /*by_sign=*/true)).value_or(0);
  std::vector<size_t> kinks;
  Vector shifts = line.shifts;
  for (size_t i = 0; i < shifts.size(); ++i) {
    const double left = 2 * g[1][i] - g[0][i];
    const double right = 2 * g[2][i] - g[3][i];
    if (shifts[i] == 0 ||
        std::abs(left - right) <= share * (std::abs(left) + std::abs(right)) + noise)
      continue;
    kinks.push_back(i);
    shifts[i] = 0;
  }
  if (leaves_enough(line.shifts, shifts)) line.shifts = std::move(shifts);

  std::array<Vector, kPlaces.size()> f;
  for (size_t k = 0; k < f.size(); ++k)
    f.at(k) = function.value(scaled(line.shifts, kPlaces.at(k)));
  const Vector& middle = function.at_point();
  const double typical = typical_of(middle).value_or(0);
  Vector weights = line.weights;
  for (size_t i = 0; i < weights.size(); ++i) {
    std::array changes = {f[1][i] - f[0][i], middle[i] - f[1][i], f[2][i] - middle[i],
                          f[3][i] - f[2][i]};
    for (double& change : changes) change = std::isfinite(change) ? std::abs(change) : INFINITY;
    std::ranges::sort(changes);
    const double rounding =
        policy::kElementUnits * differences.precision() * std::max(std::abs(middle[i]), typical);
    if (!(changes[3] - policy::kRoughnessMargin * changes[1] <= rounding)) weights[i] = 0;
  }
  if (leaves_enough(line.weights, weights)) line.weights = std::move(weights);
  return kinks;
}

std::vector<Line> lines_along_ties(const Derivative& function, const Line& line) {
  const Vector& point = function.point();
  std::vector<Line> lines(2, {line.weights, Vector(point.size())});
  std::map<double, size_t> first_with;
  for (size_t i = 0; i < point.size(); ++i) {
    if (!std::isfinite(point[i])) continue;
    const size_t first = first_with.try_emplace(point[i], i).first->second;
    Vector& shifts = lines[point[i] == 0 ? 1 : 0].shifts;
    if (first != i) shifts[first] = shifts[i] = line.shifts[first];
  }
  std::erase_if(lines, [](const Line& each) { return norm(each.shifts) == 0; });
  return lines;
}

}  // namespace cct
