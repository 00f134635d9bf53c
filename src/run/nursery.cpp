#include "run/nursery.h"

#include "base/json_text.h"
#include "subject/codec.h"

namespace cct {
namespace {

constexpr size_t kNoWork = SIZE_MAX - 1;

PoolOptions without_limits(PoolOptions options) {
  options.timeout_seconds = 0;
  options.memory_mb = 0;
  return options;
}

}  // namespace

Nursery::Nursery(PoolOptions options, WorkerPool::Work work)
    : workers_(options, std::move(work)),
      copy_(without_limits(options), std::bind_front(&Nursery::relay, this)) {}

void Nursery::open() { run(kNoWork); }

// As messages, since a worker that sends a crash for its own result is replaced.
void Nursery::relay(size_t unit, Worker& parent) {
  if (unit == kNoWork) return;
  workers_.run(unit, unit + 1, [&](const UnitOutput& output) {
    for (const Result& result : output.results) parent.send(to_bytes(to_json(result)));
    return true;
  });
}

std::vector<Result> Nursery::run(size_t unit) {
  std::vector<Result> results;
  copy_.run(unit, unit + 1, [&](UnitOutput output) {
    results = std::move(output.results);
    for (std::string& message : output.messages) {
      from_json(parse_json(as_valid_utf8(std::move(message))), results.emplace_back());
    }
    return true;
  });
  return results;
}

}  // namespace cct
