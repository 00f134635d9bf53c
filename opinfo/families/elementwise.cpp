#include "families/elementwise.h"

#include <iterator>
#include <utility>

namespace cct::opinfo {
namespace {

std::vector<std::pair<std::string, Ints>> shapes() {
  return {{"matrix", {2, 3}}, {"scalar", {}}, {"empty", {0, 2}}};
}

// The first operand has the sizes `first`, and the others `rest`.
Arguments operands(SampleBuilder& s, const std::vector<Domain>& domains, const Ints& first,
                   const Ints& rest) {
  Arguments args;
  for (const Domain& domain : domains) {
    args.emplace_back(s.tensor(args.empty() ? first : rest, domain));
  }
  return args;
}

at::Tensor vector_of(const SampleBuilder& s, const Doubles& values) {
  return s.values({std::ssize(values)}, values);
}

}  // namespace

Entry same_shape(Registry& registry, const std::string& name, const std::vector<Domain>& domains,
                 const Arguments& extra) {
  return registry.op(name).traits({.domains = domains}).samples([=](SampleBuilder& s) {
    for (const auto& [shape, sizes] : shapes()) {
      add_with(s, shape, operands(s, domains, sizes, sizes), extra);
    }
  });
}

Entry unary(Registry& registry, const std::string& name, Domain domain, const Arguments& extra) {
  return same_shape(registry, name, {domain}, extra)
      .traits({.shape = ShapeRule::Any, .domains = {domain}});
}

Entry number_first(Registry& registry, const std::string& name, const c10::Scalar& number,
                   Domain domain) {
  return registry.op(name)
      .traits({.shape = ShapeRule::Any, .domains = {domain}})
      .samples([=](SampleBuilder& s) {
        for (const auto& [shape, sizes] : shapes()) s.add(shape, number, s.tensor(sizes, domain));
      });
}

Entry broadcasting(Registry& registry, const std::string& name, const std::vector<Domain>& domains,
                   const Arguments& extra) {
  return same_shape(registry, name, domains, extra)
      .traits({.shape = ShapeRule::Broadcast, .domains = domains})
      .samples([=](SampleBuilder& s) {
        add_with(s, "broadcast", operands(s, domains, {2, 1}, {3}), extra);
      });
}

Entry binary(Registry& registry, const std::string& name, Domain left, Domain right,
             const Arguments& extra) {
  return broadcasting(registry, name, {left, right}, extra).samples([=](SampleBuilder& s) {
    add_with(s, "promoted", {s.tensor({2, 3}, left), narrower(s, {3}, right)}, extra);
    add_with(s, "promoted_self", {narrower(s, {3}, left), s.tensor({3}, right)}, extra);
  });
}

std::function<void(SampleBuilder&)> at_points(Doubles points, std::string nonsmooth,
                                              Arguments extra) {
  return [points = std::move(points), nonsmooth = std::move(nonsmooth),
          extra = std::move(extra)](SampleBuilder& s) {
    add_with(s, "special_points", {vector_of(s, points)}, extra).nonsmooth(nonsmooth);
  };
}

std::function<void(SampleBuilder&)> at_pairs(Doubles left, Doubles right, std::string nonsmooth) {
  return [left = std::move(left), right = std::move(right),
          nonsmooth = std::move(nonsmooth)](SampleBuilder& s) {
    s.add("special_points", vector_of(s, left), vector_of(s, right)).nonsmooth(nonsmooth);
  };
}

at::Tensor narrower(SampleBuilder& s, at::IntArrayRef sizes, Domain domain) {
  at::Tensor values = s.real(sizes, domain);
  if (s.is_complex()) return values;
  if (s.dtype() == at::kDouble) return leaf(values.to(at::kFloat));
  // Rounding away from zero keeps a positive or nonzero domain so.
  return (values.sign() * values.abs().ceil()).to(at::kLong);
}

}  // namespace cct::opinfo
