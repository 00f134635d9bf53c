#include <cct/registry.h>

#include "subject/case.h"
#include "subject/operators.h"

namespace cct {

std::string why_nonsmooth(const OpInfo& entry, const Stack& args) {
  for (const auto& [why, when] : entry.nonsmooth) {
    try {
      if (!when || when(args)) return why;
    } catch (const c10::Error&) {  // NOLINT(bugprone-empty-catch)
      // The arguments are not valid, which the operator itself will say.
    }
  }
  return "";
}

Entry Entry::samples(std::function<void(SampleBuilder&)> make) const {
  info_->samples.push_back(std::move(make));
  return *this;
}

Entry Entry::dtypes(std::vector<c10::ScalarType> dtypes) const {
  info_->dtypes = std::move(dtypes);
  return *this;
}

Entry Entry::real_only() const { return dtypes({c10::kFloat, c10::kDouble}); }

Entry Entry::tolerance(Tolerance tolerance) const {
  info_->tolerance = tolerance;
  return *this;
}

Entry Entry::expect(ExpectedFailure failure) const {
  TORCH_CHECK(!failure.rule.empty() && !failure.reason.empty(), "an expected failure of ",
              info_->name, " needs a rule and a reason");
  info_->expected_failures.push_back(std::move(failure));
  return *this;
}

Entry Entry::nonsmooth(std::string why, std::function<bool(const Stack& args)> when) const {
  info_->nonsmooth.push_back({std::move(why), std::move(when)});
  return *this;
}

Entry Entry::devices(std::vector<std::string> device_types) const {
  info_->devices = std::move(device_types);
  return *this;
}

Entry Entry::until(std::string torch_version) const {
  info_->until = std::move(torch_version);
  return *this;
}

Entry Entry::since(std::string torch_version) const {
  info_->since = std::move(torch_version);
  return *this;
}

Entry Entry::traits(Traits traits) const {
  info_->traits = std::move(traits);
  return *this;
}

Entry Entry::reference(SubjectPtr reference) const {
  TORCH_CHECK(reference != nullptr, "the reference of ", info_->name, " is null");
  info_->reference = std::move(reference);
  return *this;
}

Registry& Registry::global() {
  // Never destroyed: its entries hold code of libraries that may be unloaded first.
  static auto* const registry = new Registry();
  return *registry;
}

Entry Registry::op(const std::string& name) {
  return add(canonical_operator_name(name), [name] { return operator_subject(name); });
}

Entry Registry::subject(SubjectPtr subject) {
  TORCH_CHECK(subject != nullptr, "an entry needs a subject");
  std::string name = subject->name();
  return add(std::move(name), [subject = std::move(subject)] { return subject; });
}

bool detail::add_family(std::string family, void (*add)(Registry&), std::string_view verified_on) {
  Registry& registry = Registry::global();
  std::string outer = std::exchange(registry.family_, std::move(family));
  const size_t first = registry.entries_.size();
  add(registry);
  for (size_t i = first; i < registry.entries_.size(); ++i) {
    registry.entries_[i].verified_on = verified_on;
  }
  registry.family_ = std::move(outer);
  return true;
}

void Registry::expect(const std::string& name, ExpectedFailure failure) {
  const auto found = by_name_.find(name);
  OpInfo& info = found != by_name_.end()
                     ? *found->second
                     : awaited_.try_emplace(name, OpInfo{.name = name}).first->second;
  Entry(info).expect(std::move(failure));
}

const OpInfo* Registry::find(std::string_view name) const {
  const auto found = by_name_.find(name);
  return found == by_name_.end() ? nullptr : found->second;
}

Entry Registry::add(std::string name, std::function<SubjectPtr()> subject) {
  const OpInfo* earlier = find(name);
  TORCH_CHECK(earlier == nullptr, name, " already has an entry, in the family ", earlier->family);
  OpInfo& info = entries_.emplace_back(
      OpInfo{.name = std::move(name), .family = family_, .subject = std::move(subject)});
  by_name_.emplace(info.name, &info);
  if (auto awaited = awaited_.extract(info.name))
    info.expected_failures = std::move(awaited.mapped().expected_failures);
  return Entry(info);
}

}  // namespace cct
