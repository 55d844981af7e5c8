/// Solvers and factorisations of batches of matrices. A' is the conjugate transpose.

#include "core/support/errors.h"
#include "gradients/rules/families.h"
#include "gradients/rules/support.h"

namespace sluice::rules {
namespace {

/// A B, A' B and A B'.
Value dot(Value a, Value b) { return apply_op("BatchMatMulV2", {a, b}); }
Value adjoint_dot(Value a, Value b) { return apply_op("BatchMatMulV2", {a, b}, {{"adj_x", true}}); }
Value dot_adjoint(Value a, Value b) { return apply_op("BatchMatMulV2", {a, b}, {{"adj_y", true}}); }

Value adjoint(Value a) {
  return conjugate(apply_op("Einsum", {a}, {{"equation", "...ij->...ji"}}));
}
Value band(Value a, int below, int above) {
  return apply_op("MatrixBandPart", {a, a.graph().constant(below), a.graph().constant(above)});
}
Value diagonal_matrix(Value diagonal) { return apply_op("MatrixDiag", {diagonal}); }
Value lower_with_half_diagonal(Value a) { return band(a, -1, 0) - band(a, 0, 0) / 2; }
Value as_row(Value vectors) { return expand_dims(vectors, -2); }

/// 1 / (v[j] - v[i]) at (i, j), or 0 where those are equal.
Value inverse_gaps(Value v) {
  const Value gaps = as_row(v) - expand_dims(v, -1);
  return divide_or_zero(ones_like(gaps), gaps);
}

Gradients inverse_gradient(const Node& node, Value dy) {
  const Value da = -adjoint_dot(node.output(), dot_adjoint(dy, node.output()));
  return {node.attr<bool>("adjoint") ? adjoint(da) : da};
}

/// For A X = B: dB solves A' dB = dX, and dA = -dB X'.
Gradients solve_gradient(const Node& node, Value dx) {
  const Value a = node.input(0);
  const Value b = node.input(1);
  const bool is_adjoint = node.attr<bool>("adjoint");
  Attrs attrs = attrs_of(node, {"lower"});
  attrs.set("adjoint", !is_adjoint);
  const Value db = apply_op(node.op(), {a, dx}, attrs);
  Value da = is_adjoint ? -dot_adjoint(node.output(), db) : -dot_adjoint(db, node.output());
  if (node.op() == "MatrixTriangularSolve")
    da = node.attr<bool>("lower") ? band(da, -1, 0) : band(da, 0, -1);
  return {sum_to_shape_of(a, da, {batch_shape(b)}), sum_to_shape_of(b, db, {batch_shape(a)})};
}

/// X = V S D U' B, where A = U S V' and D = 1 / (S^2 + l2). A must have full rank, or l2 be
/// positive.
Gradients least_squares_gradient(const Node& node, Value dx) {
  const Value a = node.input(0);
  const Value b = node.input(1);
  const Value x = node.output();
  const Node& svd = node.graph().add({"Svd", {a}});
  const Value s = expand_dims(svd.output(0), -1);
  const Value u = svd.output(1);
  const Value v = svd.output(2);
  const bool is_regularised = node.attr<bool>("fast");
  const Value d = 1 / (is_regularised ? square(s) + cast_to(node.input(2), s.dtype()) : square(s));
  const Value z = dot(v, d * adjoint_dot(v, dx));
  const Value db = dot(a, z);
  const Value y = dot(u, d * adjoint_dot(u, b));
  const Value da = dot_adjoint(b - dot(a, x), z) + dot_adjoint(y, dx - dot(v, adjoint_dot(v, dx))) -
                   dot_adjoint(db, x);
  return {da, db, is_regularised ? cast_to(-sum(conjugate(z) * x), DType::float64) : Value()};
}

/// Murray (2016). As in TensorFlow, the input is taken to be Hermitian, and so is the gradient.
Gradients cholesky_gradient(const Node& node, Value dl) {
  const Value l = node.output();
  const auto solve = [&](Value b) {
    return apply_op("MatrixTriangularSolve", {l, b}, {{"adjoint", true}});
  };
  const Value half = solve(adjoint(solve(lower_with_half_diagonal(adjoint_dot(l, dl))))) / 2;
  return {half + adjoint(half)};
}

/// The gradient of log det A, times a scalar for each matrix.
Value times_inverse_adjoint(Value a, Value scale) {
  return expand_dims(expand_dims(scale, -1), -1) *
         apply_op("MatrixInverse", {a}, {{"adjoint", true}});
}

Gradients log_determinant_gradient(const Node& node, const Gradients& outputs) {
  Value scale = without_imaginary_part(or_zero(outputs[1], node.output(1)));
  if (outputs[0] && is_complex(scale.dtype())) {
    const Value turn = conjugate(node.output(0)) * outputs[0];
    scale = scale + turn - without_imaginary_part(turn);
  }
  return {times_inverse_adjoint(node.input(0), scale)};
}

/// Only the lower triangle is read, so it gets the gradient of both.
Gradients symmetric_eigen_gradient(const Node& node, const Gradients& outputs) {
  const bool has_vectors = node.attr<bool>("compute_v");
  const Node& whole = has_vectors ? node : node.graph().add({node.op(), {node.input(0)}});
  const Value v = whole.output(1);
  Value middle = diagonal_matrix(without_imaginary_part(or_zero(outputs[0], node.output(0))));
  if (has_vectors && outputs[1])
    middle = middle + inverse_gaps(whole.output(0)) * adjoint_dot(v, outputs[1]);
  const Value da = dot(v, dot_adjoint(middle, v));
  return {lower_with_half_diagonal(da + adjoint(da))};
}

/// The columns that full_matrices adds are not functions of the input, unless there are none.
void expect_no_spare_columns(const Node& node, bool are_none) {
  if (!node.attr<bool>("full_matrices") || are_none) return;
  throw Error(
      "its factors have a gradient only if they have no more columns than the input has rank")
      .with_fix("set full_matrices to false");
}

/// Townsend (2016), with the term for complex numbers of Wan and Zhang (2019).
Gradients svd_gradient(const Node& node, const Gradients& outputs) {
  const bool has_vectors = node.attr<bool>("compute_uv") && (outputs[1] || outputs[2]);
  const Node& thin = has_vectors ? node : node.graph().add({"Svd", {node.input(0)}});
  const Value u = thin.output(1);
  const Value v = thin.output(2);
  const Value of_values =
      diagonal_matrix(without_imaginary_part(or_zero(outputs[0], node.output(0))));
  if (!has_vectors) return {dot(u, dot_adjoint(of_values, v))};

  const PartialShape& shape = node.input(0).shape();
  expect_no_spare_columns(
      node, shape[shape.rank() - 1] >= 0 && shape[shape.rank() - 1] == shape[shape.rank() - 2]);
  const Value s = node.output(0);
  const Value du = or_zero(outputs[1], u);
  const Value dv = or_zero(outputs[2], v);
  const Value in_u = adjoint_dot(u, du);
  const Value in_v = adjoint_dot(v, dv);
  const Value turn_u = in_u - adjoint(in_u);
  const Value middle =
      of_values +
      inverse_gaps(square(s)) * (turn_u * as_row(s) + expand_dims(s, -1) * (in_v - adjoint(in_v))) +
      divide_or_zero(band(turn_u, 0, 0), 2 * as_row(s));
  const Value outside_u = divide_or_zero(du - dot(u, in_u), as_row(s));
  const Value outside_v = divide_or_zero(dv - dot(v, in_v), as_row(s));
  return {dot_adjoint(dot(u, middle) + outside_u, v) + dot_adjoint(u, outside_v)};
}

/// Liao and others (2019). A wide matrix is [X, Y], where X = Q U is square and Y = Q V.
Gradients qr_gradient(const Node& node, const Gradients& outputs) {
  const PartialShape& shape = node.input(0).shape();
  expect_no_spare_columns(
      node, shape[shape.rank() - 2] >= 0 && shape[shape.rank() - 2] <= shape[shape.rank() - 1]);
  const Value q = node.output(0);
  const Value r = node.output(1);
  const Value dr = or_zero(outputs[1], r);
  const Value side = size_along(q, -1);
  const auto left = [&](Value a) { return gather(a, range(0, side), -1); };
  const auto right = [&](Value a) { return gather(a, range(side, size_along(r, -1)), -1); };
  const Value dq = or_zero(outputs[0], q) + dot_adjoint(right(node.input(0)), right(dr));
  const Value lower = lower_with_half_diagonal(dot_adjoint(left(r), left(dr)) - adjoint_dot(dq, q));
  const Value dx =
      apply_op("MatrixTriangularSolve", {left(r), adjoint(dq + dot(q, lower + adjoint(lower)))},
               {{"lower", false}});
  return {concat({adjoint(dx), dot(q, right(dr))}, -1)};
}

}  // namespace

void add_linear_algebra_rules(GradientRules& rules) {
  rules.add("MatrixInverse", inverse_gradient);
  rules.add("MatrixSolve", solve_gradient);
  rules.add("MatrixTriangularSolve", solve_gradient);
  rules.add("MatrixSolveLs", least_squares_gradient);
  rules.add("Cholesky", cholesky_gradient);
  rules.add("MatrixDeterminant", [](const Node& node, Value dy) {
    return Gradients{times_inverse_adjoint(node.input(0), dy * conjugate(node.output()))};
  });
  rules.add("LogMatrixDeterminant", log_determinant_gradient);
  rules.add("SelfAdjointEigV2", symmetric_eigen_gradient);
  rules.add("Svd", svd_gradient);
  rules.add("Qr", qr_gradient);
  rules.add("Cross", [](const Node& node, Value dy) {
    return Gradients{apply_op("Cross", {node.input(1), dy}),
                     apply_op("Cross", {dy, node.input(0)})};
  });
}

}  // namespace sluice::rules
