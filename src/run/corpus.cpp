#include "run/corpus.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_replace.h>

#include <ostream>
#include <set>

#include "base/files.h"
#include "search/sketch_name.h"

namespace cct {

namespace fs = std::filesystem;

CaseList read_corpus(const fs::path& folder) {
  std::error_code error;
  fs::create_directories(folder, error);
  if (error) refuse("cannot use ", folder.string(), " as a corpus: ", error.message());
  std::set<fs::path> paths;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder)) {
    const std::string name = absl::AsciiStrToLower(entry.path().filename().string());
    if (matches_any("*.jsonl,*.json", name) && !name.starts_with('.')) paths.insert(entry.path());
  }
  CaseList corpus;
  std::set<std::string> names;
  for (const fs::path& path : paths) {
    CaseList list = read_case_files({path});
    std::ranges::move(list.errors, std::back_inserter(corpus.errors));
    for (CaseRecord& record : list.records) {
      if (!names.insert(record.name).second) {
        if (search::guess_in(record.name, record.op)) continue;
        record.name += "@" + path.filename().string();
      }
      corpus.records.push_back(std::move(record));
    }
  }
  return corpus;
}

void join_corpus(const std::vector<CaseRecord>& corpus, const std::string& op,
                 std::vector<CaseRecord>& records) {
  for (const CaseRecord& stored : corpus) {
    if (stored.op != op) continue;
    const auto is_it = [&](const CaseRecord& record) {
      return record.name == stored.name && record.text == stored.text;
    };
    if (std::ranges::any_of(records, is_it)) continue;
    const bool is_taken = std::ranges::count(records, stored.name, &CaseRecord::name) > 0;
    records.push_back(stored);
    if (is_taken) records.back().name += "@corpus";
  }
}

absl::Status add_to_corpus(const fs::path& folder, const std::string& op,
                           const std::vector<std::string>& lines) {
  const std::string text = absl::StrJoin(lines, "\n");
  const std::string name =
      absl::StrCat(absl::StrReplaceAll(op, {{"::", "."}}), "-",
                   absl::Hex(derive_seed(0, text), absl::kZeroPad16), ".jsonl");
  return write_atomically(folder / name, [&](std::ostream& out) {
    out << to_line(json_object("format", kCaseFormat)) << '\n' << text << '\n';
  });
}

}  // namespace cct
