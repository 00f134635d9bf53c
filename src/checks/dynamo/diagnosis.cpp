#include "checks/dynamo/diagnosis.h"

#include <algorithm>
#include <numeric>

#include "checks/reference/settings.h"

namespace cct {
namespace {

// The start of a message tells one exception from another. Later on it may name a graph's parts.
bool is_same(const Finding& a, const Finding& b) {
  constexpr size_t kTelling = 80;
  return a.rule == b.rule && a.at == b.at &&
         (!is_exception(a) || a.message.compare(0, kTelling, b.message, 0, kTelling) == 0);
}

}  // namespace

std::string stage_name(Reach::Stage stage, const std::string& backend) {
  if (stage == Reach::Stage::Dynamo || backend == "eager" || backend.empty()) return "dynamo";
  const bool is_aot = stage == Reach::Stage::AotAutograd || backend.starts_with("aot_eager");
  return is_aot ? "aot_autograd" : backend;
}

void Diagnosis::run_rounds(Outcome& outcome, const std::function<bool()>& has_graph) {
  outcome.result = outcome.first = compare_(rounds_.front().sample);
  const Verdict verdict = outcome.first.verdict;
  if (verdict == Verdict::Violation || verdict == Verdict::NotApplicable) return;
  if (outcomes_.empty() && has_graph()) std::ranges::move(later_(), std::back_inserter(rounds_));
  for (size_t i = 1; i < rounds_.size(); ++i) {
    Result result = compare_(rounds_[i].sample);
    if (result.verdict != Verdict::Violation) continue;
    outcome.result = std::move(result);
    outcome.round = i;
    return;
  }
}

const Diagnosis::Outcome& Diagnosis::run(const Reach& reach) {
  if (const auto found = outcomes_.find(reach); found != outcomes_.end()) return found->second;
  Outcome outcome;
  try {
    outcome.captured =
        dynamo()->probe(reach, [&](const auto& has_graph) { run_rounds(outcome, has_graph); });
  } catch (const std::exception&) {
    // A reference may need torch.compile itself, as cond does. That must not cost the finding.
    if (outcomes_.empty()) throw;
  }
  // What follows the round that failed could only show other faults.
  if (outcomes_.empty() && outcome.result.verdict == Verdict::Violation) {
    rounds_.resize(outcome.round + 1);
  }
  return outcomes_[reach] = std::move(outcome);
}

bool Diagnosis::shows(const Reach& reach, const Finding& finding) {
  return std::ranges::any_of(run(reach).result.findings,
                             [&](const Finding& other) { return is_same(other, finding); });
}

const FxNode* Diagnosis::node_behind(Reach::Stage stage, const Finding& finding) {
  const std::vector<FxNode>& nodes = run({stage}).captured.nodes;
  // Dynamo runs the graph in eager, where no node can go wrong.
  if (nodes.empty() || stage == Reach::Stage::Dynamo) return nullptr;
  size_t sound = 0;
  size_t faulty = nodes.size();
  while (faulty - sound > 1) {
    const size_t middle = std::midpoint(sound, faulty);
    (shows({stage, middle}, finding) ? faulty : sound) = middle;
  }
  return &nodes[faulty - 1];
}

}  // namespace cct
