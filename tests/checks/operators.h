#pragma once

#include <torch/csrc/autograd/autograd_not_implemented_fallback.h>
#include <torch/library.h>

#include "checks/helpers.h"

namespace cct::test {

using c10::DispatchKey;

// An operator of the namespace `planted`, for as long as this lives. The dispatcher holds a
// name to its first C++ signature even after that.
class Planted {
 public:
  explicit Planted(const std::string& schema, const std::vector<at::Tag>& tags = {})
      : name_("planted::" + schema.substr(0, schema.find('('))) {
    library_.def(torch::schema(schema.c_str()), tags);
  }

  template <class Kernel>
  Planted& on(DispatchKey key, Kernel kernel) {
    library_.impl(name_.c_str(), torch::dispatch(key, std::move(kernel)));
    return *this;
  }

  template <class Kernel>
  Planted& cpu(Kernel kernel) {
    return on(DispatchKey::CPU, std::move(kernel));
  }

  template <class Kernel>
  Planted& meta(Kernel kernel) {
    return on(DispatchKey::Meta, std::move(kernel));
  }

  template <class... Args>
  Result check(const char* which, Args&&... args) const {
    return cct::check(only(which), name_.c_str(), std::forward<Args>(args)...);
  }

 private:
  std::string name_;
  torch::Library library_{torch::Library::FRAGMENT, "planted", std::nullopt, __FILE__, __LINE__};
};

template <class... Args>
Tensor call(std::string_view op, const Args&... args) {
  const auto instance = operator_subject(op)->instantiate(c10::kCPU, at::kFloat);
  return instance->call({c10::IValue(args)...}, {}).at(0).toTensor();
}

// Some frame of the first finding shows a source line with this in it.
MATCHER_P(PointsAt, code, std::string("points at ") + code) {
  return !arg.findings.empty() &&
         std::ranges::any_of(arg.findings[0].frames, [&](const Frame& frame) {
           return frame.source.find(code) != std::string::npos;
         });
}

MATCHER_P(DoesNotApply, why, std::string("does not apply, because ") + why) {
  return arg.verdict == Verdict::NotApplicable && arg.reason.find(why) != std::string::npos;
}

// Twice each element, read as if the tensor were contiguous.
inline Tensor raw_twice(const Tensor& x) {
  Tensor out = at::empty(x.sizes(), x.options());
  AT_DISPATCH_FLOATING_TYPES(x.scalar_type(), "raw_twice", [&] {
    for (int64_t i = 0; i < x.numel(); ++i)
      out.data_ptr<scalar_t>()[i] = 2 * x.const_data_ptr<scalar_t>()[i];
  });
  return out;
}

inline Tensor twice(const Tensor& x) { return raw_twice(x.resolve_neg().contiguous()); }

}  // namespace cct::test
