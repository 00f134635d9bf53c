#pragma once

#include "fuzz/investigate.h"
#include "fuzz/statistics.h"
#include "run/expectations/known_failures.h"

namespace cct::fuzz {

struct TriageOptions {
  KnownFailures known = KnownFailures();
  // Globs, each of which may match anywhere in a finding's rule, call, node, message or culprits.
  std::vector<std::string> ignored{};
  std::filesystem::path directory{};  // Where findings are saved. Empty for nowhere.
  // For `Finding::rerun`, by check. Each flag has a space before it.
  std::map<std::string, std::string> rerun_flags{};
};

// Sorts failures into known ones, repeats and new findings, and investigates the new ones. Given
// the same programs in the same order, it says the same.
class Triage {
 public:
  struct Sorted {
    Result result{};
    bool is_new = false;  // Whether it holds a finding that has not been reported yet.
  };

  // Keeps references to all three.
  Triage(const Setup& setup, const TriageOptions& options, Statistics& statistics);

  // Takes the raw results of all checks on one program.
  std::vector<Sorted> sort(uint64_t seed, std::vector<Result> results, const Ingredients& program);

 private:
  // A signature, and what became of it when it was first met.
  struct Record {
    Signature signature{};
    std::vector<std::string> operators{};  // Of the shrunk program.
    std::string name{};                    // Of that program.
    std::string excuse{};                  // Empty for a finding.
    int64_t* count = nullptr;              // In the statistics.
    std::optional<Finding> known{};        // Its failure, if that turned out to be a known one.
  };

  // `explained` is set if the failure is a new finding.
  struct Disposition {
    Record record{};
    std::optional<Result> explained{};
  };

  Disposition dispose(uint64_t seed, const Result& result, const Finding& failure,
                      const Ingredients& program);
  Disposition investigate(uint64_t seed, const Result& result, const Finding& failure,
                          const std::vector<std::string>& kinds);
  const Record* find_record(const Symptom& symptom, const Ingredients& program) const;
  bool excuse(Record& record, const Finding& failure, const std::vector<std::string>& kinds) const;
  void present(Result& result, const ShrunkProgram& shrunk, const Symptom& symptom,
               size_t nodes_before);

  const Setup* setup_;
  const TriageOptions* options_;
  Statistics* statistics_;
  std::vector<Record> records_;
  std::map<std::string, int> stems_;  // How often each file name has been wanted.
};

}  // namespace cct::fuzz
