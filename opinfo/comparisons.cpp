#include <cct/cct.h>

#include "families/elementwise.h"

namespace cct::opinfo {
namespace {

void nonfinite_values(SampleBuilder& s) {
  s.add("nonfinite", s.values({5}, {kNan, kInf, -kInf, 0, -1})).nonsmooth("it is not finite");
}

// The in-place forms keep the dtype of self, so they cannot be derived from the functional ones.
void relation(Registry& registry, const std::string& name, const std::string& long_name,
              const std::vector<c10::ScalarType>& dtypes) {
  binary(registry, name + ".Tensor").dtypes(dtypes).samples(at_pairs({1, 2}, {1, 3}, "a tie"));
  same_shape(registry, name + "_.Tensor", {kAnywhere, kAnywhere}).dtypes(dtypes);
  unary(registry, name + ".Scalar", kAnywhere, {0.5}).dtypes(dtypes);
  unary(registry, name + "_.Scalar", kAnywhere, {0.5}).dtypes(dtypes);
  if (long_name.empty()) return;
  for (const char* form : {".Tensor", "_.Tensor", ".Scalar", "_.Scalar"}) {
    alias(registry, long_name + form, name + form);
  }
}

void add_relations(Registry& registry) {
  const std::vector<c10::ScalarType> ordered{at::kFloat, at::kDouble};
  const std::vector<c10::ScalarType> all{at::kFloat, at::kDouble, at::kComplexFloat};
  relation(registry, "aten::eq", "", all);
  relation(registry, "aten::ne", "aten::not_equal", all);
  relation(registry, "aten::lt", "aten::less", ordered);
  relation(registry, "aten::le", "aten::less_equal", ordered);
  relation(registry, "aten::gt", "aten::greater", ordered);
  relation(registry, "aten::ge", "aten::greater_equal", ordered);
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
