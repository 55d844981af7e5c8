#include "core/ir/term.h"

#include <bit>

#include "core/support/errors.h"

namespace sluice::ir {
namespace {

/// The divisor, if it is a constant above 0; otherwise 0.
std::uint64_t positive_constant(Term y) {
  return std::max<std::int64_t>(y.known_integer().value_or(0), 0);
}

/// Flips the bits of a negative x, which makes flooring its quotient a division of non-negative
/// numbers, and does that by multiplying with a rounded-up reciprocal.
Term floored_quotient_by_constant(Term x, std::uint64_t divisor) {
  const int shift = 31 + static_cast<int>(std::bit_width(divisor));
  const auto reciprocal = static_cast<std::int64_t>((std::uint64_t{1} << shift) / divisor + 1);
  const Term sign = apply(Primitive::shift_right, x, 31);
  const Term product = (x ^ sign).to(DType::int64) * reciprocal;
  return apply(Primitive::shift_right_unsigned, product, shift).to(DType::int32) ^ sign;
}

/// Tells whether the truncating division that left this remainder rounded its quotient up.
Term has_rounded_up(Term remainder, Term y) { return choose(y < 0, -remainder, remainder) < 0; }

}  // namespace

std::optional<std::int64_t> Term::known_integer() const {
  const Value* const scalar = Builder::uniform(value_);
  if (scalar == nullptr || !scalar->is_constant() || is_floating(dtype())) return std::nullopt;
  return integer_of(scalar);
}

std::optional<double> Term::known_number() const {
  const Value* const scalar = Builder::uniform(value_);
  if (scalar == nullptr || !scalar->is_constant()) return std::nullopt;
  return scalar->constant.converted(DType::float64).item<double>();
}

Term Term::view(const StridedRegion& region, Term offset) const {
  return with(builder_->view(value_, region, offset.value_));
}

Term Term::updated(const StridedRegion& region, Term value, Term offset) const {
  return with(
      builder_->update(value_, region, offset.value_, value.broadcast_to(region.sizes).value_));
}

Term Term::reshaped(const Shape& shape) const {
  if (shape.element_count() != size()) throw error("{} is not {}", this->shape(), shape);
  return shape == this->shape() ? *this : view(StridedRegion::whole(shape));
}

Term Term::broadcast_to(const Shape& shape) const {
  if (shape == this->shape()) return *this;
  for (int axis = 1; axis <= rank(); ++axis) {
    const std::int64_t size = this->shape()[rank() - axis];
    if (axis > shape.rank() || (size != 1 && size != shape[shape.rank() - axis])) {
      throw error("{} cannot be broadcast to {}", this->shape(), shape);
    }
  }
  return view(StridedRegion::broadcast(this->shape(), shape));
}

Term Term::reduced(Primitive primitive, int ways) const {
  return with(builder_->reduce(primitive, {value_}, ways));
}

Term Term::all() const {
  if (Value* const scalar = Builder::uniform(value_)) return with(scalar);
  if (size() == 0) return number(1);
  return reshaped({size()}).reduced(Primitive::bit_and, ways_for(size(), 1));
}

Term Term::to(DType dtype) const {
  if (dtype == this->dtype()) return *this;
  if (dtype == DType::boolean) return *this != 0;
  if (this->dtype() == DType::boolean) return choose(*this, with(builder_->number(dtype, 1)), 0);
  return with(builder_->apply(Primitive::convert, {value_}, dtype));
}

Shape common_shape(std::initializer_list<Term> operands) {
  Shape shape;
  for (const Term operand : operands) {
    if (operand.rank() > shape.rank()) shape = operand.shape();
  }
  for (const Term operand : operands) {
    for (int axis = 0; axis < operand.rank(); ++axis) {
      std::int64_t& size = shape[axis + shape.rank() - operand.rank()];
      if (size == 1) size = operand.shape()[axis];
    }
  }
  return shape;
}

Term apply(Primitive primitive, std::initializer_list<Term> operands) {
  const Term first = *operands.begin();
  if (first.dtype() == DType::boolean && is_comparison(primitive)) {
    const Term differ = first ^ operands.begin()[1];
    return primitive == Primitive::equal ? !differ : differ;
  }
  const Shape shape = common_shape(operands);
  const auto broadcast = [&](Term operand) { return operand.broadcast_to(shape).value(); };
  return first.with(first.builder().apply(primitive, map_to_vector(operands, broadcast)));
}

Term abs(Term x) {
  return is_floating(x.dtype()) ? apply(Primitive::abs, {x}) : apply(Primitive::maximum, x, -x);
}

Term truncated_quotient(Term x, Term y) {
  if (positive_constant(y) > 0 && x.dtype() == DType::int32) {
    const Term floored = floored_quotient(x, y);
    return floored + (x < 0 && floored * y != x).to(x.dtype());
  }
  return choose(y == -1, -x, x / choose(y == -1, 1, y));
}

Term floored_quotient(Term x, Term y) {
  const std::uint64_t divisor = positive_constant(y);
  x = x.broadcast_to(common_shape({x, y}));
  if (std::has_single_bit(divisor)) {
    return apply(Primitive::shift_right, x, std::countr_zero(divisor));
  }
  if (divisor > 0 && x.dtype() == DType::int32) return floored_quotient_by_constant(x, divisor);
  const Term quotient = truncated_quotient(x, y);
  return quotient - has_rounded_up(x - quotient * y, y).to(x.dtype());
}

Term floored_remainder(Term x, Term y) {
  if (std::has_single_bit(positive_constant(y))) return x & (y - 1);
  if (positive_constant(y) > 0 && x.dtype() == DType::int32) return x - floored_quotient(x, y) * y;
  const Term remainder = x - truncated_quotient(x, y) * y;
  return choose(has_rounded_up(remainder, y), remainder + y, remainder);
}

}  // namespace sluice::ir
