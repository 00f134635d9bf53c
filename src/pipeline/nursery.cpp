#include "pipeline/nursery.h"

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

// As messages, since a worker that sends a crash for its own result is replaced.
void relay(const Nursery::RunTest& run_test, size_t number, Worker& parent) {
  if (number == kNoWork) return;
  for (const Result& result : run_test(number)) parent.send(to_bytes(to_json(result)));
}

}  // namespace

Nursery::Nursery(const PoolOptions& options, RunTest run_test)
    : copy_(without_limits(options), std::bind_front(relay, std::move(run_test))) {}

void Nursery::open() { run(kNoWork); }

std::vector<Result> Nursery::run(size_t number) {
  UnitOutput output = copy_.run_one(number);
  for (std::string& message : output.messages) {
    from_json(parse_json(as_valid_utf8(std::move(message))), output.results.emplace_back());
  }
  return std::move(output.results);
}

}  // namespace cct
