#include <csignal>

#include "cli/cli_test.h"

namespace cct {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::Field;
using testing::HasSubstr;
using testing::SizeIs;

TEST_F(Cli, EachAccidentCostsOneResult) {
  write_cases({"a", "segfault", "b", "abort", "exit", "c", "loop", "allocate", "noexcept", "d"});
  const auto results = check("--cases cases.jsonl --checks operator --timeout 8 --memory 400", 1);
  ASSERT_THAT(results, ElementsAre(Is("a", Verdict::Pass), Is("segfault", Verdict::Crash),
                                   Is("b", Verdict::Pass), Is("abort", Verdict::Crash),
                                   Is("exit", Verdict::Crash), Is("c", Verdict::Pass),
                                   Is("loop", Verdict::Timeout), Is("allocate", Verdict::Crash),
                                   Is("noexcept", Verdict::Violation), Is("d", Verdict::Pass)));
  for (const size_t dead : {1, 3, 4, 6, 7}) {
    ASSERT_THAT(results[dead].findings, SizeIs(1));
    EXPECT_THAT(results[dead].findings[0].examples, ElementsAre("w"));
    EXPECT_THAT(results[dead].findings[0].frames,
                Contains(Field(&Frame::function, testing::EndsWith("misbehave"))));
  }
  EXPECT_THAT(results[8].findings, ElementsAre(Field(&Finding::rule, "data_ptr")));
}

TEST_F(Cli, BrokenSampleFunctionsCostOneResultEach) {
  const auto results = check("'faulty.*_samples'", 1);
  ASSERT_THAT(results, ElementsAre(Is("faulty.crashing_samples", Verdict::Crash),
                                   Is("faulty.throwing_samples", Verdict::Error)));
  EXPECT_THAT(results[1].reason, HasSubstr("no samples today"));
}

TEST_F(Cli, ASignalLeavesAnIncompleteReportAndNoWorker) {
  for (const int signal : {SIGINT, SIGTERM}) {
    write_cases({"before", "signal " + std::to_string(signal), "after"});
    EXPECT_THAT(check("--cases cases.jsonl --checks operator", 128 + signal),
                ElementsAre(Is("before", Verdict::Pass)));
    EXPECT_FALSE(report().complete);
    ASSERT_THAT(last.out, testing::StartsWith("worker "));
    EXPECT_NE(kill(std::stoi(last.out.substr(last.out.find(' '))), 0), 0);
  }
}

TEST_F(Cli, WorkersDieWithAKilledParent) {
  write_cases({"signal 9"});
  // `cat` ends only when the last process that holds the pipe has.
  const Outcome outcome = run("cct check --load planted.so --cases cases.jsonl | timeout 100 cat");
  EXPECT_THAT(outcome.out, testing::StartsWith("worker "));
  EXPECT_EQ(outcome.status, 0);
}

TEST_F(Cli, InProcessACrashIsTheProgramsOwn) {
  write_cases({"abort"});
  EXPECT_EQ(
      run("ulimit -c 0; cct check --load planted.so --cases cases.jsonl --in-process; echo $?").out,
      std::to_string(128 + SIGABRT) + "\n");
  write_cases({"item"});
  EXPECT_EQ(
      run("ulimit -c 0; cct check --load planted.so --cases cases.jsonl --break; echo $?").out,
      std::to_string(128 + SIGTRAP) + "\n");
}

}  // namespace
}  // namespace cct
