#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>

#include "report/problems.h"
#include "report/report.h"

namespace cct {

// Finds the lines of the user's repository that a code host can attach a problem to. Its root is
// the nearest folder with a ".git", from the working directory up, or else the working directory.
class Repository {
 public:
  explicit Repository(const Report& report);

  // None for a frame that has no line, or is outside the repository.
  std::optional<SourceLine> line_of(const Frame& frame) const;

  // The innermost line of the finding's stack that is in the repository.
  std::optional<SourceLine> own_line(const Problem& problem) const;

  // Its own line; else that of a stale expectation, the operator's registration or a model's file.
  std::optional<SourceLine> nearest_line(const Problem& problem);

  // From the report, or else from the dispatcher.
  const std::optional<SourceLine>& registration_of(const std::string& op);

  // For a problem that has no line at all: the top of the project's build file.
  SourceLine last_resort() const;

 private:
  std::optional<SourceLine> existing(const std::filesystem::path& file, int line) const;
  std::optional<SourceLine> ask_dispatcher(const std::string& op) const;

  std::filesystem::path root_;
  std::map<std::string, std::optional<SourceLine>> registrations_;
};

}  // namespace cct
