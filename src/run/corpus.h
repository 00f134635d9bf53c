#pragma once

#include <filesystem>

#include "sample/case_file.h"

// A folder of case files that searches start from and add to. No file in it is ever rewritten, so
// shards and branches can each add their own.
namespace cct {

// Makes the folder if there is none. A guess that several files hold is listed once.
CaseList read_corpus(const std::filesystem::path& folder);

// Adds the corpus's cases of the operator to `records`, but for those that are there already.
void join_corpus(const std::vector<CaseRecord>& corpus, const std::string& op,
                 std::vector<CaseRecord>& records);

absl::Status add_to_corpus(const std::filesystem::path& folder, const std::string& op,
                           const std::vector<std::string>& lines);

}  // namespace cct
