#pragma once

#include <cct/sample.h>
#include <cct/subject.h>

#include <cstdint>
#include <string_view>

namespace cct {

/// An operator and the arguments to call it with.
struct Call {
  SubjectPtr subject{};
  Sample sample{};
};

/// Reads one line of a case file. `seed` gives the values of tensors that list none. Throws, with
/// the cause, unless the text is one valid case.
///
///   const auto [subject, sample] = cct::parse_case(R"({"op": "aten::sin", "args": [...]})");
///   cct::check(*subject, sample);
Call parse_case(std::string_view line, uint64_t seed = 0);

}  // namespace cct
