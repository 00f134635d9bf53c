#pragma once

#include <cct/sample.h>

#include <string>

// Arguments in a few words, for a reader and not for a parser.

namespace cct {

// "float32[2] {0.5, 1}, requires grad", with the first few values.
std::string tensor_text(const at::Tensor& tensor);

// An argument that is no slot.
std::string constant_text(const c10::IValue& value, const c10::Argument& parameter);

// "x = float32[2] {0.5, 1}" and so on: a line for each of a subject's arguments or their tensors.
std::vector<std::string> describe_arguments(const Subject& op, const Sample& sample);

}  // namespace cct
