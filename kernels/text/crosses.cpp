/// Feature crosses: for each example, every way to take one value from each of some columns. The
/// values, which are strings or int64, are joined as text or hashed together.

#include <algorithm>
#include <functional>
#include <numeric>

#include "kernels/arrays/indexing.h"
#include "kernels/sparse/ragged_tensor.h"
#include "kernels/support/families.h"
#include "kernels/support/shapes.h"
#include "kernels/text/characters.h"
#include "kernels/text/hashing.h"

namespace sluice {
namespace {

/// A row of values for each example.
struct CrossColumn {
  Positions splits;
  Tensor values;
  bool is_sparse = false;
};

CrossColumn sparse_column(const KernelCall& call, const Tensor& indices, const Tensor& values,
                          const Tensor& shape) {
  const SparseTensor sparse(call, indices, values, shape);
  expect_shape(shape, {2}, "a column's dense shape");
  Positions splits(add_sizes(sparse.shape[0], 1), call);
  for (std::int64_t entry = 0; entry < sparse.indices.count(); ++entry)
    ++splits[sparse.indices[entry][0] + 1];
  std::partial_sum(splits.begin(), splits.end(), splits.begin());
  return {std::move(splits), take_rows(call, values, sparse.indices.sorted_order()), true};
}

CrossColumn dense_column(const KernelCall& call, const Tensor& matrix) {
  expect_rank(matrix, 2, "a dense column");
  RaggedTensor rows = {{}, matrix.reshaped({matrix.size()})};
  rows.unflatten(call, matrix.shape());
  return {std::move(rows.splits[0]), rows.values};
}

using CrossColumns = std::vector<CrossColumn>;

/// Calls visit(a position in each column's values) for each cross, and gives their row splits. The
/// last column varies fastest.
Positions for_each_cross(const KernelCall& call, const CrossColumns& columns,
                         const std::function<void(const Positions&)>& visit) {
  if (columns.empty()) throw Error("there are no columns to cross");
  const std::size_t ends = columns[0].splits.size();
  for (const CrossColumn& column : columns) {
    if (column.splits.size() != ends)
      throw error("the columns have {} and {} examples", ends - 1, column.splits.size() - 1);
  }
  Positions splits(1, call);
  Positions picks(columns.size(), call);
  for (std::size_t row = 0; row + 1 < ends; ++row) {
    const auto length = [&](const CrossColumn& column) {
      return column.splits[row + 1] - column.splits[row];
    };
    std::int64_t count = 1;
    for (const CrossColumn& column : columns) count = multiply_sizes(count, length(column));
    for (std::int64_t cross = 0; cross < count; ++cross) {
      for (std::int64_t i = std::ssize(columns) - 1, rest = cross; i >= 0;
           rest /= length(columns[i--])) {
        picks[i] = columns[i].splits[row] + rest % length(columns[i]);
      }
      visit(picks);
    }
    splits.push_back(splits.back() + count);
  }
  return splits;
}

RaggedTensor joined_crosses(const KernelCall& call, CrossColumns columns,
                            std::string_view separator) {
  for (CrossColumn& column : columns) {
    if (column.values.dtype() == DType::string) continue;
    column.values = map_elements<std::int64_t>(call, column.values,
                                               [](std::int64_t x) { return std::to_string(x); });
  }
  ScratchVector<ScratchString> crosses(call);
  std::vector<std::string_view> parts(columns.size());
  Positions splits = for_each_cross(call, columns, [&](const Positions& picks) {
    for (std::size_t i = 0; i < parts.size(); ++i)
      parts[i] = columns[i].values.values<std::string>()[picks[i]];
    crosses.push_back(joined_text(call, parts, separator));
  });
  return {{std::move(splits)}, vector_of(call, crosses)};
}

struct CrossHash {
  /// Gives each value as a word.
  Tensor words_of(const KernelCall& call, const CrossColumn& column) const {
    const auto hash = [&](std::string_view text) {
      return sip_key ? sip_hash(*sip_key, text) : fingerprint_of_text(text);
    };
    if (column.values.dtype() == DType::string)
      return map_elements<std::string>(call, column.values, hash);
    // SparseCrossHashed hashes the low four bytes of an integer, unless it is dense and the hash is
    // weak.
    const bool hashes_integers = !start && (column.is_sparse || sip_key);
    return map_elements<std::int64_t>(call, column.values, [&](const std::int64_t& x) {
      return hashes_integers ? hash({reinterpret_cast<const char*>(&x), 4})
                             : static_cast<std::uint64_t>(x);
    });
  }

  RaggedTensor crosses(const KernelCall& call, CrossColumns columns) const {
    for (CrossColumn& column : columns) column.values = words_of(call, column);
    Positions hashes(call);
    Positions splits = for_each_cross(call, columns, [&](const Positions& picks) {
      std::optional<std::uint64_t> hash = start;
      for (std::size_t i = 0; i < columns.size(); ++i) {
        const std::uint64_t word = columns[i].values.values<std::uint64_t>()[picks[i]];
        hash = hash ? chain_fingerprints(*hash, word) : word;
      }
      hashes.push_back(
          static_cast<std::int64_t>(hash.value_or(0) % (buckets > 0 ? buckets : INT64_MAX)));
    });
    return {{std::move(splits)}, vector_of(call, hashes)};
  }

  std::int64_t buckets;
  /// What the chain of words starts from, if not from the first of them.
  std::optional<std::uint64_t> start;
  std::optional<SipKey> sip_key = {};
};

/// The columns of an op whose inputs are sparse ones, dense ones, and then `spare` others.
CrossColumns sparse_and_dense_columns(const KernelCall& call, std::int64_t sparse_count,
                                      int spare) {
  const auto count = static_cast<int>(sparse_count);
  if (3 * count + spare > call.input_count()) throw Error("it needs values for each sparse column");
  CrossColumns columns;
  for (int i = 0; i < count; ++i)
    columns.push_back(
        sparse_column(call, call.input(i), call.input(count + i), call.input(2 * count + i)));
  for (int i = 3 * count; i < call.input_count() - spare; ++i)
    columns.push_back(dense_column(call, call.input(i)));
  return columns;
}

void set_sparse_crosses(KernelCall& call, const RaggedTensor& crosses) {
  set_sparse_outputs(call, crosses.value_indices(call), crosses.values, crosses.bounding_sizes());
}

/// What SparseCross and RaggedCross have as attrs.
struct CrossAttrs {
  explicit CrossAttrs(const Node& node)
      : is_hashed(node.attr<bool>("hashed_output")),
        hash{node.attr<std::int64_t>("num_buckets"), node.attr<std::int64_t>("hash_key")},
        sparse_count(node.attr<std::int64_t>(node.op() == "RaggedCross" ? "Nsparse" : "N")) {
    if (node.op() != "RaggedCross") return;
    order = node.attr<std::string>("input_order");
    splits_type = node.output(1).dtype();
  }

  RaggedTensor crosses(const KernelCall& call, CrossColumns columns) const {
    return is_hashed ? hash.crosses(call, std::move(columns))
                     : joined_crosses(call, std::move(columns), "_X_");
  }

  bool is_hashed;
  CrossHash hash;
  std::int64_t sparse_count;
  /// A letter for each column: R if it is ragged, S if sparse and D if dense.
  std::string order;
  DType splits_type = DType::int64;
};

void cross_sparse(KernelCall& call, const CrossAttrs& attrs) {
  set_sparse_crosses(call,
                     attrs.crosses(call, sparse_and_dense_columns(call, attrs.sparse_count, 0)));
}

void cross_sparse_as_text(KernelCall& call, std::int64_t sparse_count) {
  const CrossColumns columns = sparse_and_dense_columns(call, sparse_count, 1);
  set_sparse_crosses(
      call, joined_crosses(call, columns,
                           read_text(call.input(call.input_count() - 1), "the separator")));
}

void cross_sparse_by_hash(KernelCall& call, std::int64_t sparse_count) {
  const CrossColumns columns = sparse_and_dense_columns(call, sparse_count, 3);
  const int last = call.input_count() - 1;
  expect_shape(call.input(last), {2}, "the salt");
  CrossHash hash = {read_integer(call.input(last - 2), "num_buckets"), std::nullopt};
  const auto salt = call.input(last).values<std::int64_t>();
  if (call.input(last - 1).item<bool>())
    hash.sip_key = {static_cast<std::uint64_t>(salt[0]), static_cast<std::uint64_t>(salt[1])};
  set_sparse_crosses(call, hash.crosses(call, columns));
}

void cross_ragged(KernelCall& call, const CrossAttrs& attrs) {
  const auto count = [&](char kind) {
    return static_cast<int>(std::ranges::count(attrs.order, kind));
  };
  const int ragged = count('R');
  const int sparse = count('S');
  if (ragged + sparse + count('D') != std::ssize(attrs.order) ||
      2 * ragged + 3 * sparse + count('D') != call.input_count()) {
    throw error("the input_order '{}' does not fit the inputs", attrs.order);
  }
  CrossColumns columns;
  for (int r = 0, s = 2 * ragged, d = s + 3 * sparse; const char kind : attrs.order) {
    if (kind == 'R') {
      expect_rank(call.input(r), 1, "a ragged column's values");
      columns.push_back(
          {read_row_splits(call, call.input(ragged + r), call.input(r).size()), call.input(r)});
      ++r;
    } else if (kind == 'S') {
      columns.push_back(
          sparse_column(call, call.input(s), call.input(s + sparse), call.input(s + 2 * sparse)));
      ++s;
    } else {
      columns.push_back(dense_column(call, call.input(d++)));
    }
  }
  const RaggedTensor crosses = attrs.crosses(call, std::move(columns));
  call.set_output(0, crosses.values);
  call.set_output(1, integer_vector(call, attrs.splits_type, crosses.splits[0]));
}

}  // namespace

void add_cross_ops(OpRegistry& ops) {
  const auto add = [&](const char* name, const std::vector<std::string>& more,
                       const std::string& type, KernelMaker kernel) {
    std::vector<std::string> inputs = {"indices: N * int64", "values: sparse_types...",
                                       "shapes: N * int64", "dense_inputs: dense_types..."};
    inputs.insert(inputs.end(), more.begin(), more.end());
    ops.add({.name = name,
             .inputs = std::move(inputs),
             .outputs = {"output_indices: int64", "output_values: " + type, "output_shape: int64"},
             .shape = shapes_by(fixed_shape<unknown_size, 2>, any_vector_shape, fixed_shape<2>),
             .kernel = std::move(kernel)});
  };
  add("SparseCross", {}, "out_type", with_settings<CrossAttrs, cross_sparse>());
  add("SparseCrossV2", {"sep: string"}, "string", with_attrs<cross_sparse_as_text>("N"));
  add("SparseCrossHashed", {"num_buckets: int64", "strong_hash: bool", "salt: int64"}, "int64",
      with_attrs<cross_sparse_by_hash>("N"));
  ops.add({.name = "RaggedCross",
           .inputs = {"ragged_values: ragged_values_types...",
                      "ragged_row_splits: ragged_splits_types...",
                      "sparse_indices: Nsparse * int64", "sparse_values: sparse_values_types...",
                      "sparse_shape: Nsparse * int64", "dense_inputs: dense_types..."},
           .outputs = {"output_values: out_values_type", "output_row_splits: out_row_splits_type"},
           .shape = any_vector_shape,
           .kernel = with_settings<CrossAttrs, cross_ragged>()});
}

}  // namespace sluice
