#pragma once

#include <cct/options.h>
#include <cct/subclass.h>

#include "base/stack_trace.h"

// The user's class that a run names.
namespace cct::subclass {

inline constexpr std::string_view kUnwrapFlag = "unwrap";

// What only Python knows of its classes. src/python implements it.
class PythonClasses {
 public:
  virtual ~PythonClasses() = default;

  // From two names such as "module:function". Throws, with the cause.
  virtual Subclass named(const std::string& wrap, const std::string& unwrap) const = 0;

  // The statements that give a script those two as `wrap` and `unwrap`.
  virtual std::vector<std::string> definition_of(const std::string& wrap,
                                                 const std::string& unwrap) const = 0;

  // The first line of the first of these methods that the instance's class has.
  virtual RawStack where_defined(const at::Tensor& instance,
                                 const std::vector<std::string>& methods) const = 0;

  virtual bool has_torch_function(const at::Tensor& instance) const = 0;

  // The operator as each function that may stand for it, such as "torch.Tensor.add", with that
  // name.
  virtual std::vector<std::pair<std::string, SubjectPtr>> spellings_of(const Subject& op) const = 0;

  // Calls the function of that name in `cct._round_trips`.
  virtual at::Tensor round_trip(std::string_view name, const Stack& args) const = 0;
};

// Null in a process that has no Python.
const PythonClasses* python_classes();
void set_python_classes(const PythonClasses& implementation);

// Imports what it must. Throws if the options name no class.
Subclass class_of(const Options& options);

bool is_in_python(const Options& options);

}  // namespace cct::subclass
