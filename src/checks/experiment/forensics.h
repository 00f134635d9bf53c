#pragma once

#include <c10/util/FunctionRef.h>

#include "base/stack_trace.h"
#include "subject/slots.h"

// Finds the source line behind what a run does.
namespace cct {

struct Site {
  std::string op{};  // The dispatched call, if it was in one.
  std::string node{};
  RawStack stack{};
};

struct Throw {
  std::string message{};
  Site site{};
};

// What `run` throws, if it does. The site has its call only if the run is observed.
std::optional<Throw> throw_in(c10::function_ref<void()> run);

// The call that allocates the tensor which `run` returns.
Site where_made(c10::function_ref<at::Tensor()> run);

// The innermost call of `run` during which `watched` changes.
Site where_written(const at::Tensor& watched, c10::function_ref<void()> run);

// The first call of `run` that is given the memory of `watched`.
Site where_read(const at::Tensor& watched, c10::function_ref<void()> run);

// The last store of an interpreted Triton kernel into the tensor which `run` returns, or else the
// last of all. Empty if there is none.
RawStack where_stored(c10::function_ref<at::Tensor()> run);

// Whether a tensor no longer has the sizes and values of its copy.
bool has_changed(const at::Tensor& tensor, const at::Tensor& copy);

// The finding with the site's node and frames.
Finding located(Finding finding, const Site& site);

}  // namespace cct
