#pragma once

/// Functions that add ops to a graph. Each adds to the graph of its arguments, inside whichever
/// loop body or branch is being built. Arithmetic broadcasts as in NumPy.

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include <sluice/graph.h>

namespace sluice {

/// A Value, or a number or Tensor that becomes a constant of the other operand's type.
class Operand {
 public:
  Operand(Value value) : value_(value) {}
  Operand(Tensor constant) : constant_(std::move(constant)) {}
  template <PlainElement T>
  Operand(T number) : constant_(number) {}

  /// The Value that was given, if one was.
  Value value() const { return value_; }
  /// The number or Tensor that was given, if one was.
  const Tensor& number() const { return constant_; }
  /// The Value that was given, or else a new constant of that type.
  Value in(Graph& graph, DType dtype) const;

 private:
  Value value_;
  Tensor constant_;
};

/// Adds any op that has an input, and returns its first output. Graph::add is the general form.
Value apply_op(std::string op, std::vector<Value> inputs, Attrs attrs = {});

/// The same value, under a name by which it can be fetched from a saved graph.
Value identity(Value x, std::string name = {});
/// A copy of x with control dependencies: it is available only once the given nodes have run.
Value after(Dependencies dependencies, Value x);
/// A NoOp that waits for the given nodes, of which there must be at least one.
const Node& group(Dependencies dependencies, std::string name = {});
Value stop_gradient(Value x);
Value cast(Value x, DType dtype);

Value operator+(const Operand& x, const Operand& y);
Value operator-(const Operand& x, const Operand& y);
Value operator*(const Operand& x, const Operand& y);
/// Integer division rounds down, and the remainder has the divisor's sign.
Value operator/(const Operand& x, const Operand& y);
Value operator%(const Operand& x, const Operand& y);
Value operator-(Value x);
Value pow(const Operand& x, const Operand& y);
Value maximum(const Operand& x, const Operand& y);
Value minimum(const Operand& x, const Operand& y);

Value operator<(const Operand& x, const Operand& y);
Value operator<=(const Operand& x, const Operand& y);
Value operator>(const Operand& x, const Operand& y);
Value operator>=(const Operand& x, const Operand& y);
Value equal(const Operand& x, const Operand& y);
Value not_equal(const Operand& x, const Operand& y);
Value logical_and(const Operand& x, const Operand& y);
Value logical_or(const Operand& x, const Operand& y);
Value logical_not(Value x);
/// Elements of x where the condition holds, and of y elsewhere. Both are computed; cf. cond().
Value where(Value condition, const Operand& x, const Operand& y);

Value abs(Value x);
Value square(Value x);
Value sqrt(Value x);
Value exp(Value x);
Value log(Value x);
Value sin(Value x);
Value cos(Value x);
Value tanh(Value x);
Value sigmoid(Value x);
Value relu(Value x);
/// Along the last axis.
Value softmax(Value x);

struct MatMulOptions {
  bool transpose_a = false;
  bool transpose_b = false;
};
Value matmul(Value a, Value b, MatMulOptions options = {});
/// Of the matrices in the last two axes. The axes before those are broadcast.
Value batch_matmul(Value a, Value b, MatMulOptions options = {});
/// Likewise, of matrices and the vectors in the last axis.
Value matvec(Value matrix, Value vector);

/// Linear algebra, on the square matrices in the last two axes. linear_solve() gives x for a x = b,
/// where b has matrices too, and cholesky() the lower factor.
Value linear_solve(Value a, Value b);
Value inverse(Value a);
Value determinant(Value a);
Value cholesky(Value a);

/// Reductions over every axis, or over the given ones. Negative axes count from the last.
Value sum(Value x);
Value sum(Value x, const std::vector<int>& axes, bool keep_dims = false);
Value mean(Value x);
Value mean(Value x, const std::vector<int>& axes, bool keep_dims = false);
Value reduce_max(Value x);
Value reduce_max(Value x, const std::vector<int>& axes, bool keep_dims = false);
Value reduce_min(Value x);
Value reduce_min(Value x, const std::vector<int>& axes, bool keep_dims = false);
/// The position of the first extreme along an axis, as int32.
Value argmax(Value x, int axis = -1);
Value argmin(Value x, int axis = -1);

/// The sizes of the axes, as int32.
Value shape_of(Value x);
Value zeros_like(Value x);
Value ones_like(Value x);
/// One size may be -1, and is then inferred from the number of elements.
Value reshape(Value x, const std::vector<int>& sizes);
Value reshape(Value x, Value sizes);
/// Adds an axis of size 1, or takes one away.
Value expand_dims(Value x, int axis);
Value squeeze(Value x, int axis);
Value transpose(Value x, const std::vector<int>& permutation);
Value concat(std::vector<Value> parts, int axis);
/// Cuts x into equal parts.
std::vector<Value> split(Value x, int parts, int axis);
/// Joins values of one shape along a new axis.
Value stack(std::vector<Value> parts, int axis = 0);
/// The slices of x along an axis at the given indices; a scalar index drops that axis.
Value gather(Value x, const Operand& indices, int axis = 0);

struct SliceRange {
  /// Negative ones count from the end. By default the range runs to the ends of the axis.
  std::optional<Operand> begin = {}, end = {};
  int step = 1;
};
/// As x[begin:end:step] in NumPy, along an axis: `slice(x, {1, -1}, 0)`.
Value slice(Value x, const SliceRange& range, int axis = 0);

/// A resource variable, whose value lives in a State from one run to the next.
///
/// Reads and writes are ordered only by edges, and run only if a fetch or a target depends on them.
/// So each method takes the nodes that must run first, and after() makes a result depend on a
/// write.
class Variable {
 public:
  /// Adds a variable. It has no value until its initializer() is run or its State is given one.
  Variable(Graph& graph, const std::string& name, const Tensor& initial);

  Value handle() const { return handle_; }
  const Node& initializer() const { return *initializer_; }

  /// A snapshot, which later writes do not change.
  Value read(Dependencies after = {}) const;
  const Node& assign(const Operand& value, Dependencies after = {}) const;
  const Node& assign_add(const Operand& amount, Dependencies after = {}) const;
  const Node& assign_sub(const Operand& amount, Dependencies after = {}) const;

 private:
  const Node& write(std::string op, const Operand& value, Dependencies after) const;

  Value handle_;
  const Node* initializer_;
};

}  // namespace sluice
