/// ParseExample and its kin. They differ only in where their keys come from, whether they take a
/// batch, and whether they read feature lists too.

#include <algorithm>

#include "core/graph/graph_data.h"
#include "kernels/support/copying.h"
#include "kernels/support/families.h"
#include "kernels/support/shapes.h"
#include "kernels/text/example_reader.h"

namespace sluice {
namespace {

using FeatureKeys = std::vector<std::string_view>;

/// The features that an op wants in one way: sparse, dense or ragged.
struct FeatureGroup {
  std::vector<DType> dtypes;
  /// The keys, if they are attrs.
  std::optional<std::vector<std::string>> keys;
  bool is_offered = true;
};

template <class T>
std::vector<T> list_attr_or_none(const Node& node, const std::string& name) {
  return node.attrs().find(name) != nullptr ? node.attr<std::vector<T>>(name) : std::vector<T>();
}

/// What an op wants of the features, or of the feature lists. Their attrs have that prefix.
struct FeatureSection {
  enum Way : std::uint8_t { sparse, dense, ragged };

  FeatureSection(const Node& node, const std::string& prefix)
      : has_lists(prefix == "feature_list_"),
        shapes(list_attr_or_none<PartialShape>(node, prefix + "dense_shapes")),
        split_types(list_attr_or_none<DType>(node, prefix + "ragged_split_types")) {
    const std::array types = {prefix + "sparse_types",
                              has_lists ? prefix + "dense_types" : "T" + prefix + "dense",
                              prefix + "ragged_value_types"};
    for (std::size_t way = 0; const char* keys : {"sparse_keys", "dense_keys", "ragged_keys"}) {
      groups.at(way).dtypes = list_attr_or_none<DType>(node, types.at(way));
      if (const auto* given = attr_if<std::vector<std::string>>(node, prefix + keys))
        groups.at(way).keys = *given;
      ++way;
    }
    groups[ragged].is_offered = node.op().ends_with("V2");
    if (shapes.size() != count(dense) || split_types.size() != count(ragged))
      throw Error("its lists of types and shapes differ in length");
    for (const PartialShape& shape : shapes) {
      if (!shape.has_rank() || count_in(shape.sizes(), has_lists ? 0 : 1) < 0)
        throw error("a dense feature cannot have the shape {}", shape);
    }
  }

  std::size_t count(Way way) const { return groups.at(way).dtypes.size(); }

  bool has_lists;
  std::array<FeatureGroup, 3> groups;
  std::vector<PartialShape> shapes;
  std::vector<DType> split_types;
};

struct ExampleAttrs {
  explicit ExampleAttrs(const Node& node)
      : op(node.op()),
        optional_lists(
            list_attr_or_none<std::string>(node, "feature_list_dense_missing_assumed_empty")) {
    if (op.find("Sequence") == std::string::npos) {
      sections.emplace_back(node, "");
    } else {
      sections = {{node, "context_"}, {node, "feature_list_"}};
    }
    std::size_t outputs = 0;
    for (const FeatureSection& section : sections) {
      const bool has_lengths = section.has_lists && !is_single();
      outputs += 3 * section.count(FeatureSection::sparse) +
                 (has_lengths ? 2 : 1) * section.count(FeatureSection::dense) +
                 (section.has_lists ? 3 : 2) * section.count(FeatureSection::ragged);
    }
    if (outputs != node.outputs().size())
      throw Error("its counts of features and its lists of types differ");
  }

  bool is_single() const { return op.starts_with("ParseSingle"); }
  bool is_second_version() const { return op.ends_with("V2"); }

  std::string op;
  std::vector<FeatureSection> sections;
  std::vector<std::string> optional_lists;
};

/// One firing.
class ExampleParser {
 public:
  ExampleParser(KernelCall& call, const ExampleAttrs& attrs)
      : call_(call), attrs_(attrs), next_input_(attrs.op == "ParseSingleExample" ? 1 : 2) {
    if (!attrs.is_second_version() || !is_scalar())
      expect_rank(call.input(0), attrs.is_single() ? 0 : 1, "the examples");
    for (const FeatureSection& section : attrs.sections) {
      for (const FeatureGroup& group : section.groups) keys_.push_back(take_keys(group));
    }
    if (attrs.op == "ParseSequenceExampleV2") optional_flags_ = &take_input();
  }

  void parse() {
    for (std::size_t first = 0; const FeatureSection& section : attrs_.sections) {
      const std::span keys = std::span(keys_).subspan(std::exchange(first, 3), 3);
      FeatureKeys all;
      for (const FeatureKeys& some : keys) all.insert(all.end(), some.begin(), some.end());
      const FeatureReader reader(call_, call_.input(0).values<std::string>(), section.has_lists,
                                 all);
      for (const auto way : {FeatureSection::sparse, FeatureSection::dense, FeatureSection::ragged})
        parse_group(reader, section, way, keys[way]);
    }
  }

 private:
  bool is_scalar() const { return call_.input(0).rank() == 0; }

  const Tensor& take_input() {
    if (next_input_ == call_.input_count()) throw Error("it has fewer inputs than its attrs say");
    return call_.input(next_input_++);
  }

  FeatureKeys take_keys(const FeatureGroup& group) {
    FeatureKeys keys;
    if (group.keys) {
      keys.assign(group.keys->begin(), group.keys->end());
    } else if (group.is_offered && attrs_.is_second_version()) {
      const auto given = take_input().values<std::string>();
      keys.assign(given.begin(), given.end());
    } else {
      while (keys.size() < group.dtypes.size()) keys.emplace_back(read_text(take_input(), "a key"));
    }
    if (keys.size() != group.dtypes.size())
      throw error("it has {} keys for {} types", keys.size(), group.dtypes.size());
    return keys;
  }

  /// The outputs have the first part of every feature, then the second part of each, and so on.
  void parse_group(const FeatureReader& reader, const FeatureSection& section,
                   FeatureSection::Way way, const FeatureKeys& keys) {
    int next = next_output_;
    for (std::size_t i = 0; i < keys.size(); ++i) {
      try {
        const FeatureColumn column = reader.column(keys[i], section.groups.at(way).dtypes[i]);
        const std::vector<Tensor> parts =
            way == FeatureSection::sparse   ? as_sparse(column.rows)
            : way == FeatureSection::ragged ? as_ragged(column.rows, section.split_types[i])
            : section.has_lists
                ? as_dense_list(column, section.shapes[i].sizes(), is_optional(keys[i], i))
                : as_dense(column, section.shapes[i].sizes(), take_input());
        for (std::size_t part = 0; part < parts.size(); ++part, ++next)
          call_.set_output(next_output_ + static_cast<int>(part * keys.size() + i), parts[part]);
      } catch (const Error& failure) {
        throw failure.with_problem(
            fmt::format("the feature '{}' of {}", keys[i], failure.problem()));
      }
    }
    next_output_ = next;
  }

  bool is_optional(std::string_view key, std::size_t index) const {
    if (optional_flags_ != nullptr)
      return index < optional_flags_->values<bool>().size() &&
             optional_flags_->values<bool>()[index];
    return std::ranges::count(attrs_.is_single() ? call_.input(1).values<std::string>()
                                                 : std::span(attrs_.optional_lists),
                              key) > 0;
  }

  /// A lone example has no axis for the batch.
  Tensor unbatched(const Tensor& tensor) const {
    return is_scalar() ? tensor.reshaped(subshape(tensor.shape(), 1)) : tensor;
  }

  std::vector<Tensor> as_sparse(const RaggedTensor& rows) const {
    const Tensor indices = rows.value_indices(call_).to_tensor(call_);
    const int skipped = is_scalar() ? 1 : 0;
    StridedRegion kept = StridedRegion::whole(indices.shape());
    kept.narrow(1, skipped, kept.sizes[1] - skipped);
    return {read_region(call_, indices, kept, kept.sizes), rows.values,
            vector_of(call_, subshape(rows.bounding_sizes(), skipped))};
  }

  std::vector<Tensor> as_ragged(const RaggedTensor& rows, DType splits_type) const {
    std::vector<Tensor> parts = {rows.values};
    for (const Positions& splits : rows.splits)
      parts.push_back(integer_vector(call_, splits_type, splits));
    return parts;
  }

  /// If the first size is unknown, the default is a scalar with which shorter examples are padded.
  /// If not, it stands for a feature that is missing, unless it is empty.
  std::vector<Tensor> as_dense(const FeatureColumn& column, Shape shape,
                               const Tensor& fallback) const {
    const Positions& splits = column.rows.splits[0];
    const bool is_padded = count_in(shape) < 0;
    const std::int64_t unit =
        std::max<std::int64_t>(count_in(shape, is_padded ? 1 : 0), is_padded ? 1 : 0);
    if (fallback.size() != (is_padded ? 1 : unit) && (is_padded || fallback.size() > 0)) {
      throw error("the shape {} cannot have the default {}", PartialShape(shape),
                  describe(fallback));
    }
    if (is_padded) shape[0] = column.rows.bounding_sizes()[1] / unit;
    const Shape whole = with_axis(shape, 0, std::ssize(splits) - 1);
    Tensor dense =
        is_padded ? filled(call_, whole, fallback) : call_.allocate(fallback.dtype(), whole);
    for (std::int64_t example = 0, size = count_in(shape); example < whole[0]; ++example) {
      const std::int64_t count = splits[example + 1] - splits[example];
      if (is_padded ? count % unit == 0 : count == size) {
        RunCopier(column.rows.values, dense)(splits[example], example * size, count);
      } else if (column.is_present[example]) {
        throw error("example {}: it has {} values, which do not fill the shape {}", example, count,
                    shape);
      } else if (fallback.size() == 0) {
        throw error("example {}: it is missing, and has no default", example);
      } else {
        RunCopier(fallback, dense)(0, example * size, size);
      }
    }
    return {unbatched(dense)};
  }

  /// Shorter lists are padded with zeros.
  std::vector<Tensor> as_dense_list(const FeatureColumn& column, const Shape& shape,
                                    bool may_be_missing) const {
    const Positions& steps = column.rows.splits[0];
    const Positions& values = column.rows.splits[1];
    const Shape outer = subshape(column.rows.bounding_sizes(), 0, 2);
    const std::int64_t size = count_in(shape);
    Tensor dense = allocate_zeros(call_, column.rows.values.dtype(), join_shapes(outer, shape));
    Positions lengths(call_);
    for (std::int64_t example = 0; example < outer[0]; ++example) {
      if (!column.is_present[example] && !may_be_missing)
        throw error("example {}: its list is missing", example);
      for (std::int64_t step = steps[example]; step < steps[example + 1]; ++step) {
        const std::int64_t count = values[step + 1] - values[step];
        if (count != size)
          throw error("example {}: a step has {} values, which do not fill the shape {}", example,
                      count, shape);
      }
      lengths.push_back(steps[example + 1] - steps[example]);
      RunCopier(column.rows.values, dense)(values[steps[example]], example * outer[1] * size,
                                           lengths.back() * size);
    }
    if (attrs_.is_single()) return {unbatched(dense)};
    return {unbatched(dense), unbatched(vector_of(call_, lengths))};
  }

  KernelCall& call_;
  const ExampleAttrs& attrs_;
  int next_input_, next_output_ = 0;
  /// For each group of each section.
  std::vector<FeatureKeys> keys_;
  const Tensor* optional_flags_ = nullptr;
};

void parse_examples(KernelCall& call, const ExampleAttrs& attrs) {
  ExampleParser(call, attrs).parse();
}

/// Of the features. Those of feature lists are left unknown.
void parsed_feature_types(const Node& node, std::span<ValueType> outputs) {
  const ExampleAttrs attrs(node);
  const FeatureSection& features = attrs.sections[0];
  const PartialShape& batch = node.input(0).shape();
  if (!batch.has_rank()) return;
  auto next = outputs.begin();
  for (const Shape& shape :
       {Shape{unknown_size, batch.rank() + 1}, Shape{unknown_size}, Shape{batch.rank() + 1}}) {
    for (std::size_t i = 0; i < features.count(FeatureSection::sparse); ++i) next++->shape = shape;
  }
  for (const PartialShape& shape : features.shapes)
    next++->shape = join_shapes(batch.sizes(), shape.sizes());
}

using Arguments = std::vector<std::string>;

Arguments operator+(Arguments front, const Arguments& back) {
  front.insert(front.end(), back.begin(), back.end());
  return front;
}

Arguments feature_outputs(const std::string& prefix, const std::string& sparse_count,
                          const std::string& dense_types) {
  return {fmt::format("{}sparse_indices: {} * int64", prefix, sparse_count),
          fmt::format("{0}sparse_values: {0}sparse_types...", prefix),
          fmt::format("{}sparse_shapes: {} * int64", prefix, sparse_count),
          fmt::format("{}dense_values: {}...", prefix, dense_types)};
}

Arguments ragged_feature_outputs(const std::string& prefix, const Arguments& splits) {
  Arguments outputs = {fmt::format("{0}ragged_values: {0}ragged_value_types...", prefix)};
  for (const std::string& name : splits)
    outputs.push_back(fmt::format("{0}ragged_{1}_splits: {0}ragged_split_types...", prefix, name));
  return outputs;
}

void add_parser(OpRegistry& ops, OpDef op) {
  op.shape = parsed_feature_types;
  op.kernel = with_settings<ExampleAttrs, parse_examples>();
  ops.add(std::move(op));
}

Attrs sequence_defaults(const Arguments& counts, const Arguments& type_lists) {
  Attrs defaults = {{"context_dense_shapes", std::vector<PartialShape>()},
                    {"feature_list_dense_shapes", std::vector<PartialShape>()}};
  for (const std::string& name :
       counts + Arguments{"Ncontext_sparse", "Nfeature_list_sparse", "Nfeature_list_dense"})
    defaults.set(name, 0);
  for (const std::string& name :
       type_lists + Arguments{"context_sparse_types", "Tcontext_dense", "feature_list_dense_types",
                              "feature_list_sparse_types"}) {
    defaults.set(name, std::vector<DType>());
  }
  return defaults;
}

void add_sequence_parsers(OpRegistry& ops) {
  const Arguments context = feature_outputs("context_", "Ncontext_sparse", "Tcontext_dense");
  const Arguments lists =
      feature_outputs("feature_list_", "Nfeature_list_sparse", "feature_list_dense_types");
  const Arguments lengths = {"feature_list_dense_lengths: Nfeature_list_dense * int64"};
  const std::string defaults = "context_dense_defaults: Tcontext_dense...";
  add_parser(ops, {"ParseSequenceExample",
                   {"serialized: string", "debug_name: string", defaults},
                   context + lists + lengths,
                   sequence_defaults({"Ncontext_dense"}, {})});
  add_parser(ops,
             {"ParseSequenceExampleV2",
              {"serialized: string", "debug_name: string", "context_sparse_keys: string",
               "context_dense_keys: string", "context_ragged_keys: string",
               "feature_list_sparse_keys: string", "feature_list_dense_keys: string",
               "feature_list_ragged_keys: string", "feature_list_dense_missing_assumed_empty: bool",
               defaults},
              context + ragged_feature_outputs("context_", {"row"}) + lists + lengths +
                  ragged_feature_outputs("feature_list_", {"outer", "inner"}),
              sequence_defaults(
                  {}, {"context_ragged_value_types", "context_ragged_split_types",
                       "feature_list_ragged_value_types", "feature_list_ragged_split_types"})});
  add_parser(ops, {"ParseSingleSequenceExample",
                   {"serialized: string", "feature_list_dense_missing_assumed_empty: string",
                    "context_sparse_keys: Ncontext_sparse * string",
                    "context_dense_keys: Ncontext_dense * string",
                    "feature_list_sparse_keys: Nfeature_list_sparse * string",
                    "feature_list_dense_keys: Nfeature_list_dense * string", defaults,
                    "debug_name: string"},
                   context + lists,
                   sequence_defaults({"Ncontext_dense"}, {})});
}

}  // namespace

void add_example_ops(OpRegistry& ops) {
  const std::string defaults = "dense_defaults: Tdense...";
  add_parser(ops, {"ParseExample",
                   {"serialized: string", "names: string", "sparse_keys: Nsparse * string",
                    "dense_keys: Ndense * string", defaults},
                   feature_outputs("", "Nsparse", "Tdense")});
  add_parser(ops,
             {"ParseExampleV2",
              {"serialized: string", "names: string", "sparse_keys: string", "dense_keys: string",
               "ragged_keys: string", defaults},
              feature_outputs("", "num_sparse", "Tdense") + ragged_feature_outputs("", {"row"})});
  add_parser(ops, {"ParseSingleExample",
                   {"serialized: string", defaults},
                   feature_outputs("", "num_sparse", "Tdense")});
  add_sequence_parsers(ops);
}

}  // namespace sluice
