/// Linear systems, inverses and determinants, by LU and Cholesky factorisation.

#include <cmath>
#include <limits>

#include <Eigen/Cholesky>
#include <Eigen/LU>

#include "kernels/linalg/matrix_batch.h"
#include "kernels/support/families.h"
#include "kernels/support/shapes.h"

namespace sluice {
namespace {

template <class T>
using Matrices = std::vector<DenseMatrix<T>>;

template <class T>
DenseMatrix<T> adjoint_if(bool is_adjoint, DenseMatrix<T> matrix) {
  if (is_adjoint) matrix.adjointInPlace();
  return matrix;
}

template <class T>
DenseMatrix<T> lone_element(T value) {
  return DenseMatrix<T>::Constant(1, 1, value);
}

template <class T>
Eigen::PartialPivLU<DenseMatrix<T>> invertible_lu(const DenseMatrix<T>& matrix) {
  Eigen::PartialPivLU<DenseMatrix<T>> lu(matrix);
  if ((lu.matrixLU().diagonal().array() == T{}).any()) throw Error("the matrix is not invertible");
  return lu;
}

std::vector<Shape> square_shape(const std::vector<Shape>& inputs) {
  const std::int64_t side = side_of_square(inputs[0]);
  return {{side, side}};
}

std::vector<Shape> solution_shape(const std::vector<Shape>& inputs) {
  return {refine(Shape{side_of_square(inputs[0]), unknown_size}, inputs[1]).sizes()};
}

MatrixOp inverse_op(const Node& node) {
  return {1, square_shape,
          [is_adjoint = node.attr<bool>("adjoint")]<class T>(const Matrices<T>& in) {
            const DenseMatrix<T> identity = DenseMatrix<T>::Identity(in[0].rows(), in[0].rows());
            return Matrices<T>{invertible_lu(adjoint_if(is_adjoint, in[0])).solve(identity)};
          }};
}

MatrixOp solve_op(const Node& node) {
  return {2, solution_shape,
          [is_adjoint = node.attr<bool>("adjoint")]<class T>(const Matrices<T>& in) {
            return Matrices<T>{invertible_lu(adjoint_if(is_adjoint, in[0])).solve(in[1])};
          }};
}

/// Only one triangle is read. A zero on the diagonal gives infinities, as a division does.
MatrixOp triangular_solve_op(const Node& node) {
  const bool is_adjoint = node.attr<bool>("adjoint");
  const bool is_lower = node.attr<bool>("lower") != is_adjoint;
  return {2, solution_shape, [=]<class T>(const Matrices<T>& in) {
            const DenseMatrix<T> matrix = adjoint_if(is_adjoint, in[0]);
            if (is_lower)
              return Matrices<T>{matrix.template triangularView<Eigen::Lower>().solve(in[1])};
            return Matrices<T>{matrix.template triangularView<Eigen::Upper>().solve(in[1])};
          }};
}

/// Only the lower triangle is read. A matrix that is not positive definite gives NaN there.
MatrixOp cholesky_op(const Node& /*node*/) {
  return {1, square_shape, []<class T>(const Matrices<T>& in) {
            const Eigen::LLT<DenseMatrix<T>> factors(in[0]);
            DenseMatrix<T> lower = factors.matrixLLT();
            if (factors.info() != Eigen::Success)
              lower.setConstant(std::numeric_limits<double>::quiet_NaN());
            lower.template triangularView<Eigen::StrictlyUpper>().setZero();
            return Matrices<T>{lower};
          }};
}

MatrixShapeRule scalars_of_square(std::size_t count) {
  return [count](const std::vector<Shape>& inputs) {
    side_of_square(inputs[0]);
    return std::vector<Shape>(count);
  };
}

MatrixOp determinant_op(const Node& /*node*/) {
  MatrixOp op = {
      1, scalars_of_square(1), []<class T>(const Matrices<T>& in) {
        return Matrices<T>{lone_element(Eigen::PartialPivLU<DenseMatrix<T>>(in[0]).determinant())};
      }};
  op.of_empty = {1};
  return op;
}

MatrixOp log_determinant_op(const Node& /*node*/) {
  MatrixOp op = {1, scalars_of_square(2), []<class T>(const Matrices<T>& in) {
                   const Eigen::PartialPivLU<DenseMatrix<T>> lu(in[0]);
                   T sign = lu.permutationP().determinant();
                   double log_size = 0;
                   for (const T pivot : lu.matrixLU().diagonal()) {
                     sign *= pivot == T{} ? pivot : pivot / std::abs(pivot);
                     log_size += std::log(std::abs(pivot));
                   }
                   return Matrices<T>{lone_element(sign), lone_element<T>(log_size)};
                 }};
  op.of_empty = {1, 0};
  return op;
}

/// Both factors in one matrix, and the row of the input that each row of their product is.
MatrixOp lu_op(const Node& /*node*/) {
  const auto shapes = [](const std::vector<Shape>& inputs) {
    const std::int64_t side = side_of_square(inputs[0]);
    return std::vector<Shape>{{side, side}, {side}};
  };
  return {1, shapes, []<class T>(const Matrices<T>& in) {
            const auto lu = invertible_lu(in[0]);
            DenseMatrix<T> rows(in[0].rows(), 1);
            for (int row = 0; row < rows.size(); ++row)
              rows(lu.permutationP().indices()(row)) = row;
            return Matrices<T>{lu.matrixLU(), rows};
          }};
}

}  // namespace

void add_solver_ops(OpRegistry& ops) {
  const Attrs plain = {{"adjoint", false}};
  const Attrs lower = {{"adjoint", false}, {"lower", true}};
  ops.add(matrix_op({"MatrixInverse", {"input: T"}, {"output: T"}, plain}, inverse_op));
  ops.add(matrix_op({"MatrixSolve", {"matrix: T", "rhs: T"}, {"output: T"}, plain}, solve_op));
  ops.add(matrix_op({"MatrixTriangularSolve", {"matrix: T", "rhs: T"}, {"output: T"}, lower},
                    triangular_solve_op));
  ops.add(matrix_op({"Cholesky", {"input: T"}, {"output: T"}}, cholesky_op));
  ops.add(matrix_op({"MatrixDeterminant", {"input: T"}, {"output: T"}}, determinant_op));
  ops.add(matrix_op({"LogMatrixDeterminant", {"input: T"}, {"sign: T", "log_abs_determinant: T"}},
                    log_determinant_op));
  ops.add(matrix_op(
      {"Lu", {"input: T"}, {"lu: T", "p: output_idx_type"}, {{"output_idx_type", DType::int32}}},
      lu_op));
}

}  // namespace sluice
