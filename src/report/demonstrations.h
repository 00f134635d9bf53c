#pragma once

#include <string>
#include <string_view>

// Takes demonstrations.py apart, for a script that needs only some of it.
namespace cct {

// The imports and the names that every script starts with.
std::string_view demonstrations_prelude();

// The statement, after the functions that it needs. Those that the script defines are left out.
std::string with_its_demonstrations(std::string_view statement);

}  // namespace cct
