#include "checks/subclass/classes.h"

#include <map>

#include "base/python.h"
#include "base/refusal.h"
#include "subject/checks.h"
#include "subject/settings.h"

namespace cct {
namespace {

const subclass::PythonClasses* the_python_classes = nullptr;

std::map<std::string, Subclass>& registered_subclasses() {
  static auto* const by_name = new std::map<std::string, Subclass>();
  return *by_name;
}

}  // namespace

bool register_subclass(std::string name, Subclass subclass) {
  TORCH_CHECK(subclass.wrap && subclass.unwrap && subclass.is_instance, "the subclass '", name,
              "' needs wrap, unwrap and is_instance");
  TORCH_CHECK(!registered_subclasses().contains(name), "a subclass is registered as '", name,
              "' already");
  registered_subclasses().emplace(std::move(name), std::move(subclass));
  return true;
}

namespace subclass {

const PythonClasses* python_classes() { return the_python_classes; }

void set_python_classes(const PythonClasses& implementation) {
  the_python_classes = &implementation;
}

bool is_in_python(const Options& options) {
  const std::string name = setting(options, kSubclassFlag);
  return name.find(':') != std::string::npos && !registered_subclasses().contains(name);
}

Subclass class_of(const Options& options) {
  const std::string name = setting(options, kSubclassFlag);
  const std::string unwrap = setting(options, kUnwrapFlag);
  if (name.empty()) refuse("name the class with --subclass.");
  if (is_in_python(options)) {
    if (python_classes() == nullptr)
      refuse("--subclass ", name, " needs Python: run it under ", kPythonProgram, ".");
    if (unwrap.empty()) refuse("--subclass ", name, " needs --unwrap MODULE:FUNCTION too.");
    return python_classes()->named(name, unwrap);
  }
  const auto found = registered_subclasses().find(name);
  if (found == registered_subclasses().end()) {
    refuse("--subclass takes MODULE:WRAP, or a name that a loaded library has registered, and '",
           name, "' is neither.",
           did_you_mean(name, names_of(std::views::keys(registered_subclasses()))));
  }
  if (!unwrap.empty()) refuse("--unwrap is for Python's classes, and ", name, " has its own.");
  return found->second;
}

}  // namespace subclass
}  // namespace cct
