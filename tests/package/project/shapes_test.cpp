#include <ATen/ops/ones.h>
#include <cct/cct.h>
#include <cct/gtest.h>

namespace {

CCT_REGISTER(shapes, registry) {
  registry.op("shapes::cube").real_only().samples([](cct::SampleBuilder& s) {
    s.add("matrix", s.tensor({2, 3}));
  });
}

TEST(Shapes, OnlyTheOutOfPlaceFormulaIsCompliant) {
  const at::Tensor x = at::ones({3}).requires_grad_();
  EXPECT_THAT(cct::check("shapes::cube", x), cct::IsCompliant());
  EXPECT_THAT(cct::check("shapes::cube_in_place", x), testing::Not(cct::IsCompliant()));
}

}  // namespace
