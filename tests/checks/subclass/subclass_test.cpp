// A wrapper TensorImpl in C++. tests/python/test_subclass.py has a fault for every rule.
#include <cct/subclass.h>
#include <torch/library.h>

#include "checks/helpers.h"

namespace cct::test {
namespace {

constexpr c10::DispatchKey kHolderKey = c10::DispatchKey::Fake;

struct Holder final : c10::TensorImpl {
  explicit Holder(Tensor tensor)
      : TensorImpl(c10::Storage(tensor.storage()), tensor.key_set().add(kHolderKey),
                   tensor.dtype()),
        held(tensor.detach()) {
    set_sizes_and_strides(held.sizes(), held.strides(), held.storage_offset());
  }

  c10::intrusive_ptr<TensorImpl> shallow_copy_and_detach(const c10::VariableVersion& version,
                                                         bool /*allow_changes*/) const override {
    auto copy = c10::make_intrusive<Holder>(held);
    if (!copy->is_inference()) copy->set_version_counter(version);
    return copy;
  }
  c10::intrusive_ptr<TensorImpl> shallow_copy_and_detach(c10::VariableVersion&& version,
                                                         bool allow_changes) const override {
    return shallow_copy_and_detach(std::as_const(version), allow_changes);
  }

  Tensor held;
};

Tensor hold(const Tensor& plain) { return at::detail::make_tensor<Holder>(plain); }
bool is_holder(const Tensor& tensor) { return tensor.key_set().has(kHolderKey); }
Tensor held_by(const Tensor& tensor) {
  return is_holder(tensor) ? static_cast<Holder*>(tensor.unsafeGetTensorImpl())->held : tensor;
}

enum class Flaw : uint8_t { None, DropsAlpha, Throws, ClonesLazily };
Flaw flaw = Flaw::None;

Tensor subtract(const Tensor& a, const Tensor& b, const at::Scalar& alpha) {
  TORCH_CHECK(flaw != Flaw::Throws || is_holder(a), "the first is no holder");
  return hold(at::sub(held_by(a), held_by(b), flaw == Flaw::DropsAlpha ? 1 : alpha));
}

Tensor clone(const Tensor& x, std::optional<at::MemoryFormat> format) {
  return hold(flaw == Flaw::ClonesLazily ? held_by(x) : held_by(x).clone(format));
}

Tensor multiply(const Tensor& a, const Tensor& b) { return hold(held_by(a) * held_by(b)); }
Tensor negate(const Tensor& x) { return hold(-held_by(x)); }
Tensor detach(const Tensor& x) { return hold(held_by(x)); }
Tensor cosine(const Tensor& /*x*/) { TORCH_CHECK_NOT_IMPLEMENTED(false, "not yet"); }

TORCH_LIBRARY_IMPL(aten, Fake, library) {
  library.impl("sub.Tensor", subtract);
  library.impl("mul.Tensor", multiply);
  library.impl("neg", negate);
  library.impl("clone", clone);
  library.impl("detach", detach);
  library.impl("cos", cosine);
}

[[maybe_unused]] const bool has_holder = register_subclass("holder", {hold, held_by, is_holder});

template <class... Args>
Result check_holder(Flaw with, const char* op, Args... args) {
  flaw = with;
  return check(Options{.settings = {{"subclass", "holder"}}}, op, args...);
}

TEST(Subclass, PassesInEveryMix) {
  const Result result = check_holder(Flaw::None, "aten::sub.Tensor", leaf({3}), leaf({3}), 2);
  EXPECT_THAT(result, Passes());
  EXPECT_EQ(result.permutations, 4 + 8 + 4 + 4);
  EXPECT_THAT(check_holder(Flaw::None, "aten::clone", leaf({3})), Passes());
}

TEST(Subclass, IsBlamedForTheCallThatReachesIt) {
  const Result result =
      check_holder(Flaw::DropsAlpha, "aten::subtract.Tensor", values({3}), values({3}), 2);
  ASSERT_THAT(result, Breaks("subclass_mismatch"));
  EXPECT_EQ(result.findings[0].at, "aten::sub.Tensor");
  ASSERT_FALSE(result.findings[0].frames.empty());
  EXPECT_THAT(result.findings[0].frames[0].function, testing::HasSubstr("subtract"));
}

TEST(Subclass, FailsInTheMixThatItDoesNotExpect) {
  const Result result = check_holder(Flaw::Throws, "aten::sub.Tensor", values({3}), values({3}));
  ASSERT_THAT(result, Breaks("subclass_throws"));
  EXPECT_EQ(result.findings[0].examples, std::vector<std::string>{"pw"});
}

TEST(Subclass, MustCopyInAClone) {
  EXPECT_THAT(check_holder(Flaw::ClonesLazily, "aten::clone", values({3})),
              Breaks("subclass_copy_shares"));
}

TEST(Subclass, MaySayThatItLacksAnOperator) {
  const Result result =
      check(Options{.checks = {"subclass_forward"}, .settings = {{"subclass", "holder"}}},
            "aten::cos", values({3}));
  EXPECT_EQ(result.verdict, Verdict::NotApplicable);
  EXPECT_EQ(result.unsupported, std::vector<std::string>{"aten::cos"});
}

TEST(Subclass, NeedsANameThatIsRegisteredOnce) {
  EXPECT_THROW(register_subclass("holder", {hold, held_by, is_holder}), c10::Error);
  EXPECT_THROW(register_subclass("partial", {hold}), c10::Error);
  EXPECT_ANY_THROW(check(Options{.settings = {{"subclass", "other"}}}, "aten::neg", values({3})));
}

}  // namespace
}  // namespace cct::test
