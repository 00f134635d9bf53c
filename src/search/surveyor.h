#pragma once

#include <chrono>

#include "search/survey.h"
#include "search/survey_changes.h"

namespace cct::search {

// What the two kinds of survey share: the budget, the start, and the order of the changes.
class Surveyor {
 public:
  Surveyor(const Origins& origins, const SurveyOptions& options, const RunMeteredTrial& run_trial)
      : origins_(&origins), options_(options), run_trial_(&run_trial) {}
  Surveyor(const Surveyor&) = delete;
  Surveyor& operator=(const Surveyor&) = delete;
  virtual ~Surveyor() = default;

 protected:
  static constexpr double kWorkOfAnyTrial = 12;  // Beside what its meter counts.

  static bool is_taken(const Outcome& outcome) {
    return outcome.is_valid() && outcome.refusal.empty();
  }

  // Finds `ground_`: the root, or a smaller form of a large one. False if there is none.
  bool start_from(const Sketch& root, Trial trial);

  // Adds to the ground each dimension that `is_one` accepts, unless those before it make it up.
  void find_dimensions(const std::function<bool(Dimension&)>& is_one);

  // A list for each string argument. Code that takes any string does not say which ones mean
  // something, and gets none.
  std::vector<Edits> changes_of_checked_strings(Trial trial);

  // Gives `step` the changes, always from the list that has cost least so far, until the budget is
  // spent. It returns false to end that list.
  void go_through(const std::vector<Edits>& lists, const std::function<bool(const Sketch&)>& step);
  void wander(size_t steps, const std::function<bool(const Sketch&)>& step);

  // A sketch is run once for each kind of trial. `is_new` says whether that was now.
  const Outcome& run(const Sketch& sketch, Trial trial, bool* is_new = nullptr);
  bool is_spent() const;
  void keep(const Sketch& sketch);

  const Origins* origins_;
  Ground ground_;
  Outcome first_;  // Of the root.
  Surveyed found_;
  double work_left_ = 0;
  Allowance allowance_;

 private:
  SurveyOptions options_;
  const RunMeteredTrial* run_trial_;
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  std::map<std::pair<std::string, Trial>, Outcome> outcomes_;
};

}  // namespace cct::search
