#include "support/names.h"

#include <sluice/error.h>

namespace sluice::python {
namespace {

/// The graph's own name for what is not a string.
std::string name_in(const Graph& graph, const Reference& reference) {
  if (const auto* port = std::get_if<Port>(&reference)) return port->name;
  const auto* value = std::get_if<ValueHandle>(&reference);
  const Name name = value ? Name(value->get()) : Name(std::get<NodeHandle>(reference).get());
  return text_in(graph, name);
}

}  // namespace

Value find_input(const Session& session, const Reference& reference) {
  if (const auto* text = std::get_if<std::string>(&reference)) return session.input(*text);
  return session.graph().value(name_in(session.graph(), reference));
}

Value find_output(const Session& session, const Reference& reference) {
  if (const auto* text = std::get_if<std::string>(&reference)) return session.output(*text);
  return find_input(session, reference);
}

const Node& find_node(const Session& session, const Reference& reference) {
  if (const auto* text = std::get_if<std::string>(&reference)) return session.node(*text);
  if (!std::holds_alternative<NodeHandle>(reference)) return find_input(session, reference).node();
  return session.graph().node(name_in(session.graph(), reference));
}

std::vector<Name> find_outputs(const Session& session, const References& references) {
  std::vector<Name> names;
  for (const Reference& each : references) {
    if (const Node& node = find_node(session, each); node.output_count() == 0) {
      throw Error("it has no value to fetch")
          .at_node(node.name(), node.op())
          .with_fix("give it as one of the targets");
    }
    names.emplace_back(find_output(session, each));
  }
  return names;
}

std::vector<Name> find_nodes(const Session& session, const References& references) {
  std::vector<Name> names;
  for (const Reference& each : references) names.emplace_back(find_node(session, each));
  return names;
}

Tensor borrow_for(Value target, nb::handle value, Borrower& borrow) try {
  return borrow(value, target.dtype());
} catch (const Error& failure) {
  throw failure.at_node(target.node().name(), target.node().op());
}

std::vector<Feed> borrow_feeds(const Session& session, const FeedPairs& feeds, Borrower& borrow) {
  std::vector<Feed> borrowed;
  for (const auto& [reference, value] : feeds) {
    const Value target = find_input(session, reference);
    borrowed.push_back({target, borrow_for(target, value, borrow)});
  }
  return borrowed;
}

}  // namespace sluice::python
