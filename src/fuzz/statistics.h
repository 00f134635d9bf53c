#pragma once

#include <cct/result.h>

#include <map>
#include <set>

namespace cct::fuzz {

// What a campaign has done so far. Its size is bounded, however long that goes on.
struct Statistics {
  using Counts = std::map<std::string, int64_t>;

  int64_t programs = 0;
  int64_t valid = 0;  // Generated, and ran in eager.
  int64_t nodes = 0;
  double seconds = 0;
  size_t operators_available = 0;
  std::set<std::string> operators{};

  std::map<Verdict, int64_t> verdicts{};
  Counts not_judged{};  // By verdict and reason.
  Counts findings{};    // How often each distinct finding showed, by its heading.
  Counts known{};       // By reason.
  Counts ignored{};     // By pattern.

  void count(const Result& result);

  // One line, for while it runs.
  std::string progress() const;

  // Ends in a newline. Unless `complete`, long lists are cut short.
  std::string summary(bool complete) const;
};

}  // namespace cct::fuzz
