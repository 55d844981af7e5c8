#pragma once

#include <string_view>

#include <sluice/formats.h>

namespace sluice {

/// Reads what list_nodes() writes, in which types may be left out. Throws Error, giving the line.
Graph read_listing(std::string_view text, const OpRegistry& ops, const LoadOptions& options);

}  // namespace sluice
