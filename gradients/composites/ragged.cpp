#include <sluice/ragged.h>

#include "core/support/errors.h"
#include "gradients/composites/checks.h"
#include "gradients/rules/support.h"

namespace sluice {
namespace {

// One level of rows, given by its splits.

Value count_rows(Value splits) { return rules::size_along(splits, 0) - 1; }
Value count_items(Value splits) { return gather(splits, count_rows(splits)); }
Value row_ends(Value splits) { return rules::elements_from(splits, 1); }

Value row_starts(Value splits) {
  return apply_op("Slice", {splits, rules::integers(splits, {0}), stack({count_rows(splits)})});
}

Value lengths_of_rows(Value splits) {
  const Value starts = row_starts(splits);
  return row_ends(splits) - starts;
}

Value running_sums(Value x) { return apply_op("Cumsum", {x, x.graph().constant(0)}); }

Value splits_for(Value lengths) {
  return concat(
      {lengths.graph().constant(Tensor::zeros(lengths.dtype(), {1})), running_sums(lengths)}, 0);
}

/// An item's row is the number of rows that end before it.
Value row_of_each_item(Value splits) {
  const Value ends = row_ends(splits);
  const Value count = count_items(splits);
  const Value ending_here = apply_op("UnsortedSegmentSum", {ones_like(ends), ends, count + 1});
  return apply_op("Slice",
                  {running_sums(ending_here), rules::integers(splits, {0}), stack({count})});
}

/// The position that each item would have if its row began at the given start.
Value positions_from(Value starts, Value splits) {
  const Value shifts = starts - row_starts(splits);
  const Value shift_of_each = gather(shifts, row_of_each_item(splits));
  return rules::range(0, count_items(splits)) + shift_of_each;
}

Value count_values(Value values) {
  if (values.shape().rank() != 0) return rules::size_along(values, 0);
  throw error("the values of a Ragged must have at least one axis, but '{}' is a scalar",
              values.name());
}

/// They are checked before they are narrowed to int32.
Value checked_splits(Value given, Value item_count) {
  Graph& graph = given.graph();
  Value splits = checks::as_indices(given, 1, "the row splits");
  const Value padded = concat({splits, graph.constant(Tensor::of<std::int64_t>({-1}))}, 0);
  const Value starts_well = equal(gather(padded, 0), 0);
  const Value last = gather(padded, maximum(count_rows(splits), 0));
  const Value ends_well = equal(last, cast(item_count, DType::int64));
  splits = checks::only_if(
      logical_and(starts_well, ends_well), splits,
      "the row splits must run from 0 to the number of items, which is {} but they are {}",
      {item_count, splits});
  const Value starts = row_starts(splits);
  const Value bad_rows = checks::positions_of(row_ends(splits) < starts);
  return cast(checks::only_if_none(bad_rows, splits,
                                   "the row splits decrease, so row {} has a negative length"),
              DType::int32);
}

/// Pads the rows to the length of the longest.
Value padded_rows(Value items, Value splits, Value fill) {
  Graph& graph = items.graph();
  const Value lengths = lengths_of_rows(splits);
  const Value columns = rules::range(0, maximum(apply_op("Max", {lengths, graph.constant(0)}), 0));
  const Value is_kept = columns < expand_dims(lengths, 1);
  const Value positions = expand_dims(row_starts(splits), 1) + columns;
  const Value sizes = concat({rules::integers(items, {1}), rules::row_sizes(items)}, 0);
  const Value with_filler = concat({items, apply_op("Fill", {sizes, fill})}, 0);
  return gather(with_filler, where(is_kept, positions, count_items(splits)));
}

/// The reverse, with the splits that result.
std::pair<Value, Value> trimmed_rows(Value dense, Value given_lengths) {
  if (dense.shape().has_rank() && dense.shape().rank() < 2) {
    throw error("there are lengths for more levels of rows than the padded tensor has")
        .with_fix("give it an axis for the rows, and one for each vector of lengths");
  }
  const Value sizes = shape_of(dense);
  const Value height = gather(sizes, 0);
  const Value width = gather(sizes, 1);
  Value lengths = checks::as_indices(given_lengths, 1, "the row lengths");
  lengths = checks::only_if_same(rules::size_along(lengths, 0), height, lengths,
                                 "there are {} lengths for {} rows");
  const Value bad_rows =
      checks::positions_of(checks::is_outside(lengths, cast(width, DType::int64) + 1));
  lengths = checks::only_if_none(
      bad_rows, lengths, "the length of row {} is negative, or more than its padded length");

  const Value splits = splits_for(cast(lengths, DType::int32));
  const Value items =
      reshape(dense, concat({stack({height * width}), rules::elements_from(sizes, 2)}, 0));
  return {gather(items, positions_from(rules::range(0, height) * width, splits)), splits};
}

PartialShape of_any_length(const PartialShape& shape) {
  if (!shape.has_rank()) return shape;
  Shape sizes = shape.sizes();
  sizes[0] = PartialShape::unknown_size;
  return sizes;
}

/// The shape with which to chain a list of rows. An empty list has no row to say what is unknown of
/// it, so then a size is 0 and a rank is that of a vector.
Value chaining_shape(const PartialShape& row, Value row_count) {
  const Value has_rows = row_count > 0;
  Graph& graph = row_count.graph();
  if (row.has_rank()) {
    const Value known = graph.constant(shape_operand(of_any_length(row)));
    return where(has_rows, known, maximum(known, 0));
  }
  // The scalar -1 stands for any shape.
  const Value rank = stack({cast(logical_not(has_rows), DType::int32)});
  return apply_op("Fill", {apply_op("Fill", {rank, graph.constant(1)}), graph.constant(-1)});
}

/// Groups the rows of `inner` as the innermost rows of `model` are grouped.
Ragged with_outer_levels(Ragged inner, const Ragged& model) {
  for (int level = model.level_count() - 2; level >= 0; --level)
    inner = Ragged(inner, model.row_splits(level));
  return inner;
}

}  // namespace

Ragged::Ragged(Value values, Value row_splits)
    : values_(values), splits_{checked_splits(row_splits, count_values(values))} {}

Ragged::Ragged(const Ragged& rows, Value row_splits) : Ragged(rows) {
  splits_.insert(splits_.begin(), checked_splits(row_splits, rows.row_count()));
}

Ragged Ragged::from_lengths(Value values, Value row_lengths) {
  return {values, splits_for(checks::as_indices(row_lengths, 1, "the row lengths"))};
}

Ragged Ragged::from_dense(Value dense, const Values& lengths) {
  if (lengths.empty()) throw Error("a Ragged needs the lengths of at least one level of rows");
  Values splits(lengths.size());
  for (std::size_t level = 0; level < lengths.size(); ++level) {
    std::tie(dense, splits[level]) = trimmed_rows(dense, lengths[level]);
  }
  Ragged rows(dense, splits.back());
  rows.splits_.insert(rows.splits_.begin(), splits.begin(), splits.end() - 1);
  return rows;
}

Ragged Ragged::placeholder(Graph& graph, const std::string& name, DType dtype,
                           const PartialShape& item, int level_count) {
  if (level_count < 1) throw error("a Ragged has at least one level of rows, not {}", level_count);
  const auto splits = [&](int level) {
    return graph.placeholder<int>(fmt::format("{}/row_splits_{}", name, level),
                                  PartialShape::of_rank(1));
  };
  const Value values = graph.placeholder(name + "/values", dtype, checks::rows_like(item));
  Ragged rows(values, splits(level_count - 1));
  for (int level = level_count - 2; level >= 0; --level) rows = Ragged(rows, splits(level));
  return rows;
}

Ragged Ragged::with_values(Value values) const {
  const std::int64_t count = values_.shape()[0];
  if (values.shape().rank() == 0 ||
      (count >= 0 && values.shape()[0] >= 0 && values.shape()[0] != count)) {
    throw error("'{}' has the shape {}, and so not a row for each of the values {}", values.name(),
                values.shape(), values_.shape());
  }
  Ragged copy = *this;
  copy.values_ = values;
  return copy;
}

Ragged Ragged::map_values(const std::function<Value(Value)>& f) const {
  Ragged result = with_values(f(values_));
  Value& innermost = result.splits_.back();
  const Value count = count_values(result.values_);
  innermost = checks::only_if_same(count, count_items(innermost), innermost,
                                   "a map of a Ragged gave {} values in place of {}");
  return result;
}

Ragged Ragged::map_values(const Ragged& other, const std::function<Value(Value, Value)>& f) const {
  if (other.level_count() != level_count()) {
    throw error("a Ragged of {} levels cannot be combined with one of {}", level_count(),
                other.level_count());
  }
  Ragged checked = *this;
  for (int level = 0; level < level_count(); ++level) {
    checked.splits_[level] = checks::only_if_same(
        splits_[level], other.splits_[level], splits_[level],
        "rows with the splits {} cannot be combined with rows with the splits {}");
  }
  const Dependencies agree(checked.splits_.begin(), checked.splits_.end());
  return checked.map_values([&](Value mine) { return f(after(agree, mine), other.values_); });
}

Value Ragged::row_splits(int level) const {
  if (level < -level_count() || level >= level_count()) {
    throw error("a Ragged of {} levels has no level {}", level_count(), level);
  }
  return splits_[level < 0 ? level + level_count() : level];
}

Value Ragged::row_lengths(int level) const { return lengths_of_rows(row_splits(level)); }
Value Ragged::row_count(int level) const { return count_rows(row_splits(level)); }
Value Ragged::row_ids(int level) const { return row_of_each_item(row_splits(level)); }

Ragged Ragged::grouped(Value per_row) const {
  if (level_count() == 1) throw Error("the rows of a Ragged of one level are not grouped");
  Ragged groups(per_row, row_splits(-2));
  groups.splits_.insert(groups.splits_.begin(), splits_.begin(), splits_.end() - 2);
  return groups;
}

Value Ragged::to_dense(const Operand& fill) const {
  const Value filler = fill.in(values_.graph(), values_.dtype());
  Value dense = values_;
  for (int level = level_count() - 1; level >= 0; --level)
    dense = padded_rows(dense, splits_[level], filler);
  return dense;
}

Ragged gather(const Ragged& x, Value indices) {
  Value chosen = checks::as_indices(indices, 1, "the indices of rows");
  Values parts(1);
  for (int level = 0; level < x.level_count(); ++level) {
    const Value splits = splits_for(gather(x.row_lengths(level), chosen));
    chosen = positions_from(gather(x.row_splits(level), chosen), splits);
    parts.push_back(splits);
  }
  parts[0] = gather(x.values(), chosen);
  return unflatten(x, parts);
}

Value row_sums(const Ragged& x) {
  return apply_op("UnsortedSegmentSum", {x.values(), x.row_ids(-1), x.row_count(-1)});
}

Value row_means(const Ragged& x) {
  const Value counts = row_sums(x.with_values(ones_like(x.values())));
  return row_sums(x) / maximum(counts, 1);
}

Value row_maxima(const Ragged& x) {
  Graph& graph = x.values().graph();
  const Value nothing = graph.constant(Tensor::zeros(x.values().dtype(), {0}));
  const Value lowest = apply_op("Max", {nothing, graph.constant(0)});
  const Value maxima =
      apply_op("Max", {padded_rows(x.values(), x.row_splits(-1), lowest), graph.constant(1)});
  return apply_op("Select", {x.row_lengths(-1) > 0, maxima, zeros_like(maxima)});
}

Ragged map_rows(const Ragged& x, const std::function<Value(Value)>& f, const LoopOptions& options,
                DType dtype) {
  if (options.maximum_iterations)
    throw error("'{}' must visit every row, and so takes no maximum_iterations", options.name);
  Graph& graph = x.values().graph();
  const DType given = x.values().dtype();
  if (dtype == DType::unknown) dtype = given;
  // Rows are read from a list, since the gradient of each slice of a tensor costs all of it.
  const Value row_shape = graph.constant(shape_operand(of_any_length(x.values().shape())));
  const Value rows =
      apply_op("TensorListSplit", {x.values(), row_shape, cast(x.row_lengths(-1), DType::int64)});
  const Value count = x.row_count(-1);
  const Value any = graph.constant(-1);

  PartialShape result_shape;
  const auto goes_on = [&](Value i, Value /*results*/) { return i < count; };
  const auto step = [&](Value i, Value results) {
    const Value result =
        f(apply_op("TensorListGetItem", {rows, i, row_shape}, {{"element_dtype", given}}));
    result_shape = result.shape();
    if (result.dtype() != dtype || result_shape.rank() == 0) {
      throw error("'{}' must give a row of {}, but gives {}{}", options.name, dtype, result.dtype(),
                  result_shape)
          .with_fix(
              "give it at least one axis, and tell map_rows() if its type is not that of the "
              "values");
    }
    return std::tuple(i + 1, apply_op("TensorListPushBack", {results, result}));
  };
  const Value none = apply_op("EmptyTensorList", {any, any}, {{"element_dtype", dtype}});
  const Value results =
      std::get<1>(while_loop(std::tuple(graph.constant(0), none), goes_on, step, options));

  const Value no_lengths = graph.constant(Tensor::zeros(DType::int64, {0}));
  const Node& chain = graph.add({"TensorListConcatV2",
                                 {results, chaining_shape(result_shape, count), no_lengths},
                                 {{"element_dtype", dtype}}});
  return with_outer_levels(Ragged::from_lengths(chain.output(0), chain.output(1)), x);
}

}  // namespace sluice
