#include <cct/check.h>
#include <cct/stages.h>
#include <torch/csrc/jit/ir/ir.h>
#include <torch/library.h>

#include <cstdlib>
#include <fstream>

#include "support.h"

TORCH_LIBRARY(stages_test, library) {
  library.def("double_gradient(Tensor x) -> Tensor",
              [](const at::Tensor& x) { return cct::ScaleGradient::apply(x, 2); });
}

namespace cct {
namespace {

using torch::jit::Graph;
using torch::jit::Node;
using torch::jit::Value;

at::Tensor chain(const at::Tensor& x, const at::Tensor& y) {
  const at::Tensor sum = x.sin() + y;
  const at::Tensor product = sum * x;
  return product.tanh().sum(0);
}

Stack chain_inputs() { return {input({3, 2}), input({2}, 2)}; }

Node* node_of(Graph& graph, const char* op) {
  for (Node* node : graph.nodes()) {
    if (node->kind() == c10::Symbol::fromQualString(op)) return node;
  }
  TORCH_CHECK(false, "the graph has no ", op);
}

// A stage that puts `extra` between the node `op` and those that read it.
Stage inserting(const char* extra, const char* op, std::string name = "corrupt") {
  return {std::move(name), [=](const std::shared_ptr<Graph>& graph) {
            Value* value = node_of(*graph, op)->output();
            const torch::jit::WithInsertPoint after(value->node()->next());
            Value* changed = graph->insert(c10::Symbol::fromQualString(extra), {value});
            value->replaceAllUsesAfterNodeWith(changed->node(), changed);
          }};
}

const Stage kDoublesAlpha{"corrupt", [](const std::shared_ptr<Graph>& graph) {
                            Node* add = node_of(*graph, "aten::add");
                            const torch::jit::WithInsertPoint before(add);
                            add->replaceInput(2, graph->insertConstant(2));
                          }};

// The built-in pipeline with these in the middle of it.
StageOptions pipeline_with(const std::vector<Stage>& stages) {
  StageOptions options{.stages = "all"};
  options.pipeline.insert(options.pipeline.begin() + 5, stages.begin(), stages.end());
  return options;
}

TEST(Stages, PassesViewsWritesAndLists) {
  const auto model = [](const at::Tensor& x) {
    const at::Tensor sum = x.sin() * x + x.exp();
    sum.select(0, 0).mul_(3);
    return at::cat(sum.split(1)).relu_();
  };
  const Result result = verify_stages(model, {input({2, 3})}, {.stages = "all"});
  EXPECT_THAT(result, Passes());
  EXPECT_THAT(result.reason, HasSubstr("forward only from fusion"));
  EXPECT_THAT(check({.checks = {"stages"}}, "aten::cat", Tensors{input({2}), input({3})}),
              Passes());
}

TEST(Stages, PassesAWriteThroughAViewThatIsFoldedAway) {
  const auto model = [](const at::Tensor& x) {
    at::Tensor base = x.clone();
    base.expand(x.sizes()).sin_();
    return base;
  };
  const Result result = verify_stages(model, {input({1, 3})}, {.stages = "all"});
  EXPECT_THAT(result, Passes());
  EXPECT_THAT(result.reason, HasSubstr("remove_mutation removed sin_3"));
}

TEST(Stages, PassesAValueThatAPassFindsToBeConstant) {
  const auto model = [](const at::Tensor& x) { return x.clone().fill_(2).neg() * x; };
  EXPECT_THAT(verify_stages(model, {input({3})}, {.stages = "all"}), Passes());
}

// The value that is left has the gradients of both, and that is no fault.
TEST(Stages, ListsWhatEachStageRemoved) {
  const auto model = [](const at::Tensor& x) {
    const at::Tensor first = x.sin();
    const at::Tensor second = x.sin();
    return first * x + second.exp();
  };
  const Result result = verify_stages(model, {input({2, 3})}, {.stages = "all"});
  EXPECT_THAT(result, Passes());
  EXPECT_THAT(result.reason, HasSubstr("cse removed sin_2"));
}

TEST(Stages, PassesANodeThatIsFoldedIntoItsProducer) {
  const auto model = [](const at::Tensor& x) { return (x * 2 * 3).sin(); };
  const Stage folding{"fold", [](const std::shared_ptr<Graph>& graph) {
                        Node* first = node_of(*graph, "aten::mul");
                        Node* second = first->output()->uses().at(0).user;
                        const torch::jit::WithInsertPoint before(first);
                        first->replaceInput(1, graph->insertConstant(at::full({}, 6.0)));
                        second->output()->replaceAllUsesWith(first->output());
                        second->destroy();
                      }};
  EXPECT_THAT(verify_stages(model, {input({4})}, pipeline_with({folding})), Passes());
}

TEST(Stages, NamesTheCorruptedNodeAndThoseThatOnlyInherit) {
  const Result result = verify_stages(&chain, chain_inputs(), pipeline_with({kDoublesAlpha}));
  ASSERT_THAT(found(result), ElementsAre("wrong_node add_2", "value_mismatch output",
                                         "value_mismatch grad(arg0)", "value_mismatch grad(arg1)"));
  for (const Finding& finding : result.findings) EXPECT_EQ(finding.phase, "corrupt");
  const Finding& wrong = result.findings[0];
  EXPECT_EQ(wrong.node, "aten::add");
  EXPECT_THAT(wrong.frames.at(0).source, HasSubstr("sum = x.sin() + y"));
  const std::string text = to_string(result);
  EXPECT_THAT(text, HasSubstr("add_2 = aten::add(sin_1, arg1, 2) is wrong on golden inputs"));
  EXPECT_THAT(text, HasSubstr("In the trace: add_2 = aten::add(sin_1, arg1, 1)."));
  EXPECT_THAT(text, HasSubstr("It reads sin_1 (float32 [3, 2]) and arg1 (float32 [2])."));
  EXPECT_THAT(text, HasSubstr("mul_3 only inherits an error"));
  EXPECT_THAT(text, HasSubstr("sum_5 only inherits an error"));
}

TEST(Stages, BlamesANodeThatAPassAddedAndNotItsReader) {
  for (const char* op : {"aten::mul", "aten::sum"}) {
    const Result result =
        verify_stages(&chain, chain_inputs(), pipeline_with({inserting("aten::neg", op)}));
    EXPECT_EQ(result.findings.at(0).node, "aten::neg");
    EXPECT_EQ(result.findings.at(1).rule, "value_mismatch");
  }
}

TEST(Stages, FindsASecondWrongNodeBehindTheFirst) {
  StageOptions options =
      pipeline_with({kDoublesAlpha, inserting("aten::neg", "aten::tanh", "late")});
  Result result = verify_stages(&chain, chain_inputs(), options);
  EXPECT_EQ(found(result).back(), "wrong_node tanh_4");
  EXPECT_EQ(result.findings.back().phase, "late");

  options.stop_at_first = true;
  result = verify_stages(&chain, chain_inputs(), options);
  EXPECT_THAT(found(result), ElementsAre("wrong_node add_2"));
  EXPECT_THAT(to_string(result), HasSubstr("not reached: "));
}

TEST(Stages, FindsTheNodeWhoseBackwardIsWrong) {
  for (const char* op : {"stages_test::double_gradient", "aten::detach"}) {
    StageOptions options = pipeline_with({inserting(op, "aten::mul")});
    const Result result = verify_stages(&chain, chain_inputs(), options);
    ASSERT_EQ(found(result).at(0), "wrong_node grad(mul_3)") << result;
    EXPECT_EQ(result.findings[0].node, op);
    EXPECT_NE(result.findings.at(1).rule, "wrong_node") << result;
    EXPECT_THAT(to_string(result), HasSubstr("grad(add_2) only inherits"));
    options.gradients = false;
    EXPECT_THAT(verify_stages(&chain, chain_inputs(), options), Passes());
  }
}

TEST(Stages, FindsAnErrorThatNoOutputShows) {
  const auto model = [](const at::Tensor& x) { return x.sin().abs(); };
  StageOptions options =
      pipeline_with({{"flip", [](const std::shared_ptr<Graph>& graph) {
                        Node* sin = node_of(*graph, "aten::sin");
                        const torch::jit::WithInsertPoint before(sin);
                        sin->replaceInput(0, graph->insert(c10::aten::neg, {sin->input()}));
                      }}});
  options.gradients = false;
  EXPECT_THAT(found(verify_stages(model, {input({4})}, options)), ElementsAre("wrong_node sin_1"));
  options.intermediates = false;
  EXPECT_THAT(verify_stages(model, {input({4})}, options), Passes());
}

TEST(Stages, PinsTheRoundingOfHalvesToFusionAndToThatNode) {
  const auto model = [](const at::Tensor& x) { return ((x * 0.5).round() + 1).exp(); };
  const Result result = check({.checks = {"stages"}, .settings = {{"stages", "all"}}}, model,
                              values({5, 2}).requires_grad_());
  ASSERT_THAT(found(result), ElementsAre("wrong_node round_2", "value_mismatch output"));
  EXPECT_EQ(result.findings[0].phase, "fusion");
  EXPECT_EQ(result.findings[0].node, "aten::round");
  EXPECT_THAT(result.findings[0].message, HasSubstr("3, expected 2"));
  EXPECT_THAT(to_string(result), HasSubstr("exp_4 only inherits"));
}

// TorchScript replaces `eq_` with `eq`, which returns booleans.
TEST(Stages, BlamesTheFirstOfSeveralRewrittenNodes) {
  const auto model = [](const at::Tensor& x) { return x.sin().eq_(0).triu_(); };
  const Result result = verify_stages(model, {at::ones({2, 2})}, {.stages = "remove_mutation"});
  ASSERT_THAT(found(result), ElementsAre("wrong_node eq_2", "dtype_mismatch output"));
  EXPECT_EQ(result.findings[0].node, "aten::eq");
}

TEST(Stages, AThrowNamesItsStageAndNode) {
  const Stage throwing{"broken", [](const auto& /*graph*/) { TORCH_CHECK(false, "oops"); }};
  const Result in_pass = verify_stages(&chain, chain_inputs(), pipeline_with({throwing}));
  ASSERT_EQ(in_pass.findings.size(), 1);
  EXPECT_EQ(in_pass.findings[0].phase, "broken");
  EXPECT_THAT(in_pass.findings[0].message, HasSubstr("oops"));

  const Result in_graph = verify_stages(&chain, chain_inputs(),
                                        pipeline_with({inserting("aten::inverse", "aten::mul")}));
  EXPECT_EQ(in_graph.findings.at(0).rule, "throws_when_compiled");
  EXPECT_EQ(in_graph.findings.at(0).node, "aten::inverse");
}

TEST(Stages, AreChosenByListOrEnvironment) {
  StageOptions options = pipeline_with({kDoublesAlpha});
  const auto run = [&](const std::string& stages) {
    options.stages = stages;
    return verify_stages(&chain, chain_inputs(), options);
  };
  EXPECT_THAT(run(" Trace , CSE "), Passes());
  const Result late = run("cse,peephole");
  EXPECT_EQ(late.findings.at(0).phase, "peephole");
  EXPECT_THAT(to_string(late), HasSubstr("as likely to be the cause: corrupt."));
  EXPECT_THAT(error_of([&] { run("cse,fuson"); }), HasSubstr("Did you mean 'fusion'?"));
  EXPECT_THAT(error_of([&] { run(" , "); }), HasSubstr("names no stage"));

  setenv("CCT_STAGES", "cse", /*overwrite=*/1);
  EXPECT_THAT(run(""), Passes());
  EXPECT_THAT(run("ALL"), Not(Passes()));
  unsetenv("CCT_STAGES");
  EXPECT_THAT(run(""), Not(Passes()));
}

TEST(Stages, UsersRegisterTheirOwn) {
  static int runs = 0;
  static const bool registered =
      register_stage({"counting", [](const auto& /*graph*/) { ++runs; }}, "cse");
  const int before = runs;
  EXPECT_THAT(
      check({.checks = {"stages"}, .settings = {{"stages", "counting"}}}, "aten::sin", input({2})),
      Passes());
  EXPECT_TRUE(registered && runs == before + 1);
  EXPECT_THAT(error_of([] { register_stage({"cse", kDoublesAlpha.pass}); }), HasSubstr("is taken"));
  EXPECT_THAT(error_of([] { register_stage({"My Pass", kDoublesAlpha.pass}); }),
              HasSubstr("lowercase"));
}

at::Tensor saved_tensor(const std::string& file, const std::string& name) {
  for (const NamedTensor& item : load_tensors(file)) {
    if (item.name == name) return item.tensor;
  }
  TORCH_CHECK(false, file, " has no ", name);
}

TEST(Stages, SavesGoldensAndMismatches) {
  const ScratchDirectory scratch;
  StageOptions options = pipeline_with({kDoublesAlpha});
  options.save_to = scratch / "saved";
  const Stack inputs = chain_inputs();
  verify_stages(&chain, inputs, options);
  const at::Tensor sine = inputs[0].toTensor().sin();
  const std::string stem = scratch / "saved/callable.float32.";
  EXPECT_TRUE(saved_tensor(stem + "goldens.pt", "add_2").equal(sine + inputs[1].toTensor()));
  EXPECT_EQ(saved_tensor(stem + "goldens.pt", "grad(add_2)").sizes(), sine.sizes());
  EXPECT_TRUE(saved_tensor(stem + "corrupt.pt", "add_2").allclose(sine + 2 * inputs[1].toTensor()));
  EXPECT_FALSE(std::filesystem::exists(stem + "cse.pt"));
}

TEST(TensorFile, OpensFormatOneAndRefusesTheRest) {
  EXPECT_TRUE(saved_tensor("tensors_v1.pt", "grad(x)").equal(values({1.5, -2})));
  EXPECT_THAT(error_of([] { load_tensors("tensors_v2.pt"); }),
              HasSubstr("tensors_v2.pt: has format 2"));
  EXPECT_THAT(error_of([] { load_tensors("CMakeLists.txt"); }),
              HasSubstr("CMakeLists.txt: not a file of tensors"));
  EXPECT_THAT(error_of([] { load_tensors("absent.pt"); }), HasSubstr("absent.pt: cannot open"));
}

}  // namespace
}  // namespace cct
