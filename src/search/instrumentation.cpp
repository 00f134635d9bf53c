#include "search/instrumentation.h"

#include <absl/strings/ascii.h>

#include <algorithm>
#include <array>
#include <map>
#include <span>

#include "base/stack_trace.h"
#include "base/text.h"

namespace cct::search {
namespace {

constexpr size_t kMostComparisons = 128;
constexpr int64_t kLargestConstant = int64_t{1} << 40;

struct TableEntry {
  uintptr_t address;
  uintptr_t begins_function;
};

// One library's counters, one for each edge.
struct Counters {
  std::span<uint8_t> bytes{};
  size_t width = 1;
  std::span<const TableEntry> table{};

  uint64_t number_of(size_t edge) const {
    return reinterpret_cast<uintptr_t>(&bytes[edge * width]);
  }
};

// The hooks run in other libraries' static initializers, and on any thread.
struct State {
  std::vector<Counters> libraries;
  std::vector<int64_t> watched;
  std::array<std::pair<int64_t, int64_t>, kMostComparisons> comparisons{};
  size_t comparison_count = 0;
};

State& state() {
  static auto* const state = new State();
  return *state;
}

[[maybe_unused]] void add_counters(void* begin, void* end, size_t width) {
  std::vector<Counters>& libraries = state().libraries;
  if (!libraries.empty() && libraries.back().bytes.data() == begin) return;
  libraries.push_back({{static_cast<uint8_t*>(begin), static_cast<uint8_t*>(end)}, width});
}

[[maybe_unused]] void compare(int64_t constant, int64_t value) {
  State& all = state();
  const size_t count = all.comparison_count;
  if (value == constant || count == kMostComparisons || constant > kLargestConstant ||
      constant < -kLargestConstant || !contains(all.watched, value) ||
      contains(std::span(all.comparisons).first(count), std::pair(value, constant))) {
    return;
  }
  all.comparisons[count] = {value, constant};
  all.comparison_count = count + 1;
}

// GCC keeps no counters, so an address's distance from the first one picks one of ours.
[[maybe_unused]] void count_address(uintptr_t address) {
  static std::array<uint8_t, size_t{1} << 18> counters;
  static const uintptr_t first = (add_counters(counters.begin(), counters.end(), 1), address);
  counters[(address - first) / 2 % counters.size()] = 1;
}

bool is_worth_listing(const Frame& frame) {
  return frame.line > 0 && std::ranges::any_of(frame.source, absl::ascii_isalpha) &&
         !matches_any("*/include/torch/*,*/include/ATen/*,/usr/*", frame.file) &&
         !matches_any("*_CHECK*,*ASSERT*,*assert*,*throw*,*_ERROR*,*AT_DISPATCH*", frame.source);
}

}  // namespace

bool has_instrumented_code() { return !state().libraries.empty(); }

void watch_instrumented_code(std::vector<int64_t> values) {
  for (const Counters& library : state().libraries) std::ranges::fill(library.bytes, 0);
  state().watched = std::move(values);
  state().comparison_count = 0;
}

std::vector<uint64_t> edges_reached() {
  std::vector<uint64_t> edges;
  for (const Counters& library : state().libraries) {
    for (size_t i = 0; i < library.bytes.size(); ++i) {
      if (library.bytes[i] != 0) edges.push_back(library.number_of(i / library.width));
    }
  }
  return edges;
}

std::vector<uint64_t> comparisons_made() {
  std::vector<uint64_t> numbers;
  for (const auto& [value, constant] :
       std::span(state().comparisons).first(state().comparison_count)) {
    numbers.insert(numbers.end(), {static_cast<uint64_t>(value), static_cast<uint64_t>(constant)});
  }
  return numbers;
}

std::vector<Frame> lines_beyond(const std::set<uint64_t>& edges) {
  std::map<std::pair<std::string, int>, Frame> missed;
  std::set<std::pair<std::string, int>> reached;
  for (const Counters& library : state().libraries) {
    bool is_entered = false;
    for (size_t edge = 0; edge < library.table.size(); ++edge) {
      const bool is_reached = edges.contains(library.number_of(edge));
      if (library.table[edge].begins_function != 0) is_entered = is_reached;
      if (!is_entered) continue;
      const std::vector<Frame> frames = resolve_stack({library.table[edge].address});
      if (frames.empty() || !is_worth_listing(frames.front())) continue;
      const std::pair place(frames.front().file, frames.front().line);
      if (is_reached) reached.insert(place);
      missed.emplace(place, frames.front());
    }
  }
  std::vector<Frame> lines;
  for (const auto& [place, frame] : missed) {
    if (!reached.contains(place)) lines.push_back(frame);
  }
  return lines;
}

#ifndef CCT_NO_HOOKS
// NOLINTBEGIN(bugprone-reserved-identifier,readability-identifier-naming,misc-use-internal-linkage)
extern "C" {

void __sanitizer_cov_8bit_counters_init(char* begin, char* end) { add_counters(begin, end, 1); }
void __sanitizer_cov_bool_flag_init(bool* begin, bool* end) { add_counters(begin, end, 1); }
void __sanitizer_cov_trace_pc_guard_init(uint32_t* begin, uint32_t* end) {
  add_counters(begin, end, sizeof *begin);
}
void __sanitizer_cov_pcs_init(const TableEntry* begin, const TableEntry* end) {
  state().libraries.back().table = {begin, end};
}

void __sanitizer_cov_trace_pc_guard(uint32_t* guard) { *guard = 1; }
void __sanitizer_cov_trace_pc() {
  count_address(reinterpret_cast<uintptr_t>(__builtin_return_address(0)));
}

void __sanitizer_cov_trace_const_cmp4(int32_t constant, int32_t value) { compare(constant, value); }
void __sanitizer_cov_trace_const_cmp8(int64_t constant, int64_t value) { compare(constant, value); }
void __sanitizer_cov_trace_switch(int64_t value, const int64_t* cases) {
  for (const int64_t constant : std::span(cases + 2, cases[0])) compare(constant, value);
}

// No size or integer argument is as narrow as these, and a variable is no constant to aim for.
void __sanitizer_cov_trace_const_cmp1() {}
void __sanitizer_cov_trace_const_cmp2() {}
void __sanitizer_cov_trace_cmp1() {}
void __sanitizer_cov_trace_cmp2() {}
void __sanitizer_cov_trace_cmp4() {}
void __sanitizer_cov_trace_cmp8() {}
void __sanitizer_cov_trace_cmpf() {}
void __sanitizer_cov_trace_cmpd() {}
void __sanitizer_cov_trace_pc_indir() {}
}
// NOLINTEND(bugprone-reserved-identifier,readability-identifier-naming,misc-use-internal-linkage)
#endif

}  // namespace cct::search
