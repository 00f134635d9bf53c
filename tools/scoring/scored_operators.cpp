// The C++ form of tools/score's subjects: operators whose faults `scored::plant` switches.

#include <ATen/ATen.h>
#include <torch/csrc/autograd/custom_function.h>
#include <torch/library.h>

namespace {

using at::Tensor;
using torch::autograd::AutogradContext;
using torch::autograd::variable_list;

// As `Fault` in mutants.py.
struct Fault {
  std::string site{};
  Tensor gain{};
  Tensor bias{};
  std::optional<at::ScalarType> only_in{};
};

struct Planted {
  Fault fault{};
  std::optional<at::ScalarType> accepted{};
};

Planted& planted() {
  static auto* const state = new Planted();
  return *state;
}

void plant(std::string site, const Tensor& gain, const Tensor& bias,
           std::optional<at::ScalarType> only_in, std::optional<at::ScalarType> accepted) {
  planted() = {{std::move(site), gain, bias, only_in}, accepted};
}

Tensor spoiled(const Tensor& value, std::string_view site) {
  const Fault& fault = planted().fault;
  if (value.is_meta() || fault.only_in.value_or(value.scalar_type()) != value.scalar_type())
    return value;
  if (site == "gradient" && fault.site == "crash") std::abort();
  TORCH_CHECK(site != "gradient" || fault.site != "exception", "the backward is broken");
  return fault.site == site ? (value * fault.gain + fault.bias).to(value.scalar_type()) : value;
}

struct Square {
  static constexpr const char* kName = "scored::square";
  static Tensor value(const Tensor& x) { return x * x; }
  static Tensor gradient(const Tensor& grad, const Tensor& x) { return 2 * grad * x; }
};

struct Silu {
  static constexpr const char* kName = "scored::silu";
  static Tensor value(const Tensor& x) { return x * x.sigmoid(); }
  static Tensor gradient(const Tensor& grad, const Tensor& x) {
    return grad * x.sigmoid() * (1 + x * (-x).sigmoid());
  }
};

struct Softmax {
  static constexpr const char* kName = "scored::softmax";
  static Tensor value(const Tensor& x) { return x.softmax(-1); }
  static Tensor gradient(const Tensor& grad, const Tensor& x) {
    const Tensor p = x.softmax(-1);
    return p * (grad - (grad * p).sum(-1, /*keepdim=*/true));
  }
};

template <class Math>
struct Formula : torch::autograd::Function<Formula<Math>> {
  static Tensor forward(AutogradContext* ctx, const Tensor& x) {
    static const auto op = c10::Dispatcher::singleton()
                               .findSchemaOrThrow(Math::kName, "")
                               .template typed<Tensor(const Tensor&)>();
    ctx->save_for_backward({x});
    const at::AutoDispatchBelowADInplaceOrView below;
    return op.call(x);
  }

  static variable_list backward(AutogradContext* ctx, variable_list grads) {
    return {spoiled(Math::gradient(grads[0], ctx->get_saved_variables()[0]), "gradient")};
  }
};

template <class Math>
void define(torch::Library& library) {
  library.def((std::string(Math::kName) + "(Tensor x) -> Tensor").c_str());
  library.impl(Math::kName, c10::kCPU, [](const Tensor& x) {
    TORCH_CHECK(planted().accepted.value_or(x.scalar_type()) == x.scalar_type(), "wrong dtype");
    return spoiled(Math::value(x), "output").contiguous();
  });
  library.impl(Math::kName, c10::kMeta,
               [](const Tensor& x) { return x.new_empty_symint(x.sym_sizes()); });
  library.impl(Math::kName, c10::kAutograd,
               [](const Tensor& x) { return Formula<Math>::apply(x); });
}

}  // namespace

TORCH_LIBRARY(scored, library) {
  library.def(
      "plant(str site, Tensor gain, Tensor bias, ScalarType? only_in, ScalarType? accepted) -> ()",
      plant);
  define<Square>(library);
  define<Silu>(library);
  define<Softmax>(library);
}
