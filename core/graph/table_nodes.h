#pragma once

/// The nodes that declare lookup tables, and the tables' names in a State.

#include <string>
#include <string_view>

#include <sluice/graph.h>

#include "core/objects/lookup_table.h"

namespace sluice {

/// With initial_value_attr, the entries that a table's node gives it if it has not been made yet.
inline constexpr std::string_view initial_keys_attr = "_initial_keys";

/// Tells whether a node gives the handle of a table that lives in a State.
bool is_table(const Node& node);
/// Its shared_name, or else its node's name. If it has a container, "container/" comes first.
std::string table_name(const Node& node);
/// Also of a table that is anonymous.
LookupTable::Type table_type(const Node& node);
/// A table of that node's type, which holds these entries.
Tensor filled_table(const Node& node, const LookupTable::Entries& entries);

}  // namespace sluice
