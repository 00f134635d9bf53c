#include "checks/dynamo/flags.h"

#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>

#include "base/python.h"
#include "base/text.h"
#include "checks/compiled/compilers.h"
#include "checks/dynamo/dynamo.h"
#include "subject/settings.h"

namespace cct {

bool uses_torch_compile(const Options& options) {
  return dynamo() != nullptr && !contains(compiler_names(), compiler_name_of(options));
}

std::vector<Check::Flag> compiler_flags() {
  return {{"compiler", "NAME",
           absl::StrCat("The candidate: ", absl::StrJoin(compiler_names(), ", "),
                        " (torchscript). Under Python, any backend of torch.compile")},
          {"sizes", "KIND", "Have torch.compile take only static or only dynamic sizes",
           /*lessens=*/true}};
}

void validate_compiler(const Options& options) {
  const std::string name = compiler_name_of(options);
  const std::string sizes = setting(options, "sizes");
  std::vector<std::string> known = compiler_names();
  if (contains(known, name)) {
    TORCH_CHECK(sizes.empty(), "--sizes is for torch.compile's backends, and not for ", name, ".");
    return;
  }
  TORCH_CHECK(dynamo() != nullptr, "there is no compiler '", name, "'.", did_you_mean(name, known),
              " torch.compile's backends, such as inductor, need ", kPythonProgram, ".");
  std::ranges::move(dynamo()->backends(), std::back_inserter(known));
  TORCH_CHECK(contains(known, name) || absl::StrContains(name, ':'), "there is no compiler '", name,
              "'.", did_you_mean(name, known), " Give one of your own as MODULE:FUNCTION.");
  TORCH_CHECK(sizes.empty() || sizes == "static" || sizes == "dynamic", "--sizes: '", sizes,
              "' is not static or dynamic.");
}

DynamoSettings dynamo_settings(const Options& options) {
  const std::string sizes = setting(options, "sizes");
  return {.parity = parity_settings(options),
          .backend = compiler_name_of(options),
          .dynamic = sizes.empty() ? std::vector{false, true} : std::vector{sizes == "dynamic"}};
}

std::vector<std::pair<std::string, std::string>> cheaper_settings(const Options& options) {
  if (!uses_torch_compile(options)) return {};
  std::vector<std::pair<std::string, std::string>> settings = {{"sizes", "static"},
                                                               {"sizes", "dynamic"}};
  if (compiler_name_of(options) == "inductor") {
    settings.emplace(settings.begin(), "compiler", "aot_eager_decomp_partition");
  }
  return settings;
}

}  // namespace cct
