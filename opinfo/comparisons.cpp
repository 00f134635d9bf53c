#include <cct/cct.h>

#include "families/elementwise.h"

namespace cct::opinfo {
namespace {

void nonfinite_values(SampleBuilder& s) {
  s.add("nonfinite", s.values({5}, {kNan, kInf, -kInf, 0, -1})).nonsmooth("it is not finite");
}

void add_relations(Registry& registry) {
  for (const std::string name : {"aten::eq", "aten::ne"}) {
    binary(registry, name + ".Tensor").samples(at_pairs({1, 2}, {1, 3}, "a tie"));
    unary(registry, name + ".Scalar", kAnywhere, {0.5});
  }
  for (const std::string name : {"aten::lt", "aten::le", "aten::gt", "aten::ge"}) {
    binary(registry, name + ".Tensor").real_only().samples(at_pairs({1, 2}, {1, 3}, "a tie"));
    unary(registry, name + ".Scalar", kAnywhere, {0.5}).real_only();
  }
  for (const std::string overload : {".Tensor", ".Scalar"}) {
    alias(registry, "aten::not_equal" + overload, "aten::ne" + overload);
    alias(registry, "aten::less" + overload, "aten::lt" + overload);
    alias(registry, "aten::less_equal" + overload, "aten::le" + overload);
    alias(registry, "aten::greater" + overload, "aten::gt" + overload);
    alias(registry, "aten::greater_equal" + overload, "aten::ge" + overload);
  }
  broadcasting(registry, "aten::isclose", {kAnywhere, kAnywhere}).samples([](SampleBuilder& s) {
    s.add("equal_nan", s.values({2}, {kNan, 1}), s.values({2}, {kNan, 1.05}), 0.1, 0.0, true);
    s.add("exact", s.tensor({2}), s.tensor({2}), 0.0, 0.0);
  });
  same_shape(registry, "aten::equal", {kAnywhere, kAnywhere});
  broadcasting(registry, "aten::allclose", {kAnywhere, kAnywhere});
}

void add_predicates(Registry& registry) {
  for (const char* name : {"aten::isnan", "aten::isinf", "aten::isfinite", "aten::isreal"}) {
    unary(registry, name).samples(nonfinite_values);
  }
  for (const char* name : {"aten::isposinf", "aten::isneginf", "aten::signbit"}) {
    unary(registry, name).real_only().samples(nonfinite_values);
  }
}

void add_logic(Registry& registry) {
  unary(registry, "aten::logical_not").dtypes({at::kBool});
  for (const char* name : {"aten::logical_and", "aten::logical_or", "aten::logical_xor"}) {
    broadcasting(registry, name, {kAnywhere, kAnywhere}).dtypes({at::kBool});
  }
}

void add_integer_operators(Registry& registry) {
  constexpr Domain kBits{.low = 1, .high = 8};
  const auto on_tensors = [&](const std::string& name) {
    broadcasting(registry, name, {kBits, kBits}).dtypes({at::kLong});
  };
  const auto on_number = [&](const std::string& name) {
    unary(registry, name, kBits, {3}).dtypes({at::kLong});
  };

  unary(registry, "aten::bitwise_not", kBits).dtypes({at::kLong});
  for (const std::string operation : {"and", "or", "xor"}) {
    on_tensors("aten::bitwise_" + operation + ".Tensor");
    on_number("aten::bitwise_" + operation + ".Scalar");
    on_tensors("aten::__" + operation + "__.Tensor");
    on_number("aten::__" + operation + "__.Scalar");
  }
  for (const std::string name : {"aten::bitwise_left_shift", "aten::bitwise_right_shift"}) {
    on_tensors(name + ".Tensor");
    on_number(name + ".Tensor_Scalar");
  }
  on_tensors("aten::gcd");
  on_tensors("aten::lcm");
}

}  // namespace

CCT_REGISTER(comparisons, registry) {
  add_relations(registry);
  add_predicates(registry);
  add_logic(registry);
  add_integer_operators(registry);
}

}  // namespace cct::opinfo
