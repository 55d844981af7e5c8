#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include <sluice/composite.h>
#include <sluice/control_flow.h>

namespace sluice {

/// A ragged tensor: rows of different lengths, stored end to end in values(). Row i runs from
/// splits[i] up to splits[i + 1]. A value may have further axes. Rows may in turn be grouped into
/// rows, to any depth; level 0 is the outermost.
///
/// As a Nest it is its values, and then the int32 splits of each level.
class Ragged {
 public:
  /// The splits are an int32 or int64 vector. A run fails unless they start at 0, never decrease,
  /// and end at the number of values.
  Ragged(Value values, Value row_splits);
  /// Groups the rows of another into rows.
  Ragged(const Ragged& rows, Value row_splits);
  static Ragged from_lengths(Value values, Value row_lengths);
  /// Cuts each row of a padded tensor to its length. For several levels, give a vector of lengths
  /// for each, outermost first, with one length for each item that the level before it kept.
  static Ragged from_dense(Value dense, const Values& lengths);
  /// Adds placeholders, named `name`/values and `name`/row_splits_0 and so on. `item` is the shape
  /// of one value.
  static Ragged placeholder(Graph& graph, const std::string& name, DType dtype,
                            const PartialShape& item = Shape{}, int level_count = 1);

  Value values() const { return values_; }
  /// The same rows of other values, of which there must be as many. Adds no node.
  Ragged with_values(Value values) const;
  /// Applies f to the flat values. A run fails unless the result has as many.
  Ragged map_values(const std::function<Value(Value)>& f) const;
  /// Combines it with another. A run fails unless their rows are of the same lengths.
  Ragged map_values(const Ragged& other, const std::function<Value(Value, Value)>& f) const;

  int level_count() const { return static_cast<int>(splits_.size()); }
  /// These take a level, which counts from the innermost if it is negative.
  Value row_splits(int level = 0) const;
  Value row_lengths(int level = 0) const;
  Value row_count(int level = 0) const;
  /// For each item of a level's rows, the row that it is in.
  Value row_ids(int level = 0) const;

  /// Given one value for each innermost row, as from row_sums(), returns a Ragged of one level
  /// fewer.
  Ragged grouped(Value per_row) const;

  /// Pads the rows of each level to the length of the longest, with a scalar.
  Value to_dense(const Operand& fill = 0) const;

 private:
  friend struct Nest<Ragged>;

  Value values_;
  Values splits_;
};

/// The outermost rows at a vector of indices.
Ragged gather(const Ragged& x, Value indices);

/// These reduce each innermost row. An empty one gives 0.
Value row_sums(const Ragged& x);
Value row_means(const Ragged& x);
Value row_maxima(const Ragged& x);

/// Builds a loop that gives each innermost row to f, which returns a row of any length. Its type
/// must be `dtype`, which by default is that of the values.
Ragged map_rows(const Ragged& x, const std::function<Value(Value)>& f,
                const LoopOptions& options = {.name = "map_rows"}, DType dtype = DType::unknown);

/// The tensors with which to feed rows of numbers to a Ragged of one level.
template <Element T>
std::vector<Tensor> ragged_tensors(const std::vector<std::vector<T>>& rows) {
  std::vector<T> values;
  std::vector<std::int64_t> splits = {0};
  for (const std::vector<T>& row : rows) {
    values.insert(values.end(), row.begin(), row.end());
    splits.push_back(std::ssize(values));
  }
  return {Tensor::of(values), Tensor::of(splits).converted(DType::int32)};
}

template <>
struct CompositeGradient<Ragged> : GradientOfValues<Ragged> {};

template <>
struct Nest<Ragged> {
  template <class F>
  static Ragged map(Ragged x, F& f) {
    x.values_ = f(x.values_);
    for (Value& splits : x.splits_) splits = f(splits);
    return x;
  }
};

}  // namespace sluice
