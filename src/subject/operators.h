#pragma once

#include <ATen/core/dispatch/Dispatcher.h>
#include <cct/subject.h>

#include "absl/status/statusor.h"

namespace cct {

// "aten::add.Tensor" for that, for "aten.add.Tensor" and for "torch.ops.aten.add.Tensor".
// The overload "default" is dropped.
std::string canonical_operator_name(std::string_view spelling);

std::optional<c10::OperatorHandle> operator_if_known(std::string_view spelling);

// An unknown operator or overload is refused with its nearest match, which is slow to find.
absl::StatusOr<c10::OperatorHandle> find_operator(std::string_view spelling);

// Every operator that has a schema, sorted by name.
std::vector<c10::OperatorHandle> all_operators();

std::string name_of(const c10::OperatorHandle& op);

// Whether the operator of this name is not LibTorch's.
inline bool is_users(std::string_view op) {
  return !op.starts_with("aten::") && !op.starts_with("prims::") && !op.starts_with("profiler::");
}

SubjectPtr operator_subject(c10::OperatorHandle op);

// The subject's operator, if it is one.
std::optional<c10::OperatorHandle> operator_of(const Subject& subject);

// The operator with a trailing underscore and the same arguments, if there is one.
std::optional<c10::OperatorHandle> inplace_form(const c10::OperatorHandle& op);

// The module that the operator names with `set_python_module`. Empty if it names none.
std::string python_module_of(std::string_view op);

// Whether it is one of LibTorch's operators that are defined by where elements lie in memory.
bool addresses_memory(std::string_view op);

// Whether it is a user's operator whose tags say that it must get its arguments' usual strides.
bool is_tagged_for_strides(const Subject& subject);

// Whether it is one of those that make memory and are not meant to write it.
bool only_allocates(std::string_view op);

// Only LibTorch's own operators can be trusted to say so with a tag.
bool may_be_random(const c10::OperatorHandle& op);

// The place of the argument of this name. Throws, with the nearest match, if there is none.
size_t argument_named(const c10::FunctionSchema& schema, std::string_view name);

bool is_written(const c10::Argument& argument);

}  // namespace cct
