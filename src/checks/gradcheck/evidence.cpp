#include "checks/gradcheck/evidence.h"

#include "checks/gradcheck/projection.h"
#include "compare/policy.h"

namespace cct {
namespace {

// `seeds` go with the results at `of`.
Tensors in_script_order(const Baseline& plain, size_t step, const std::vector<size_t>& of,
                        const Tensors& seeds) {
  Tensors ordered;
  for (const size_t place : places_in_script(plain, step)) {
    const size_t found = std::ranges::find(of, place) - of.begin();
    ordered.push_back(found < of.size() ? seeds[found] : at::Tensor());
  }
  return ordered;
}

}  // namespace

std::vector<size_t> places_in_script(const Baseline& plain, size_t step) {
  const Tensors& results = plain.results(step);
  const size_t outputs = plain.execution().output_names().size();
  std::vector<size_t> places;
  for (size_t i = 0; i < results.size(); ++i) {
    if (step > 0 ||
        (i < outputs ? results[i].defined() : plain.execution().slots()[i - outputs].written)) {
      places.push_back(i);
    }
  }
  return places;
}

Evidence evidence_up_to(const Baseline& plain, size_t last) {
  Evidence evidence{.sample = plain.sample()};
  for (size_t step = 1; step <= last; ++step) {
    evidence.seeds.push_back(
        in_script_order(plain, step - 1, plain.steps()[step].gradient_of, plain.given()[step]));
  }
  return evidence;
}

Evidence evidence_of(const Derivative& function, const WrongSlope& wrong) {
  const size_t before = function.order() - 1;
  Evidence evidence = evidence_up_to(function.plain(), before);
  std::vector<size_t> of;
  for (const Derivative::Part& output : function.outputs()) of.push_back(output.index);
  evidence.seeds.push_back(
      in_script_order(function.plain(), before, of,
                      Derivative::tensors_in(function.outputs(), wrong.line.weights)));

  const Slope& slope = wrong.slope;
  const double interval = 2 * slope.scale / policy::kIntervalsOnASide;
  std::vector<Derivative::Part> exact = function.inputs();
  for (Derivative::Part& input : exact) input.like = widening()(input.like);
  evidence.shifts = Derivative::tensors_in(exact, scaled(wrong.line.shifts, interval));
  evidence.is_at_sample = slope.is_at_sample;
  // Halfway to the fault, so that a mended formula has room for rounding of its own.
  const double miss = std::abs(slope.formula - slope.numeric);
  evidence.limit =
      interval * (std::isfinite(miss) ? (slope.limit + miss) / 2 : slope.limit + slope.magnitude);
  return evidence;
}

}  // namespace cct
