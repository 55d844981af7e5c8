#include "core/graph/table_nodes.h"

#include "core/graph/graph_data.h"
#include "core/support/errors.h"

namespace sluice {

bool is_table(const Node& node) {
  const std::string& op = node.op();
  // A program may have an op of its own with such a name.
  return op_of(node).is_recent() &&
         (op.starts_with("HashTable") ||
          (op.starts_with("Mutable") && op.find("HashTable") != std::string::npos));
}

std::string table_name(const Node& node) {
  const auto& container = node.attr<std::string>("container");
  const auto& shared_name = node.attr<std::string>("shared_name");
  return (container.empty() ? "" : container + "/") +
         (shared_name.empty() ? node.name() : shared_name);
}

LookupTable::Type table_type(const Node& node) {
  const auto* shape = attr_if<PartialShape>(node, "value_shape");
  if (shape != nullptr && !shape->is_complete())
    throw error("a table's values cannot have the shape {}", *shape);
  return {.keys = node.attr<DType>("key_dtype"),
          .values = node.attr<DType>("value_dtype"),
          .value_shape = shape != nullptr ? shape->sizes() : Shape{},
          .is_mutable = node.op().find("Mutable") != std::string::npos};
}

Tensor filled_table(const Node& node, const LookupTable::Entries& entries) {
  Tensor held = make_object<LookupTable>(table_type(node), nullptr);
  auto& table = object_of<LookupTable>(held);
  table.insert(entries.keys, entries.values);
  table.is_filled = true;
  return held;
}

}  // namespace sluice
