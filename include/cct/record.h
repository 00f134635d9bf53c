#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <memory>
#include <string>

namespace cct {

struct RecordOptions {
  /// The operators to record, as globs separated by commas. Others are looked through: the calls
  /// that their kernels make may be recorded.
  std::string operators = "*";
  /// A call with more tensor elements than this is scaled down, since every value is written.
  int64_t max_elements = int64_t{1} << 21;
  // Names a case after a hash of its sizes and options, in place of a count, so that it keeps its
  // name when other calls come and go.
  bool name_by_signature = false;
  /// Looks through ATen's operators, whatever the globs.
  bool without_aten = false;
};

struct RecordSummary {
  int64_t written = 0;
  int64_t duplicates = 0;  ///< Calls with the signature and the behaviour of an earlier one.
  /// How many calls could not be written, for each operator and reason.
  std::map<std::string, int64_t> skipped{};
};

/// Writes the operator calls that this thread makes to a case file, until it is destroyed. That
/// includes the calls of a backward pass, but not those made within a recorded call.
class [[nodiscard]] Recording {
 public:
  /// Throws if the file cannot be written.
  Recording(const std::filesystem::path& path, RecordOptions options);
  Recording(const Recording&) = delete;
  Recording& operator=(const Recording&) = delete;
  /// Warns of the calls that were skipped.
  ~Recording();

  RecordSummary summary() const;

  /// Records the calls of the thread that calls this too, until that thread destroys the result.
  [[nodiscard]] std::shared_ptr<void> include_this_thread() const;

 private:
  class Recorder;
  class Watch;
  std::shared_ptr<Recorder> recorder_;
  std::shared_ptr<void> watch_;
};

/// Records until the end of the scope:
///
///   const auto recording = cct::record("calls.jsonl");
///   model->forward(batch).sum().backward();
Recording record(const std::filesystem::path& path, RecordOptions options = {});

}  // namespace cct
