#pragma once

#include <ATen/ATen.h>

#include "fuzz/generator.h"

namespace cct::fuzz {

// Writes programs by hand.
class Builder {
 public:
  Value input(const at::Tensor& tensor) {
    const bool is_differentiable = tensor.is_floating_point() || tensor.is_complex();
    return add_leaf({tensor.clone().requires_grad_(is_differentiable), true});
  }
  Value constant(const at::Tensor& tensor) { return add_leaf({tensor, false}); }

  Value call(std::string_view op, Value self, Stack rest = {}) {
    program_.nodes.push_back(make_node(op, self, std::move(rest)));
    return {.node = program_.nodes.size() - 1};
  }

  Value call(std::string_view op, Value self, Value other) {
    const Value result = call(op, self, {at::Tensor()});
    program_.nodes.back().operands.push_back({.argument = 1, .value = other});
    return result;
  }

  Program returning(Value output) const {
    Program program = program_;
    program.outputs = {output};
    return program;
  }

 private:
  Value add_leaf(Leaf leaf) {
    program_.leaves.push_back(std::move(leaf));
    return {.index = program_.leaves.size() - 1};
  }

  Program program_;
};

inline Stack run(const Program& program) {
  const Sample sample = program_sample(program);
  const GeneratorScope generator(program.seed);
  return program_subject(program)->instantiate(at::kCPU, at::kFloat)->call(sample.args, {});
}

// The programs of the first seeds, over the whole registry.
inline const std::vector<Program>& generated_programs() {
  static const std::vector<Program> programs = [] {
    const Catalog catalog(Registry::global(), {}, {});
    std::vector<Program> made;
    for (uint64_t seed = 0; seed < 400; ++seed) {
      if (auto program = generate(catalog, {}, seed)) made.push_back(*std::move(program));
    }
    return made;
  }();
  return programs;
}

}  // namespace cct::fuzz
