#include "run/pattern.h"

#include "base/text.h"
#include "subject/operators.h"

namespace cct {
namespace {

constexpr std::string_view kDefaultOverload = ".default";

}  // namespace

Pattern::Pattern(std::string text)
    : text_(std::move(text)),
      head_(text_.substr(0, text_.find('/'))),
      canonical_(canonical_operator_name(text_)) {}

bool Pattern::matches_op(std::string_view op) const {
  const size_t colons = op.find("::");
  if (colons == std::string_view::npos) return matches_glob(text_, op);

  const auto matches = [&](std::string_view pattern, std::string_view name) {
    return matches_glob(pattern, name) || matches_glob(pattern, name.substr(colons + 2));
  };
  if (std::string_view text = text_; text.ends_with(kDefaultOverload)) {
    text.remove_suffix(kDefaultOverload.size());
    return op.find('.') == std::string_view::npos && (matches(text, op) || matches(canonical_, op));
  }
  const std::string_view without_overload = op.substr(0, op.find('.', colons));
  return matches(text_, op) || matches(text_, without_overload) || matches_glob(canonical_, op) ||
         matches_glob(canonical_, without_overload);
}

bool Pattern::matches_case(std::string_view op, std::string_view name,
                           std::string_view sample) const {
  if (matches_glob(text_, name)) return true;
  if (!names_cases() || name.size() <= op.size()) return false;
  const std::string_view tail = std::string_view(text_).substr(head_.size() + 1);
  return matches_glob(tail, name.substr(op.size() + 1)) || matches_glob(tail, sample);
}

}  // namespace cct
