#include "kernels/linalg/matrix_batch.h"

#include "core/ops/ranges.h"
#include "kernels/math/cast.h"
#include "kernels/support/broadcast.h"
#include "kernels/support/copying.h"
#include "kernels/support/shapes.h"

namespace sluice {
namespace {

/// For square matrices of zeros: the full orthogonal factors of a matrix without elements.
template <class T>
void make_identities(std::span<T> elements, std::int64_t side) {
  for (std::int64_t row = 0; row * side < std::ssize(elements); ++row)
    elements[row * side + row % side] = 1;
}

/// The shapes of some batches of matrices: that to which the batches broadcast, and each matrix's.
struct BatchShapes {
  void add(const Shape& operand) {
    if (operand.rank() < 2)
      throw error("the shape {} is not that of matrices", PartialShape(operand));
    batch = broadcast(batch, subshape(operand, 0, operand.rank() - 2));
    matrices.push_back(subshape(operand, operand.rank() - 2));
  }

  Shape batch;
  std::vector<Shape> matrices;
};

template <class T>
using RowMajorMatrix = Eigen::Matrix<T, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

template <class T>
void compute_matrix(const MatrixFunction<T>& function, const std::vector<Tensor>& inputs,
                    const std::vector<Shape>& shapes, std::int64_t index,
                    const std::vector<void*>& outputs) {
  std::vector<DenseMatrix<T>> operands;
  for (const Shape& shape : shapes) {
    const T* elements =
        inputs[operands.size()].template values<T>().data() + index * count_in(shape);
    operands.emplace_back(Eigen::Map<const RowMajorMatrix<T>>(elements, shape[0], shape[1]));
  }
  for (std::size_t port = 0; const DenseMatrix<T>& result : function(operands)) {
    T* elements = static_cast<T*>(outputs.at(port++)) + index * result.size();
    Eigen::Map<RowMajorMatrix<T>>(elements, result.rows(), result.cols()) = result;
  }
}

template <class T>
std::vector<Tensor> compute_batch(const KernelCall& call, const MatrixOp& op,
                                  const MatrixFunction<T>& function, const BatchShapes& shapes) {
  std::vector<Tensor> inputs;
  std::int64_t elements = 0;  // In the matrices of one product.
  for (const Shape& matrix : shapes.matrices) {
    const Tensor wide = cast_tensor(call, call.input(static_cast<int>(inputs.size())), dtype_of<T>);
    inputs.push_back(broadcast_to(call, wide, join_shapes(shapes.batch, matrix)));
    elements += count_in(matrix);
  }
  std::vector<Tensor> outputs;
  for (const Shape& shape : op.shapes(shapes.matrices)) {
    const double filling = outputs.size() < op.of_empty.size() ? op.of_empty[outputs.size()] : 0;
    outputs.push_back(
        filled(call, join_shapes(shapes.batch, shape), Tensor(filling).converted(dtype_of<T>)));
    elements = add_sizes(elements, count_in(shape));
  }
  if (inputs[0].size() == 0) {
    for (Tensor& output : outputs) {
      if (output.rank() == shapes.batch.rank() + 2)
        make_identities(output.mutable_values<T>(), output.shape()[output.rank() - 1]);
    }
    return outputs;
  }
  std::vector<void*> places;
  places.reserve(outputs.size());
  for (Tensor& output : outputs) places.push_back(output.mutable_data());
  const std::int64_t side = std::min(shapes.matrices[0][0], shapes.matrices[0][1]);
  for_each_index(call, count_in(shapes.batch), 4 * elements * side + 4096, [&](std::int64_t index) {
    const Charge for_eigen(call.context().memory(), 4 * elements * sizeof(T));
    compute_matrix(function, inputs, shapes.matrices, index, places);
  });
  return outputs;
}

}  // namespace

void MatrixOp::operator()(KernelCall& call, const std::vector<DType>& output_types) const {
  BatchShapes sizes;
  for (int i = 0; i < operands; ++i) sizes.add(call.input(i).shape());
  std::vector<Tensor> outputs = is_complex(call.input(0).dtype())
                                    ? compute_batch(call, *this, on_complex, sizes)
                                    : compute_batch(call, *this, on_reals, sizes);
  outputs.resize(call.output_count(), Tensor::zeros(DType::float64, {0}));
  for (int port = 0; port < call.output_count(); ++port) {
    call.set_output(port, cast_tensor(call, std::move(outputs[port]), output_types[port]));
  }
}

OpDef matrix_op(OpDef op, MatrixOp (*describe)(const Node& node)) {
  op.shape = [describe](const Node& node, std::span<ValueType> outputs) {
    const MatrixOp each = describe(node);
    BatchShapes sizes;
    for (const Value input : node.inputs().first(each.operands)) {
      if (!input.shape().has_rank()) return;
      sizes.add(input.shape().sizes());
    }
    for (std::size_t port = 0; const Shape& shape : each.shapes(sizes.matrices)) {
      outputs[port++].shape = join_shapes(sizes.batch, shape);
    }
  };
  op.kernel = [describe](const Node& node) {
    expect_type<Inexacts>(node.input(0).dtype());
    return [each = describe(node), types = map_to_vector(node.outputs(), &Value::dtype)](
               KernelCall& call) { each(call, types); };
  };
  return op;
}

std::int64_t side_of_square(const Shape& matrix) {
  if (std::min(matrix[0], matrix[1]) >= 0 && matrix[0] != matrix[1]) {
    throw error("the matrices must be square, but are {} by {}", matrix[0], matrix[1]);
  }
  return std::max(matrix[0], matrix[1]);
}

}  // namespace sluice
