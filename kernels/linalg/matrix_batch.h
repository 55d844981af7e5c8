#pragma once

/// Batches of matrices, for the ops that Eigen computes one matrix at a time. They compute in
/// float64 or complex128 whatever their type, which halves what has to be compiled.

#include <cstdint>
#include <functional>
#include <vector>

#include <Eigen/Core>

#include "kernels/support/arguments.h"

namespace sluice {

template <class T>
using DenseMatrix = Eigen::Matrix<T, Eigen::Dynamic, Eigen::Dynamic>;

/// The shape of one result, given the shape of each input's matrices. Sizes may be unknown.
using MatrixShapeRule = std::function<std::vector<Shape>(const std::vector<Shape>& inputs)>;
/// The results for one matrix of each input. A vector or a scalar is given as a column.
template <class T>
using MatrixFunction =
    std::function<std::vector<DenseMatrix<T>>(const std::vector<DenseMatrix<T>>& inputs)>;

/// What a node does to each matrix of a batch.
struct MatrixOp {
  /// How many of its inputs are batches of matrices, which are broadcast together.
  int operands = 1;
  /// Throws Error if the inputs do not fit. It may leave out the last outputs, which are then
  /// empty.
  MatrixShapeRule shapes;
  MatrixFunction<double> on_reals;
  MatrixFunction<std::complex<double>> on_complex;

  /// From a generic lambda, which is not called if a matrix of the first input is empty.
  template <class F>
  MatrixOp(int operand_count, MatrixShapeRule rule, F function)
      : operands(operand_count),
        shapes(std::move(rule)),
        on_reals(function),
        on_complex(function) {}

  /// What the results of an empty matrix are filled with, output by output. By default, zeros.
  std::vector<double> of_empty = {};

  void operator()(KernelCall& call, const std::vector<DType>& output_types) const;
};

/// Gives an op its shape rule and its kernel.
OpDef matrix_op(OpDef op, MatrixOp (*describe)(const Node& node));

/// The side of a square matrix of that shape. Throws Error for any other.
std::int64_t side_of_square(const Shape& matrix);

}  // namespace sluice
