#pragma once

#include <array>
#include <charconv>
#include <string>

namespace cct {

// The shortest text that C++ and Python read back as this finite number, and never as an integer.
template <class Real>
std::string shortest_literal(Real value) {
  std::array<char, 32> buffer{};
  const std::string text(buffer.data(),
                         std::to_chars(buffer.data(), buffer.data() + buffer.size(), value).ptr);
  return text.find_first_of(".e") == std::string::npos ? text + ".0" : text;
}

}  // namespace cct
