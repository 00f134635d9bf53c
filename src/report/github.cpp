#include <absl/strings/str_cat.h>
#include <absl/strings/str_replace.h>

#include <ostream>

#include "base/text.h"
#include "report/causes.h"
#include "report/formats.h"
#include "report/repository.h"
#include "report/text.h"

namespace cct {
namespace {

std::string escape_message(std::string_view text) {
  return absl::StrReplaceAll(printable(text), {{"%", "%25"}, {"\n", "%0A"}});
}

std::string escape_property(std::string_view text) {
  return absl::StrReplaceAll(escape_message(text), {{":", "%3A"}, {",", "%2C"}});
}

std::string properties(const Problem& problem, Repository& repository) {
  std::string out;
  if (const auto place = repository.nearest_line(problem)) {
    out = absl::StrCat("file=", escape_property(place->file), ",line=", place->line, ",");
  }
  return out + "title=" + escape_property(absl::StrCat(problem.result->op, ": ", problem.rule()));
}

}  // namespace

void write_github_annotations(const Report& report, std::ostream& out) {
  if (!report.complete) out << "::error title=cct::" << kInterrupted << '\n';
  for (const std::string& error : report.input_errors) {
    out << "::error title=Unreadable input::" << escape_message(error) << '\n';
  }
  Repository repository(report);
  // GitHub shows only ten errors a step, so one fault must not take them all.
  for (const Cause& cause : causes_of(report.results)) {
    const std::string extent = describe_extent(cause);
    out << (cause.is_fragile() ? "::warning " : "::error ")
        << properties(cause.example(), repository) << "::"
        << escape_message(describe_problem(cause.example()) + (extent.empty() ? "" : "\n" + extent))
        << '\n';
  }
}

}  // namespace cct
