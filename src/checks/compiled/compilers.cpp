#include "checks/compiled/compilers.h"

#include <map>

#include "base/text.h"

namespace cct {
namespace {

std::map<std::string, std::unique_ptr<Compiler>, std::less<>>& compilers() {
  static std::map<std::string, std::unique_ptr<Compiler>, std::less<>> by_name;
  return by_name;
}

}  // namespace

bool register_compiler(std::unique_ptr<Compiler> compiler) {
  TORCH_CHECK(compiler != nullptr, "cannot register a null compiler");
  const std::string name = compiler->name();
  TORCH_CHECK(!compilers().contains(name), "a compiler is registered as '", name, "' already");
  compilers().emplace(name, std::move(compiler));
  return true;
}

std::vector<std::string> compiler_names() { return names_of(std::views::keys(compilers())); }

const Compiler& find_compiler(std::string_view name) {
  const auto found = compilers().find(name);
  TORCH_CHECK(found != compilers().end(), "there is no compiler '", name, "'.",
              did_you_mean(name, compiler_names()));
  return *found->second;
}

}  // namespace cct
