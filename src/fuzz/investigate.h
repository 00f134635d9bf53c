#pragma once

#include <filesystem>

#include "fuzz/generator.h"
#include "fuzz/symptom.h"
#include "report/reproducer.h"
#include "run/worker_pool.h"

// What a campaign does about a failure that it has not seen before. Each step runs in a worker of
// its own, since any of them may crash, and programs pass between them as text.
namespace cct::fuzz {

// What all of a campaign's programs are made and checked with.
struct Setup {
  const Catalog* catalog = nullptr;
  GeneratorOptions generator{};
  std::vector<const Check*> checks{};
  ReproducerContext context{};
  PoolOptions pool{};
};

struct ShrunkProgram {
  uint64_t seed = 0;
  std::string text{};  // A program file.
  std::vector<std::string> operators{};
};

// Whether the failure is a known one in a program with these operators.
using IsKnown = std::function<bool(const std::vector<std::string>& operators)>;

// The seed's program, as small as it gets with this symptom. Nothing if it cannot be had again.
// Once its failure is known, it loses only nodes, since nobody will read it.
std::optional<ShrunkProgram> shrink_seed(const Setup& setup, uint64_t seed, const Symptom& symptom,
                                         const IsKnown& is_known);

// What the symptom's check says of the program, with stacks and fixes. Other findings are left out.
Result explain(const Setup& setup, const ShrunkProgram& shrunk, const Symptom& symptom);

// The program's listing. With a `stem`, also writes it as a program file, a source and a graph.
struct Saved {
  std::string listing{};
  std::string extensions{};  // "json,cpp,dot"
  absl::Status status{};
};
Saved save(const Setup& setup, const ShrunkProgram& shrunk, const Symptom& symptom,
           const std::filesystem::path& stem);

}  // namespace cct::fuzz
