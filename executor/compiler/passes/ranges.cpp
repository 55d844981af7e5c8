/// Value range propagation, on scalar integers. An interval holds wherever its value is defined.

#include <algorithm>
#include <limits>
#include <unordered_map>

#include "executor/compiler/passes/counters.h"
#include "executor/compiler/passes/passes.h"

namespace sluice::ir {
namespace {

struct Interval {
  std::int64_t low = std::numeric_limits<std::int64_t>::min();
  std::int64_t high = std::numeric_limits<std::int64_t>::max();

  static Interval of(DType dtype) {
    using Narrow = std::numeric_limits<std::int32_t>;
    return dtype == DType::int32 ? Interval{Narrow::min(), Narrow::max()} : Interval();
  }
  bool contains(Interval other) const { return low <= other.low && other.high <= high; }
  /// Sums and products of these do not overflow 64 bits.
  bool is_small() const { return of(DType::int32).contains(*this); }
};

/// As if integers did not wrap round.
Interval interval_of(Primitive primitive, Interval a, Interval b) {
  const bool is_small = a.is_small() && b.is_small();
  switch (primitive) {
    case Primitive::add:
      return is_small ? Interval{a.low + b.low, a.high + b.high} : Interval();
    case Primitive::subtract:
      return is_small ? Interval{a.low - b.high, a.high - b.low} : Interval();
    case Primitive::multiply: {
      if (!is_small) return {};
      const auto [low, high] =
          std::minmax({a.low * b.low, a.low * b.high, a.high * b.low, a.high * b.high});
      return {low, high};
    }
    case Primitive::minimum:
      return {std::min(a.low, b.low), std::min(a.high, b.high)};
    case Primitive::maximum:
      return {std::max(a.low, b.low), std::max(a.high, b.high)};
    case Primitive::select:
      return {std::min(a.low, b.low), std::max(a.high, b.high)};
    case Primitive::bit_and:
      return b.low >= 0 ? Interval{0, b.high} : Interval();
    case Primitive::shift_right:
      return b.low == b.high ? Interval{a.low >> (b.low & 63), a.high >> (b.low & 63)} : Interval();
    default:
      return primitive == Primitive::convert ? b : Interval();
  }
}

/// The result of a comparison, if the intervals settle it.
std::optional<bool> verdict_of(Primitive comparison, Interval a, Interval b) {
  const bool is_unsigned = comparison == Primitive::below;
  if (is_unsigned && std::min(a.low, b.low) < 0) return std::nullopt;
  if (is_unsigned || comparison == Primitive::less) {
    if (a.high < b.low || a.low >= b.high) return a.high < b.low;
  } else if (comparison == Primitive::less_equal) {
    if (a.high <= b.low || a.low > b.high) return a.high <= b.low;
  } else if (is_comparison(comparison) && (a.high < b.low || b.high < a.low)) {
    return comparison == Primitive::not_equal;
  }
  return std::nullopt;
}

class RangeFinder {
 public:
  explicit RangeFinder(Function& function) : builder_(function) {}

  void visit(Region& region) {
    rewrite(builder_, region, [&](Instruction& instruction) {
      if (instruction.opcode == Opcode::primitive) return visit_primitive(instruction);
      if (instruction.opcode == Opcode::view) visit_view(instruction);
      if (instruction.opcode == Opcode::unless && is_integer(instruction.operands[0], 1)) {
        if (!instruction.results.empty())
          instruction.result()->replacement = instruction.operands[1];
        return false;
      }
      for (Region& inner : instruction.regions) {
        if (instruction.opcode == Opcode::loop && &inner == &instruction.regions[1])
          bound_variables(instruction);
        visit(inner);
      }
      return true;
    });
  }

 private:
  static bool is_tracked(const Value* value) {
    return value->is_machine() && is_integer(value->type.dtype);
  }

  Interval interval(const Value* value) const {
    if (value->is_constant()) return {integer_of(value), integer_of(value)};
    const auto found = intervals_.find(value);
    return found != intervals_.end() ? found->second : Interval::of(value->type.dtype);
  }

  /// Each is built anew, since an operand may have become a constant.
  bool visit_primitive(const Instruction& primitive) {
    const Values& operands = primitive.operands;
    const DType dtype = primitive.result()->type.dtype;
    if (!primitive.result()->is_machine()) return true;
    Value*& result = primitive.result()->replacement =
        builder_.apply(primitive.primitive, operands, dtype, primitive.function);
    if (!is_tracked(operands.back()) || result->is_constant()) return false;
    const Interval a = interval(operands[operands.size() > 1 ? operands.size() - 2 : 0]);
    const Interval b = interval(operands.back());
    if (const std::optional<bool> verdict = verdict_of(primitive.primitive, a, b))
      result = builder_.constant(*verdict);
    const Interval found = interval_of(primitive.primitive, a, b);
    if (is_tracked(result) && Interval::of(dtype).contains(found)) {
      intervals_.try_emplace(result, found);
      if (found.low == found.high) result = builder_.number(dtype, found.low);
    }
    return false;
  }

  void visit_view(Instruction& view) const {
    const Type& base = view.operands[0]->type;
    if (!view.result()->is_machine() || base.form == Form::memory) return;
    view.is_in_bounds = Interval{-view.region.start, base.size() - 1 - view.region.start}.contains(
        interval(view.operands[1]));
  }

  /// In the body, the condition bounds a variable on one side. If each trip moves it towards that
  /// side, its first value bounds it on the other.
  void bound_variables(const Instruction& loop) {
    const Values conditions = conditions_of(loop);
    for (std::size_t i = 0; i < loop.operands.size(); ++i) {
      const Value* const variable = loop.regions[1].parameters[i];
      if (!is_tracked(variable)) continue;
      const Interval any = Interval::of(variable->type.dtype);
      Interval bounds = any;
      for (const Value* condition : conditions)
        narrow(bounds, loop.regions[0].parameters[i], condition);
      const Interval first = interval(loop.operands[i]);
      const std::int64_t step = step_of(loop, i).value_or(0);
      if (step > 0 && bounds.high <= any.high - step) bounds.low = std::max(bounds.low, first.low);
      if (step < 0 && bounds.low >= any.low - step) bounds.high = std::min(bounds.high, first.high);
      if (bounds.low <= bounds.high) intervals_[variable] = bounds;
    }
  }

  void narrow(Interval& bounds, const Value* variable, const Value* condition) const {
    const Instruction* const test = condition->source;
    if (test == nullptr || !(test->is(Primitive::less) || test->is(Primitive::less_equal))) return;
    const int gap = test->is(Primitive::less) ? 1 : 0;
    const Interval any;
    if (test->operands[0] == variable)
      bounds.high =
          std::min(bounds.high, std::max(interval(test->operands[1]).high, any.low + 1) - gap);
    if (test->operands[1] == variable)
      bounds.low =
          std::max(bounds.low, std::min(interval(test->operands[0]).low, any.high - 1) + gap);
  }

  Builder builder_;
  std::unordered_map<const Value*, Interval> intervals_;
};

}  // namespace

void propagate_ranges(Function& function) { RangeFinder(function).visit(function.body); }

}  // namespace sluice::ir
