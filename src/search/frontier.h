#pragma once

#include <map>

#include "search/mutations.h"
#include "search/origins.h"
#include "search/plan.h"
#include "search/trial.h"

namespace cct::search {

// Changes that aim at the constants which an instrumented library compared the call's numbers with.
Edits edits_towards_constants(const Sketch& sketch, const Outcome& outcome);

// Note [Getting in]
// An operator checks its arguments one after another, so a guess that draws a new complaint has
// often got past the last one. The repairs that such a complaint suggests are tried at once. After
// that, chance goes on from the complaints that have been drawn least: a change tends to fall back
// to an early check, so the late ones stay rare.
class Frontier {
 public:
  Frontier(const Origins& origins, std::vector<Axis> axes);

  void add(const Sketch& sketch, const Outcome& outcome);

  // Nothing once the latest complaints' repairs have all been tried.
  std::optional<Sketch> next_repair();

  // Nothing if no guess has been refused.
  std::optional<Sketch> next_by_chance(Dice& dice);

 private:
  struct Refusal {
    Sketch sketch{};
    std::string complaint{};
    double oddness = 0;
    bool is_out_of_domain = false;
  };

  // The guesses that drew one complaint in one place: the first, and a few more.
  struct Wall {
    std::vector<Refusal> refusals{};
    size_t hits = 0;
  };

  std::vector<const Axis*> axes_for(const Refusal& refusal) const;

  const Origins* origins_;
  std::vector<Axis> axes_;
  std::vector<Wall> walls_;
  std::map<std::pair<std::string, uint64_t>, size_t> places_;  // By gist and site.
  std::vector<Plan> repairs_;                                  // The latest is last.
};

}  // namespace cct::search
