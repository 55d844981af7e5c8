#pragma once

/// The ways in which Python names a value or a node of a model.

#include <string>
#include <variant>
#include <vector>

#include <sluice/session.h>

#include "support/handles.h"

namespace sluice::python {

/// An input or an output of a signature. Its name is the graph's.
struct Port {
  std::string name;
  ValueType type;
};

/// A string is looked up in the signature, and then in the graph.
using Reference = std::variant<std::string, Port, ValueHandle, NodeHandle>;
using References = std::vector<Reference>;

/// These throw Error if the session has no such thing, or if a handle is of an unrelated graph.
Value find_input(const Session& session, const Reference& reference);
Value find_output(const Session& session, const Reference& reference);
const Node& find_node(const Session& session, const Reference& reference);

std::vector<Name> find_outputs(const Session& session, const References& references);
std::vector<Name> find_nodes(const Session& session, const References& references);

/// Feeds in Python: pairs, since a Value cannot be the key of a std::map.
using FeedPairs = std::vector<std::pair<Reference, ArrayLike>>;
/// The tensor to feed to a value, which an error names.
Tensor borrow_for(Value target, nb::handle value, Borrower& borrow);
std::vector<Feed> borrow_feeds(const Session& session, const FeedPairs& feeds, Borrower& borrow);

}  // namespace sluice::python
