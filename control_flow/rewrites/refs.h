#pragma once

#include <string>

#include <sluice/graph.h>

namespace sluice {

/// Adds an Identity that reads a ref, once the given nodes have run, and is named after its reader.
Value read_ref(Value ref, const std::string& reader, Dependencies after = {});

/// Gives a node a read of its own for each ref that it takes as a value. It would read the ref when
/// it runs, so the read waits for whatever else it does.
void read_refs_for(const Node& node);

}  // namespace sluice
