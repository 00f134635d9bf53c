#pragma once

#include <cct/result.h>

#include <map>
#include <memory>
#include <string>
#include <vector>

// The registry as tests, one for each entry and check. Knows nothing of GoogleTest but its names.
// Users' mistakes throw.
namespace cct {

struct SuiteFlags {
  std::string program{};
  bool help = false;
  bool list_families = false;
  std::string family{};
  // The flags that verdicts depend on, and --cct_in_process, by name without "--cct_".
  std::map<std::string, std::string, std::less<>> values{};
};

// `words` is the command line that GoogleTest has left, program and all.
SuiteFlags parse_suite_flags(const std::vector<std::string>& words);
std::string suite_flags_help();

// Letters, digits and underscores, since a filter reserves most else: "aten_add_Tensor".
std::string mangle(std::string_view name);

class Suite {
 public:
  struct Test {
    std::string family{};
    std::string name{};  // "aten_gather/backward".
  };

  explicit Suite(const SuiteFlags& flags);
  Suite(const Suite&) = delete;
  Suite& operator=(const Suite&) = delete;
  ~Suite();

  const std::vector<Test>& tests() const;

  // The results of `tests()[number]`, with expectations applied. One worker serves all the tests.
  std::vector<Result> run(size_t number);

 private:
  class Runner;
  std::unique_ptr<Runner> runner_;
};

}  // namespace cct
