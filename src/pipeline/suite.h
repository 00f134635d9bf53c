#pragma once

#include <cct/result.h>

#include <memory>
#include <string>
#include <vector>

// The registry as tests, one for each entry and check. Knows nothing of GoogleTest but its names.
// Users' mistakes throw.
namespace cct {

class Suite {
 public:
  struct Test {
    std::string family{};
    std::string name{};  // "aten_gather/backward".
  };

  // What the command line asks for besides the tests' options.
  struct Request {
    std::string help{};  // If that is set, there are no tests.
    bool list_families = false;
    std::string family{};
  };

  // `words` is the command line that GoogleTest has left, program and all.
  explicit Suite(const std::vector<std::string>& words);
  Suite(const Suite&) = delete;
  Suite& operator=(const Suite&) = delete;
  ~Suite();

  const Request& request() const { return request_; }
  const std::vector<Test>& tests() const;

  // Call it before the program does tensor work of its own. Workers start from the state it is in.
  void prepare();

  // The results of `tests()[number]`, as the command line would report them.
  std::vector<Result> run(size_t number);

 private:
  class Runner;
  Request request_;
  std::unique_ptr<Runner> runner_;
};

}  // namespace cct
