#include "run/selection.h"

#include <absl/container/flat_hash_map.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/strip.h>

#include <algorithm>
#include <map>

#include "base/dtypes.h"
#include "base/random.h"
#include "base/text.h"
#include "run/pattern.h"
#include "sample/propose.h"
#include "subject/operators.h"
#include "subject/options_table.h"

namespace cct {
namespace {

absl::Status no_match(std::string_view what, const Pattern& pattern,
                      const std::vector<std::string>& known) {
  return absl::NotFoundError(absl::StrCat("no ", what, " matches '", pattern.text(), "'.",
                                          did_you_mean(pattern.text(), known)));
}

// Sets `chosen` for each record that the pattern selects.
absl::Status choose_records(const std::vector<CaseRecord>& records, const Pattern& pattern,
                            std::vector<bool>& chosen) {
  // A rerun command must select its own case alone, whatever that is called.
  const bool is_name = std::ranges::count(records, pattern.text(), &CaseRecord::name) > 0;
  bool matched = false;
  for (size_t i = 0; i < records.size(); ++i) {
    const CaseRecord& record = records[i];
    if (is_name ? record.name == pattern.text()
                : matches_glob(pattern.text(), record.name) || pattern.matches_op(record.op)) {
      chosen[i] = matched = true;
    }
  }
  if (matched) return absl::OkStatus();
  std::vector<std::string> known;
  for (const CaseRecord& record : records) known.insert(known.end(), {record.name, record.op});
  return no_match("case", pattern, known);
}

class EntrySelector {
 public:
  EntrySelector(const Registry& registry, const RegistryQuery& query, const PoolOptions& pool)
      : registry_(&registry), query_(&query), pool_(pool) {}

  absl::Status add(const Pattern& pattern) {
    if (add_guess(pattern)) return absl::OkStatus();
    std::vector<std::string> ops = ops_matching(pattern);
    if (!pattern.names_cases() || !ops.empty()) {
      if (ops.empty()) return no_op_matches(pattern);
      add_whole(ops);
      return absl::OkStatus();
    }
    ops = ops_with_cases_like(pattern);
    return ops.empty() ? no_op_matches(pattern.head()) : add_cases(pattern, ops);
  }

  void add_whole(const std::vector<std::string>& ops) {
    take(ops);
    for (const std::string& op : ops) targets_.at(op).whole = true;
  }

  std::vector<Target> finish() && {
    for (const auto& [op, guess] : named_guesses_) {
      Target& target = targets_.try_emplace(op, Target{.op = op, .whole = false}).first->second;
      if (!contains(target.guesses, guess)) target.guesses.push_back(guess);
      target.only.insert(guess_name(op, guess));
    }
    std::vector<Target> selected;
    for (auto& [op, target] : targets_) {
      if (target.whole) target.only.clear();
      if (target.whole || !target.only.empty()) selected.push_back(std::move(target));
    }
    return selected;
  }

 private:
  const std::vector<std::string>& operator_names() {
    if (operator_names_.empty()) operator_names_ = names_of(all_operators(), name_of);
    return operator_names_;
  }

  std::vector<std::string> ops_matching(const Pattern& pattern) {
    std::vector<std::string> ops;
    for (const OpInfo& entry : registry_->entries()) {
      if (pattern.matches_op(entry.name)) ops.push_back(entry.name);
    }
    const auto add_unregistered = [&](const auto& names) {
      for (const std::string& op : names) {
        if (pattern.matches_op(op) && registry_->find(op) == nullptr) ops.push_back(op);
      }
    };
    if (ops.empty()) {
      add_unregistered(operator_names());
    } else {
      add_unregistered(query_->users_operators);
    }
    return ops;
  }

  // "aten::sum/..." is a case of that entry alone, and not of its other overloads.
  std::vector<std::string> ops_with_cases_like(const Pattern& pattern) {
    for (const OpInfo& entry : registry_->entries()) {
      if (pattern.text().starts_with(entry.name + "/")) return {entry.name};
    }
    const Pattern head = pattern.head();
    if (contains(operator_names(), head.text())) return {head.text()};
    return ops_matching(head);
  }

  absl::Status no_op_matches(const Pattern& pattern) {
    std::vector<std::string> known(query_->users_operators.begin(), query_->users_operators.end());
    for (const OpInfo& entry : registry_->entries()) known.push_back(entry.name);
    if (pattern.text().find_first_of(":.") == std::string::npos) {
      for (std::string& name : known) {
        const size_t colons = name.find("::");
        if (colons != std::string::npos)
          name = name.substr(colons + 2, name.find('.') - colons - 2);
      }
    } else {
      known.insert(known.end(), operator_names().begin(), operator_names().end());
    }
    return no_match("entry or operator", pattern, known);
  }

  // A guess's name says all there is to it, so a rerun does not depend on the search.
  bool add_guess(const Pattern& pattern) {
    const auto op = operator_if_known(pattern.head().text());
    if (!op || registry_->find(name_of(*op)) != nullptr) return false;
    const std::optional<size_t> guess =
        guess_named(op->schema(), absl::StripPrefix(pattern.text(), name_of(*op) + "/"));
    if (guess) named_guesses_.emplace(name_of(*op), *guess);
    return guess.has_value();
  }

  void take(const std::vector<std::string>& ops) {
    std::vector<Target*> unsampled;
    for (const std::string& op : ops) {
      const auto [place, is_new] =
          targets_.try_emplace(op, Target{.op = op, .entry = registry_->find(op), .whole = false});
      if (is_new && place->second.is_guessed()) unsampled.push_back(&place->second);
    }
    guess_samples(unsampled, query_->expansion, pool_, query_->show_progress);
  }

  absl::Status add_cases(const Pattern& pattern, const std::vector<std::string>& ops) {
    take(ops);
    WorkerPool pool(pool_, [&](size_t unit, Worker& worker) {
      Target target = targets_.at(ops[unit]);
      target.only.clear();
      for (const Case& made : make_cases(target, query_->expansion, worker)) {
        const bool matches = pattern.matches_case(target.op, made.name, made.sample.name);
        worker.send((matches ? "+" : "-") + made.name);
      }
    });
    bool matched = false;
    std::vector<std::string> known;
    pool.run(0, ops.size(), [&](const UnitOutput& output) {
      Target& target = targets_.at(ops[output.unit]);
      if (!output.results.empty()) target.whole = matched = true;  // The run will say what broke.
      for (const std::string& message : output.messages) {
        known.push_back(message.substr(1));
        if (message[0] != '+') continue;
        target.only.insert(known.back());
        matched = true;
      }
      return true;
    });
    return matched ? absl::OkStatus() : no_match("case", pattern, known);
  }

  const Registry* registry_;
  const RegistryQuery* query_;
  PoolOptions pool_;
  std::vector<std::string> operator_names_;
  std::map<std::string, Target> targets_;
  std::set<std::pair<std::string, size_t>> named_guesses_;
};

}  // namespace

absl::StatusOr<std::vector<Target>> select_records(std::vector<CaseRecord> records,
                                                   const std::vector<std::string>& patterns) {
  std::vector<bool> chosen(records.size(), patterns.empty());
  for (const std::string& pattern : patterns) {
    absl::Status status = choose_records(records, Pattern(pattern), chosen);
    if (!status.ok()) return status;
  }
  std::vector<Target> targets;
  absl::flat_hash_map<std::string, size_t> places;
  for (size_t i = 0; i < records.size(); ++i) {
    const auto [place, is_new] = places.try_emplace(records[i].op, targets.size());
    if (is_new) targets.push_back({.op = records[i].op});
    Target& target = targets[place->second];
    if (chosen[i]) {
      target.records.push_back(std::move(records[i]));
    } else {
      target.whole = false;
    }
  }
  std::erase_if(targets, [](const Target& target) { return target.records.empty(); });
  return targets;
}

absl::StatusOr<std::vector<Target>> select_entries(const Registry& registry,
                                                   const RegistryQuery& query, PoolOptions pool) {
  std::vector<std::string> users(query.users_operators.begin(), query.users_operators.end());
  users.insert(users.end(), query.users_entries.begin(), query.users_entries.end());
  if (query.patterns.empty() && users.empty()) {
    std::vector<Target> targets;
    for (const OpInfo& entry : registry.entries()) {
      targets.push_back({.op = entry.name, .entry = &entry});
    }
    if (targets.empty()) return absl::NotFoundError("the registry has no entries.");
    std::ranges::sort(targets, {}, &Target::op);
    return targets;
  }
  pool.in_process = false;
  EntrySelector selector(registry, query, pool);
  for (const std::string& pattern : query.patterns) {
    absl::Status status = selector.add(Pattern(pattern));
    if (!status.ok() && InterruptScope::signal() == 0) return status;
  }
  if (query.patterns.empty()) selector.add_whole(users);
  if (InterruptScope::signal() != 0) return std::vector<Target>{};
  return std::move(selector).finish();
}

std::string fingerprint(const std::vector<Target>& targets, const Job& job) {
  uint64_t hash = 0;
  const auto mix = [&](std::string_view text) { hash = derive_seed(hash, text); };
  for (const Target& target : targets) {
    mix(target.op);
    for (const CaseRecord& record : target.records) mix(record.name);
    for (const std::string& name : target.only) mix(name);
  }
  for (const Check* check : job.checks) mix(check->name());
  for (const c10::ScalarType dtype : job.expansion.dtypes) mix(dtype_name(dtype));
  mix(fingerprint(job.options));
  return absl::StrCat(absl::Hex(hash, absl::kZeroPad16));
}

}  // namespace cct
