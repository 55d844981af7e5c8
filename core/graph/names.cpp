#include "core/graph/names.h"

#include "core/graph/graph_data.h"
#include "core/support/errors.h"

namespace sluice {

Name::Name(const Node& node) : text_(node.name()) {
  const std::shared_ptr<const Provenance>& provenance = data_of(node.graph()).provenance();
  if (!provenance->is_from_file && role_of(node) != Role::placeholder) provenance_ = provenance;
}

Name::Name(Value value) : Name(value.node()) { text_ = value.name(); }

const std::string& text_in(const Graph& graph, const Name& name) {
  const std::shared_ptr<const Provenance>& own = data_of(graph).provenance();
  if (!name.provenance_ || name.provenance_ == own || own->is_from_file) return name.text_;
  throw error("'{}' belongs to another graph", name.text_)
      .with_fix("use a value of this graph; or, to match by name alone, pass its name()");
}

Value value_named(const Graph& graph, const Name& name) {
  return graph.value(text_in(graph, name));
}

const Node& node_named(const Graph& graph, const Name& name) {
  const std::string& text = text_in(graph, name);
  return text.find(':') == std::string::npos ? graph.node(text) : graph.value(text).node();
}

}  // namespace sluice
