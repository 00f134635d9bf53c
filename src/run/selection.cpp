#include "run/selection.h"

#include <absl/container/flat_hash_map.h>
#include <absl/strings/str_cat.h>

#include <algorithm>
#include <map>

#include "base/dtypes.h"
#include "base/random.h"
#include "base/text.h"
#include "run/corpus.h"
#include "run/pattern.h"
#include "search/sketch_name.h"
#include "subject/operators.h"
#include "subject/options_table.h"

namespace cct {
namespace {

absl::Status no_match(std::string_view what, const Pattern& pattern,
                      const std::vector<std::string>& known) {
  return absl::NotFoundError(absl::StrCat("no ", what, " matches '", pattern.text(), "'.",
                                          did_you_mean(pattern.text(), known)));
}

struct NamedGuess {
  std::string op{};
  std::string sample{};
};

// A guess's name says all there is to it, so a rerun does not depend on the search.
std::optional<NamedGuess> guess_named_by(const Pattern& pattern) {
  const auto op = operator_if_known(pattern.head().text());
  if (!op || pattern.text().find_first_of("*?") != std::string::npos) return std::nullopt;
  const std::string sample(search::guess_in(pattern.text(), pattern.head().text()).value_or(""));
  if (sample.empty()) return std::nullopt;
  if (search::base_of(sample) == search::kGuess) {
    within([&] { return search::Origins(operator_subject(name_of(*op))).sketch_named(sample); },
           pattern.text(), " is no guess");
  }
  return NamedGuess{name_of(*op), sample};
}

void add_guess(Target& target, const std::string& sample) {
  if (!contains(target.guesses, sample)) target.guesses.push_back(sample);
  if (!target.whole) target.only.insert(absl::StrCat(target.op, "/", sample));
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
  EntrySelector(const Registry& registry, const RegistryQuery& query)
      : registry_(&registry), query_(&query) {}

  absl::Status add(const Pattern& pattern) {
    const auto stored = std::ranges::find(query_->corpus, pattern.text(), &CaseRecord::name);
    if (stored != query_->corpus.end()) {
      take({stored->op});
      targets_.at(stored->op).only.insert(stored->name);
      return absl::OkStatus();
    }
    if (const std::optional<NamedGuess> guess = guess_named_by(pattern)) {
      take({guess->op});
      named_guesses_.push_back(*guess);
      return absl::OkStatus();
    }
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
    for (const auto& [op, sample] : named_guesses_) add_guess(targets_.at(op), sample);
    std::vector<Target> selected;
    for (auto& [op, target] : targets_) {
      if (target.whole) {
        target.only.clear();
      } else {
        target.awaits_search = false;
        for (const CaseRecord& record : std::exchange(target.records, {})) {
          (target.only.contains(record.name) ? target.records : target.seeds).push_back(record);
        }
      }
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

  void take(const std::vector<std::string>& ops) {
    for (const std::string& op : ops) {
      if (targets_.contains(op)) continue;
      targets_.emplace(op, target_named(op, *registry_, *query_)).first->second.whole = false;
    }
  }

  absl::Status add_cases(const Pattern& pattern, const std::vector<std::string>& ops) {
    take(ops);
    for (const std::string& op : ops) guess_samples({&targets_.at(op), 1}, query_->guessing);
    PoolOptions forked = query_->guessing.pool;
    forked.in_process = false;
    WorkerPool pool(forked, [&](size_t unit, Worker& worker) {
      Target target = targets_.at(ops[unit]);
      target.only.clear();
      for (const Case& made : make_cases(target, query_->guessing.expansion, worker)) {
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
  std::vector<std::string> operator_names_;
  std::map<std::string, Target> targets_;
  std::vector<NamedGuess> named_guesses_;
};

}  // namespace

absl::StatusOr<std::vector<Target>> select_records(std::vector<CaseRecord> records,
                                                   const std::vector<std::string>& patterns) {
  std::vector<bool> chosen(records.size(), patterns.empty());
  std::vector<NamedGuess> guesses;
  for (const std::string& pattern : patterns) {
    const std::optional<NamedGuess> guess =
        std::ranges::count(records, pattern, &CaseRecord::name) > 0
            ? std::nullopt
            : guess_named_by(Pattern(pattern));
    if (guess && std::ranges::count(records, guess->op, &CaseRecord::op) > 0) {
      guesses.push_back(*guess);
      continue;
    }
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
      target.seeds.push_back(std::move(records[i]));
      target.whole = false;
    }
  }
  for (const auto& [op, sample] : guesses) add_guess(targets[places.at(op)], sample);
  std::erase_if(targets, [](const Target& target) {
    return target.records.empty() && target.guesses.empty();
  });
  return targets;
}

Target target_named(const std::string& op, const Registry& registry, const RegistryQuery& query) {
  Target target{.op = op, .entry = registry.find(op)};
  const bool is_operator = target.entry == nullptr || (operator_if_known(op).has_value() &&
                                                       unavailable_reason(*target.entry).empty());
  if (is_operator && query.ignores_entries) target.entry = nullptr;
  target.awaits_search = target.entry == nullptr || (is_operator && query.searches_entries);
  join_corpus(query.corpus, op, target.records);
  return target;
}

absl::StatusOr<std::vector<Target>> select_entries(const Registry& registry,
                                                   const RegistryQuery& query) {
  std::vector<std::string> users(query.users_operators.begin(), query.users_operators.end());
  users.insert(users.end(), query.users_entries.begin(), query.users_entries.end());
  if (query.patterns.empty() && users.empty()) {
    users = names_of(registry.entries(), &OpInfo::name);
    if (users.empty()) return absl::NotFoundError("the registry has no entries.");
  }
  EntrySelector selector(registry, query);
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
    for (const CaseRecord& record : target.records) {
      // Another shard may have added those to the corpus by now.
      if (!search::guess_in(record.name, record.op)) mix(record.name);
    }
    for (const std::string& name : target.only) mix(name);
  }
  for (const Check* check : job.checks) mix(check->name());
  for (const c10::ScalarType dtype : job.expansion.dtypes) mix(dtype_name(dtype));
  mix(fingerprint(job.options));
  return absl::StrCat(absl::Hex(hash, absl::kZeroPad16));
}

}  // namespace cct
