#include "base/python.h"

#include "base/text.h"

namespace cct {
namespace {

const Python* the_interpreter = nullptr;

}  // namespace

const Python* python() { return the_interpreter; }

void set_python(const Python& interpreter) { the_interpreter = &interpreter; }

std::string program_command() { return python() == nullptr ? "cct" : std::string(kPythonProgram); }

std::string command_to_import(const std::string& module) {
  return std::string(kPythonProgram) + " check --import " + shell_quote(module);
}

bool has_python_kernel(const std::string& op, std::string_view keys) {
  return python() != nullptr &&
         std::ranges::any_of(python()->keys_of(op),
                             [&](const std::string& key) { return matches_any(keys, key); });
}

}  // namespace cct
