#pragma once

#include <absl/functional/function_ref.h>

#include <string>
#include <string_view>

#include "base/json_text.h"

// Changes to the text of an expectations file, which leave every comment and every other record as
// its author wrote it. The text must be free of syntax errors.
namespace cct {

// Puts `edit(record)` in each record's place: its own text, other text, or nothing.
std::string edit_records(std::string_view text,
                         absl::FunctionRef<std::string(const JsonRecord&)> edit);

// Adds `lines`, a record in each, after the last record: within the array, if the file is one.
std::string append_records(std::string text, std::string_view lines);

}  // namespace cct
