#pragma once

/// Values of the IR with the operators of numbers, and broadcasting as in the ops. So a generic
/// lambda that computes one element can also be called on Terms, and then describes itself.

#include <concepts>
#include <type_traits>

#include "core/ir/builder.h"

namespace sluice::ir {

/// A scalar or an array. An operation throws Error if shapes do not fit.
class Term {
 public:
  Term() : builder_(nullptr), value_(nullptr) {}
  Term(Builder& builder, Value* value) : builder_(&builder), value_(value) {}

  /// There is no conversion to bool, since `!` and `&&` work on elements.
  bool exists() const { return value_ != nullptr; }
  Builder& builder() const { return *builder_; }
  Value* value() const { return value_; }
  DType dtype() const { return value_->type.dtype; }
  const Shape& shape() const { return value_->type.shape; }
  int rank() const { return shape().rank(); }
  std::int64_t size() const { return value_->type.size(); }
  /// Its value, if it is a constant integer or an array that repeats one.
  std::optional<std::int64_t> known_integer() const;
  /// Likewise for a number of any type.
  std::optional<double> known_number() const;
  /// Tells whether it is that constant, or an array that repeats it.
  bool is(std::int64_t value) const { return Builder::uniform(value_) == number(value).value_; }

  /// A scalar of its type.
  Term number(std::int64_t value) const { return with(builder_->number(dtype(), value)); }
  /// A Term as it is, or else a scalar of this one's type.
  static Term beside(Term other) { return other; }
  Term beside(std::integral auto value) const { return number(value); }
  Term beside(float value) const { return constant(value).to(dtype()); }
  Term constant(const Tensor& tensor) const { return with(builder_->constant(tensor)); }

  /// An offset is an int64 scalar, or for view() an array with the region's sizes.
  Term view(const StridedRegion& region, Term offset = {}) const;
  /// `value` is broadcast to the region's sizes.
  Term updated(const StridedRegion& region, Term value, Term offset = {}) const;
  Term element(std::int64_t index) const { return view({.start = index}); }
  Term reshaped(const Shape& shape) const;
  Term broadcast_to(const Shape& shape) const;
  /// Combines along the last axis, which must not be empty; see ways_for().
  Term reduced(Primitive primitive, int ways) const;
  /// Of bools: whether every one is true.
  Term all() const;
  /// As a C++ cast, but for floats outside an integer's range.
  Term to(DType dtype) const;
  /// The bits of a float32 as an int32, or the reverse.
  Term reinterpreted(DType dtype) const {
    return with(builder_->apply(Primitive::reinterpret, {value_}, dtype));
  }

  Term with(Value* value) const { return {*builder_, value}; }

 private:
  Builder* builder_;
  Value* value_;
};

/// The operands are broadcast together.
Term apply(Primitive primitive, std::initializer_list<Term> operands);
/// The shape to which they are.
Shape common_shape(std::initializer_list<Term> operands);

/// Beside a Term, an integer or a float stands for a scalar of its type.
template <class T>
concept Operand = std::same_as<T, Term> || std::integral<T> || std::same_as<T, float>;
template <class A, class B>
concept Operands = Operand<A> && Operand<B> &&(std::same_as<A, Term> || std::same_as<B, Term>);

template <class A, class B>
requires Operands<A, B> Term apply(Primitive primitive, A a, B b) {
  if constexpr (std::same_as<A, Term>) {
    return apply(primitive, {a, a.beside(b)});
  } else {
    return apply(primitive, {b.beside(a), b});
  }
}

// clang-format off
template <class A, class B> requires Operands<A, B> Term operator+(A a, B b) { return apply(Primitive::add, a, b); }
template <class A, class B> requires Operands<A, B> Term operator-(A a, B b) { return apply(Primitive::subtract, a, b); }
template <class A, class B> requires Operands<A, B> Term operator*(A a, B b) { return apply(Primitive::multiply, a, b); }
template <class A, class B> requires Operands<A, B> Term operator/(A a, B b) { return apply(Primitive::divide, a, b); }
template <class A, class B> requires Operands<A, B> Term operator&(A a, B b) { return apply(Primitive::bit_and, a, b); }
template <class A, class B> requires Operands<A, B> Term operator|(A a, B b) { return apply(Primitive::bit_or, a, b); }
template <class A, class B> requires Operands<A, B> Term operator^(A a, B b) { return apply(Primitive::bit_xor, a, b); }
template <class A, class B> requires Operands<A, B> Term operator<(A a, B b) { return apply(Primitive::less, a, b); }
template <class A, class B> requires Operands<A, B> Term operator>(A a, B b) { return apply(Primitive::less, b, a); }
template <class A, class B> requires Operands<A, B> Term operator<=(A a, B b) { return apply(Primitive::less_equal, a, b); }
template <class A, class B> requires Operands<A, B> Term operator>=(A a, B b) { return apply(Primitive::less_equal, b, a); }
template <class A, class B> requires Operands<A, B> Term operator==(A a, B b) { return apply(Primitive::equal, a, b); }
template <class A, class B> requires Operands<A, B> Term operator!=(A a, B b) { return apply(Primitive::not_equal, a, b); }
// clang-format on

inline Term operator<<(Term x, int count) { return apply(Primitive::shift_left, x, count); }
inline Term operator>>(Term x, int count) { return apply(Primitive::shift_right, x, count); }
inline Term operator&&(Term a, Term b) { return a & b; }
inline Term operator||(Term a, Term b) { return a | b; }
inline Term operator!(Term x) { return x ^ 1; }
inline Term operator~(Term x) { return x ^ -1; }
inline Term operator-(Term x) { return apply(Primitive::negate, {x}); }

inline Term sqrt(Term x) { return apply(Primitive::sqrt, {x}); }
inline Term floor(Term x) { return apply(Primitive::floor, {x}); }
inline Term ceil(Term x) { return apply(Primitive::ceil, {x}); }
inline Term isnan(Term x) { return x != x; }  // NOLINT(misc-redundant-expression)
Term abs(Term x);
/// Tells whether 0 <= index < size.
inline Term is_index(Term index, Term size) { return apply(Primitive::below, index, size); }

template <class A, class B>
requires Operands<A, B> Term choose(Term condition, A then, B otherwise) {
  if constexpr (std::same_as<A, Term>) {
    return apply(Primitive::select, {condition, then, then.beside(otherwise)});
  } else {
    return choose(condition, otherwise.beside(then), otherwise);
  }
}

/// `function` of each element of a float32 x, given that it is `known` wherever `holds`.
inline Term with_shortcut(ScalarFunction function, Term x, Term holds, Term known) {
  return x.with(x.builder().apply(Primitive::shortcut, {holds.value(), known.value(), x.value()},
                                  x.dtype(), function));
}

/// Of integers, where y is not 0. The lowest integer divided by -1 wraps round.
Term truncated_quotient(Term x, Term y);
Term floored_quotient(Term x, Term y);
Term floored_remainder(Term x, Term y);

}  // namespace sluice::ir

namespace sluice {

using ir::Term;

/// `condition ? then : otherwise`, for a lambda that is also called on Terms.
template <class A, class B>
std::common_type_t<A, B> choose(bool condition, A then, B otherwise) {
  return condition ? then : otherwise;
}

}  // namespace sluice
