#pragma once

#include <absl/status/statusor.h>

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "sample/tensor_codec.h"
#include "subject/case.h"

// Case files are read in two steps, because the parent process does no tensor work before it
// forks: it lists the records, and a worker decodes the ones that it runs.
namespace cct {

inline constexpr int kCaseFormat = 1;

struct CaseSource {
  std::string path{};
  std::string text{};
};

struct CaseRecord {
  std::string name{};  // Unique. A case with no name gets "<op>/<n>", counting from 0.
  std::string op{};    // The schema's name. The operator exists.
  std::shared_ptr<const CaseSource> source{};
  int line = 0;
  std::string_view text{};  // Within `source`.
};

struct CaseList {
  std::vector<CaseRecord> records{};
  std::vector<std::string> errors{};  // Each is "file:line: cause", or "file: cause".
};

// Looks operators up, so libraries must be loaded first. A file with no case in it is an error.
CaseList read_case_files(const std::vector<std::string>& paths);

// The same for bytes in memory. Errors name `path`.
CaseList read_case_text(const std::string& path, std::string bytes);

// `seed` is the run's. An error is "file:line: cause", and belongs with `CaseList::errors`.
absl::StatusOr<Case> decode_case(const CaseRecord& record, uint64_t seed,
                                 int64_t max_elements = kMaxElements);

// One line, with no line end, that decodes to the same case. Fails for a subject that is not an
// operator, and for an argument that has no text.
absl::StatusOr<std::string> encode_case(const Case& test_case);

}  // namespace cct
