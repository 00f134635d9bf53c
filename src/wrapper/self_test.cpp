#include "wrapper/self_test.h"

#include <ATen/ATen.h>
#include <ATen/TensorSubclassLikeUtils.h>

#include "base/text.h"
#include "intercept/router.h"
#include "wrapper/rules.h"
#include "wrapper/tensor.h"

namespace cct {
namespace {

void require(bool holds, std::string_view what) {
  TORCH_CHECK(holds, "cct's self-test failed on LibTorch ", torch_version(),
              ", so its verdicts could not be trusted: ", what);
}

bool is_seen(Referee& referee, std::string_view rule, const std::function<void()>& breach) {
  bool threw = false;
  try {
    breach();
  } catch (const c10::Error&) {
    threw = true;
  }
  const std::vector<Violation> seen = referee.take_violations();
  return seen.size() == 1 && seen.front().rule == rule && seen.front().fatal == threw;
}

}  // namespace

void run_self_test(Referee& referee) {
  referee.begin({});
  const RouterScope router(Routing::Wrappers);
  const at::Tensor plain = at::ones({1});
  const at::Tensor wrapped = wrap(at::ones({1}));
  require(at::isTensorSubclassLike(wrapped), "a wrapper does not count as a subclass");
  require(as_wrapper(wrapped.clone()) != nullptr, "a call on a wrapper is not intercepted");
  require(is_seen(referee, rules::kInplaceIntoPlain, [&] { plain.copy_(wrapped); }),
          "a write into a plain tensor is not seen");
  require(is_seen(referee, rules::kItem, [&] { wrapped.item(); }), "item is not seen");
  require(is_seen(referee, rules::kDataPtr, [&] { wrapped.const_data_ptr(); }),
          "data_ptr is not seen");

  const RouterScope mode(Routing::Mode);
  require(as_wrapper(at::ones({1})) != nullptr, "a factory's result is not wrapped");
}

}  // namespace cct
