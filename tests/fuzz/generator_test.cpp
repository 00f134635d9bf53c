#include "fuzz/generator.h"

#include <gmock/gmock.h>

#include <set>

#include "fuzz/listing.h"
#include "programs.h"
#include "subject/operators.h"

namespace cct::fuzz {
namespace {

using ::testing::AnyOf;
using ::testing::Each;
using ::testing::IsSupersetOf;

// Fails the test, by throwing, if the seed has no program.
Program program_of(const Catalog& catalog, const GeneratorOptions& options, uint64_t seed) {
  std::optional<Program> program = generate(catalog, options, seed);
  if (!program) throw std::runtime_error("no program for " + program_name(seed));
  return *std::move(program);
}

void add_leaf_features(const at::Tensor& leaf, std::set<std::string>& features) {
  if (leaf.dim() == 0) features.insert("0-dim");
  if (leaf.dim() == 5) features.insert("rank 5");
  if (leaf.numel() == 0) features.insert("empty");
  if (leaf.is_conj()) features.insert("conjugate");
  if (!leaf.is_contiguous()) features.insert("non-contiguous");
  if (leaf.is_floating_point() && leaf.frac().eq(0.5).any().item<bool>()) features.insert("halves");
  if (leaf.is_floating_point() && leaf.eq(0).any().item<bool>()) features.insert("zeros");
}

std::set<std::string> features_of(const Program& program) {
  std::set<std::string> features;
  for (const Leaf& leaf : program.leaves) add_leaf_features(leaf.tensor, features);
  if (program.outputs.size() > 1) features.insert("several outputs");

  Evaluation evaluation;
  evaluation.catch_up(program);
  std::set<Value> used;
  for (const Node& node : program.nodes) {
    const at::Tensor& first = evaluation.tensor(node.operands.front().value);
    const at::Tensor& last = evaluation.tensor(node.operands.back().value);
    if (node.writes()) features.insert(first.is_view() ? "write to a view" : "write");
    if (name_of(node.op).ends_with(".Tensor")) {
      if (first.dtype() != last.dtype()) features.insert("promotion");
      if (first.sizes() != last.sizes()) features.insert("broadcasting");
    }
    for (const Operand& operand : node.operands) {
      if (!operand.value.is_leaf() && !used.insert(operand.value).second)
        features.insert("sharing");
    }
  }
  return features;
}

TEST(Generator, MakesValidProgramsOverManyOperators) {
  ASSERT_EQ(generated_programs().size(), 400);
  std::set<std::string> operators;
  for (const Program& program : generated_programs()) {
    EXPECT_TRUE(is_valid(program)) << listing(program);
    EXPECT_EQ(run(program).size(), program.outputs.size());
    EXPECT_LE(program_sample(program).args.size(), GeneratorOptions{}.max_inputs);
    for (const std::string& op : operators_of(program)) operators.insert(op);
  }
  EXPECT_GE(operators.size(), 200);
}

TEST(Generator, ReachesTheAwkwardCases) {
  std::set<std::string> features;
  for (const Program& program : generated_programs()) features.merge(features_of(program));
  EXPECT_THAT(features, IsSupersetOf({"0-dim", "rank 5", "empty", "conjugate", "non-contiguous",
                                      "halves", "zeros", "several outputs", "write",
                                      "write to a view", "promotion", "broadcasting", "sharing"}));
}

TEST(Generator, GivesASeedTheSameProgramWhateverCameBefore) {
  const Catalog catalog(Registry::global(), {}, {});
  for (uint64_t seed = 399; seed > 380; --seed) {
    EXPECT_EQ(listing(program_of(catalog, {}, seed)), listing(generated_programs()[seed]));
  }
  EXPECT_NE(listing(generated_programs()[0]), listing(generated_programs()[1]));
}

TEST(Generator, KeepsToTheFilterTheSizeAndTheDtypes) {
  const Catalog catalog(Registry::global(), {},
                        {.only = {Pattern("sin"), Pattern("cos"), Pattern("mul.Tensor")},
                         .excluded = {Pattern("cos")}});
  for (uint64_t seed = 0; seed < 20; ++seed) {
    const Program program =
        program_of(catalog, {.min_nodes = 3, .max_nodes = 3, .dtypes = {at::kDouble}}, seed);
    EXPECT_EQ(program.nodes.size(), 3);
    EXPECT_THAT(operators_of(program), Each(AnyOf("aten::sin", "aten::mul.Tensor")));
    for (const Leaf& leaf : program.leaves) {
      EXPECT_THAT(leaf.tensor.scalar_type(), AnyOf(at::kDouble, at::kLong));
    }
  }
}

TEST(Catalog, DrawsByWeight) {
  const Catalog catalog(Registry::global(), {},
                        {.only = {Pattern("sin"), Pattern("cos"), Pattern("tanh")},
                         .weights = {{Pattern("sin"), 9}, {Pattern("tanh"), 0}}});
  Random random(0);
  std::map<std::string, int> draws;
  for (int i = 0; i < 1000; ++i)
    ++draws[name_of(catalog.draw(Catalog::Role::Compute, random)->handle())];
  EXPECT_NEAR(draws["aten::sin"], 900, 40);
  EXPECT_EQ(draws["aten::tanh"], 0);
}

TEST(FairWrites, NeedADestinationThatDependsOnTheSource) {
  const auto write = [](bool from_both) {
    Builder b;
    const Value x = b.input(at::ones({2}));
    const Value y = b.input(at::ones({2}));
    const Value destination = b.call("aten::add.Tensor", x, from_both ? y : x);
    return b.returning(b.call("aten::add_.Tensor", destination, y));
  };
  EXPECT_TRUE(is_valid(write(/*from_both=*/true)));
  EXPECT_FALSE(is_valid(write(/*from_both=*/false)));
}

TEST(FairWrites, DoNotTrustACompositeToUseItsOperands) {
  Builder b;
  const Value x = b.input(at::ones({2}));
  const Value y = b.input(at::ones({2}));
  const Value shaped_like_y = b.call("aten::view_as", b.call("aten::neg", x), y);
  EXPECT_FALSE(is_valid(b.returning(b.call("aten::add_.Tensor", shaped_like_y, y))));
}

TEST(FairWrites, SpareInputsSavedTensorsAndUntrackedAliases) {
  const auto write_through = [](const std::vector<std::string>& operators) {
    Builder b;
    Value value = b.input(at::ones({2}));
    for (const std::string& op : operators) value = b.call(op, value);
    return b.returning(b.call("aten::neg_", value));
  };
  EXPECT_TRUE(is_valid(write_through({"aten::neg", "aten::alias"})));
  EXPECT_FALSE(is_valid(write_through({"aten::detach"})));
  EXPECT_FALSE(is_valid(write_through({"aten::exp", "aten::alias"})));
  EXPECT_FALSE(is_valid(write_through({"aten::neg", "aten::detach"})));
}

TEST(ProgramSubject, WidensItsConstantsForADoublePrecisionRun) {
  Builder b;
  const Value x = b.input(at::ones({2}));
  const Program program = b.returning(b.call("aten::dot", x, b.constant(at::ones({2}))));
  const Stack outputs = program_subject(program)
                            ->instantiate(at::kCPU, at::kDouble)
                            ->call({at::ones({2}, at::kDouble)}, {});
  EXPECT_EQ(outputs[0].toTensor().scalar_type(), at::kDouble);
}

}  // namespace
}  // namespace cct::fuzz
