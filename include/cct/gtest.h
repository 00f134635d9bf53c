#pragma once

#include <cct/cct.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

namespace cct {

/// Matches a result whose verdict is `pass`, and so not one in which nothing could be checked:
///
///   EXPECT_THAT(cct::check("aten::gather", x, 1, index), cct::IsCompliant());
testing::Matcher<const Result&> IsCompliant();

/// The whole of a test program's `main`, which the target `cct::gtest_main` provides. Adds a test
/// for each entry of the global registry and each check, reads GoogleTest's flags and the `--cct_`
/// ones, runs the tests and returns the exit status.
int run_tests(int argc, char** argv);

}  // namespace cct
