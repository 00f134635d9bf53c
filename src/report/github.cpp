#include <absl/strings/str_cat.h>
#include <absl/strings/str_replace.h>

#include <map>
#include <ostream>

#include "report/formats.h"
#include "report/locations.h"
#include "report/problems.h"
#include "report/text.h"

namespace cct {
namespace {

std::string escape_message(std::string_view text) {
  return absl::StrReplaceAll(printable(text), {{"%", "%25"}, {"\n", "%0A"}});
}

std::string escape_property(std::string_view text) {
  return absl::StrReplaceAll(escape_message(text), {{":", "%3A"}, {",", "%2C"}});
}

std::string properties(const Result& result, const Problem& problem) {
  std::string out;
  if (const Frame* frame = problem.finding == nullptr ? nullptr : source_frame(*problem.finding)) {
    out = absl::StrCat("file=", escape_property(relative_source_path(frame->file)),
                       ",line=", frame->line, ",");
  }
  return out + "title=" + escape_property(absl::StrCat(result.op, ": ", problem.rule));
}

struct Annotation {
  std::string text{};
  int64_t repeats = 0;
};

}  // namespace

void write_github_annotations(const Report& report, std::ostream& out) {
  // GitHub shows only ten errors a step, so one fault must not take them all.
  std::map<std::string, Annotation> annotations;
  for (const Result& result : report.results) {
    for (const Problem& problem : problems_of(result)) {
      if (problem.expected()) continue;
      const auto [place, added] =
          annotations.try_emplace(properties(result, problem), Annotation{.text = problem.text});
      if (!added) ++place->second.repeats;
    }
  }
  if (!report.complete) out << "::error title=cct::" << kInterrupted << '\n';
  for (const std::string& error : report.input_errors) {
    out << "::error title=Unreadable input::" << escape_message(error) << '\n';
  }
  for (const auto& [where, annotation] : annotations) {
    out << "::error " << where << "::" << escape_message(annotation.text);
    if (annotation.repeats > 0) out << "%0AAnd " << annotation.repeats << " more like it.";
    out << '\n';
  }
}

}  // namespace cct
