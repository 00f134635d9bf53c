#include <ATen/ops/cdist.h>
#include <ATen/ops/pdist.h>
#include <cct/cct.h>

#include <utility>

#include "families/elementwise.h"
#include "families/faults.h"

namespace cct::opinfo {
namespace {

// Points from the two ranges differ in every coordinate, where each distance is smooth.
constexpr Domain kLeft{.low = -2, .high = -0.3};
constexpr Domain kRight{.low = 0.3, .high = 2};

constexpr const char* kCoincident = "a distance has a kink at zero";

// One order for each kernel.
std::vector<std::pair<std::string, double>> distance_orders() {
  return {{"order_2", 2},     {"order_0", 0}, {"order_1", 1},
          {"order_1_5", 1.5}, {"order_3", 3}, {"order_inf", kInf}};
}

// Three points in the plane that differ in every coordinate.
at::Tensor scattered(SampleBuilder& s) {
  return leaf(s.constant({3, 2}, {.low = -0.3, .high = 0.3}) +
              s.values({3, 2}, {0, 1, 1, -1, -1, 0}));
}

void add_between_sets(Registry& registry) {
  for (const char* name : {"aten::cdist", "aten::_cdist_forward"}) {
    registry.op(name).real_only().samples([](SampleBuilder& s) {
      for (const auto& [sample, p] : distance_orders()) {
        s.add(sample, s.tensor({2, 2}, kLeft), s.tensor({3, 2}, kRight), p, none);
      }
      s.add("batch", s.tensor({2, 1, 2}, kLeft), s.tensor({1, 2, 2}, kRight), 2.0, none);
      s.add("by_product", s.tensor({2, 2}, kLeft), s.tensor({3, 2}, kRight), 2.0, 1);
      s.add("empty", s.tensor({0, 2}), s.tensor({3, 2}), 2.0, none);
      s.add("coincident", s.values({1, 2}, {1, 2}), s.values({2, 2}, {1, 2, 0, 1}), 2.0, none)
          .nonsmooth(kCoincident);
    });
  }
  registry.op("aten::_euclidean_dist").real_only().samples([](SampleBuilder& s) {
    s.add("matrices", s.tensor({2, 2}, kLeft), s.tensor({3, 2}, kRight));
  });
  registry.op("aten::_cdist_backward").real_only().samples([](SampleBuilder& s) {
    for (const auto& [sample, p] : distance_orders()) {
      const at::Tensor x1 = s.tensor({2, 2}, kLeft);
      const at::Tensor x2 = s.tensor({3, 2}, kRight);
      s.add(sample, s.tensor({2, 3}), x1, x2, p, at::cdist(x1, x2, p))
          .nonsmooth(p == kInf ? "it finds the largest difference by equality with cdist" : "");
    }
  });
}

void add_within_a_set(Registry& registry) {
  for (const char* name : {"aten::pdist", "aten::_pdist_forward"}) {
    registry.op(name).real_only().samples([](SampleBuilder& s) {
      for (const auto& [sample, p] : distance_orders()) s.add(sample, scattered(s), p);
      s.add("one_point", s.tensor({1, 2}));
    });
  }
  registry.op("aten::_pdist_backward")
      .real_only()
      .samples([](SampleBuilder& s) {
        for (const auto& [sample, p] : distance_orders()) {
          const at::Tensor points = scattered(s);
          s.add(sample, s.tensor({3}), points, p, at::pdist(points, p))
              .nonsmooth(p == kInf ? "it finds the largest difference by equality with pdist" : "");
        }
      })
      .expect(wrong_gradient("order_2,order_1_5,order_3",
                             "_pdist_backward_backward hides a division by zero with masked_fill, "
                             "so its own derivative is NaN"));
}

void add_between_pairs(Registry& registry) {
  binary(registry, "aten::dist", kLeft, kRight)
      .samples([](SampleBuilder& s) {
        for (const auto& [sample, p] : distance_orders()) {
          s.add(sample, s.tensor({3}, kLeft), s.tensor({3}, kRight), p);
        }
      })
      .expect(complex_gradient_for_real_input("promoted*"))
      .expect(derivative_throws(
          "order_0",
          "its formula negates the undefined tensor that norm_backward returns for p = 0"));
  registry.op("aten::pairwise_distance").samples([](SampleBuilder& s) {
    s.add("rows", s.tensor({2, 3}, kLeft), s.tensor({2, 3}, kRight));
    s.add("keepdim", s.tensor({2, 3}, kLeft), s.tensor({3}, kRight), 1.0, 1e-3, true);
  });
  registry.op("aten::cosine_similarity").real_only().samples([](SampleBuilder& s) {
    s.add("rows", s.tensor({2, 3}, kNonzero), s.tensor({2, 3}, kNonzero));
    s.add("broadcast", s.tensor({3, 2}, kNonzero), s.tensor({3, 1}, kNonzero), 0);
    s.add("zero_vector", s.values({2}, {0, 0}), s.tensor({2}, kNonzero), 0, /*eps=*/0.1)
        .nonsmooth(kCoincident);
  });
}

}  // namespace

CCT_REGISTER(distances, registry) {
  add_between_sets(registry);
  add_within_a_set(registry);
  add_between_pairs(registry);
}

}  // namespace cct::opinfo
