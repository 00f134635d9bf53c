#include "checks/experiment/forensics.h"

#include <absl/container/flat_hash_map.h>

#include "base/graph.h"
#include "base/text.h"
#include "compare/closeness.h"
#include "exec/triton.h"
#include "intercept/arguments.h"
#include "intercept/observer.h"
#include "subject/operators.h"
#include "wrapper/referee.h"

namespace cct {
namespace {

// Shows `after` the site and results of each call, innermost first. An ATen call that a user's
// kernel makes counts as one.
class CallsInOrder final : public Observer {
 public:
  using After = c10::function_ref<void(const Site&, std::span<const c10::IValue>)>;

  explicit CallsInOrder(After after) : after_(after) {}

  void on_call(const c10::OperatorHandle& op, Stack& stack,
               c10::function_ref<void()> proceed) override {
    const Site site{name_of(op), current_node_name(), capture_stack()};
    {
      std::optional<Unobserved> inside;
      if (!is_users(site.op) && !resolve_stack(site.stack).empty()) inside.emplace();
      proceed();
    }
    const Unobserved own_work;
    after_(site, results_of(op, stack));
  }

 private:
  After after_;
};

class FirstReader final : public Observer {
 public:
  explicit FirstReader(const at::Tensor& watched) : watched_(&watched) {}

  void on_call(const c10::OperatorHandle& op, Stack& stack,
               c10::function_ref<void()> proceed) override {
    const auto is_watched = [this](const at::Tensor& given) {
      return is_dense(given) && given.is_alias_of(*watched_);
    };
    if (!site && any_tensor(arguments_of(op, stack), is_watched))
      site = {name_of(op), current_node_name(), capture_stack()};
    proceed();
  }

  std::optional<Site> site;

 private:
  const at::Tensor* watched_;
};

void observe(CallsInOrder::After after, c10::function_ref<void()> run) {
  CallsInOrder calls(after);
  const ObserverScope scope(calls);
  throw_in(run);
}

}  // namespace

std::optional<Throw> throw_in(c10::function_ref<void()> run) {
  Referee witness;
  witness.begin({.stacks = true});
  const StackBase base;
  try {
    run();
    return std::nullopt;
  } catch (const std::exception& error) {
    const Violation seen = witness.origin_of(error);
    return Throw{message_of(error), {seen.at, seen.node, seen.stack}};
  }
}

Site where_made(c10::function_ref<at::Tensor()> run) {
  // Holding each storage keeps its address from being used again.
  absl::flat_hash_map<const c10::StorageImpl*, std::pair<c10::Storage, Site>> makers;
  const auto note = [&](const Site& site, std::span<const c10::IValue> results) {
    for (const c10::IValue& result : results) {
      for_each_tensor(result, [&](const at::Tensor& made) {
        if (!is_dense(made)) return;
        makers.try_emplace(made.storage().unsafeGetStorageImpl(), made.storage(), site);
      });
    }
  };
  at::Tensor tensor;
  observe(note, [&] { tensor = run(); });
  return is_dense(tensor) ? makers[tensor.storage().unsafeGetStorageImpl()].second : Site{};
}

Site where_written(const at::Tensor& watched, c10::function_ref<void()> run) {
  const at::Tensor before = copy_tensors(watched).front();
  std::optional<Site> found;
  const auto note = [&](const Site& site, std::span<const c10::IValue> /*results*/) {
    if (!found && has_changed(watched, before)) found = site;
  };
  observe(note, run);
  return found.value_or(Site{});
}

Site where_read(const at::Tensor& watched, c10::function_ref<void()> run) {
  FirstReader reader(watched);
  const ObserverScope scope(reader);
  throw_in(run);
  return reader.site.value_or(Site{});
}

RawStack where_stored(c10::function_ref<at::Tensor()> run) {
  std::vector<std::pair<uintptr_t, RawStack>> stores;
  const TritonWatch watch({.on_access = [&](uintptr_t address) {
    if (address != 0) stores.emplace_back(address, capture_stack());
  }});
  at::Tensor tensor;
  throw_in([&] { tensor = run(); });
  if (stores.empty()) return {};
  if (!is_dense(tensor)) return stores.back().second;
  const auto start = reinterpret_cast<uintptr_t>(tensor.storage().data());
  const auto last = std::ranges::find_if(stores.rbegin(), stores.rend(), [&](const auto& store) {
    return store.first - start < tensor.storage().nbytes();
  });
  return last == stores.rend() ? stores.back().second : last->second;
}

bool has_changed(const at::Tensor& tensor, const at::Tensor& copy) {
  return find_mismatch(tensor, copy, Tolerance{}).has_value();
}

Finding located(Finding finding, const Site& site) {
  finding.node = site.node;
  finding.frames = resolve_stack(site.stack);
  return finding;
}

}  // namespace cct
