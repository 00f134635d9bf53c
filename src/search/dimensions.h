#pragma once

#include "search/sketch.h"

namespace cct::search {

// Sizes of a call that may have to change together, as the K of a matrix product does. Nothing
// declares those, so a survey tries each of `possible_dimensions`.
struct Dimension {
  // That size is `factor` times the dimension's, and `extra` more, as offsets have one.
  struct Part {
    size_t place = 0;
    size_t dim = 0;
    int64_t factor = 1;
    int64_t extra = 0;

    bool operator==(const Part&) const = default;
  };

  int64_t size = 0;
  std::vector<Part> parts{};
  bool moves_integers = false;  // Whether the arguments that are equal to it follow.
  bool is_apart = false;        // Whether it leaves an equal size behind.

  int64_t least = size;  // The smallest size above 1 that it is known to take.

  Edit resized(int64_t to) const;
  bool overlaps(const Dimension& other) const;
  bool is_in(size_t place) const;
  bool is_first_dim() const;
};

// For each size, all that are equal to it, then with their multiples, and then some without the
// rest.
std::vector<Dimension> possible_dimensions(const Sketch& sketch);

// Forms of a large call that may still be valid, and that cost little. The smallest comes first.
std::vector<Sketch> smaller_forms(const Sketch& sketch);

// Changes that take the sizes of `sketch` back to those of `base`, or else down.
Edits steps_towards(const Sketch& base, const Sketch& sketch);

}  // namespace cct::search
