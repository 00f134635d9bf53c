#include "report/locations.h"

#include <algorithm>
#include <filesystem>

namespace cct {

std::string relative_source_path(const std::string& file) {
  std::error_code error;
  const std::filesystem::path here = std::filesystem::current_path(error);
  const std::filesystem::path path = std::filesystem::path(file).lexically_normal();
  const std::filesystem::path relative = path.lexically_relative(here);
  return relative.empty() || *relative.begin() == ".." ? path.string() : relative.string();
}

const Frame* source_frame(const Finding& finding) {
  const auto found = std::ranges::find_if(
      finding.frames, [](const Frame& frame) { return !frame.file.empty() && frame.line > 0; });
  return found == finding.frames.end() ? nullptr : &*found;
}

}  // namespace cct
