#pragma once

#include <cct/result.h>

#include <cstdint>
#include <set>
#include <vector>

// What a library that was built with -fsanitize-coverage tells of its runs. This one defines the
// hooks that such a library calls.
namespace cct::search {

bool has_instrumented_code();

// Forgets all that ran so far. From now on, notes the constants that these values are compared
// with.
void watch_instrumented_code(std::vector<int64_t> values);

// Since then. An edge's number holds in every fork of the process.
std::vector<uint64_t> edges_reached();
std::vector<uint64_t> comparisons_made();  // A value, its constant, the next value and so on.

// The lines of users' code that have no edge among these, in the functions that have some. Lines
// that only refuse a call are left out. It takes a library with a pc-table.
std::vector<Frame> lines_beyond(const std::set<uint64_t>& edges);

}  // namespace cct::search
