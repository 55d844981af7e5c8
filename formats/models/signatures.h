#pragma once

/// Signatures, to and from their messages.

#include <string_view>
#include <vector>

#include <sluice/model.h>

namespace sluice {

namespace proto {
class Graph;
class Interface;
}  // namespace proto

/// A sparse or other composite tensor gives a name to each of its components.
Model::Signature read_signature(const proto::Interface& message);

/// `written` is the graph's own message. `message` may hold the signature as a file had it, and
/// keeps whatever of that is still true, such as its method and its composite tensors.
void write_signature(const Model::Signature& signature, const Graph& graph,
                     const proto::Graph& written, proto::Interface& message);

}  // namespace sluice
