/// Einsum, as transposes and sums around one batch of matrix products.

#include <algorithm>
#include <map>

#include "core/ops/einsum_equation.h"
#include "kernels/linalg/matmul.h"
#include "kernels/math/reductions.h"
#include "kernels/support/broadcast.h"
#include "kernels/support/copying.h"
#include "kernels/support/families.h"
#include "kernels/support/shapes.h"

namespace sluice {
namespace {

/// A label for each axis. It is a letter; or, in an ellipsis, minus the axis's place from the end.
using AxisLabels = std::vector<int>;

bool has_label(const AxisLabels& labels, int label) {
  return std::ranges::count(labels, label) > 0;
}

AxisLabels concatenated(AxisLabels front, const AxisLabels& back) {
  front.insert(front.end(), back.begin(), back.end());
  return front;
}

AxisLabels labels_of(std::string_view subscripts, int ellipsis_rank) {
  AxisLabels labels;
  for (const char letter : subscripts) {
    if (letter != EinsumEquation::ellipsis) labels.push_back(letter);
    for (int i = -ellipsis_rank; letter == EinsumEquation::ellipsis && i < 0; ++i)
      labels.push_back(i);
  }
  return labels;
}

/// An equation, applied to operands of certain shapes. Sizes may be unknown.
struct Contraction {
  Contraction(const EinsumEquation& equation, const std::vector<Shape>& shapes) {
    int ellipsis_rank = 0;
    for (std::size_t i = 0; i < shapes.size(); ++i) {
      const int spare =
          shapes[i].rank() - static_cast<int>(labels_of(equation.inputs[i], 0).size());
      inputs.push_back(labels_of(equation.inputs[i], spare));
      if (std::ssize(inputs[i]) != shapes[i].rank()) {
        throw error("input {} has the shape {}, which does not fit the equation", i,
                    PartialShape(shapes[i]));
      }
      ellipsis_rank = std::max(ellipsis_rank, spare);
      for (int axis = 0; axis < shapes[i].rank(); ++axis)
        add_size(inputs[i][axis], shapes[i][axis]);
    }
    output = labels_of(equation.output, ellipsis_rank);
    if (ellipsis_rank > 0 && !has_label(output, -1))
      throw Error("the output needs an ellipsis, since an input's has axes");
  }

  void add_size(int label, std::int64_t size) {
    std::int64_t& known = sizes.try_emplace(label, size).first->second;
    if (label < 0) {
      known = broadcast({known}, {size})[0];
    } else if (known >= 0 && size >= 0 && known != size) {
      throw error("the axes labelled '{}' have the sizes {} and {}", static_cast<char>(label),
                  known, size);
    } else {
      known = std::max(known, size);
    }
  }

  Shape shape_of(const AxisLabels& labels) const {
    return Shape(map_to_vector(labels, [&](int label) { return sizes.at(label); }));
  }

  /// The distinct labels of an operand, by whether the other operand and the output have them too.
  AxisLabels labels_in(std::size_t operand, bool is_in_other, bool is_in_output) const {
    AxisLabels found;
    for (const int label : inputs[operand]) {
      const bool is_shared =
          label < 0 || (inputs.size() > 1 && has_label(inputs[1 - operand], label));
      if (is_shared == is_in_other && has_label(output, label) == is_in_output &&
          !has_label(found, label)) {
        found.push_back(label);
      }
    }
    return found;
  }

  /// A tensor with these labels, seen with an axis for each of `order`. A repeated label gives the
  /// diagonal, and an axis that the tensor lacks has the size 1.
  static StridedRegion arranged(const Shape& shape, const AxisLabels& labels,
                                const AxisLabels& order) {
    const StridedRegion whole = StridedRegion::whole(shape);
    StridedRegion region;
    for (const int label : order) {
      std::int64_t size = 1;
      std::int64_t stride = 0;
      for (int axis = 0; axis < shape.rank(); ++axis) {
        if (labels[axis] != label) continue;
        size = shape[axis];
        stride += whole.strides[axis];
      }
      region.add_axis(size, stride);
    }
    return region;
  }

  std::vector<AxisLabels> inputs;
  AxisLabels output;
  std::map<int, std::int64_t> sizes;
};

/// An operand with an axis for each of `order`, summed over the labels that nothing else has.
Tensor arranged_operand(const KernelCall& call, const Contraction& contraction, int operand,
                        const AxisLabels& order) {
  const Tensor& input = call.input(operand);
  const AxisLabels summed = contraction.labels_in(operand, false, false);
  const StridedRegion region = Contraction::arranged(input.shape(), contraction.inputs[operand],
                                                     concatenated(order, summed));
  Tensor result = read_region(call, input, region, region.sizes);
  return summed.empty() ? result
                        : summation(input.dtype())
                              .over(call, std::move(result), AxisSet().set() << order.size());
}

struct MatrixOperand {
  Tensor matrices;
  bool has_depth_first;
};

/// As [batch..., free, depth]; or with the depth first, if that saves a copy.
MatrixOperand as_matrices(const KernelCall& call, const Contraction& contraction, int operand,
                          const AxisLabels& batch, const AxisLabels& depth) {
  const AxisLabels free = contraction.labels_in(operand, false, true);
  const AxisLabels& labels = contraction.inputs[operand];
  const bool has_depth_first = !labels.empty() && has_label(free, labels.back());
  const AxisLabels& rows = has_depth_first ? depth : free;
  const AxisLabels& columns = has_depth_first ? free : depth;
  Tensor arranged = arranged_operand(call, contraction, operand,
                                     concatenated(batch, concatenated(rows, columns)));
  Shape shape =
      join_shapes(subshape(arranged.shape(), 0, static_cast<int>(batch.size())),
                  {count_in(contraction.shape_of(rows)), count_in(contraction.shape_of(columns))});
  return {with_shape(std::move(arranged), std::move(shape)), has_depth_first};
}

/// Puts the axes of a result in the output's order. A label that is repeated there makes a
/// diagonal.
Tensor as_output(const KernelCall& call, const Contraction& contraction, const Tensor& result,
                 const AxisLabels& labels) {
  const Shape shape = contraction.shape_of(contraction.output);
  if (labels.size() == contraction.output.size()) {
    return read_region(
        call, result,
        Contraction::arranged(contraction.shape_of(labels), labels, contraction.output), shape);
  }
  Tensor output = allocate_zeros(call, result.dtype(), shape);
  write_region(output, Contraction::arranged(shape, contraction.output, labels), result);
  return output;
}

Tensor contract(KernelCall& call, const EinsumEquation& equation) {
  std::vector<Shape> shapes(call.input_count());
  for (int i = 0; i < call.input_count(); ++i) shapes[i] = call.input(i).shape();
  const Contraction contraction(equation, shapes);
  AxisLabels batch = contraction.labels_in(0, true, true);
  const AxisLabels rows = contraction.labels_in(0, false, true);
  if (shapes.size() == 1) {
    const AxisLabels kept = concatenated(batch, rows);
    return as_output(call, contraction, arranged_operand(call, contraction, 0, kept), kept);
  }
  for (const int label : contraction.labels_in(1, true, true)) {
    if (!has_label(batch, label)) batch.push_back(label);
  }
  const AxisLabels depth = contraction.labels_in(0, true, false);
  const MatrixOperand a = as_matrices(call, contraction, 0, batch, depth);
  MatrixOperand b = as_matrices(call, contraction, 1, batch, depth);
  // Weights that the whole batch shares make one tall product.
  const int axes = b.matrices.rank() - 2;
  if (count_in(b.matrices.shape(), 0, axes) == 1)
    b.matrices = b.matrices.reshaped(subshape(b.matrices.shape(), axes));
  return as_output(
      call, contraction,
      batch_product(call, a.matrices, a.has_depth_first, b.matrices, !b.has_depth_first),
      concatenated(batch, concatenated(rows, contraction.labels_in(1, false, true))));
}

PartialShape einsum_shape(const Node& node) {
  const EinsumEquation equation(node);
  std::vector<Shape> shapes;
  for (const Value input : node.inputs()) {
    const std::string& subscripts = equation.inputs[shapes.size()];
    if (!input.shape().has_rank() && EinsumEquation::has_ellipsis(subscripts)) return {};
    const auto rank = static_cast<int>(subscripts.size());
    shapes.push_back(
        (input.shape().has_rank() ? input.shape() : PartialShape::of_rank(rank)).sizes());
  }
  const Contraction contraction(equation, shapes);
  return contraction.shape_of(contraction.output);
}

}  // namespace

void add_einsum_ops(OpRegistry& ops) {
  ops.add({.name = "Einsum",
           .inputs = {"inputs: N * T"},
           .outputs = {"output: T"},
           .shape = einsum_shape,
           .kernel = with_settings<EinsumEquation, contract>()});
}

}  // namespace sluice
