#pragma once

#include <ATen/core/dispatch/Dispatcher.h>

#include <optional>
#include <string>
#include <vector>

namespace cct {

// What the rules need to know of an operator, read once from its schema and its tags.
struct OperatorFacts {
  struct Write {
    size_t argument = 0;
    bool is_out = false;
  };

  // The argument that a result is, or is a view of.
  struct Alias {
    size_t argument = 0;
    bool is_written = false;
  };

  explicit OperatorFacts(const c10::OperatorHandle& op);

  std::string name;
  size_t argument_count = 0;
  std::vector<Write> writes;
  std::vector<std::optional<Alias>> result_aliases;
  bool is_inplace_view = false;
  bool returns_value = false;  // A number made from a tensor's data, as by `item`.
  bool returns_truth = false;  // A bool made so, as by `equal`.
  bool is_reusable = false;    // See Note [Reusing kernel results].
  bool resizes = false;
  bool sets_storage = false;
};

}  // namespace cct
