#pragma once

#include <deque>

#include "search/attempts.h"
#include "search/frontier.h"
#include "search/keeper.h"

namespace cct::search {

// The second half of a search. It tries every single change to each guess that showed new
// behaviour, and between those it wanders, by several changes at once.
class Explorer {
 public:
  // `root` is the simplest valid call that there is.
  Explorer(const Attempt& root, Attempts& attempts, Keeper& keeper, Dice& dice);

  void go_on_from(const Attempt& kept);

  // Until the attempts' budget is spent. The root has the first `own_work` of that to itself.
  void run(double own_work);

 private:
  bool step_from_root();
  void take_turn(std::deque<Plan>& plans);
  void wander();
  bool has_needless_quantity(const Sketch& sketch, std::optional<size_t> option) const;

  // A guess `is_plain` if it is a change or two away from a kept one, and so needs no shrinking.
  // Returns its complaint, or nothing if it was not tried.
  std::optional<std::string> try_out(Sketch sketch, bool is_plain,
                                     std::optional<size_t> option = {});

  Attempts& attempts_;
  Keeper& keeper_;
  Dice& dice_;
  std::vector<Axis> axes_;
  Frontier frontier_;

  Plan from_root_;
  std::deque<Plan> plans_;
  std::deque<Plan> aimed_plans_;   // At the constants of an instrumented library.
  std::vector<Sketch> parents_;    // The roots, and the guesses that showed new behaviour.
  std::vector<Sketch> wanderers_;  // The latest valid ones that did not.
};

}  // namespace cct::search
