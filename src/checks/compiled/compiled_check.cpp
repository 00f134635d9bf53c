#include "checks/compiled/compiled.h"
#include "checks/compiled/parity_check.h"
#include "checks/dynamo/torch_compile.h"
#include "subject/settings.h"

namespace cct {
namespace {

class CompiledCheck : public ParityCheck {
 public:
  std::string name() const override { return "compiled"; }
  std::vector<Rule> rules() const override { return parity_rules(); }

 private:
  Result compare(const Subject& subject, const Sample& sample,
                 const Options& options) const override {
    if (uses_torch_compile(options)) {
      return compare_torch_compiled(subject, sample, dynamo_settings(options));
    }
    return compare_compiled(subject, sample, find_compiler(compiler_name_of(options)),
                            parity_settings(options));
  }
};

const bool has_compiled_check = register_check(std::make_unique<CompiledCheck>());

}  // namespace
}  // namespace cct
