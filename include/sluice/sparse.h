#pragma once

/// Tensors that are zero but for some elements, or some rows. Entries with equal indices add up.

#include <functional>
#include <string>
#include <vector>

#include <sluice/composite.h>
#include <sluice/ops.h>

namespace sluice {

/// A tensor of which only some elements are stored, in any order. Its gradient has the same
/// entries.
///
/// As a Nest it is its indices, its values and its dense shape.
class Sparse {
 public:
  /// Takes a row of indices for each of a vector of values. Indices and sizes are int32 or int64,
  /// and are kept as int64. A run fails if their shapes disagree, or if an index is out of range.
  Sparse(Value indices, Value values, Value dense_shape);
  /// The elements that are not 0.
  static Sparse from_dense(Value dense);
  /// Adds placeholders, named `name`/indices, `name`/values and `name`/dense_shape.
  static Sparse placeholder(Graph& graph, const std::string& name, DType dtype, int rank);

  Value indices() const { return indices_; }
  Value values() const { return values_; }
  Value dense_shape() const { return dense_shape_; }
  /// The same entries with other values, of which there must be as many. Adds no node.
  Sparse with_values(Value values) const;
  /// Gives f the stored values, all at once. A run fails unless it returns as many.
  Sparse map_values(const std::function<Value(Value)>& f) const;
  /// Combines it with another, such as its gradient. A run fails unless their indices are the same.
  Sparse map_values(const Sparse& other, const std::function<Value(Value, Value)>& f) const;

  Value to_dense() const;

 private:
  friend struct Nest<Sparse>;

  Value indices_, values_, dense_shape_;
};

Sparse operator+(const Sparse& a, const Sparse& b);
/// Multiplies by element. The dense tensor must have the same shape.
Sparse operator*(const Sparse& a, Value dense);
Sparse transpose(const Sparse& x, const std::vector<int>& permutation);
/// Matrix products with a dense matrix. The result is dense.
Value matmul(const Sparse& a, Value b);
Value matmul(Value a, const Sparse& b);
/// Sums over every axis, or over the given ones. The result is dense.
Value sum(const Sparse& x);
Value sum(const Sparse& x, const std::vector<int>& axes);
/// Likewise for means, in which the zeros count.
Value mean(const Sparse& x);
Value mean(const Sparse& x, const std::vector<int>& axes);

/// A tensor of which only some rows are stored, in any order.
///
/// As a Nest it is its indices, its values and its dense shape.
class IndexedSlices {
 public:
  /// Takes an index for each row of values. Indices and sizes are int32 or int64, and are kept as
  /// int64. A run fails if their shapes disagree, or if an index is out of range.
  IndexedSlices(Value indices, Value values, Value dense_shape);
  /// Adds placeholders, named `name`/indices, `name`/values and `name`/dense_shape. `row` is the
  /// shape of one row.
  static IndexedSlices placeholder(Graph& graph, const std::string& name, DType dtype,
                                   const PartialShape& row = {});

  Value indices() const { return indices_; }
  Value values() const { return values_; }
  Value dense_shape() const { return dense_shape_; }
  /// The same indices with other rows, which must have the same shape. Adds no node.
  IndexedSlices with_values(Value values) const;
  /// Gives f the stored rows, all at once. A run fails unless it keeps their shape.
  IndexedSlices map_values(const std::function<Value(Value)>& f) const;
  /// Combines it with another. A run fails unless their indices are the same.
  IndexedSlices map_values(const IndexedSlices& other,
                           const std::function<Value(Value, Value)>& f) const;

  /// Sums the rows that have equal indices. Do this before applying a non-linear function.
  IndexedSlices deduplicated() const;
  Value to_dense() const;

 private:
  friend struct Nest<IndexedSlices>;

  Value indices_, values_, dense_shape_;
};

IndexedSlices operator+(const IndexedSlices& a, const IndexedSlices& b);

/// Reads just the given rows of a variable, once the given nodes have run.
Value gather(const Variable& variable, const Operand& indices, Dependencies after = {});
/// These change just the given rows of a variable, once the given nodes have run.
const Node& scatter_add(const Variable& variable, const IndexedSlices& rows,
                        Dependencies after = {});
const Node& scatter_sub(const Variable& variable, const IndexedSlices& rows,
                        Dependencies after = {});

struct SparseGradients {
  std::vector<IndexedSlices> of_tables;
  Gradients of_others;
};

/// As gradients(), but the gradient of each table (a float tensor or a variable) is IndexedSlices
/// of just the rows that were gathered from it along axis 0, even inside loops, branches and calls.
/// So its cost does not depend on the size of the table. Any other use of a table contributes all
/// of its rows, and an unconnected table gets none.
SparseGradients sparse_gradients(const Values& targets, const Values& tables,
                                 const Values& others = {}, const GradientOptions& options = {});
/// Likewise for one target and one table.
IndexedSlices sparse_gradient(Value target, Value table, const GradientOptions& options = {});

template <>
struct CompositeGradient<Sparse> : GradientOfValues<Sparse> {};
template <>
struct CompositeGradient<IndexedSlices> : GradientOfValues<IndexedSlices> {};

template <>
struct Nest<Sparse> {
  template <class F>
  static Sparse map(Sparse x, F& f) {
    for (Value* part : {&x.indices_, &x.values_, &x.dense_shape_}) *part = f(*part);
    return x;
  }
};

template <>
struct Nest<IndexedSlices> {
  template <class F>
  static IndexedSlices map(IndexedSlices x, F& f) {
    for (Value* part : {&x.indices_, &x.values_, &x.dense_shape_}) *part = f(*part);
    return x;
  }
};

}  // namespace sluice
