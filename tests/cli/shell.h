#pragma once

#include <gtest/gtest.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <sstream>
#include <string>

#include "base/text.h"

namespace cct {

struct Outcome {
  int status = 0;
  std::string out{};
  std::string err{};
};

// Runs shell commands in a scratch folder of the test's own.
class ShellTest : public testing::Test {
 protected:
  ShellTest() {
    std::string pattern = testing::TempDir() + "cct_XXXXXX";
    folder_ = mkdtemp(pattern.data());
  }
  ~ShellTest() override {
    std::error_code ignored;
    std::filesystem::remove_all(folder_, ignored);
  }

  std::filesystem::path path(const std::string& name) const { return folder_ / name; }

  void write(const std::string& name, const std::string& text) const {
    std::ofstream(path(name)) << text;
  }

  std::string read(const std::string& name) const {
    std::ostringstream text;
    text << std::ifstream(path(name)).rdbuf();
    return text.str();
  }

  // This test's own filter and shard are kept from the programs that it starts.
  Outcome shell(const std::string& command) const {
    const std::string line =
        "unset GTEST_FILTER GTEST_TOTAL_SHARDS GTEST_SHARD_INDEX GTEST_OUTPUT GTEST_BRIEF; cd " +
        shell_quote(folder_.string()) + " && { " + command + "\n} >.out 2>.err";
    const int status = std::system(line.c_str());  // NOLINT(bugprone-command-processor)
    return {.status = WIFEXITED(status) ? WEXITSTATUS(status) : -1,
            .out = read(".out"),
            .err = read(".err")};
  }

 private:
  std::filesystem::path folder_;
};

}  // namespace cct
