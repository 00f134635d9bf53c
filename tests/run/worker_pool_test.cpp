#include "run/worker_pool.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <cstring>
#include <stdexcept>

#include "exec/breadcrumbs.h"

namespace cct {
namespace {

// Never inlined, so that stacks name them.
[[gnu::noinline]] void write_through_null() {
  volatile int* volatile null = nullptr;
  *null = 1;  // NOLINT(clang-analyzer-core.NullDereference)
}

[[gnu::noinline]] void loop_forever() {
  for (volatile bool forever = true; forever;) {
  }
}

// NOLINTNEXTLINE(misc-no-recursion)
[[gnu::noinline]] int recurse_forever(int depth) {
  volatile bool forever = true;
  return forever ? recurse_forever(depth + 1) + depth : 0;
}

using testing::AllOf;
using testing::Contains;
using testing::Each;
using testing::ElementsAre;
using testing::Field;
using testing::HasSubstr;
using testing::SizeIs;

constexpr size_t kMegabyte = size_t{1} << 20;

void leak(size_t megabytes) {
  static auto* const leaked = new std::vector<std::string>();
  leaked->emplace_back(megabytes * kMegabyte, 'x');
}

void throw_through_noexcept() noexcept {  // NOLINT(bugprone-exception-escape)
  [] { throw std::runtime_error("no way out"); }();
}

Result pass() { return {}; }

std::vector<Result> run_all(const PoolOptions& options, size_t units, WorkerPool::Work work) {
  std::vector<Result> results;
  WorkerPool pool(options, std::move(work));
  EXPECT_TRUE(pool.run(0, units, [&](const UnitOutput& output) {
    results.insert(results.end(), output.results.begin(), output.results.end());
    return true;
  }));
  for (Result& result : results) result.seconds = 0;  // No two runs agree on it.
  return results;
}

// Three units of three items, of which the very middle one does `accident`.
std::vector<Result> run_around(const PoolOptions& options, const std::function<void()>& accident) {
  return run_all(options, 3, [&](size_t unit, Worker& worker) {
    for (size_t item = 0; item < 3; ++item) {
      const std::string name = std::to_string(unit) + "." + std::to_string(item);
      worker.run({.name = name, .op = "op", .check = "check"}, [&] {
        if (name != "1.1") return pass();
        leave_breadcrumb("backward", "wpw");
        accident();
        return pass();
      });
    }
  });
}

// Returns the middle result.
Result expect_the_rest_intact(std::vector<Result> results) {
  std::vector<Result> expected = run_around({.in_process = true}, [] {});
  EXPECT_THAT(results, SizeIs(9));
  results.resize(9);
  Result middle = std::exchange(results[4], expected[4]);
  EXPECT_EQ(results, expected);
  EXPECT_THAT((std::vector{middle.name, middle.op, middle.check}),
              ElementsAre("1.1", "op", "check"));
  return middle;
}

struct Accident {
  std::string name{};
  std::function<void()> happen{};
  std::string reason{};
  std::string frame{};
  Verdict verdict = Verdict::Crash;
  PoolOptions options{};
};

class Accidents : public testing::TestWithParam<Accident> {};

TEST_P(Accidents, CostOneResult) {
  const Accident& accident = GetParam();
  const Result result = expect_the_rest_intact(run_around(accident.options, accident.happen));
  EXPECT_EQ(result.verdict, accident.verdict);
  EXPECT_THAT(result.reason, AllOf(HasSubstr(accident.reason), HasSubstr("permutation wpw")));
  ASSERT_THAT(result.findings, SizeIs(1));
  const Finding& finding = result.findings[0];
  EXPECT_EQ(finding.phase, "backward");
  EXPECT_THAT(finding.examples, ElementsAre("wpw"));
  if (!accident.frame.empty()) {
    EXPECT_THAT(finding.frames, Contains(Field(&Frame::function, HasSubstr(accident.frame))));
  }
}

INSTANTIATE_TEST_SUITE_P(
    WorkerPool, Accidents,
    testing::Values(Accident{"signal", [] { std::raise(SIGSEGV); }, "signal 11"},
                    Accident{"null", write_through_null, "signal", "write_through_null"},
                    Accident{"stack_overflow", [] { recurse_forever(0); }, "signal 11",
                             "recurse_forever"},
                    Accident{"abort", [] { std::abort(); }, "signal 6"},
                    Accident{"kill", [] { std::raise(SIGKILL); }, "signal 9"},
                    Accident{"exit_0", [] { std::exit(0); }, "exited with status 0"},
                    Accident{"quick_exit", [] { _exit(7); }, "exited with status 7"},
                    Accident{"no_except", throw_through_noexcept, "no way out"},
                    Accident{"loop",
                             loop_forever,
                             "after 2 s",
                             "loop_forever",
                             Verdict::Timeout,
                             {.timeout_seconds = 2}},
                    Accident{"deaf_loop",
                             [] {
                               sigset_t all;
                               sigfillset(&all);
                               sigprocmask(SIG_BLOCK, &all, nullptr);
                               loop_forever();
                             },
                             "after 2 s",
                             "",
                             Verdict::Timeout,
                             {.timeout_seconds = 2}},
                    Accident{"allocation",
                             [] {
                               for (int i = 0; i < 1000; ++i) leak(1);
                               loop_forever();
                             },
                             "more than 100 MB",
                             "",
                             Verdict::Crash,
                             {.memory_mb = 100}},
                    Accident{"orphan_holds_the_socket",
                             [] {
                               if (fork() == 0) pause();
                               std::abort();
                             },
                             "signal 6"}),
    [](const auto& test) { return test.param.name; });

TEST(WorkerPool, AnExceptionIsAnError) {
  for (const bool in_process : {false, true}) {
    const Result result = expect_the_rest_intact(
        run_around({.in_process = in_process}, [] { throw std::runtime_error("oops"); }));
    EXPECT_EQ(result.verdict, Verdict::Error);
    EXPECT_EQ(result.reason, "oops");
  }
}

TEST(WorkerPool, SendsWhatAnInterruptedCheckHadFound) {
  const Result result = expect_the_rest_intact(run_around({}, [] {
    const InterruptionScope scope(
        [] { return Result{.verdict = Verdict::Violation, .findings = {{.rule = "data_ptr"}}}; });
    throw_through_noexcept();
  }));
  EXPECT_EQ(result.verdict, Verdict::Violation);
  EXPECT_THAT(result.findings, ElementsAre(Field(&Finding::rule, "data_ptr")));
}

TEST(WorkerPool, BlamesNoItemForWhatEarlierOnesLeaked) {
  const auto results = run_all({.memory_mb = 100}, 1, [](size_t /*unit*/, Worker& worker) {
    for (int item = 0; item < 8; ++item) {
      worker.run({}, [] {
        leak(30);
        usleep(60'000);
        return pass();
      });
    }
  });
  EXPECT_THAT(results, AllOf(SizeIs(8), Each(Field(&Result::verdict, Verdict::Pass))));
}

TEST(WorkerPool, AFailedPreparationEndsItsUnitAlone) {
  const auto results = run_all({}, 3, [](size_t unit, Worker& worker) {
    worker.preparing({.name = "samples"});
    if (unit == 0) std::abort();
    if (unit == 1) throw std::runtime_error("oops");
    worker.run({.name = "item"}, pass);
  });
  const auto is = [](const char* name, Verdict verdict) {
    return AllOf(Field(&Result::name, name), Field(&Result::verdict, verdict));
  };
  EXPECT_THAT(results, ElementsAre(is("samples", Verdict::Crash), is("samples", Verdict::Error),
                                   is("item", Verdict::Pass)));
}

TEST(WorkerPool, ReplacesAWorkerThatHasDoneItsShare) {
  const auto count_units = [](size_t /*unit*/, Worker& worker) {
    static int64_t done = 0;
    worker.run({}, [] { return Result{.permutations = ++done}; });
  };
  const auto counts_with = [&](const PoolOptions& options) {
    std::vector<int64_t> counts;
    for (const Result& result : run_all(options, 5, count_units)) {
      counts.push_back(result.permutations);
    }
    return counts;
  };
  EXPECT_THAT(counts_with({.units_per_worker = 2}), ElementsAre(1, 2, 1, 2, 1));
  EXPECT_THAT(counts_with({}), ElementsAre(1, 2, 3, 4, 5));
}

TEST(WorkerPool, KeepsOrderAndEveryFieldForAnyJobs) {
  const auto work = [](size_t unit, Worker& worker) {
    if (unit % 7 == 0) usleep(5000);
    for (int64_t item = 0; item < 20; ++item) {
      worker.run({.name = "name", .op = "op", .check = "check"}, [&] {
        Result result{.verdict = Verdict::Inconclusive,
                      .reason = std::string(unit * 3000, 'r'),  // Some exceed the buffer.
                      .slots = {"a", "b"},
                      .permutations = item,
                      .left_out = 3,
                      .exhaustive = false,
                      .operators = {"aten::add"}};
        if (item == 5) result.findings = {{.rule = "item", .frames = {{"f", "f.cpp", 3, "x;"}}}};
        return result;
      });
    }
  };
  const std::vector<Result> expected = run_all({.in_process = true}, 30, work);
  ASSERT_THAT(expected, SizeIs(600));
  for (const int jobs : {1, 2, 5})
    EXPECT_TRUE(run_all({.jobs = jobs}, 30, work) == expected) << jobs;
}

TEST(WorkerPool, TimesResultsWithAndWithoutFindings) {
  const UnitOutput output = run_isolated({}, [](Worker& worker) {
    for (const size_t findings : {0, 1}) {
      worker.run({}, [&] {
        usleep(20'000);
        return Result{.findings = std::vector<Finding>(findings)};
      });
    }
  });
  EXPECT_THAT(output.results, AllOf(SizeIs(2), Each(Field(&Result::seconds, testing::Ge(0.02)))));
}

TEST(WorkerPool, SendsEachMessageOnceAcrossACrash) {
  const UnitOutput output = run_isolated({}, [](Worker& worker) {
    for (const std::string_view message : {"a", "b", "c"}) {
      worker.run({}, [&] {
        worker.send(message);
        if (message == "b") std::abort();
        return pass();
      });
    }
  });
  EXPECT_THAT(output.messages, ElementsAre("a", "b", "c"));
}

TEST(WorkerPool, StopsEarlyAndCanRunAgain) {
  WorkerPool pool({.jobs = 3}, [](size_t unit, Worker& /*worker*/) {
    if (unit == 3) loop_forever();
  });
  std::vector<size_t> units;
  const auto receive = [&](const UnitOutput& output) {
    units.push_back(output.unit);
    return output.unit != 2;
  };
  EXPECT_TRUE(pool.run(0, 1000, receive));
  EXPECT_TRUE(pool.run(7, 9, receive));
  EXPECT_THAT(units, ElementsAre(0, 1, 2, 7, 8));
}

TEST(WorkerPool, AnInterruptionKeepsWhatFinishedAndLeavesNoWorker) {
  const InterruptScope interrupts;
  WorkerPool pool({}, [](size_t /*unit*/, Worker& worker) {
    worker.run({.name = std::to_string(getpid())}, pass);
    worker.run({}, [] {
      kill(getppid(), SIGTERM);
      loop_forever();
      return pass();
    });
  });
  std::vector<Result> results;
  EXPECT_FALSE(pool.run(0, 5, [&](const UnitOutput& output) {
    results = output.results;
    return true;
  }));
  EXPECT_EQ(InterruptScope::signal(), SIGTERM);
  ASSERT_THAT(results, SizeIs(1));
  EXPECT_NE(kill(std::stoi(results[0].name), 0), 0);
}

}  // namespace
}  // namespace cct
