#include "sample/propose.h"

#include <ATen/ATen.h>
#include <absl/strings/str_cat.h>
#include <cct/case_file.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <torch/csrc/autograd/custom_function.h>
#include <torch/library.h>

#include <algorithm>

#include "sample/case_file.h"

namespace cct {
namespace {

using at::Tensor;
using testing::HasSubstr;
using testing::IsEmpty;
using torch::autograd::AutogradContext;
using torch::autograd::variable_list;

// Its backward takes gradients of this rank alone.
struct Picky : torch::autograd::Function<Picky> {
  static Tensor forward(AutogradContext* context, const Tensor& x, int64_t rank) {
    context->saved_data["rank"] = rank;
    return x * 2;
  }
  static variable_list backward(AutogradContext* context, const variable_list& grads) {
    TORCH_CHECK(grads[0].dim() == context->saved_data["rank"].toInt(), "wrong rank");
    return {grads[0] * 2, Tensor()};
  }
};

// The arguments' names give no hint.
TORCH_LIBRARY(guess, library) {
  library.def("lookup(Tensor a, Tensor b, Tensor c) -> Tensor",
              [](const Tensor& a, const Tensor& b, const Tensor& c) {
                TORCH_CHECK(a.dim() == 3, "the table must be a batch");
                TORCH_CHECK(b.scalar_type() == at::kLong, "positions must be integers");
                TORCH_CHECK(b.dim() == 1, "positions must be a vector");
                TORCH_CHECK(c.scalar_type() == at::kBool, "the filter must be boolean");
                return a.index_select(1, b) * c.any();
              });
  library.def("scaled(Tensor a, Tensor b) -> Tensor",
              [](const Tensor& a, const Tensor& b) { return a * b.detach(); });
  library.def("fixed_scale(Tensor a, Tensor b) -> Tensor", [](const Tensor& a, const Tensor& b) {
    TORCH_CHECK(!b.requires_grad(), "b gets no gradient");
    return a * b;
  });
  // Reads `b` as if it had an element for each column of `a`.
  library.def("trusting(Tensor a, Tensor b) -> Tensor", [](const Tensor& a, const Tensor& b) {
    TORCH_CHECK(a.dim() == 2 && b.dim() == 1 && b.scalar_type() == at::kFloat);
    const auto room = static_cast<int64_t>(b.storage().nbytes() / sizeof(float));
    return a + b.as_strided({}, {}, std::min(a.size(1), room) - 1) * 0;
  });
  library.def("vector_backward(Tensor a) -> Tensor",
              [](const Tensor& a) { return Picky::apply(a, 1); });
  library.def("never(Tensor a, int[2] b, str c, bool d=False) -> Tensor",
              [](const Tensor& a, at::IntArrayRef, std::string_view, bool) {
                TORCH_CHECK(a.numel() == 1001, "needs 1001 elements");
                return a * 2;
              });
}

Proposal proposal_for(std::string_view op, const GuessOptions& options = {}) {
  return propose(operator_subject(op), options,
                 [&](size_t guess) { EXPECT_FALSE(options.deaths.contains(guess)); });
}

std::vector<Stack> kept_for(std::string_view op) {
  std::vector<Stack> calls;
  for (const size_t guess : proposal_for(op).kept) {
    calls.push_back(guessed_case(operator_subject(op), guess, 0).sample.args);
  }
  EXPECT_FALSE(calls.empty()) << op;
  return calls;
}

TEST(Propose, FollowsTheOperatorsComplaints) {
  for (const Stack& args : kept_for("guess::lookup")) {
    EXPECT_EQ(args[0].toTensor().dim(), 3);
    EXPECT_TRUE(args[0].toTensor().requires_grad());
    EXPECT_EQ(args[1].toTensor().scalar_type(), at::kLong);
    EXPECT_EQ(args[2].toTensor().scalar_type(), at::kBool);
  }
}

TEST(Propose, FindsDifferentiableCallsOfLibTorchsOperators) {
  for (const char* op : {"aten::conv2d", "aten::batch_norm", "aten::nll_loss", "aten::index_put",
                         "aten::linalg_cholesky", "aten::embedding", "aten::view_as_real",
                         "aten::addmm", "aten::permute", "aten::scatter_reduce.two"}) {
    for (const Stack& args : kept_for(op)) EXPECT_TRUE(args[0].toTensor().requires_grad()) << op;
  }
}

TEST(Propose, KeepsNoGuessThatGivesNan) {
  for (const Stack& args : kept_for("aten::acosh")) {
    EXPECT_TRUE(args[0].toTensor().gt(1).all().item<bool>());
  }
}

TEST(Propose, KeepsGuessesWhoseBackwardThrows) {
  std::set<int64_t> ranks;
  for (const Stack& args : kept_for("guess::vector_backward")) {
    ranks.insert(args[0].toTensor().dim());
    EXPECT_TRUE(args[0].toTensor().requires_grad());
  }
  EXPECT_THAT(ranks, testing::ElementsAre(0, 1, 2, 3, 4, 5));
}

TEST(Propose, AsksForEveryGradientThatTheForwardDoesNotRefuse) {
  for (const Stack& args : kept_for("guess::scaled")) {
    EXPECT_TRUE(args[0].toTensor().requires_grad());
    EXPECT_TRUE(args[1].toTensor().requires_grad());
  }
  for (const Stack& args : kept_for("guess::fixed_scale")) {
    EXPECT_TRUE(args[0].toTensor().requires_grad());
    EXPECT_FALSE(args[1].toTensor().requires_grad());
  }
}

TEST(Propose, KeepsNoGuessThatIsReadPastItsEnd) {
  for (const Stack& args : kept_for("guess::trusting")) {
    EXPECT_GE(args[1].toTensor().numel(), args[0].toTensor().size(1));
  }
}

TEST(Propose, VariesOptionalsFlagsRanksAndListLengths) {
  std::set<std::string> seen;
  for (const Stack& args : kept_for("aten::layer_norm")) {
    seen.insert(absl::StrCat("weight ", args[2].isTensor(), " bias ", args[3].isTensor()));
    seen.insert(absl::StrCat("rank ", args[0].toTensor().dim()));
    seen.insert(absl::StrCat("flag ", args[5].toBool()));
  }
  for (const Stack& args : kept_for("aten::stack")) {
    seen.insert(absl::StrCat("length ", args[0].toListRef().size()));
  }
  EXPECT_THAT(seen, testing::IsSupersetOf({"weight 0 bias 0", "weight 1 bias 1", "flag 0", "flag 1",
                                           "rank 1", "rank 2", "length 1", "length 3"}));
}

TEST(Propose, MakesAGuessFromItsNumberAndTheSeedAlone) {
  const SubjectPtr subject = operator_subject("aten::addmm");
  const auto line = [&](uint64_t seed) { return *encode_case(guessed_case(subject, 4321, seed)); };
  EXPECT_EQ(line(1), line(1));
  EXPECT_NE(line(1), line(2));
  EXPECT_THAT(line(1), HasSubstr("aten::addmm/guess4321"));
}

TEST(Propose, StepsOverFatalGuesses) {
  const std::vector<size_t> kept = proposal_for("aten::sin", {.deaths = {{0, 1}}}).kept;
  EXPECT_THAT(kept, testing::Not(IsEmpty()));
  EXPECT_THAT(kept, testing::Not(testing::Contains(0)));
}

TEST(Propose, GivesUpOnAnOperatorThatAlwaysDies) {
  GuessOptions options;
  std::optional<size_t> met;
  while (true) {
    try {
      const Proposal proposal = propose(operator_subject("aten::sin"), options, [&](size_t guess) {
        met = guess;
        throw std::runtime_error("dies");
      });
      EXPECT_THAT(proposal.reason, HasSubstr("12 crashed or hung"));
      EXPECT_EQ(proposal.fatal, 0);
      break;
    } catch (const std::runtime_error&) {
      options.deaths[met.value_or(0)] = 1;
      ASSERT_LE(options.deaths.size(), kDeathsAllowed);
    }
  }
}

TEST(Propose, ExplainsFailureAndOffersALineThatReads) {
  const Proposal proposal = proposal_for("guess::never");
  EXPECT_THAT(proposal.kept, IsEmpty());
  EXPECT_THAT(proposal.reason, HasSubstr("needs 1001 elements"));
  const Call call = parse_case(case_template(*operator_subject("guess::never")->schema()));
  EXPECT_EQ(call.subject->name(), "guess::never");
  EXPECT_EQ(call.sample.args[1].toIntVector().size(), 2);
}

TEST(Propose, GuessesNoFileName) {
  EXPECT_THAT(proposal_for("aten::from_file").reason, HasSubstr("'filename'"));
}

}  // namespace
}  // namespace cct
