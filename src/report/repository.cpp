#include "report/repository.h"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/numbers.h>
#include <absl/strings/strip.h>

#include <fstream>

#include "report/locations.h"
#include "subject/operators.h"

namespace cct {
namespace {

namespace fs = std::filesystem;

fs::path find_root() {
  std::error_code error;
  fs::path here = fs::current_path(error);
  for (fs::path folder = here; folder.has_relative_path(); folder = folder.parent_path()) {
    if (fs::exists(folder / ".git", error)) return folder;
  }
  return here;
}

bool leads_inside(const fs::path& relative) {
  return !relative.empty() && *relative.begin() != "..";
}

// The compiler may have reached the file through a link, and the root's path has none.
std::optional<SourceLine> line_under(const fs::path& root, const fs::path& file, int line) {
  std::error_code error;
  fs::path relative = file.lexically_normal().lexically_relative(root);
  if (!leads_inside(relative))
    relative = fs::weakly_canonical(file, error).lexically_relative(root);
  if (!leads_inside(relative)) return std::nullopt;
  return SourceLine{relative.string(), line};
}

// "file:line". The line is 0 if the text has another form.
SourceLine parse_place(std::string_view text) {
  const size_t colon = text.rfind(':');
  SourceLine place{std::string(text.substr(0, colon))};
  if (colon == std::string_view::npos || !absl::SimpleAtoi(text.substr(colon + 1), &place.line)) {
    return {};
  }
  return place;
}

bool has_word(std::string_view text, std::string_view word) {
  const auto is_gap = [](char c) { return !absl::ascii_isalnum(c) && c != '_'; };
  for (size_t at = text.find(word); at != std::string_view::npos; at = text.find(word, at + 1)) {
    const size_t end = at + word.size();
    if ((at == 0 || is_gap(text[at - 1])) && (end == text.size() || is_gap(text[end]))) return true;
  }
  return false;
}

// The dispatcher knows only the line of `TORCH_LIBRARY`, which all of a block's operators share.
int first_mention(const fs::path& file, int from, std::string_view word) {
  std::ifstream in(file);
  std::string text;
  for (int line = 1; std::getline(in, text); ++line) {
    if (line >= from && has_word(text, word)) return line;
  }
  return from;
}

}  // namespace

Repository::Repository(const Report& report)
    : root_(find_root()),
      registrations_(report.registrations.begin(), report.registrations.end()) {}

std::optional<SourceLine> Repository::line_of(const Frame& frame) const {
  if (!has_users_line(frame)) return std::nullopt;
  const fs::path file = frame.file;
  if (file.is_absolute()) return line_under(root_, file, frame.line);
  if (auto found = existing(file, frame.line)) return found;
  // A report from another machine. A system library has relative paths too, but no source.
  return frame.source.empty() ? std::nullopt : line_under(root_, root_ / file, frame.line);
}

std::optional<SourceLine> Repository::own_line(const Problem& problem) const {
  if (problem.finding == nullptr) return std::nullopt;
  for (const Frame& frame : problem.finding->frames) {
    if (auto line = line_of(frame)) return line;
  }
  return std::nullopt;
}

std::optional<SourceLine> Repository::nearest_line(const Problem& problem) {
  if (auto line = own_line(problem)) return line;
  const Result& result = *problem.result;
  for (const StaleExpectation& stale : result.stale) {
    if (auto line = existing(stale.file, stale.line)) return line;
  }
  if (const auto& line = registration_of(result.op)) return line;
  return existing(result.op, 1);
}

const std::optional<SourceLine>& Repository::registration_of(const std::string& op) {
  const auto [found, is_new] = registrations_.try_emplace(op);
  if (is_new) found->second = ask_dispatcher(op);
  return found->second;
}

SourceLine Repository::last_resort() const {
  for (const char* name : {"CMakeLists.txt", "setup.py", "README.md"}) {
    if (auto line = existing(root_ / name, 1)) return *std::move(line);
  }
  return {"unknown-source", 1};
}

// A relative path is tried from the working directory, and then from the root.
std::optional<SourceLine> Repository::existing(const fs::path& file, int line) const {
  if (line < 1) return std::nullopt;
  std::error_code error;
  for (const fs::path& path : {fs::absolute(file, error), root_ / file}) {
    if (fs::is_regular_file(path, error)) return line_under(root_, path, line);
  }
  return std::nullopt;
}

std::optional<SourceLine> Repository::ask_dispatcher(const std::string& op) const {
  if (!absl::StrContains(op, "::")) return std::nullopt;
  const std::optional<c10::OperatorHandle> handle = operator_if_known(op);
  if (!handle) return std::nullopt;
  const SourceLine block = parse_place(absl::StripPrefix(handle->debug(), "registered at "));
  std::optional<SourceLine> found = existing(block.file, block.line);
  if (found) {
    const std::string& name = handle->operator_name().name;
    found->line = first_mention(root_ / found->file, found->line, name.substr(name.rfind(':') + 1));
  }
  return found;
}

}  // namespace cct
