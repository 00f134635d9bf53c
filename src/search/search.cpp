#include "search/search.h"

#include "base/python.h"
#include "base/text.h"
#include "search/explorer.h"
#include "search/instrumentation.h"
#include "search/sketch_name.h"
#include "search/way_in.h"

namespace cct::search {
namespace {

constexpr double kWorkToGetAround = 14'000;  // In the units of `Attempts`.
constexpr double kUsualArguments = 6;
constexpr double kSlownessOfPython = 4;

constexpr size_t kMostBehaviours = 64;
constexpr size_t kMostBehavioursOfALongSearch = 512;
constexpr size_t kMostRealCalls = 256;

double work_to_get_around(const Subject& op) {
  const double breadth = static_cast<double>(op.schema()->arguments().size()) / kUsualArguments;
  const bool is_in_python = has_python_kernel(op.name(), "CPU,Composite*");
  return kWorkToGetAround * std::clamp(breadth, 1.0, 2.0) / (is_in_python ? kSlownessOfPython : 1);
}

// Those of the real calls that show something new, at a size that is cheap to change.
std::vector<Attempt> roots_among(const std::vector<Sketch>& real_calls, Attempts& attempts,
                                 Keeper& keeper) {
  std::vector<Attempt> roots;
  for (const Sketch& call : real_calls | std::views::take(kMostRealCalls)) {
    const std::optional<Attempt> real = attempts.run_if_new(call);
    if (!real) continue;
    const bool is_new = real->is_usable() && keeper.add_root(*real, /*is_checked=*/true);
    const bool is_large = real->outcome.is_too_costly || call.elements() > kCheapElements;
    if (!is_large || call.base == kGuess) {
      if (is_new) roots.push_back(*real);
    } else if (is_new || (roots.empty() && real->outcome.is_too_costly)) {
      const Attempt small = scaled_down(*real, attempts);
      if (!small.is_usable()) continue;
      keeper.add_root(small, /*is_checked=*/small.sketch.elements() == call.elements());
      roots.push_back(small);
    }
  }
  return roots;
}

// A cap, a saturation or an overflow in a formula takes no path of its own, so no trial shows it.
// This is for formulas that are written by hand: autograd's own are not on trial.
std::vector<Sketch> with_larger_values(const Attempt& root, Attempts& attempts) {
  std::vector<Sketch> sketches;
  for (const Twist twist : {Twist::Within20, Twist::Within200, Twist::Within2000}) {
    Sketch sketch = root.sketch;
    bool is_changed = false;
    for (TensorSketch* tensor : sketch.tensors()) {
      // Any other fill may be all that the operator takes.
      const bool is_free = tensor->fill == Fill::Signed || tensor->fill == Fill::Given;
      if (!is_free || tensor->is_constant || !c10::isFloatingType(tensor->dtype)) continue;
      tensor->twist = twist;
      is_changed = true;
    }
    if (!is_changed) break;
    const Outcome outcome = attempts.run(sketch);
    if (!outcome.is_valid() || outcome.has_nan > root.outcome.has_nan ||
        outcome.has_infinity > root.outcome.has_infinity)
      break;
    sketches.push_back(std::move(sketch));
  }
  return sketches;
}

Attempt smallest(const Attempt& fault, Attempts& attempts) {
  const Outcome known = fault.outcome;
  if (known.hung) return fault;
  return attempts.plainest(
      fault, attempts.origins().base_of(fault.sketch), Goal::Smallest, [&](const Attempt& other) {
        return other.outcome.death == known.death && other.outcome.complaint == known.complaint &&
               other.outcome.got_past_forward == known.got_past_forward;
      });
}

}  // namespace

Found find_samples(const Origins& origins, const std::vector<Sketch>& real_calls,
                   const SearchOptions& options, RunTrial run_trial) {
  Attempts attempts(origins, std::move(run_trial), options.dtype);
  if (options.seconds) attempts.allow_for(*options.seconds);
  const bool is_long = options.seconds || has_instrumented_code();
  Keeper keeper(is_long ? kMostBehavioursOfALongSearch : kMostBehaviours, attempts.trusted());
  Dice dice(derive_seed(options.seed, origins.subject()->name()));

  Found found;
  std::vector<Attempt> roots = roots_among(real_calls, attempts, keeper);
  if (roots.empty()) {
    const absl::StatusOr<Attempt> root = find_way_in(attempts, dice);
    found.reason = root.status().message();
    if (root.ok()) keeper.add_root(roots.emplace_back(*root), /*is_checked=*/false);
  }
  if (!roots.empty()) {
    found.root = roots.front().sketch;
    const double work = work_to_get_around(*origins.subject());
    attempts.allow(options.seconds ? 0 : work);
    Explorer explorer(roots.front(), attempts, keeper, dice);
    for (const Attempt& root : roots | std::views::drop(1)) explorer.go_on_from(root);
    explorer.run(work / 2);
  }

  for (const Keeper::Kept& kept : keeper.kept()) {
    if (!kept.is_root && attempts.overruns_on_a_closer_look(kept.sketch)) continue;
    const std::string name = origins.name_of(kept.sketch);
    if (!kept.is_checked && !contains(found.samples, name)) found.samples.push_back(name);
    found.edges.insert(kept.edges.begin(), kept.edges.end());
  }
  if (!roots.empty() && roots.front().outcome.has_own_backward) {
    for (const Sketch& sketch : with_larger_values(roots.front(), attempts))
      found.samples.push_back(origins.name_of(sketch));
  }
  found.deaths = attempts.deaths();
  if (const Attempt* broken = attempts.broken_precondition()) found.broken_precondition = *broken;
  if (const Attempt* fault = attempts.fault()) found.fault = smallest(Attempt(*fault), attempts);
  return found;
}

}  // namespace cct::search
