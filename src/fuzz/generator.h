#pragma once

#include "fuzz/catalog.h"
#include "fuzz/draft.h"

namespace cct::fuzz {

struct GeneratorOptions {
  size_t min_nodes = 6;
  size_t max_nodes = 10;
  size_t max_inputs = 3;
  // Of inputs and constants. One that is listed twice is drawn twice as often.
  std::vector<c10::ScalarType> dtypes = {
      c10::kFloat, c10::kFloat,  c10::kFloat,        c10::kFloat,        c10::kFloat,
      c10::kFloat, c10::kDouble, c10::kComplexFloat, c10::kComplexFloat, c10::kLong};
};

// The program for this seed, which depends on nothing but these arguments. It has fewer than
// `min_nodes` if no more would fit, and there is none if no operator could be called at all.
std::optional<Program> generate(const Catalog& catalog, const GeneratorOptions& options,
                                uint64_t seed, const Draft::Witness& witness = nullptr);

}  // namespace cct::fuzz
