#pragma once

#include <c10/util/FunctionRef.h>
#include <cct/subclass.h>

#include <optional>

#include "checks/subclass/breach.h"

// From what went wrong to a line of the class.
namespace cct::subclass {

// The class's own word that it does not support a call.
struct Refusal {
  std::string op{};
  std::string message{};
};

// Nothing if the exception is an accident. `op` is the call that it came out of, if one did.
std::optional<Refusal> refusal_in(const std::exception& error, const std::string& op);

// The class's part of the stack of an exception that the current referee has seen.
RawStack where_thrown(const std::exception& error);

// Where the class works on plain tensors during `call`: by `op` itself, or else for the first time.
RawStack where_handled(const Subclass& kind, std::string_view op, c10::function_ref<void()> call);

// Where one of the methods begins, or else `__torch_dispatch__`. Empty for a class in C++.
RawStack where_defined(const at::Tensor& instance, std::vector<std::string> methods);

}  // namespace cct::subclass
