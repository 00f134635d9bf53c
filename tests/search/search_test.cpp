#include "search/search.h"

#include <ATen/ATen.h>
#include <absl/strings/str_cat.h>
#include <cct/case_file.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <torch/csrc/autograd/custom_function.h>
#include <torch/library.h>

#include "base/refusal.h"
#include "sample/case_template.h"

namespace cct::search {
namespace {

using at::Tensor;
using testing::Contains;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::IsSupersetOf;
using testing::Not;
using torch::autograd::AutogradContext;
using torch::autograd::variable_list;

// Its backward takes vectors alone.
struct Picky : torch::autograd::Function<Picky> {
  static Tensor forward(AutogradContext* /*context*/, const Tensor& x) { return x * 2; }
  static variable_list backward(AutogradContext* /*context*/, const variable_list& grads) {
    TORCH_CHECK(grads[0].dim() == 1, "wrong rank");
    return {grads[0] * 2};
  }
};

// Adds `b` to each row of `a`, and trusts it to be as long.
Tensor add_rows(const Tensor& a, const Tensor& b) {
  TORCH_CHECK(a.dim() == 2 && b.dim() == 1 && a.size(1) == 5 && b.numel() > 0, "a must be [N, 5]");
  Tensor sum = a.detach().clone(at::MemoryFormat::Contiguous);
  const Tensor row = b.contiguous();
  for (int64_t i = 0; i < sum.numel(); ++i) {
    sum.data_ptr<float>()[i] += row.const_data_ptr<float>()[i % 5];
  }
  return sum;
}

// A kernel that dispatches the same calls for every mode.
Tensor quiet_mode(const Tensor& x, int64_t mode) { return x * (mode == 91 ? 3 : 2); }

Tensor filter(const Tensor& signal, const Tensor& taps, const Tensor& gains,
              std::string_view edge) {
  TORCH_CHECK(signal.dim() == 3, "expected a 3D signal");
  TORCH_CHECK(taps.dim() == 2 && taps.size(1) == 11, "taps should have shape [C, 11]");
  TORCH_CHECK(taps.size(0) == signal.size(1), "there are ", signal.size(1), " channels, and ",
              taps.size(0), " filters");
  TORCH_CHECK(gains.numel() == 7 * taps.size(0), "gains: got ", gains.numel(), " values, expected ",
              7 * taps.size(0));
  TORCH_CHECK(gains.scalar_type() == at::kDouble, "gains must be float64");
  TORCH_CHECK(edge == "wrap-around" || edge == "hush", "edge is one of wrap-around, hush");
  return signal * taps.sum() * (edge == "hush" ? gains.sum() : gains.mean());
}

// The arguments' names give no hint, but for those of `filter`.
TORCH_LIBRARY(guess, library) {
  library.def("lookup(Tensor a, Tensor b, Tensor c) -> Tensor",
              [](const Tensor& a, const Tensor& b, const Tensor& c) {
                TORCH_CHECK(a.dim() == 3, "the table must be a batch");
                TORCH_CHECK(b.scalar_type() == at::kLong, "positions must be integers");
                TORCH_CHECK(b.dim() == 1, "positions must be a vector");
                TORCH_CHECK(c.scalar_type() == at::kBool, "the filter must be boolean");
                return a.index_select(1, b) * c.any();
              });
  library.def("filter(Tensor signal, Tensor taps, Tensor gains, str edge) -> Tensor", filter);
  library.def("scaled(Tensor a, Tensor b) -> Tensor",
              [](const Tensor& a, const Tensor& b) { return a * b.detach(); });
  library.def("fixed_scale(Tensor a, Tensor b) -> Tensor", [](const Tensor& a, const Tensor& b) {
    TORCH_CHECK(!b.requires_grad(), "b gets no gradient");
    return a * b;
  });
  library.def("add_rows(Tensor a, Tensor b) -> Tensor", add_rows);
  library.def("spans(Tensor a, Tensor b) -> Tensor", [](const Tensor& a, const Tensor& b) {
    TORCH_CHECK(a.dim() == 1 && b.dim() == 1 && b.scalar_type() == at::kLong,
                "b must be 1-D int64");
    return a.sum() * b.diff();
  });
  library.def("quiet_mode(Tensor x, int mode=0) -> Tensor", quiet_mode);
  library.def("vector_backward(Tensor a) -> Tensor",
              [](const Tensor& a) { return Picky::apply(a); });
  library.def("never(Tensor a, int[2] b, str c, bool d=False) -> Tensor",
              [](const Tensor& a, at::IntArrayRef, std::string_view, bool) {
                TORCH_CHECK(a.numel() == 1001, "needs more elements");
                return a * 2;
              });
}

constexpr SearchOptions kOnlyGetIn{.seconds = 0};

Found search(std::string_view op, const SearchOptions& options = {}) {
  const Origins origins(operator_subject(op));
  return find_samples(origins, {}, options, [&](const std::string& name, Trial trial) {
    const auto outcome =
        catching([&] { return run_trial(origins.case_named(name, 0), trial, ""); });
    return outcome.value_or(Outcome{.complaint = "no such tensors"});
  });
}

std::vector<Stack> calls_of(std::string_view op, const SearchOptions& options = {}) {
  const Origins origins(operator_subject(op));
  std::vector<Stack> calls;
  for (const std::string& name : search(op, options).samples) {
    calls.push_back(origins.case_named(name, 0).sample.args);
  }
  EXPECT_THAT(calls, Not(IsEmpty())) << op;
  return calls;
}

TEST(GettingIn, FollowsTheOperatorsComplaints) {
  const Stack args = calls_of("guess::lookup", kOnlyGetIn).at(0);
  EXPECT_TRUE(args[0].toTensor().requires_grad());
  EXPECT_GT(args[0].toTensor().numel(), 1);
}

TEST(GettingIn, LearnsSizesDtypesAndChoicesFromThem) {
  std::set<std::string> edges;
  for (const Stack& args : calls_of("guess::filter")) edges.insert(args[3].toStringRef());
  EXPECT_THAT(edges, testing::ElementsAre("hush", "wrap-around"));
}

TEST(GettingIn, FindsDifferentiableCallsOfLibTorchsOperators) {
  for (const char* op : {"aten::conv2d", "aten::batch_norm", "aten::nll_loss", "aten::index_put",
                         "aten::linalg_cholesky", "aten::embedding", "aten::view_as_real",
                         "aten::addmm", "aten::permute", "aten::scatter_reduce.two", "aten::acosh",
                         "aten::embedding_bag", "aten::grid_sampler", "aten::ctc_loss.Tensor"}) {
    EXPECT_TRUE(calls_of(op, kOnlyGetIn).at(0)[0].toTensor().requires_grad()) << op;
  }
}

TEST(GettingIn, AsksForEveryGradientThatTheForwardDoesNotRefuse) {
  const Stack scaled = calls_of("guess::scaled", kOnlyGetIn).at(0);
  EXPECT_TRUE(scaled[0].toTensor().requires_grad() && scaled[1].toTensor().requires_grad());
  const Stack fixed = calls_of("guess::fixed_scale", kOnlyGetIn).at(0);
  EXPECT_TRUE(fixed[0].toTensor().requires_grad() && !fixed[1].toTensor().requires_grad());
}

TEST(GettingIn, GivesUnnamedIntegersValuesThatAreValidAsOffsets) {
  const Stack args = calls_of("guess::spans", kOnlyGetIn).at(0);
  const Tensor offsets = args[1].toTensor();
  EXPECT_TRUE(offsets.diff().ge(0).all().item<bool>());
  EXPECT_EQ(offsets[0].item<int64_t>(), 0);
  EXPECT_EQ(offsets[-1].item<int64_t>(), args[0].toTensor().size(0));
}

TEST(GettingIn, ExplainsFailureAndOffersALineThatReads) {
  const Found found = search("guess::never");
  EXPECT_THAT(found.samples, IsEmpty());
  EXPECT_THAT(found.reason, HasSubstr("needs more elements"));
  const Call call = parse_case(case_template(*operator_subject("guess::never")->schema()));
  EXPECT_EQ(call.subject->name(), "guess::never");
  EXPECT_EQ(call.sample.args[1].toIntVector().size(), 2);
}

TEST(GettingIn, GuessesNoFileName) {
  EXPECT_THAT(search("aten::from_file").reason, HasSubstr("'filename'"));
}

TEST(GettingIn, GivesUpOnAnOperatorThatAlwaysDies) {
  size_t deaths = 0;
  const Found found = find_samples(Origins(operator_subject("aten::sin")), {}, {},
                                   [&](const std::string& /*name*/, Trial /*trial*/) {
                                     ++deaths;
                                     return Outcome{.complaint = "it died", .death = "it died"};
                                   });
  EXPECT_THAT(found.reason, HasSubstr("crashed or hung"));
  EXPECT_TRUE(found.fault);
  EXPECT_LT(deaths, 100);
}

TEST(GettingAround, KeepsNoGuessThatIsReadPastItsEndOrOnlyInPart) {
  for (const Stack& args : calls_of("guess::add_rows")) EXPECT_EQ(args[1].toTensor().numel(), 5);
}

TEST(GettingAround, KeepsOffsetsThatCoverTheirData) {
  for (const Stack& args : calls_of("guess::spans")) {
    const Tensor offsets = args[1].toTensor();
    ASSERT_GT(offsets.numel(), 0);
    EXPECT_EQ(offsets[-1].item<int64_t>(), args[0].toTensor().size(0));
  }
}

TEST(GettingAround, KeepsNoGuessThatItTakesOnlyByAccident) {
  for (const Stack& args : calls_of("guess::scaled")) {
    EXPECT_TRUE(args[0].toTensor().is_floating_point());
    EXPECT_TRUE(args[0].toTensor().isfinite().all().item<bool>());
  }
}

TEST(GettingAround, KeepsGuessesWhoseBackwardThrows) {
  std::set<int64_t> ranks;
  for (const Stack& args : calls_of("guess::vector_backward")) {
    if (args[0].toTensor().requires_grad()) ranks.insert(args[0].toTensor().dim());
  }
  EXPECT_THAT(ranks, IsSupersetOf({0, 1, 2, 3, 4, 5}));
}

TEST(GettingAround, KeepsEachTraitOfAKernelThatShowsNoBranch) {
  const std::vector<std::string> samples = search("guess::quiet_mode").samples;
  EXPECT_THAT(samples, IsSupersetOf({"guess", "guess+mode=91", "guess+x=float16", "guess+x=0x4",
                                     "guess+x=some_zeros", "guess+x=3x17", "guess+x=3x1025"}));
  EXPECT_THAT(samples, Not(Contains("guess+mode=90")));
  EXPECT_EQ(search("guess::quiet_mode").samples, samples);
}

TEST(GettingAround, VariesOptionalsFlagsAndListLengths) {
  std::set<std::string> seen;
  for (const Stack& args : calls_of("aten::layer_norm")) {
    seen.insert(absl::StrCat("weight ", args[2].isTensor(), " bias ", args[3].isTensor()));
    seen.insert(absl::StrCat("flag ", args[5].toBool()));
  }
  for (const Stack& args : calls_of("aten::stack")) {
    seen.insert(absl::StrCat("length ", args[0].toListRef().size()));
  }
  EXPECT_THAT(seen, IsSupersetOf({"weight 0 bias 0", "weight 1 bias 0", "weight 0 bias 1", "flag 0",
                                  "flag 1", "length 1", "length 3"}));
}

}  // namespace
}  // namespace cct::search
