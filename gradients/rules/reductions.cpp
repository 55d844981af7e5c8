/// Totals over axes, along an axis, and by segment. Elements that tie for an extreme share its
/// gradient equally.

#include <algorithm>
#include <limits>

#include "gradients/rules/families.h"
#include "gradients/rules/support.h"

namespace sluice::rules {
namespace {

/// Something shaped like a reduction's result, made to broadcast against its input.
Value aligned(const Node& reduction, Value y) {
  if (reduction.attr<bool>("keep_dims") || reduction.output().shape().rank() == 0) return y;
  const Value x = reduction.input(0);
  if (const auto axis = known_integer(reduction.input(1))) return expand_dims(y, *axis);
  const Value axes = axes_in(x, reduction.input(1));
  if (auto known = known_integers(axes)) {
    std::sort(known->begin(), known->end());
    for (const int axis : *known) y = expand_dims(y, axis);
    return y;
  }
  return reshape(
      y, apply_op("DynamicStitch", {range(0, rank_of(x)), axes, sizes_of(x), ones_like(axes)}));
}

/// Gives each element of a reduction's input the element of y to which it belongs.
Value spread(const Node& reduction, Value y) {
  const Value x = reduction.input(0);
  if (x.shape().rank() == 0) return y;
  if (y.shape().rank() == 0) return apply_op("Fill", {sizes_of(x), y});
  return apply_op("BroadcastTo", {aligned(reduction, y), sizes_of(x)});
}

Gradients mean_gradient(const Node& node, Value dy) {
  const Value x = node.input(0);
  const Value count = known_integer(node.input(1))
                          ? size_along(x, node.input(1))
                          : product_of(gather(sizes_of(x), axes_in(x, node.input(1))));
  return {spread(node, dy / cast(count, dy.dtype()))};
}

Gradients extreme_gradient(const Node& node, Value dy) {
  const Value is_extreme = equal(node.input(0), aligned(node, node.output()));
  const Value ties =
      apply_op("Sum", {cast(is_extreme, dy.dtype()), node.input(1)}, {{"keep_dims", true}});
  return {where(is_extreme, aligned(node, dy) / ties, 0)};
}

/// For each element, the product of the others along an axis. Nothing is divided, so zeros and
/// infinities do no harm.
Value others_along(Value x, int axis) {
  const auto side = [&](bool reverse) {
    return apply_op("Cumprod", {x, x.graph().constant(axis)},
                    {{"exclusive", true}, {"reverse", reverse}});
  };
  const Value before = side(false);
  return before * side(true);
}

/// Likewise over any axes, which are first brought together into one.
Value others_over(Value x, Value given_axes) {
  if (const auto axis = known_integer(given_axes)) return others_along(x, *axis);
  const Value axes = axes_in(x, given_axes);
  const Value kept = apply_op("ListDiff", {range(0, rank_of(x)), axes});
  const Value order = concat({axes, kept}, 0);
  const Value sizes = sizes_of(x);
  const Value matrix =
      reshape(apply_op("Transpose", {x, order}),
              stack({product_of(gather(sizes, axes)), product_of(gather(sizes, kept))}));
  return apply_op("Transpose", {reshape(others_along(matrix, 0), gather(sizes, order)),
                                apply_op("InvertPermutation", {order})});
}

/// For each element of a running total's input, the sum of v over the results that it is part of.
Value sums_downstream(const Node& total, Value v, const char* op = "Cumsum") {
  Attrs attrs = attrs_of(total, {"exclusive"});
  attrs.set("reverse", !total.attr<bool>("reverse"));
  return apply_op(op, {v, total.input(1)}, attrs);
}

/// A factor can be divided out of the products unless it is 0, in which case they are made again
/// without it. That is done for the first few zeros of a row: a later one matters only to
/// derivatives of a higher order than that.
Gradients running_product_gradient(const Node& node, Value dy) {
  constexpr int zeros_taken_out = 3;
  const Value x = node.input(0);
  const Value axis = node.input(1);
  const Value is_zero = equal(x, 0);
  const Value zeros_so_far =
      apply_op("Cumsum", {cast(is_zero, DType::int32), axis}, attrs_of(node, {"reverse"}));
  Value dx = sums_downstream(node, dy * node.output()) / where(is_zero, 1, x);
  for (int n = 1; n <= zeros_taken_out; ++n) {
    const Value is_nth = logical_and(is_zero, equal(zeros_so_far, n));
    const Value without =
        apply_op("Cumprod", {where(is_nth, 1, x), axis}, attrs_of(node, {"exclusive", "reverse"}));
    dx = where(is_nth, sums_downstream(node, dy * without), dx);
  }
  return {dx};
}

/// Gives each row of a segment op's data its segment's row of y, or zeros if its id is negative.
Value spread_segments(const Node& node, Value y) {
  const Value sizes = concat({integers(y, {1}), row_sizes(y)}, 0);
  const Value zeros = apply_op("Fill", {sizes, Operand(0).in(y.graph(), y.dtype())});
  return gather(concat({zeros, y}, 0), maximum(node.input(1) + 1, 0));
}

/// For each row of a segment op's data, the total of v over its segment.
Value segment_totals(const Node& node, const char* op, Value v) {
  const Value count = node.inputs().size() > 2 ? node.input(2) : size_along(node.output(), 0);
  return spread_segments(node, apply_op(op, {v, node.input(1), count}));
}

Gradients segment_extreme_gradient(const Node& node, Value dy) {
  const Value is_extreme = equal(node.input(0), spread_segments(node, node.output()));
  const Value ties = segment_totals(node, "UnsortedSegmentSum", cast(is_extreme, dy.dtype()));
  return {where(is_extreme, spread_segments(node, dy) / maximum(ties, 1), 0)};
}

/// Exact for up to two zeros in a segment, and so for any first or second derivative.
Gradients segment_product_gradient(const Node& node, Value dy) {
  const auto total = [&](const char* op, Value v) { return segment_totals(node, op, v); };
  const Value x = node.input(0);
  const Value is_zero = equal(x, 0);
  const Value nonzeros = where(is_zero, 1, x);
  const Value zero_count = total("UnsortedSegmentSum", cast(is_zero, x.dtype()));
  const Value other_zero = total("UnsortedSegmentSum", where(is_zero, x, 0)) - x;
  const Value other_zeros =
      where(equal(zero_count, 1), 1, where(equal(zero_count, 2), other_zero, 0));
  const Value others = where(is_zero, total("UnsortedSegmentProd", nonzeros) * other_zeros,
                             spread_segments(node, node.output()) / nonzeros);
  return {spread_segments(node, dy) * others};
}

/// An op on picked rows and its backprop op are each other's gradients.
void add_sparse_segment_rules(GradientRules& rules, const std::string& name) {
  const auto by = [](std::string op) {
    return [op = std::move(op)](const Node& node, Value dy) {
      return Gradients{
          apply_op(op, {dy, node.input(1), node.input(2), size_along(node.input(0), 0)})};
    };
  };
  rules.add(name, by(name + "Grad"));
  rules.add(name + "WithNumSegments", by(name + "Grad"));
  rules.add(name + "Grad", by(name + "WithNumSegments"));
}

void add_segment_rules(GradientRules& rules) {
  const auto add = [&](const std::string& total, const GradientRule& rule) {
    for (const std::string& op :
         {"UnsortedSegment" + total, "Segment" + total, "Segment" + total + "V2"})
      rules.add(op, rule);
  };
  add("Sum", [](const Node& node, Value dy) { return Gradients{spread_segments(node, dy)}; });
  add("Prod", segment_product_gradient);
  add("Max", segment_extreme_gradient);
  add("Min", segment_extreme_gradient);
  rules.add("SegmentMean", [](const Node& node, Value dy) {
    const Value shares = spread_segments(node, dy);
    return Gradients{shares / segment_totals(node, "UnsortedSegmentSum", ones_like(shares))};
  });
  for (const char* total : {"Sum", "Mean", "SqrtN"})
    add_sparse_segment_rules(rules, std::string("SparseSegment") + total);
}

/// dx = e^x times the downstream sum of dy / e^y. The terms of each sign are summed as logarithms.
Gradients running_log_sum_gradient(const Node& node, Value dy) {
  const auto part = [&](Value g) {
    const Value counts = logical_and(g > 0, apply_op("IsFinite", {node.output()}));
    const Value logs = where(counts, log(where(counts, g, 1)) - node.output(),
                             -std::numeric_limits<double>::infinity());
    return exp(sums_downstream(node, logs, "CumulativeLogsumexp") + node.input(0));
  };
  return {part(dy) - part(-dy)};
}

Gradients nth_element_gradient(const Node& node, Value dy) {
  const Value is_chosen = cast(equal(node.input(0), expand_dims(node.output(), -1)), dy.dtype());
  return {is_chosen * expand_dims(dy / sum(is_chosen, {-1}), -1)};
}

}  // namespace

void add_reduction_rules(GradientRules& rules) {
  rules.add("Sum", [](const Node& node, Value dy) { return Gradients{spread(node, dy)}; });
  rules.add("Mean", mean_gradient);
  rules.add("Max", extreme_gradient);
  rules.add("Min", extreme_gradient);
  rules.add("Prod", [](const Node& node, Value dy) {
    return Gradients{aligned(node, dy) * others_over(node.input(0), node.input(1))};
  });
  rules.add("L2Loss", [](const Node& node, Value dy) { return Gradients{dy * node.input(0)}; });
  rules.add("Cumsum",
            [](const Node& node, Value dy) { return Gradients{sums_downstream(node, dy)}; });
  rules.add("Cumprod", running_product_gradient);
  rules.add("CumulativeLogsumexp", running_log_sum_gradient);
  rules.add("EuclideanNorm", [](const Node& node, Value dy) {
    return Gradients{node.input(0) *
                     aligned(node, divide_or_zero(without_imaginary_part(dy), node.output()))};
  });
  rules.add("NthElement", nth_element_gradient);
  add_segment_rules(rules);
}

}  // namespace sluice::rules
