/// Ops on lookup tables. A table's handle holds a VariableCell, whose value is a LookupTable. The
/// first version of each op has a ref for a handle.

#include <algorithm>
#include <numeric>

#include "core/graph/graph_data.h"
#include "core/graph/table_nodes.h"
#include "core/graph/variable_nodes.h"
#include "core/objects/variable.h"
#include "kernels/support/families.h"
#include "kernels/support/shapes.h"
#include "kernels/support/subgraph.h"
#include "kernels/text/characters.h"

namespace sluice {
namespace {

/// The inputs of a dense table's node are the keys that mark its free slots.
void reserve_keys(const KernelCall& call, Tensor& held) {
  if (std::ssize(object_of<LookupTable>(held).reserved_keys) == call.input_count()) return;
  LookupTable& table = LookupTable::edit(held, call.context().memory());
  std::vector<Tensor> keys;
  for (int i = 0; i < call.input_count(); ++i) {
    if (call.input(i).size() != 1)
      throw error("a table's keys must be scalars, but one is {}", describe(call.input(i)));
    table.remove(keys.emplace_back(call.input(i)));
  }
  table.reserved_keys = std::move(keys);
}

Kernel table_handle_kernel(const Node& node) {
  const auto* keys = attr_if<Tensor>(node, initial_keys_attr);
  const Tensor initial = keys != nullptr
                             ? filled_table(node, {*keys, node.attr<Tensor>(initial_value_attr)})
                             : Tensor();
  return [initial, type = table_type(node), is_named = is_table(node),
          name = is_table(node) ? table_name(node) : node.name()](KernelCall& call) {
    Tensor handle = is_named ? VariableTable::of(call.context().state()).table_handle(name)
                             : make_object<VariableCell>(name);
    object_of<VariableCell>(handle).update([&](Tensor& held) {
      if (!held.has_value())
        held =
            initial.has_value() ? initial : make_object<LookupTable>(type, call.context().memory());
      if (object_of<LookupTable>(held).type() != type)
        throw error("the name '{}' is that of a {}", name, object_of<LookupTable>(held).describe());
      reserve_keys(call, held);
    });
    return handle;
  };
}

/// A snapshot of the table whose handle is input 0.
class TableSnapshot {
 public:
  explicit TableSnapshot(const KernelCall& call)
      : cell_(object_of<VariableCell>(call.input(0))), held_(cell_.peek()) {}

  const LookupTable* operator->() const { return &object_of<LookupTable>(held_); }
  const LookupTable& filled() const {
    if (operator->()->is_filled) return *operator->();
    throw error("the table '{}' has not been filled", cell_.name())
        .with_fix("run its initialiser first");
  }

 private:
  const VariableCell& cell_;
  Tensor held_;
};

Tensor find_in_table(KernelCall& call) {
  return TableSnapshot(call).filled().find(call.input(1), call.input(2), call.context().memory());
}

void export_table(KernelCall& call) {
  auto [keys, values] = TableSnapshot(call).filled().entries(call.context().memory());
  set_all_outputs(call, {std::move(keys), std::move(values)});
}

template <class F>
void change_table(const KernelCall& call, F change) {
  object_of<VariableCell>(call.input(0)).update([&](Tensor& held) {
    if (!object_of<LookupTable>(held).type().is_mutable)
      throw Error("the table is fixed").with_fix("use a MutableHashTable");
    change(LookupTable::edit(held, call.context().memory()));
  });
}

/// Replaces all the entries, or none. A fixed table can be filled again only with what it holds.
void fill_table(const KernelCall& call, const Tensor& keys, const Tensor& values) {
  MemoryBudget* const budget = call.context().memory();
  object_of<VariableCell>(call.input(0)).update([&](Tensor& held) {
    const LookupTable& former = object_of<LookupTable>(held);
    Tensor fresh = make_object<LookupTable>(former.type(), budget);
    auto& table = object_of<LookupTable>(fresh);
    table.reserved_keys = former.reserved_keys;
    table.insert(keys, values);
    if (former.is_filled && !former.type().is_mutable && !table.has_entries_of(former)) {
      throw Error("the table has already been filled with other entries");
    }
    table.is_filled = true;
    held = std::move(fresh);
  });
}

void import_table(KernelCall& call) { fill_table(call, call.input(1), call.input(2)); }

/// How the lines of a vocabulary become entries.
struct VocabularyAttrs {
  static constexpr std::int64_t whole_line = -2;
  static constexpr std::int64_t line_number = -1;

  explicit VocabularyAttrs(const Node& node)
      : key_index(read_bounded(node, "key_index", whole_line)),
        value_index(read_bounded(node, "value_index", whole_line)),
        size(read_bounded(node, "vocab_size", -1, INT64_MAX)),
        offset(read_bounded(node, "offset", INT32_MIN)),
        delimiter(node.attr<std::string>("delimiter")) {
    if (delimiter.size() != 1)
      throw error("the delimiter must be one byte, but is '{}'", delimiter);
  }

  /// A line may end as on Unix or as on Windows.
  ScratchVector<std::string_view> lines_of(const KernelCall& call, std::string_view text) const {
    ScratchVector<std::string_view> lines(call);
    while (!text.empty() && std::ssize(lines) != size) {
      std::string_view& line = lines.emplace_back(text.substr(0, text.find('\n')));
      text.remove_prefix(std::min(line.size() + 1, text.size()));
      if (line.ends_with('\r')) line.remove_suffix(1);
      if (line.empty()) throw error("line {} is empty", lines.size());
    }
    if (size >= 0 && std::ssize(lines) != size)
      throw error("it has {} lines, but the model needs {}", lines.size(), size);
    return lines;
  }

  Tensor column(const KernelCall& call, ScratchVector<std::string_view> lines, std::int64_t index,
                DType dtype) const {
    if (index == line_number) {
      Positions numbers(lines.size(), call);
      std::iota(numbers.begin(), numbers.end(), offset);
      return integer_vector(call, dtype, numbers);
    }
    for (std::size_t i = 0; index != whole_line && i < lines.size(); ++i) {
      for (std::int64_t skipped = 0; skipped < index; ++skipped) {
        const std::size_t end = lines[i].find(delimiter);
        if (end == std::string_view::npos) throw error("line {} has no column {}", i + 1, index);
        lines[i].remove_prefix(end + 1);
      }
      lines[i] = lines[i].substr(0, lines[i].find(delimiter));
    }
    return parsed_tensor(call, dtype, {std::ssize(lines)}, lines);
  }

  std::int64_t key_index, value_index, size, offset;
  std::string delimiter;
};

/// The file must be an asset that was loaded with the model. A table that is filled stays as it is.
void fill_table_from_asset(KernelCall& call, const VocabularyAttrs& attrs) {
  const TableSnapshot table(call);
  if (table->is_filled) return;
  const std::string& name = read_text(call.input(1), "the file's name");
  const Tensor text = VariableTable::of(call.context().state()).asset(name);
  if (!text.has_value()) {
    throw error("'{}' is not among the model's assets, and no other file is read", name)
        .with_fix("export a SavedModel, which holds its vocabularies");
  }
  try {
    const auto lines = attrs.lines_of(call, text.values<std::string>()[0]);
    fill_table(call, attrs.column(call, lines, attrs.key_index, table->type().keys),
               attrs.column(call, lines, attrs.value_index, table->type().values));
  } catch (const Error& failure) {
    throw failure.with_problem(fmt::format("in '{}', {}", name, failure.problem()));
  }
}

PartialShape found_values_shape(const Node& node) {
  const PartialShape& keys = node.input(1).shape();
  const PartialShape& value = node.input(0).type().held_shape;
  return keys.has_rank() && value.has_rank() ? join_shapes(keys.sizes(), value.sizes())
                                             : PartialShape();
}

void add_table_versions(OpRegistry& ops, const std::string& name, Attrs defaults,
                        const std::vector<std::string>& keys = {}) {
  OpDef op = {.name = "Anonymous" + name,
              .inputs = keys,
              .outputs = {"table_handle: resource"},
              .defaults = std::move(defaults),
              .stateful = true,
              .shape =
                  [](const Node& node, std::span<ValueType> outputs) {
                    if (!outputs[0].is_ref)
                      outputs[0] = {.dtype = DType::resource,
                                    .shape = Shape{},
                                    .held_shape = table_type(node).value_shape};
                  },
              .kernel = table_handle_kernel};
  ops.add(op);
  op.name = name + "V2";
  op.defaults.set("container", "");
  op.defaults.set("shared_name", "");
  op.defaults.set("use_node_name_sharing", false);
  ops.add(op);
  op.name = name;
  op.inputs.resize(std::min<std::size_t>(keys.size(), 1));
  op.outputs = {"table_handle: Ref(string)"};
  ops.add(std::move(op));
}

void add_table_users(OpRegistry& ops, const std::string& version, const std::string& handle) {
  const auto add = [&](OpDef op, KernelMaker kernel, ShapeRule shape = {}) {
    op.name += version;
    op.inputs.insert(op.inputs.begin(), "table_handle: " + handle);
    op.stateful = true;
    op.shape = std::move(shape);
    op.kernel = std::move(kernel);
    ops.add(std::move(op));
  };
  add({"LookupTableFind", {"keys: Tin", "default_value: Tout"}, {"values: Tout"}}, find_in_table,
      found_values_shape);
  add(
      {"LookupTableSize", {}, {"size: int64"}},
      [](KernelCall& call) { return TableSnapshot(call)->size(); }, scalar_shape);
  add({"LookupTableExport", {}, {"keys: Tkeys", "values: Tvalues"}}, export_table);
  add({"LookupTableImport", {"keys: Tin", "values: Tout"}}, import_table);
  add({"LookupTableInsert", {"keys: Tin", "values: Tout"}}, [](KernelCall& call) {
    change_table(call, [&](LookupTable& table) {
      table.expect_unreserved(call.input(1));
      table.insert(call.input(1), call.input(2));
    });
  });
  add({"InitializeTable", {"keys: Tkey", "values: Tval"}}, import_table);
  add({"InitializeTableFromTextFile",
       {"filename: string"},
       {},
       {{"vocab_size", -1}, {"delimiter", "\t"}, {"offset", 0}}},
      with_settings<VocabularyAttrs, fill_table_from_asset>());
  if (version.empty()) return;
  add({"LookupTableRemove", {"keys: Tin"}}, [](KernelCall& call) {
    change_table(call, [&](LookupTable& table) { table.remove(call.input(1)); });
  });
}

}  // namespace

void add_table_ops(OpRegistry& ops) {
  add_table_versions(ops, "HashTable", {});
  add_table_versions(ops, "MutableHashTable", {});
  add_table_versions(ops, "MutableHashTableOfTensors", {{"value_shape", Shape{}}});
  add_table_versions(
      ops, "MutableDenseHashTable",
      {{"value_shape", Shape{}}, {"initial_num_buckets", 1 << 17}, {"max_load_factor", 0.8}},
      {"empty_key: key_dtype", "deleted_key: key_dtype"});
  add_table_users(ops, "", "Ref(string)");
  add_table_users(ops, "V2", "resource");
}

}  // namespace sluice
