#pragma once

#include <absl/container/flat_hash_set.h>

#include <set>

#include "search/sketch.h"
#include "search/trial.h"

namespace cct::search {

// Note [Worth keeping]
// A valid guess is worth the checks' time if it shows new behaviour. But a hand-written kernel
// dispatches nothing, so all its branches look alike. For its sake one plain guess is also kept for
// each trait that kernels branch on: a rank, a large size, a dtype, zeros, an option.
//
// An operator that takes complex or integer tensors, mixed dtypes, values outside its domain, or
// new relations between ragged tensors may do so by accident, and then it promises nothing. Such a
// guess needs code of its own to be kept.
class Keeper {
 public:
  struct Kept {
    Sketch sketch{};
    bool is_checked = false;  // Anyway, as a case of the user's.
    bool is_root = false;
    bool is_unwritten = false;
    std::vector<uint64_t> edges{};
  };

  // What a guess shows that no kept one does: the first of these that there is.
  struct News {
    std::vector<uint64_t> features{};
    std::vector<std::string> traits{};
    std::optional<size_t> effect_of{};  // An option, whose value gives other results.

    bool is_empty() const { return features.empty() && traits.empty() && !effect_of; }
    bool covers(const News& other) const;
  };

  // `trusted` may grow: see `Attempts::trusted`.
  Keeper(size_t most_behaviours, const std::set<size_t>& trusted)
      : behaviours_left_(most_behaviours), trusted_(&trusted) {}

  // One that the others are derived from. Returns whether it is the first, or behaves in a new way.
  bool add_root(const Attempt& root, bool is_checked);

  // Nothing once there is no room. `option` is the argument in which alone it differs from the
  // first root, unless that is a tensor.
  News news_in(const Attempt& attempt, std::optional<size_t> option = {}) const;
  void add(const Attempt& attempt, const News& news);

  // Whether nearly every value of the option gives other results, as a count does and no mode.
  bool is_quantity(size_t option) const;

  std::vector<Kept> kept() const;

 private:
  bool is_accidental(const Attempt& attempt) const;
  bool may_break_trust(const Sketch& sketch, bool is_unwritten) const;
  void remember(Kept kept, const Attempt& attempt);

  std::vector<Kept> kept_;
  size_t behaviours_left_;
  size_t kept_for_traits_ = 0;
  const std::set<size_t>* trusted_;
  std::vector<Attempt> models_;  // The roots that show what the operator is meant to take.
  absl::flat_hash_set<uint64_t> features_;
  absl::flat_hash_set<uint64_t> accidental_features_;
  std::set<std::string> traits_;
  std::set<uint64_t> digests_;
  std::multiset<size_t> effects_;  // An option, once for each of its values that was kept.
};

}  // namespace cct::search
