#pragma once

#include "run/expectations/expectations.h"

// What excusing a failure and finding a line stale have in common.
namespace cct {

// Whether the line is about this result: its operator, check, case, sample, dtype and variant.
bool in_scope(const Expectation& line, const ExpectationScope& scope, const Result& result);

// A crash, timeout, error or `unchecked`.
bool did_not_finish(Verdict verdict);

// Whether the line names this very rule, with no wildcard.
bool spells_out(const ExpectedFailure& failure, std::string_view rule);

// Whether it fits the result's verdict or one of its findings.
bool shows(const ExpectedFailure& failure, const Result& result);

// The entry's expectations and the lines that may concern these results, for this LibTorch.
std::vector<Expectation> relevant(const ExpectationScope& scope,
                                  const std::vector<Expectation>& lines,
                                  const std::vector<Result>& results);

// Gives each line that `raw` shows to be stale an `unexpected_pass` in `judged`, which starts with
// the same results.
void mark_stale(const ExpectationScope& scope, const std::vector<Expectation>& lines,
                const std::vector<Result>& raw, std::vector<Result>& judged);

}  // namespace cct
