#include "search/keeper.h"

#include <absl/strings/str_cat.h>

#include "base/dtypes.h"
#include "base/text.h"
#include "search/sketch_name.h"
#include "subject/slots.h"

namespace cct::search {
namespace {

constexpr size_t kMostForTraits = 48;
constexpr size_t kMostForAnOption = 6;
constexpr size_t kFlagsToldApart = 3;
constexpr size_t kTensorsToldApart = 3;
constexpr size_t kLongestListToldApart = 4;
constexpr int64_t kMostElementsForATrait = 10'000;
constexpr int64_t kVectorWidth = 16;

// Whole blocks or a remainder, and few blocks or many.
std::string class_of(int64_t size) {
  if (size < kVectorWidth) return "small";
  return absl::StrCat(size % kVectorWidth == 0 ? "whole " : "ragged ", size > 128, size > 1024);
}

void add_shape_traits(const TensorSketch& main, std::vector<std::string>& traits) {
  traits.push_back(absl::StrCat("rank ", main.sizes.size()));
  if (main.sizes.empty()) return;
  if (main.numel() < 2) traits.push_back(absl::StrCat(main.numel(), " ", main.sizes[0] == 0));
  traits.push_back(class_of(main.sizes.back()));
  traits.push_back(absl::StrCat("many rows ", main.numel() > 2 * kVectorWidth * main.sizes.back()));
}

std::vector<std::string> traits_of(const Sketch& sketch) {
  std::vector<std::string> traits;
  std::string flags;
  for (size_t i = 0; i < sketch.terms.size(); ++i) {
    const Term& term = sketch.terms[i];
    if (term->kind == Kind::Tensor) {
      traits.push_back(
          absl::StrCat(i, " has ", std::min(term.tensors.size(), kLongestListToldApart)));
    } else if (term->kind == Kind::Bool && !term->is_list && !term.is_none) {
      flags += term.items[0].toBool() ? "1" : "0";
      traits.push_back(absl::StrCat(i, " is ", flags.back() == '1'));
    }
  }
  if (flags.size() <= kFlagsToldApart) traits.push_back("flags " + flags);
  const TensorSketch* main = sketch.main_tensor();
  if (main == nullptr) return traits;
  add_shape_traits(*main, traits);
  size_t place = 0;
  for (const TensorSketch* tensor : sketch.tensors()) {
    traits.push_back(dtype_name(tensor->dtype));
    if (tensor->alias) traits.emplace_back("aliased");
    const bool is_awkward = tensor->fill >= Fill::SomeZeros && tensor->fill <= Fill::Ties;
    if (is_awkward || tensor->fill == Fill::Sorted) {
      traits.push_back(absl::StrCat("fill ", tensor->fill));
    }
    if (place++ >= kTensorsToldApart) continue;
    traits.push_back(absl::StrCat(place, " beside ", tensor->sizes.size() < main->sizes.size(),
                                  tensor->sizes.size() > main->sizes.size(),
                                  tensor->numel() < main->numel(),
                                  tensor->numel() > main->numel()));
  }
  return traits;
}

// Whether each of a term's tensors holds places, and the widest dtype of its kind.
std::set<std::pair<bool, c10::ScalarType>> kinds_in(const Term& term) {
  std::set<std::pair<bool, c10::ScalarType>> kinds;
  for (const TensorSketch& tensor : term.tensors) {
    if (tensor.is_opaque) continue;
    kinds.emplace(tensor.holds_places(), tensor.is_integral() ? at::kLong : widened(tensor.dtype));
  }
  return kinds;
}

size_t count_precisions(const Sketch& sketch) {
  std::set<c10::ScalarType> precisions;
  for (const TensorSketch* tensor : sketch.tensors()) {
    if (c10::isFloatingType(tensor->dtype)) precisions.insert(tensor->dtype);
  }
  return std::max<size_t>(precisions.size(), 1);
}

bool asks_for_complex(const Sketch& sketch) {
  return std::ranges::any_of(sketch.terms, [](const Term& term) {
    return term->kind == Kind::Dtype &&
           std::ranges::any_of(term.items, [](const c10::IValue& item) {
             return item.isInt() && c10::isComplexType(item.toScalarType());
           });
  });
}

bool has_dtypes_like(const Sketch& root, const Sketch& sketch) {
  return count_precisions(sketch) <= count_precisions(root) &&
         asks_for_complex(sketch) <= asks_for_complex(root) &&
         std::ranges::equal(root.terms, sketch.terms, [](const Term& before, const Term& after) {
           return before.tensors.empty() ||
                  std::ranges::includes(kinds_in(before), kinds_in(after));
         });
}

// Whether what were offsets or lengths in the root still are.
bool keeps_roles(const Sketch& root, const Sketch& sketch) {
  return std::ranges::equal(root.terms, sketch.terms, [](const Term& before, const Term& after) {
    return std::ranges::all_of(after.tensors, [&](const TensorSketch& tensor) {
      const auto has_role = [&](const TensorSketch& old) {
        return !old.is_ragged() || old.fill == tensor.fill;
      };
      return before.tensors.empty() || std::ranges::any_of(before.tensors, has_role);
    });
  });
}

// How many of its offsets and lengths end where no other tensor does.
ptrdiff_t count_loose_ends(const Sketch& sketch) {
  const std::vector<const TensorSketch*> tensors = sketch.tensors();
  return std::ranges::count_if(tensors, [&](const TensorSketch* tensor) {
    return tensor->is_ragged() && std::ranges::none_of(tensors, [&](const TensorSketch* other) {
             return other != tensor && contains(other->sizes, tensor->bound);
           });
  });
}

std::vector<uint64_t> features_of(const Outcome& outcome, bool with_mishaps) {
  std::vector<uint64_t> features = outcome.features;
  features.insert(features.end(), outcome.edges.begin(), outcome.edges.end());
  if (with_mishaps) features.insert(features.end(), outcome.mishaps.begin(), outcome.mishaps.end());
  return features;
}

// Whether a trusted tensor's sizes still agree with the others' as they do in the root.
bool keeps_agreement(const Sketch& root, const Sketch& sketch, const std::set<size_t>& trusted) {
  if (trusted.empty()) return true;
  struct Change {
    const Ints& from;
    const Ints& to;
    bool is_trusted;
    bool is_offsets;
  };
  std::vector<Change> changes;
  for (size_t i = 0; i < root.terms.size(); ++i) {
    const std::vector<TensorSketch>& before = root.terms[i].tensors;
    const std::vector<TensorSketch>& after = sketch.terms[i].tensors;
    for (size_t k = 0; !before.empty() && k < after.size(); ++k) {
      changes.push_back({before[std::min(k, before.size() - 1)].sizes, after[k].sizes,
                         trusted.contains(i),
                         after[k].fill == Fill::Offsets && after[k].sizes.size() == 1});
    }
  }
  const auto agree = [](const Change& a, const Change& b) {
    if (a.from == b.from && a.is_offsets == b.is_offsets) return a.to == b.to;
    if (a.from.size() != a.to.size() || b.from.size() != b.to.size()) return false;
    for (size_t dim = 0; dim < a.from.size(); ++dim) {
      if (a.is_offsets || b.is_offsets) continue;  // Their length is one more than a size.
      if (contains(b.from, a.from[dim]) && !contains(b.to, a.to[dim])) return false;
    }
    return true;
  };
  return std::ranges::all_of(changes, [&](const Change& a) {
    return std::ranges::all_of(
        changes, [&](const Change& b) { return (!a.is_trusted && !b.is_trusted) || agree(a, b); });
  });
}

}  // namespace

bool Keeper::News::covers(const News& other) const {
  const auto has_all = [](const auto& own, const auto& wanted) {
    return std::ranges::all_of(wanted, [&](const auto& item) { return contains(own, item); });
  };
  // One trait is enough, since a guess that chance made has several that have nothing in common.
  return has_all(features, other.features) && has_all(traits, other.traits | std::views::take(1));
}

bool Keeper::is_accidental(const Attempt& attempt) const {
  const auto& [sketch, outcome] = attempt;
  const auto is_extreme = [](const TensorSketch* tensor) {
    return tensor->fill == Fill::Large || tensor->fill == Fill::NotFinite;
  };
  if (outcome.has_nan || std::ranges::any_of(sketch.tensors(), is_extreme)) return true;
  const auto is_not_finite = [](const Term& term) {
    return std::ranges::any_of(term.items, [](const c10::IValue& item) {
      return item.isDouble() && !std::isfinite(item.toDouble());
    });
  };
  if (outcome.gradient_has_nan && std::ranges::any_of(sketch.terms, is_not_finite)) return true;
  // Offsets and lengths tie all the other sizes together, in ways that few kernels check.
  std::set<size_t> tied;
  if (std::ranges::any_of(sketch.tensors(), &TensorSketch::is_ragged)) {
    for (size_t i = 0; i < sketch.terms.size(); ++i) tied.insert(i);
  }
  return std::ranges::none_of(models_, [&](const Attempt& model) {
    return outcome.has_infinity <= model.outcome.has_infinity &&
           has_dtypes_like(model.sketch, attempt.sketch) &&
           keeps_agreement(model.sketch, attempt.sketch, tied);
  });
}

// A tensor that is too large for such an operator does no harm, and still makes no valid call.
bool Keeper::may_break_trust(const Sketch& sketch, bool is_unwritten) const {
  return std::ranges::none_of(models_, [&](const Attempt& model) {
    const bool leaves_more_unwritten = is_unwritten > model.outcome.is_unwritten;
    return keeps_roles(model.sketch, sketch) &&
           count_loose_ends(sketch) <= count_loose_ends(model.sketch) &&
           keeps_agreement(model.sketch, sketch, *trusted_) &&
           (trusted_->empty() || !leaves_more_unwritten || !sketch.holds_places());
  });
}

void Keeper::remember(Kept kept, const Attempt& attempt) {
  const bool accidental = is_accidental(attempt);
  const std::vector<uint64_t> features = features_of(attempt.outcome, !accidental);
  (accidental ? accidental_features_ : features_).insert(features.begin(), features.end());
  if (!accidental) {
    std::ranges::move(traits_of(attempt.sketch), std::inserter(traits_, traits_.end()));
  }
  digests_.insert(attempt.outcome.digest);
  kept.sketch = attempt.sketch;
  kept.is_unwritten = attempt.outcome.is_unwritten;
  kept.edges = attempt.outcome.edges;
  kept_.push_back(std::move(kept));
}

bool Keeper::add_root(const Attempt& root, bool is_checked) {
  const bool is_first = kept_.empty();
  // A guess in a corpus may have been kept for code of its own, and vouches for no more.
  if (is_first || root.sketch.base != kGuess) models_.push_back(root);
  const bool is_new =
      std::ranges::any_of(features_of(root.outcome, /*with_mishaps=*/true),
                          [&](uint64_t feature) { return !features_.contains(feature); });
  remember({.is_checked = is_checked, .is_root = true}, root);
  return is_first || is_new;
}

Keeper::News Keeper::news_in(const Attempt& attempt, std::optional<size_t> option) const {
  News news;
  if (may_break_trust(attempt.sketch, attempt.outcome.is_unwritten)) return news;
  const bool accidental = is_accidental(attempt);
  if (behaviours_left_ > 0) news.features = features_of(attempt.outcome, !accidental);
  std::erase_if(news.features, [&](uint64_t feature) {
    return features_.contains(feature) || (accidental && accidental_features_.contains(feature));
  });
  if (!news.is_empty() || accidental || kept_for_traits_ == kMostForTraits) return news;
  // A longer sum rounds so much that two sound kernels may disagree on it.
  const TensorSketch* main = attempt.sketch.main_tensor();
  if (main != nullptr && main->numel() > kMostElementsForATrait) return news;
  news.traits = traits_of(attempt.sketch);
  std::erase_if(news.traits, [&](const std::string& trait) { return traits_.contains(trait); });
  // Among many values that give one result, this finds the few that do not.
  if (news.is_empty() && option && !digests_.contains(attempt.outcome.digest) &&
      effects_.count(*option) < kMostForAnOption) {
    news.effect_of = option;
  }
  return news;
}

void Keeper::add(const Attempt& attempt, const News& news) {
  if (news.features.empty()) {
    ++kept_for_traits_;
  } else {
    --behaviours_left_;
  }
  if (news.effect_of) effects_.insert(*news.effect_of);
  remember({}, attempt);
}

bool Keeper::is_quantity(size_t option) const {
  return effects_.count(option) >= kMostForAnOption - 2;
}

std::vector<Keeper::Kept> Keeper::kept() const {
  std::vector<Kept> sound;
  std::ranges::copy_if(kept_, std::back_inserter(sound), [&](const Kept& each) {
    return each.is_root || !may_break_trust(each.sketch, each.is_unwritten);
  });
  return sound;
}

}  // namespace cct::search
