/// QR, singular values and symmetric eigenvalues, and least squares.

#include <algorithm>
#include <limits>

#include <Eigen/Eigenvalues>
#include <Eigen/QR>
#include <Eigen/SVD>

#include <sluice/ops.h>

#include "kernels/linalg/matrix_batch.h"
#include "kernels/support/broadcast.h"
#include "kernels/support/families.h"
#include "kernels/support/shapes.h"
#include "kernels/support/subgraph.h"

namespace sluice {
namespace {

template <class T>
using Factors = std::vector<DenseMatrix<T>>;

/// The lesser of the sizes of a matrix. It is unknown, which is negative, if either is.
std::int64_t shorter_side(const Shape& matrix) { return std::min(matrix[0], matrix[1]); }

MatrixOp qr_op(const Node& node) {
  const bool is_full = node.attr<bool>("full_matrices");
  const auto shapes = [=](const std::vector<Shape>& inputs) {
    const std::int64_t inner = is_full ? inputs[0][0] : shorter_side(inputs[0]);
    return std::vector<Shape>{{inputs[0][0], inner}, {inner, inputs[0][1]}};
  };
  return {1, shapes, [=]<class T>(const Factors<T>& in) {
            const Eigen::HouseholderQR<DenseMatrix<T>> qr(in[0]);
            const Eigen::Index inner =
                is_full ? in[0].rows() : std::min(in[0].rows(), in[0].cols());
            DenseMatrix<T> q = DenseMatrix<T>::Identity(in[0].rows(), inner);
            qr.householderQ().applyThisOnTheLeft(q);
            DenseMatrix<T> r = qr.matrixQR().topRows(inner);
            r.template triangularView<Eigen::StrictlyLower>().setZero();
            return Factors<T>{q, r};
          }};
}

/// A matrix that is not finite gives NaN throughout.
MatrixOp svd_op(const Node& node) {
  const bool is_full = node.attr<bool>("full_matrices");
  const bool has_vectors = node.attr<bool>("compute_uv");
  const auto shapes = [=](const std::vector<Shape>& inputs) {
    const std::int64_t count = shorter_side(inputs[0]);
    std::vector<Shape> results = {{count}};
    for (const std::int64_t side : has_vectors ? inputs[0] : Shape{})
      results.push_back({side, is_full ? side : count});
    return results;
  };
  const int vectors = is_full ? Eigen::ComputeFullU | Eigen::ComputeFullV
                              : Eigen::ComputeThinU | Eigen::ComputeThinV;
  return {1, shapes, [=]<class T>(const Factors<T>& in) {
            const bool is_finite = in[0].allFinite();
            const DenseMatrix<T> matrix =
                is_finite ? in[0] : DenseMatrix<T>::Zero(in[0].rows(), in[0].cols());
            const Eigen::JacobiSVD<DenseMatrix<T>> svd(matrix, has_vectors ? vectors : 0);
            Factors<T> results = {svd.singularValues().template cast<T>()};
            if (has_vectors) results.insert(results.end(), {svd.matrixU(), svd.matrixV()});
            for (DenseMatrix<T>& result : results) {
              if (!is_finite) result.setConstant(std::numeric_limits<double>::quiet_NaN());
            }
            return results;
          }};
}

/// Only the lower triangle is read. The eigenvalues rise.
MatrixOp symmetric_eigen_op(const Node& node) {
  const bool has_vectors = node.attr<bool>("compute_v");
  const auto shapes = [=](const std::vector<Shape>& inputs) {
    const std::int64_t side = side_of_square(inputs[0]);
    return has_vectors ? std::vector<Shape>{{side}, {side, side}} : std::vector<Shape>{{side}};
  };
  return {1, shapes, [=]<class T>(const Factors<T>& in) {
            const Eigen::SelfAdjointEigenSolver<DenseMatrix<T>> solver(
                in[0], has_vectors ? Eigen::ComputeEigenvectors : Eigen::EigenvaluesOnly);
            if (solver.info() != Eigen::Success) throw Error("the eigenvalues did not converge");
            Factors<T> results = {solver.eigenvalues().template cast<T>()};
            if (has_vectors) results.push_back(solver.eigenvectors());
            return results;
          }};
}

/// With A = U S V', the solution is V S / (S^2 + l2) U' b. Without the attr `fast`, l2 is ignored,
/// and singular values that are lost in rounding count as 0, which gives the least norm.
Values least_squares(const Node& node, const Values& in) {
  const DType dtype = in[0].dtype();
  const auto product = [](Value a, bool is_adjoint, Value b) {
    return apply_op("BatchMatMulV2", {a, b}, {{"adj_x", is_adjoint}});
  };
  const Node& svd = in[0].graph().add({"Svd", {in[0]}});
  const Value s =
      apply_op("ExpandDims", {cast(svd.output(0), DType::float64), in[0].graph().constant(-1)});
  Value scales = apply_op("DivNoNan", {s, node.attr<bool>("fast") ? square(s) + in[2] : square(s)});
  if (!node.attr<bool>("fast")) {
    const double epsilon = real_type_of(dtype) == DType::float32 ? 0x1p-23 : 0x1p-52;
    const Value greatest = apply_op("Max", {s, s.graph().constant(-2)}, {{"keep_dims", true}});
    const Value count = sum(ones_like(s), {-2}, /*keep_dims=*/true);
    scales = where(s > greatest * count * epsilon, scales, 0);
  }
  return {product(svd.output(2), false, cast(scales, dtype) * product(svd.output(1), true, in[1]))};
}

/// The cross product of the 3-vectors along the last axis.
Values cross_product(const Node& /*node*/, const Values& in) {
  const auto parts = [](Value x) {
    return x.graph().add({"Unpack", {x}, {{"num", 3}, {"axis", -1}}}).outputs();
  };
  const Values a = parts(in[0]);
  const Values b = parts(in[1]);
  return {
      stack({a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]}, -1)};
}

}  // namespace

void add_decomposition_ops(OpRegistry& ops) {
  ops.add(matrix_op({"Qr", {"input: T"}, {"q: T", "r: T"}, {{"full_matrices", false}}}, qr_op));
  ops.add(matrix_op({"Svd",
                     {"input: T"},
                     {"s: T", "u: T", "v: T"},
                     {{"compute_uv", true}, {"full_matrices", false}}},
                    svd_op));
  ops.add(matrix_op({"SelfAdjointEigV2", {"input: T"}, {"e: T", "v: T"}, {{"compute_v", true}}},
                    symmetric_eigen_op));
  ops.add({.name = "MatrixSolveLs",
           .inputs = {"matrix: T", "rhs: T", "l2_regularizer: float64"},
           .outputs = {"output: T"},
           .defaults = {{"fast", true}},
           .shape = first_input_rank,
           .kernel = composite(least_squares)});
  ops.add({.name = "Cross",
           .inputs = {"a: T", "b: T"},
           .outputs = {"product: T"},
           .shape = broadcast_inputs_shape,
           .kernel = composite(cross_product)});
}

}  // namespace sluice
