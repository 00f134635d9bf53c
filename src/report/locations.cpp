#include "report/locations.h"

#include <absl/strings/match.h>

#include <filesystem>

namespace cct {

std::string relative_source_path(const std::string& file) {
  std::error_code error;
  const std::filesystem::path here = std::filesystem::current_path(error);
  const std::filesystem::path path = std::filesystem::path(file).lexically_normal();
  const std::filesystem::path relative = path.lexically_relative(here);
  return relative.empty() || *relative.begin() == ".." ? path.string() : relative.string();
}

bool has_users_line(const Frame& frame) {
  return !frame.file.empty() && frame.line > 0 &&
         !absl::StrContains(frame.file, "/include/torch/") &&
         !absl::StrContains(frame.file, "/include/ATen/");
}

const Frame* source_frame(const Finding& finding) {
  const Frame* unread = nullptr;
  for (const Frame& frame : finding.frames) {
    if (!has_users_line(frame)) continue;
    if (!frame.source.empty()) return &frame;
    if (unread == nullptr) unread = &frame;
  }
  return unread;
}

}  // namespace cct
