#pragma once

#include <cct/sample.h>

#include <functional>
#include <memory>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace cct {

/// A model as a function of tensors alone: from those of its arguments, then its parameters and
/// buffers, to those of its outputs. Gradients reach its inputs through autograd, so a compiler
/// with a backward of its own attaches it with a `torch::autograd::Function`.
using Executable = std::function<Tensors(const Tensors& inputs)>;

/// What a compiler is given.
struct EagerModel {
  Executable call{};
  /// Example inputs, which the compiler may write. Those to be differentiated require grad.
  Tensors inputs{};
  std::vector<std::string> input_names{};
  size_t first_state = 0;  ///< Where in `inputs` the parameters and buffers begin.
};

/// Thrown by a compiler that declines a model. The verdict is then `not_applicable`, where any
/// other exception is a finding.
class Unsupported : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// The candidate of the `compiled` check and of `cct::verify`.
class Compiler {
 public:
  struct Abilities {
    bool gradients = true;
    /// Whether what it compiles may be called with inputs of other sizes.
    bool dynamic_sizes = false;
    /// Whether it is quick enough to compile each operator alone, to find the one at fault.
    bool quick = false;
    /// How many runs pass before it has done all its optimizing. Those are compared too.
    int warmup_runs = 0;
  };

  virtual ~Compiler() = default;

  virtual std::string name() const = 0;
  virtual Abilities abilities() const { return {}; }
  /// The result is destroyed before anything that `model.call` refers to.
  virtual Executable compile(const EagerModel& model) const = 0;
};

/// Offers a compiler to `--compiler`. Returns true, so that it can initialize a static. Throws if
/// the name is taken.
bool register_compiler(std::unique_ptr<Compiler> compiler);

/// "torchscript", "fused", "frozen", "optimized", "functionalize" or a registered one. Throws, with
/// the nearest match, if there is none.
const Compiler& find_compiler(std::string_view name);

}  // namespace cct
