#include "search/sketch_name.h"

#include <cct/case_file.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "sample/case_file.h"
#include "search/mutations.h"
#include "search/origins.h"
#include "search/values.h"

namespace cct::search {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;

std::string line_of(const Origins& origins, const Sketch& sketch, uint64_t seed = 0) {
  const auto line = catching([&] {
    return require(encode_case(
        {.subject = origins.subject(), .sample = {.args = arguments_of(sketch, seed)}}));
  });
  return line.value_or("no such tensors");
}

TEST(SketchName, SaysHowAGuessDiffersFromTheLikeliest) {
  const Origins origins(operator_subject("aten::add.Tensor"));
  const Stack args =
      origins
          .case_named("guess+self=2x3x4x5:float16:channels_last+other=scalar:constant+alpha=-inf",
                      0)
          .sample.args;
  const at::Tensor self = args[0].toTensor();
  EXPECT_THAT(self.sizes(), ElementsAre(2, 3, 4, 5));
  EXPECT_EQ(self.scalar_type(), at::kHalf);
  EXPECT_TRUE(self.is_contiguous(at::MemoryFormat::ChannelsLast) && self.requires_grad());
  EXPECT_TRUE(args[1].toTensor().dim() == 0 && !args[1].toTensor().requires_grad());
  EXPECT_EQ(args[2].toDouble(), -INFINITY);
}

TEST(SketchName, MeansTheSameCallAfterAnyChanges) {
  for (const char* op : {"aten::conv2d", "aten::index_put", "aten::embedding_bag", "aten::cat",
                         "aten::sum.dim_IntList", "aten::pad", "aten::_foreach_add.ScalarList"}) {
    const Origins origins(operator_subject(op));
    Dice dice(1);
    for (const Aim aim : {Aim::GetIn, Aim::GetAround}) {
      const std::vector<Axis> axes = axes_of(*origins.likeliest(), aim);
      Sketch sketch;
      for (int step = 0; step < 200; ++step) {
        if (step % 10 == 0) sketch = *origins.likeliest();
        sketch = mutated(sketch, dice.pick(axes), dice);
        const std::string name = origins.name_of(sketch);
        ASSERT_EQ(shell_quote(name), name);
        ASSERT_EQ(origins.name_of(origins.sketch_named(name)), name);
        if (sketch.elements() > 200) continue;
        ASSERT_EQ(line_of(origins, origins.sketch_named(name)), line_of(origins, sketch)) << name;
      }
    }
  }
}

TEST(SketchName, TheSeedGivesTheValues) {
  const Origins origins(operator_subject("aten::addmm"));
  EXPECT_EQ(line_of(origins, *origins.likeliest(), 1), line_of(origins, *origins.likeliest(), 1));
  EXPECT_NE(line_of(origins, *origins.likeliest(), 1), line_of(origins, *origins.likeliest(), 2));
}

TEST(SketchName, AMistakeIsRefusedWithItsCause) {
  const Origins origins(operator_subject("aten::stack"));
  const std::vector<std::pair<const char*, const char*>> mistakes = {
      {"guess+axis=1", "no argument 'axis'"},
      {"guess+dim=one", "'one' is no whole number"},
      {"guess+dim=1:2", "no list"},
      {"guess+tensors.2=4", "no such element"},
      {"guess+tensors=100000", "too long"},
      {"guess+tensors.0=flaot32", "Did you mean 'float32'"},
      {"guess+tensors.0=@1", "no earlier tensor"},
      {"guess+tensors.0=99999999999x99999999999", "more than"},
      {"guess-0123abcd+dim=1", "--cases or --corpus"}};
  for (const auto& mistake : mistakes) {
    EXPECT_THAT([&] { origins.sketch_named(mistake.first); },
                ThrowsMessage<std::invalid_argument>(HasSubstr(mistake.second)));
  }
}

TEST(SketchName, ARealCallsOffsetsGoOnCoveringItsData) {
  const auto [subject, sample] = parse_case(R"({"op": "aten::segment_reduce", "args": [
      {"tensor": {"dtype": "float32", "values": [1, 2, 3, 4, 5]}}, "sum"],
      "kwargs": {"offsets": {"tensor": {"dtype": "int64", "values": [0, 4, 5]}}}})");
  Origins origins(subject);
  const Sketch real = origins.add({.name = "real", .subject = subject, .sample = sample});
  EXPECT_TRUE(arguments_of(real, 0)[4].toTensor().equal(integers({3}, {0, 4, 5})));
  const Stack args =
      arguments_of(edited(real, [](Sketch& each) { each.tensor(0).sizes = {8}; }), 0);
  EXPECT_TRUE(args[0].toTensor().to(at::kLong).equal(integers({8}, {1, 2, 3, 4, 5, 1, 2, 3})));
  EXPECT_TRUE(args[4].toTensor().equal(integers({3}, {0, 4, 8})));
}

}  // namespace
}  // namespace cct::search
