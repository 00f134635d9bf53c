#pragma once

#include <cct/subclass.h>

#include <optional>

#include "checks/subclass/breach.h"

// What an instance holds, and whether it tells the truth about that.
namespace cct::subclass {

// A plain tensor is its own.
struct Contents {
  Contents(const Subclass& kind, const at::Tensor& tensor);

  bool shares_memory_with(const Contents& other) const;
  bool shares_a_part_with(const Contents& other) const;

  // The plain tensor that a reference gets in the instance's place. It may be `values` itself.
  at::Tensor as_argument() const;

  // How the instance's metadata disagrees with what it holds. The texts follow its name.
  std::vector<Breach> disagreements() const;

  at::Tensor outer;
  bool is_instance = false;
  at::Tensor values{};
  // Whether `values` is the very tensor that it holds. If it is computed, its strides say nothing.
  bool is_exposed = true;
  Tensors inner{};
};

// How the reason begins if `wrap` has not meant to refuse.
inline constexpr std::string_view kWrapFails = "wrap fails: ";

// An instance, or else why `wrap` refuses the tensor.
std::variant<at::Tensor, std::string> try_to_wrap(const Subclass& kind, const at::Tensor& plain);

// Changes an instance's values in place, as an optimizer or a loader would, if its class
// supports that.
enum class Write : uint8_t { Scale, Load };
void try_to_write(const Subclass& kind, const at::Tensor& instance, Write how);

// Whether storing the expected values in an instance may take them as far.
bool is_lost_in_storing(const Subclass& kind, const at::Tensor& actual, const at::Tensor& expected);

}  // namespace cct::subclass
