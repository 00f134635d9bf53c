#pragma once

#include <string>
#include <string_view>

namespace cct {

// A word that selects entries, operators or cases, as docs/reference/command-line.md describes.
class Pattern {
 public:
  explicit Pattern(std::string text);

  const std::string& text() const { return text_; }

  // Whether it names the entry or operator, with or without its namespace and its overload.
  bool matches_op(std::string_view op) const;

  // Whether it has the form "op/sample...".
  bool names_cases() const { return head_.size() < text_.size(); }
  // The pattern for the op, which is all of it unless it names cases.
  Pattern head() const { return Pattern(head_); }

  // Whether it names a case of `op`, or that case's sample.
  bool matches_case(std::string_view op, std::string_view name, std::string_view sample) const;

 private:
  std::string text_;
  std::string head_;
  std::string canonical_;
};

}  // namespace cct
