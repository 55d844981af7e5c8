/// The functions and operators of <sluice/ops.h>, each of which adds a node to a graph.

#include <numeric>

#include <sluice/ops.h>

#include "core/graph/graph_data.h"
#include "core/support/errors.h"

namespace sluice {
namespace {

/// Both operands as values, a constant taking the type of the other.
std::vector<Value> operands(const Operand& x, const Operand& y) {
  const Value model = x.value() ? x.value() : y.value();
  if (!model) throw Error("neither operand is a Value").with_fix("make one with Graph::constant");
  return {x.in(model.graph(), model.dtype()), y.in(model.graph(), model.dtype())};
}

Value binary(const char* op, const Operand& x, const Operand& y) {
  return apply_op(op, operands(x, y));
}

Value ints(Value beside, const std::vector<int>& numbers) {
  return beside.graph().constant(Tensor::of(numbers));
}

Graph& graph_of(const std::vector<Value>& values) {
  if (values.empty()) throw Error("an op was given no values to work on");
  return values.front().graph();
}

Value all_axes(Value x) {
  if (!x.shape().has_rank()) {
    Graph& graph = x.graph();
    return apply_op("Range", {graph.constant(0), apply_op("Rank", {x}), graph.constant(1)});
  }
  std::vector<int> axes(x.shape().rank());
  std::iota(axes.begin(), axes.end(), 0);
  return ints(x, axes);
}

}  // namespace

Value Operand::in(Graph& graph, DType dtype) const {
  if (value_) return value_;
  if (!constant_.has_value()) throw Error("an empty Value or Tensor was used as an operand");
  return graph.constant(constant_.converted(dtype));
}

Value apply_op(std::string op, std::vector<Value> inputs, Attrs attrs) {
  Graph& graph = graph_of(inputs);
  return graph.add({std::move(op), std::move(inputs), std::move(attrs)}).output();
}

Value identity(Value x, std::string name) {
  return x.graph().add({.op = "Identity", .inputs = {x}, .name = std::move(name)}).output();
}

Value after(Dependencies dependencies, Value x) {
  return x.graph()
      .add({.op = "Identity", .inputs = {x}, .after = std::move(dependencies)})
      .output();
}

const Node& group(Dependencies dependencies, std::string name) {
  if (dependencies.empty()) throw Error("a group was given no nodes to wait for");
  Graph& graph = dependencies.front().node().graph();
  return graph.add({.op = "NoOp", .name = std::move(name), .after = std::move(dependencies)});
}

Value stop_gradient(Value x) { return apply_op("StopGradient", {x}); }
Value cast(Value x, DType dtype) { return apply_op("Cast", {x}, {{"DstT", dtype}}); }

Value operator+(const Operand& x, const Operand& y) { return binary("AddV2", x, y); }
Value operator-(const Operand& x, const Operand& y) { return binary("Sub", x, y); }
Value operator*(const Operand& x, const Operand& y) { return binary("Mul", x, y); }
Value operator/(const Operand& x, const Operand& y) {
  std::vector<Value> inputs = operands(x, y);
  const char* op = is_integer(inputs[0].dtype()) ? "FloorDiv" : "RealDiv";
  return apply_op(op, std::move(inputs));
}
Value operator%(const Operand& x, const Operand& y) { return binary("FloorMod", x, y); }
Value operator-(Value x) { return apply_op("Neg", {x}); }
Value pow(const Operand& x, const Operand& y) { return binary("Pow", x, y); }
Value maximum(const Operand& x, const Operand& y) { return binary("Maximum", x, y); }
Value minimum(const Operand& x, const Operand& y) { return binary("Minimum", x, y); }

Value operator<(const Operand& x, const Operand& y) { return binary("Less", x, y); }
Value operator<=(const Operand& x, const Operand& y) { return binary("LessEqual", x, y); }
Value operator>(const Operand& x, const Operand& y) { return binary("Greater", x, y); }
Value operator>=(const Operand& x, const Operand& y) { return binary("GreaterEqual", x, y); }
Value equal(const Operand& x, const Operand& y) { return binary("Equal", x, y); }
Value not_equal(const Operand& x, const Operand& y) { return binary("NotEqual", x, y); }
Value logical_and(const Operand& x, const Operand& y) { return binary("LogicalAnd", x, y); }
Value logical_or(const Operand& x, const Operand& y) { return binary("LogicalOr", x, y); }
Value logical_not(Value x) { return apply_op("LogicalNot", {x}); }

Value where(Value condition, const Operand& x, const Operand& y) {
  const std::vector<Value> choices = operands(x, y);
  return apply_op("SelectV2", {condition, choices[0], choices[1]});
}

Value abs(Value x) { return apply_op("Abs", {x}); }
Value square(Value x) { return apply_op("Square", {x}); }
Value sqrt(Value x) { return apply_op("Sqrt", {x}); }
Value exp(Value x) { return apply_op("Exp", {x}); }
Value log(Value x) { return apply_op("Log", {x}); }
Value sin(Value x) { return apply_op("Sin", {x}); }
Value cos(Value x) { return apply_op("Cos", {x}); }
Value tanh(Value x) { return apply_op("Tanh", {x}); }
Value sigmoid(Value x) { return apply_op("Sigmoid", {x}); }
Value relu(Value x) { return apply_op("Relu", {x}); }
Value softmax(Value x) { return apply_op("Softmax", {x}); }

Value matmul(Value a, Value b, MatMulOptions options) {
  return apply_op("MatMul", {a, b},
                  {{"transpose_a", options.transpose_a}, {"transpose_b", options.transpose_b}});
}

Value batch_matmul(Value a, Value b, MatMulOptions options) {
  // The op's own attrs would conjugate too.
  const auto plain = [](Value x, bool is_transposed) {
    return is_transposed && is_complex(x.dtype()) ? apply_op("Conj", {x}) : x;
  };
  return apply_op("BatchMatMulV2", {plain(a, options.transpose_a), plain(b, options.transpose_b)},
                  {{"adj_x", options.transpose_a}, {"adj_y", options.transpose_b}});
}

Value matvec(Value matrix, Value vector) {
  return squeeze(batch_matmul(matrix, expand_dims(vector, -1)), -1);
}

Value linear_solve(Value a, Value b) { return apply_op("MatrixSolve", {a, b}); }
Value inverse(Value a) { return apply_op("MatrixInverse", {a}); }
Value determinant(Value a) { return apply_op("MatrixDeterminant", {a}); }
Value cholesky(Value a) { return apply_op("Cholesky", {a}); }

Value sum(Value x) { return apply_op("Sum", {x, all_axes(x)}); }
Value sum(Value x, const std::vector<int>& axes, bool keep_dims) {
  return apply_op("Sum", {x, ints(x, axes)}, {{"keep_dims", keep_dims}});
}
Value mean(Value x) { return apply_op("Mean", {x, all_axes(x)}); }
Value mean(Value x, const std::vector<int>& axes, bool keep_dims) {
  return apply_op("Mean", {x, ints(x, axes)}, {{"keep_dims", keep_dims}});
}
Value reduce_max(Value x) { return apply_op("Max", {x, all_axes(x)}); }
Value reduce_max(Value x, const std::vector<int>& axes, bool keep_dims) {
  return apply_op("Max", {x, ints(x, axes)}, {{"keep_dims", keep_dims}});
}
Value reduce_min(Value x) { return apply_op("Min", {x, all_axes(x)}); }
Value reduce_min(Value x, const std::vector<int>& axes, bool keep_dims) {
  return apply_op("Min", {x, ints(x, axes)}, {{"keep_dims", keep_dims}});
}
Value argmax(Value x, int axis) {
  return apply_op("ArgMax", {x, x.graph().constant(axis)}, {{"output_type", DType::int32}});
}
Value argmin(Value x, int axis) {
  return apply_op("ArgMin", {x, x.graph().constant(axis)}, {{"output_type", DType::int32}});
}

Value shape_of(Value x) { return apply_op("Shape", {x}); }
Value zeros_like(Value x) { return apply_op("ZerosLike", {x}); }
Value ones_like(Value x) { return apply_op("OnesLike", {x}); }
Value reshape(Value x, const std::vector<int>& sizes) { return reshape(x, ints(x, sizes)); }
Value reshape(Value x, Value sizes) { return apply_op("Reshape", {x, sizes}); }
Value expand_dims(Value x, int axis) {
  return apply_op("ExpandDims", {x, x.graph().constant(axis)});
}
Value squeeze(Value x, int axis) {
  return apply_op("Squeeze", {x}, {{"squeeze_dims", std::vector<std::int64_t>{axis}}});
}

Value transpose(Value x, const std::vector<int>& permutation) {
  return apply_op("Transpose", {x, ints(x, permutation)});
}

Value concat(std::vector<Value> parts, int axis) {
  if (parts.size() == 1) return parts[0];  // ConcatV2 takes at least two.
  parts.push_back(graph_of(parts).constant(axis));
  return apply_op("ConcatV2", std::move(parts));
}

std::vector<Value> split(Value x, int parts, int axis) {
  return x.graph().add({"Split", {x.graph().constant(axis), x}, {{"num_split", parts}}}).outputs();
}

Value stack(std::vector<Value> parts, int axis) {
  return apply_op("Pack", std::move(parts), {{"axis", axis}});
}

Value gather(Value x, const Operand& indices, int axis) {
  return apply_op("GatherV2", {x, indices.in(x.graph(), DType::int32), x.graph().constant(axis)});
}

Value slice(Value x, const SliceRange& range, int axis) {
  constexpr int most_axes = 31;  // The masks have a bit for each.
  if (axis < -most_axes || axis > most_axes - 1) throw error("the axis {} cannot be sliced", axis);
  // x[:, :, range], or for a negative axis x[..., range, :, :].
  const int position = axis < 0 ? 1 : axis;
  const int count = axis < 0 ? 1 - axis : axis + 1;
  const auto indices = [&](const std::optional<Operand>& own, int others) {
    std::vector<int> numbers(count, others);
    if (own && own->value()) {
      numbers[position] = 1;
      return ints(x, numbers) * own->value();
    }
    if (own) numbers[position] = own->number().converted(DType::int32).item<int>();
    return ints(x, numbers);
  };
  const auto mask = [&](const std::optional<Operand>& own) {
    return (std::int64_t{1} << count) - 1 - (own ? 1 << position : 0);
  };
  return apply_op("StridedSlice",
                  {x, indices(range.begin, 0), indices(range.end, 0), indices(range.step, 1)},
                  {{"begin_mask", mask(range.begin)},
                   {"end_mask", mask(range.end)},
                   {"ellipsis_mask", axis < 0 ? 1 : 0}});
}

Variable::Variable(Graph& graph, const std::string& name, const Tensor& initial) {
  // A variable outlasts any loop, so it goes at the top of the graph, whatever is being built.
  GraphData& top = data_of(graph).root();
  if (top.graph().find(name) != nullptr) {
    throw error("the name '{}' is taken", name).with_fix("give the variable a name of its own");
  }
  const DType dtype = initial.dtype();
  handle_ =
      top.append({.op = "VarHandleOp",
                  .attrs = {{"dtype", dtype}, {"shape", initial.shape()}, {"shared_name", name}},
                  .name = name})
          .output();
  const Node& value = top.append(
      {.op = "Const", .attrs = {{"dtype", dtype}, {"value", initial}}, .name = name + "/initial"});
  initializer_ = &top.append(
      {.op = "AssignVariableOp", .inputs = {handle_, value.output()}, .name = name + "/init"});
}

Value Variable::read(Dependencies after) const {
  return handle_.graph()
      .add({.op = "ReadVariableOp",
            .inputs = {handle_},
            .attrs = {{"dtype", handle_.type().held_dtype}},
            .after = std::move(after)})
      .output();
}

const Node& Variable::write(std::string op, const Operand& value, Dependencies after) const {
  Graph& graph = handle_.graph();
  const DType dtype = handle_.type().held_dtype;
  return graph.add({.op = std::move(op),
                    .inputs = {handle_, value.in(graph, dtype)},
                    .attrs = {{"dtype", dtype}},
                    .after = std::move(after)});
}

const Node& Variable::assign(const Operand& value, Dependencies after) const {
  return write("AssignVariableOp", value, std::move(after));
}
const Node& Variable::assign_add(const Operand& amount, Dependencies after) const {
  return write("AssignAddVariableOp", amount, std::move(after));
}
const Node& Variable::assign_sub(const Operand& amount, Dependencies after) const {
  return write("AssignSubVariableOp", amount, std::move(after));
}

}  // namespace sluice
