#include <ATen/ATen.h>
#include <absl/strings/str_cat.h>
#include <cct/record.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <torch/csrc/autograd/autograd.h>
#include <unistd.h>

#include <thread>

#include "exec/autocast.h"
#include "exec/execution.h"
#include "sample/case_file.h"

namespace cct {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Pair;

class Record : public testing::Test {
 protected:
  void TearDown() override { std::filesystem::remove(path); }

  std::vector<Case> cases() const {
    const CaseList list = read_case_files({path});
    EXPECT_THAT(list.errors, testing::IsEmpty());
    std::vector<Case> decoded;
    decoded.reserve(list.records.size());
    for (const CaseRecord& line : list.records) decoded.push_back(decode_case(line, 0).value());
    return decoded;
  }

  std::vector<std::string> names() const {
    std::vector<std::string> found;
    for (const Case& each : cases()) found.push_back(each.name);
    return found;
  }

  std::string path = absl::StrCat(testing::TempDir(), "cct_record_", getpid(), ".jsonl");
  at::Tensor x = at::arange(6.0).view({2, 3});
};

TEST_F(Record, WritesTheOutermostCallsOfItsScope) {
  {
    const auto recording = record(path);
    at::linear(x, x).sin();
  }
  x.cos();
  EXPECT_THAT(names(), ElementsAre("aten::linear/0", "aten::sin/0"));
  EXPECT_TRUE(cases()[1].sample.args[0].toTensor().equal(at::linear(x, x)));
}

TEST_F(Record, WritesACallAsAutocastHasCastIt) {
  const at::Tensor square = x.mm(x.t());
  {
    const auto recording = record(path, {.operators = "aten::mm,aten::linalg_pinv"});
    const AutocastScope autocast(c10::kCPU, at::kBFloat16);
    square.mm(square);
    at::linalg_pinv(x);  // It has no rule, and the product within it has.
  }
  ASSERT_EQ(cases().size(), 2);
  EXPECT_EQ(cases()[0].dtype, at::kBFloat16);
  EXPECT_EQ(cases()[0].sample.autocast, std::nullopt);
  const Case inverse = cases()[1];
  Execution again(*inverse.subject, inverse.sample, {});
  EXPECT_EQ(again.call(again.fresh_inputs()).outputs()[0].scalar_type(), at::kBFloat16);
}

TEST_F(Record, WritesTheBackwardPassWithoutChangingIt) {
  x.requires_grad_();
  const at::Tensor ones = at::ones_like(x);
  const auto recording = record(path);
  const at::Tensor gradient = torch::autograd::grad({x.tanh()}, {x}, {ones})[0];
  EXPECT_EQ(recording.summary().written, 2);
  EXPECT_TRUE(gradient.allclose(1 - x.tanh().square(), 0, 1e-6));
  EXPECT_TRUE(cases()[0].sample.args[0].toTensor().requires_grad());
  EXPECT_EQ(cases()[1].name, "aten::tanh_backward/0");
}

TEST_F(Record, KeepsOneCallForEachSignature) {
  const at::Tensor other_values = x * 1.1;
  const at::Tensor other_strides = x.t().contiguous().t();
  RecordSummary summary;
  {
    const auto recording = record(path);
    x.softmax(0);
    other_values.softmax(0);
    x.softmax(1);
    other_strides.softmax(0);
    x.mul(0.123);
    x.mul(0.124);
    summary = recording.summary();
  }
  EXPECT_EQ(summary.duplicates, 2);
  EXPECT_THAT(names(), ElementsAre("aten::softmax.int/0", "aten::softmax.int/1",
                                   "aten::softmax.int/2", "aten::mul.Scalar/0"));
}

TEST_F(Record, KeepsACallOfTheSameSizesWhoseValuesAreOfAnotherKind) {
  const Tensors inputs = {x, x * 1.1, -x, x * 100};
  {
    const auto recording = record(path);
    for (const at::Tensor& each : inputs) each.abs();
  }
  EXPECT_THAT(names(), ElementsAre("aten::abs/0", "aten::abs/1", "aten::abs/2"));
}

TEST_F(Record, SeesTheCallsOfAThreadThatIsIncluded) {
  {
    const auto recording = record(path);
    std::thread([&] {
      const auto included = recording.include_this_thread();
      x.sin();
    }).join();
  }
  EXPECT_THAT(names(), ElementsAre("aten::sin/0"));
}

TEST_F(Record, ScalesALargeCallDownWithItsIndices) {
  const at::Tensor table = at::ones({64, 2});
  const at::Tensor rows = at::tensor({63, 1}, at::kLong);
  {
    const auto recording = record(path, {.max_elements = 20});
    table.index_select(0, rows);
  }
  const Case scaled = cases().at(0);
  EXPECT_TRUE(scaled.name == "aten::index_select/0+scaled" && scaled.speculative);
  EXPECT_EQ(scaled.sample.args[0].toTensor().sizes(), (Ints{8, 2}));
  EXPECT_EQ(scaled.sample.args[2].toTensor().max().item<int64_t>(), 7);
}

TEST_F(Record, WritesAnArgumentAsItWasBeforeTheCall) {
  {
    const auto recording = record(path);
    x.zero_();
  }
  EXPECT_EQ(cases()[0].sample.args[0].toTensor().sum().item<float>(), 15);
}

TEST_F(Record, LooksThroughTheOperatorsThatItLeavesOut) {
  {
    const auto recording = record(path, {.operators = "aten::mm"});
    at::linear(x, x);
  }
  EXPECT_THAT(names(), ElementsAre("aten::mm/0"));
}

TEST_F(Record, CopiesASmallViewOutOfALargeStorage) {
  const at::Tensor batch = at::arange(100.0).slice(0, 90, 93);
  {
    const auto recording = record(path, {.max_elements = 10});
    batch.sin();
  }
  const at::Tensor copy = cases()[0].sample.args[0].toTensor();
  EXPECT_TRUE(copy.equal(batch));
  EXPECT_EQ(copy.storage().nbytes(), batch.nbytes());
}

TEST_F(Record, CountsWhatItCannotWrite) {
  const at::Tensor large = at::ones({2, 2, 3});  // No dimension can be cut.
  const at::Tensor meta = at::ones({1}, at::kMeta);
  const auto recording = record(path, {.max_elements = 10});
  large.sin();
  large.sin();
  meta.sin();
  EXPECT_THROW(x.mm(x.select(0, 0)), c10::Error);
  const RecordSummary summary = recording.summary();
  EXPECT_THAT(summary.skipped, Contains(Pair(HasSubstr("aten::sin: more than max_elements"), 2)));
  EXPECT_THAT(summary.skipped, Contains(Pair(HasSubstr("a meta tensor has no values"), 1)));
  EXPECT_THAT(summary.skipped, Contains(Pair("aten::mm: the call threw", 1)));
}

TEST_F(Record, RefusesAPathThatItCannotWrite) {
  EXPECT_THROW(static_cast<void>(record(path + "/absent/calls.jsonl")), c10::Error);
}

}  // namespace
}  // namespace cct
