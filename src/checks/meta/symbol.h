#pragma once

#include <ATen/core/ivalue.h>
#include <c10/core/SymInt.h>

#include <functional>

namespace cct {

// Called when code takes a symbolic number for a plain one.
using OnPin = std::shared_ptr<const std::function<void()>>;

// A symbolic integer that stands for `value`, and so does whatever is computed from it. Comparisons
// are answered, as guards are. 0 and 1 stay plain, as they do under torch.compile.
c10::SymInt symbol(int64_t value, const OnPin& on_pin);

// The value with every symbolic number in it replaced by the one that it stands for. That is no
// pin.
c10::IValue without_symbols(const c10::IValue& value);

}  // namespace cct
