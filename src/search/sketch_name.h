#pragma once

#include "search/sketch.h"

// A sketch's name is that of its base, and then how it differs: "guess+x=2x8:float16+mode=37". The
// base "guess" is the likeliest call, "example" the one that the caller gave, and "guess-1f0c93a2"
// any other real one. See Note [Sketches].
namespace cct::search {

inline constexpr std::string_view kGuess = "guess";
inline constexpr std::string_view kExample = "example";

// Ends the name of a failing sample that has been made as small as it could be.
inline constexpr std::string_view kShrunk = "+shrunk";

// The sample's name, if the case's is "<op>/" and then of that form.
std::optional<std::string_view> guess_in(std::string_view case_name, std::string_view op);

// The base that stands for the case of this name.
std::string base_for(std::string_view case_name);

std::string_view base_of(std::string_view name);

std::string name_of(const Sketch& sketch, const Sketch& base);

// The same for a reader: "x is [4, 65] and not [4, 64]", "x is all negative" and so on.
std::vector<std::string> describe_changes(const Sketch& sketch, const Sketch& base);

// The reverse of `name_of`. Throws as `refuse` does.
Sketch sketch_named(std::string_view name, const Sketch& base);

// Whether a string argument can be a part of a name.
bool is_word(std::string_view text);

}  // namespace cct::search
