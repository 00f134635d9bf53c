#include "pipeline/verifying.h"

#include "checks/reference/reference_check.h"
#include "subject/checks.h"

namespace cct {
namespace {

Result compare_sides(const Comparand& given, const Check& check, const Options& options) {
  const Subject& reference = *given.models.front();
  if (given.models.size() == 1) return check.run(reference, given.sample, options);
  Options with_reference = options;
  with_reference.reference = given.models.front();
  with_reference.search = false;
  const Subject& candidate = *given.models.back();
  return check.name() == "stages" ? compare_by_stage(candidate, given.sample, with_reference)
                                  : check.run(candidate, given.sample, with_reference);
}

}  // namespace

void refuse_idle_in_verify(const Arguments& arguments, bool has_candidate) {
  if (has_candidate) {
    arguments.refuse_any(
        {"compiler", "sizes", "stages", "outputs-only", "stop-at-mismatch", "save-tensors"},
        kWithCandidate);
  }
  arguments.refuse_any({flags::kShard}, "on verify, which makes one comparison");
  if (arguments.get(flags::kJobs) > 1) {
    arguments.refuse_any({flags::kJobs}, "on verify, which uses one worker");
  }
}

// The worker sends a message only if `get` throws.
void run_comparison(Session& session, const std::string& name,
                    const std::function<Comparand()>& get, const std::string& candidate) {
  const auto work = [&](size_t /*unit*/, Worker& worker) {
    worker.preparing({.name = name, .op = name, .check = session.checks().front()->name()});
    const absl::StatusOr<Comparand> given = catching(get);
    if (!given.ok()) return worker.send(given.status().message());
    for (const Check* check : session.checks()) {
      worker.run({.name = name, .op = name, .check = check->name()}, [&] {
        Result result = compare_sides(*given, *check, session.options());
        for (const SubjectPtr& side : given->models) {
          for (std::string& part : side->unseen()) add_caveat(result, std::move(part));
        }
        return result;
      });
    }
  };
  session.run(1, work, [&](UnitOutput output) {
    if (!output.messages.empty()) refuse(output.messages.front());
    for (Result& result :
         session.judge(name, /*entry=*/nullptr, /*whole=*/true, std::move(output.results))) {
      result.candidate = candidate;
      session.add(std::move(result));
    }
  });
}

}  // namespace cct
