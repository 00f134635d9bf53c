#pragma once

#include <cct/sample.h>

#include <functional>
#include <string>

namespace cct {

/// A tensor subclass, for the group of checks "subclass" to run operators on. It says that it does
/// not support a call by throwing `c10::NotImplementedError`.
struct Subclass {
  /// Makes an instance. A tensor on which it throws stays plain.
  std::function<at::Tensor(const at::Tensor& plain)> wrap{};
  /// Gives an instance's values as a plain tensor.
  std::function<at::Tensor(const at::Tensor& instance)> unwrap{};
  std::function<bool(const at::Tensor& tensor)> is_instance{};
  /// The plain tensors that an instance holds. Needed only if `unwrap` computes a new one.
  std::function<Tensors(const at::Tensor& instance)> inner{};
};

/// For `--subclass NAME`, or `options.settings["subclass"]`. Returns true, so that it can
/// initialize a static. Throws if the name is taken, or if one of the first three functions is
/// missing.
bool register_subclass(std::string name, Subclass subclass);

}  // namespace cct
