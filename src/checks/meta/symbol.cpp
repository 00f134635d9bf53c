#include "checks/meta/symbol.h"

#include <c10/core/SymNodeImpl.h>
#include <c10/util/generic_math.h>

#include <cmath>

namespace cct {
namespace {

using c10::SymNode;

class Symbol final : public c10::SymNodeImpl {
 public:
  Symbol(c10::Scalar value, OnPin on_pin) : value_(std::move(value)), on_pin_(std::move(on_pin)) {}

  static const c10::Scalar& value_of(const SymNode& node) {
    return dynamic_cast<const Symbol&>(*node).value_;
  }

  bool is_int() override { return value_.isIntegral(/*includeBool=*/false); }
  bool is_bool() override { return value_.isBoolean(); }
  bool is_float() override { return value_.isFloatingPoint(); }
  bool has_hint() override { return true; }
  std::string str() override { return c10::str(value_); }
  SymNode clone() override { return make(value_); }

  SymNode wrap_int(int64_t number) override { return make(number); }
  SymNode wrap_float(double number) override { return make(number); }
  SymNode wrap_bool(bool truth) override { return make(truth); }
  SymNode sym_float() override { return make(real()); }

  SymNode add(const SymNode& other) override { return with(other, std::plus{}); }
  SymNode sub(const SymNode& other) override { return with(other, std::minus{}); }
  SymNode mul(const SymNode& other) override { return with(other, std::multiplies{}); }
  SymNode neg() override { return with(make(-1), std::multiplies{}); }
  SymNode truediv(const SymNode& other) override {
    return make(real() / value_of(other).toDouble());
  }
  SymNode pow(const SymNode& other) override {
    return make(std::pow(real(), value_of(other).toDouble()));
  }
  SymNode floordiv(const SymNode& other) override { return make(quotient(other)); }
  SymNode mod(const SymNode& other) override {
    return make(value_.toLong() - quotient(other) * value_of(other).toLong());
  }
  SymNode ceil() override { return make(static_cast<int64_t>(std::ceil(real()))); }
  SymNode floor() override { return make(static_cast<int64_t>(std::floor(real()))); }
  SymNode sym_min(const SymNode& other) override { return with(other, std::ranges::min); }
  SymNode sym_max(const SymNode& other) override { return with(other, std::ranges::max); }

  SymNode eq(const SymNode& other) override { return with(other, std::equal_to{}); }
  SymNode ne(const SymNode& other) override { return with(other, std::not_equal_to{}); }
  SymNode gt(const SymNode& other) override { return with(other, std::greater{}); }
  SymNode lt(const SymNode& other) override { return with(other, std::less{}); }
  SymNode le(const SymNode& other) override { return with(other, std::less_equal{}); }
  SymNode ge(const SymNode& other) override { return with(other, std::greater_equal{}); }
  SymNode sym_or(const SymNode& other) override { return make(bool_() || other->bool_()); }
  SymNode sym_and(const SymNode& other) override { return make(bool_() && other->bool_()); }
  SymNode sym_not() override { return make(!bool_()); }
  SymNode sym_ite(const SymNode& yes, const SymNode& no) override { return bool_() ? yes : no; }

  bool bool_() override { return value_.toBool(); }
  bool guard_bool(const char* /*file*/, int64_t /*line*/) override { return bool_(); }
  int64_t int_() override { return pinned().toLong(); }
  int64_t guard_int(const char* /*file*/, int64_t /*line*/) override { return int_(); }
  double guard_float(const char* /*file*/, int64_t /*line*/) override {
    return pinned().toDouble();
  }

 private:
  double real() const { return value_.toDouble(); }

  const c10::Scalar& pinned() const {
    (*on_pin_)();
    return value_;
  }

  SymNode make(const c10::Scalar& value) const {
    return c10::make_intrusive<Symbol>(value, on_pin_);
  }

  template <class Operation>
  SymNode with(const SymNode& other, const Operation& operation) {
    const c10::Scalar& right = value_of(other);
    if (is_float() || other->is_float()) return make(operation(real(), right.toDouble()));
    return make(operation(value_.toLong(), right.toLong()));
  }

  int64_t quotient(const SymNode& other) const {
    TORCH_CHECK(value_of(other).toLong() != 0, "a symbolic size is divided by zero");
    return c10::div_floor_integer(value_.toLong(), value_of(other).toLong());
  }

  c10::Scalar value_;
  OnPin on_pin_;
};

}  // namespace

c10::SymInt symbol(int64_t value, const OnPin& on_pin) {
  return value < 2 ? c10::SymInt(value)
                   : c10::SymInt(SymNode(c10::make_intrusive<Symbol>(value, on_pin)));
}

c10::IValue without_symbols(const c10::IValue& value) {
  if (value.isSymInt()) return Symbol::value_of(value.toSymInt().toSymNode());
  if (value.isSymFloat()) return Symbol::value_of(value.toSymFloat().toSymNodeImpl());
  if (value.isSymBool()) return Symbol::value_of(value.toSymBool().toSymNodeImpl());
  if (!value.isSymIntList()) return value;
  std::vector<int64_t> numbers;
  for (const c10::IValue& item : value.toListRef())
    numbers.push_back(without_symbols(item).toInt());
  return numbers;
}

}  // namespace cct
