#pragma once

#include <array>
#include <cstdint>

// Note [The model of noise]
// A result is right if rounding could have made it. cct asks that of the reference itself: it runs
// it again on inputs that are moved by a few units, and in a wider type whose every result is
// rounded at random. Each element may be off by as much as those runs move it, and no other.
// Rounding has no steady sign, so a gain or a bias over a row or the tensor is held to a far
// smaller limit. And it shrinks in a wider type, where a fault stays.
//
// A unit is the largest relative error of one rounding: 2^-8 in bfloat16, and 2^-11 in float16. All
// of the model's constants are here. `tools/score` measures what they catch and what they accuse,
// and "measured" below means on its sound subjects.
namespace cct::policy {

// The unit.

// Single precision has no narrower hardware to be compared with, and its fast math is this many
// roundings off: CUDA documents 2 ulps for exp and tanh, and 4 for pow, which are 4 and 8 units.
inline constexpr double kSingleSlack = 8;
// Adding n numbers one by one errs by sqrt(n / 3) roundings, whose RMS is 0.43 units each. That is
// done in single precision at least.
inline constexpr double kUnitsPerRootOfTerms = 0.25;

// One element.

// What it may be off by with no further question, in units of its scale. The worst of the usual
// rewrites is exp(x - logsumexp(x)): two numbers near 8 are rounded, which is 8 units each.
inline constexpr double kElementUnits = 16;
// Its scale is its own magnitude, or this share of this quantile of its neighbours': a formula such
// as 1 + erf(x) leaves a rounding of an ordinary number in a tiny result. Half of GELU's results
// are tiny, so the median is too low.
inline constexpr double kTypicalQuantile = 0.75;
inline constexpr double kTypicalShare = 0.5;
// Fewer values say too little of a row or a column, or of how an error is spread.
inline constexpr int64_t kFewestValues = 16;
// Values this many times above 1 and above all the others are a mask: the least in use is -1e4,
// beside logits below 80.
inline constexpr double kMaskGap = 125;
// What shrinks this much in a wider type is a residue of zero. From float16 to float32 that is
// 2^13.
inline constexpr double kResidueShrinks = 1024;
// The scale in a tensor that is zero throughout. It leaves 4 units of 1, as two roundings of the
// cotangents do, which are near 1.
inline constexpr double kScaleOfZero = 0.25;

// Patterns, in units. One rounded factor scales all that it multiplies.

// Over a whole tensor: four such factors, all at their worst and in one direction.
inline constexpr double kWholeUnits = 4;
// Over a row or a slice: the 8 of a rounded logsumexp, and two more.
inline constexpr double kSliceUnits = 10;
// The RMS over a tensor. A rewrite in elementary operators has up to 3, and a sum of 256 terms that
// is accumulated in bfloat16 has 4 or more.
inline constexpr double kSpreadUnits = 3.5;
// An allowance is four deviations or more, so this many of them are five for a sum of elements.
inline constexpr double kChanceAllowances = 1.25;
// A mean that is rounded once shifts its row by an eighth of what moved inputs allow. Twice that.
inline constexpr double kBiasShare = 0.25;

// Perturbed runs.

// Inputs move by up to this many units, which is twice what a sound candidate's intermediates do.
// So what it takes across a kink, some run does too.
inline constexpr double kMoveUnits = 4;
// An error may be this many times the farthest run's. Of 24 normal deviates, the largest is below
// one deviation once in 10^4 times.
inline constexpr double kMargin = 2;
// An RMS varies far less than one element does.
inline constexpr double kSpreadMargin = 1.25;
// Most differences are settled by the first few runs.
inline constexpr size_t kFirstRuns = 4;
inline constexpr size_t kAllRuns = 24;
// Runs are kept, so a large model gets fewer: half a gigabyte of doubles.
inline constexpr int64_t kMostElementsKept = int64_t{1} << 26;
inline constexpr size_t kFewestRuns = 8;

// Resolution.

// An excused error beyond this share of the values is no pass: it would hide a missing term of
// four.
inline constexpr double kCoarsest = 0.25;
// And half of that, unless the two sides agree in a wider type: a fault of a fifth may be offset by
// the rounding.
inline constexpr double kCoarsestAlone = kCoarsest / 2;
// An excused error this small never makes a pass too coarse. It is what 4 units of single precision
// leave of 1 - p, where a softmax is saturated.
inline constexpr double kResidueOfOne = 0x1p-19;
// A pass that is coarser than this says so. Sound code in bfloat16 is usually judged to 2 to 5%.
inline constexpr double kWorthARemark = 0.06;
// Where more than this share is excused, the two sides are compared in a wider type too. It is also
// the most that a worse sum is excused by: n / 4 units, for 65,536 equal terms in single precision.
inline constexpr double kSecondLook = 1e-3;
// Where the terms cancel, that is this many times an element's allowance instead. Eager sums the
// gradients of batch_norm in double precision, and Inductor's were measured at up to twice that
// allowance. It is all that a path for subclasses gets, since that runs the same kernels.
inline constexpr double kWorseSum = 4;
// An error is the same rounding in both types if it is as many units, within this factor. Networks
// show a factor of 4.
inline constexpr double kUnitsFactor = 16;

// Inputs that a search has derived. See Note [Inputs that nobody chose].

// An error below this share of the result, or of the example's, is no finding. A gradient that
// should be zero, as of a layer norm over one element, was measured at 1e-5 in PyTorch's own fused
// kernels.
inline constexpr double kResidueOfExample = 1e-4;
// That share grows with the inputs, as a rounding of them does. In half precision it stops here, or
// it would hide an overflow.
inline constexpr double kMostResidueInHalf = 0.02;
// Inputs that have grown so much saturate a softmax in single precision, whose results then tie.
inline constexpr double kSaturatingGrowth = 25;
// A rounding in single precision of a product that has grown so much is as large as 1. A backward
// that computes an exponent again then keeps no digit.
inline constexpr double kGrowthPastAllDigits = 0x1p19;
// Two independent errors differ by 1.4 times their size, and a wrong formula's by a few roundings.
inline constexpr double kErraticShare = 0.5;
// A move that breaks exact ties in double precision, and that no sound function magnifies.
inline constexpr double kOffATie = 1e-11;

// Random numbers. They never make a pass, only a doubt.

// A draw that happens once in 10 times is missed by these many repeats once in 1,000.
inline constexpr size_t kRepeatsToSeeNoise = 64;
inline constexpr size_t kMostDraws = 256;

// Finite differences. Their step is the cube root of the precision, where rounding and truncation
// balance.

// How far a formula may be from them in any precision. It is torch.autograd.gradcheck's.
inline constexpr double kSlopeTolerance = 1e-3;
// A slope is measured over twice this many intervals.
inline constexpr int kIntervalsOnASide = 4;
// Student's t with 7 degrees of freedom passes 6 once in 2,000 times. Rounding cancels along a
// line, which makes the true error a further 2.8 times smaller.
inline constexpr double kStandardErrors = 6;
// At a kink, a one-sided slope is as far from the central one as the slopes' roughness. Four times
// that leaves room for a convention that lies outside the two.
inline constexpr double kRoughnessMargin = 4;
// A function is smooth if its slopes bend by less than this share of the largest.
inline constexpr double kSmoothShare = 0.1;
// The steps to try, as multiples of the usual one. A narrow one gets inside a kink that is near. A
// wide one gets above the noise: in double precision they are the steps of single and of half.
inline constexpr std::array kDoubleSteps = {1.0, 0x1p-6, 0x1p10, 0x1p14};
inline constexpr std::array kCoarseSteps = {1.0, 0x1p-3, 0x1p2, 0x1p4};
// How far the fuzzer moves a program's values to take them off a kink: past the step of single
// precision, 2^-8, on either side.
inline constexpr double kOffAKink = 1e-2;
// It drops a double's last bits by rounding it to a multiple of this: two units of single.
inline constexpr double kLastBits = 0x1p-20;

}  // namespace cct::policy
