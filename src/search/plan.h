#pragma once

#include "search/sketch.h"

namespace cct::search {

// Changes that are yet to be tried on one sketch, each alone. Its lists take turns, so that a long
// one does not use up the budget.
class Plan {
 public:
  struct Step {
    Sketch sketch{};
    size_t list = 0;
  };

  Plan(Sketch sketch, std::vector<Edits> lists)
      : sketch_(std::move(sketch)), lists_(std::move(lists)) {
    for (const Edits& list : lists_) rounds_ = std::max(rounds_, list.size());
  }

  std::optional<Step> next() {
    while (turn_ < rounds_ * lists_.size()) {
      const size_t list = turn_ % lists_.size();
      const size_t round = turn_++ / lists_.size();
      if (round < lists_[list].size()) return Step{edited(sketch_, lists_[list][round]), list};
    }
    return std::nullopt;
  }

 private:
  Sketch sketch_;
  std::vector<Edits> lists_;
  size_t rounds_ = 0;
  size_t turn_ = 0;
};

}  // namespace cct::search
