#pragma once

#include <cct/registry.h>

// What PyTorch does to a tensor in Python, beside calling operators on it.
namespace cct::subclass {

inline constexpr std::string_view kRoundTripPrefix = "subclass::";

struct RoundTrip {
  std::string_view name;  // Of its entry, after the prefix, and of its function in Python.
  const char* rule;
  const char* method;  // The one to look at first.
  const char* failure;
};

// Null for any other subject.
const RoundTrip* round_trip_named(std::string_view subject);

// An entry for each. They need Python.
const Registry& round_trips();

}  // namespace cct::subclass
