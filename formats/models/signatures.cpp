#include "formats/models/signatures.h"

#include <algorithm>

#include "core/support/errors.h"
#include "formats/tensors/attr_proto.h"
#include "sluice_model.pb.h"

namespace sluice {
namespace {

using PortNames = std::map<std::string, std::string>;

PortNames names_in(const proto::Interface::NamedPort& entry) {
  const proto::Interface::Port& port = entry.value();
  PortNames names;
  if (!port.name().empty()) names[entry.key()] = port.name();
  if (port.has_coo_sparse()) {
    names[entry.key() + "/values"] = port.coo_sparse().values_tensor_name();
    names[entry.key() + "/indices"] = port.coo_sparse().indices_tensor_name();
    names[entry.key() + "/dense_shape"] = port.coo_sparse().dense_shape_tensor_name();
  }
  const auto& components = port.composite_tensor().components();
  for (int i = 0; i < components.size(); ++i)
    names[fmt::format("{}/{}", entry.key(), i)] = components[i].name();
  return names;
}

void write_ports(PortNames names, const Graph& graph, const proto::Graph& written,
                 Repeated<proto::Interface::NamedPort>& entries) {
  Repeated<proto::Interface::NamedPort> former;
  former.Swap(&entries);
  for (proto::Interface::NamedPort& entry : former) {
    const PortNames covered = names_in(entry);
    if (covered.empty() || !std::ranges::includes(names, covered)) continue;
    for (const auto& [key, name] : covered) names.erase(key);
    entry.mutable_value()->set_dtype(type_number(read_dtype(entry.value().dtype())));  // No ref.
    *entries.Add() = entry;
  }
  for (const auto& [key, name] : names) {
    const Value value = graph.value(name);
    proto::Interface::NamedPort& entry = *entries.Add();
    entry.set_key(key);
    proto::Interface::Port& port = *entry.mutable_value();
    port.set_name(fmt::format("{}:{}", written.node(value.node().id()).name(), value.port()));
    port.set_dtype(type_number(value.dtype()));
    write_shape(value.shape(), *port.mutable_tensor_shape());
  }
}

}  // namespace

Model::Signature read_signature(const proto::Interface& message) {
  Model::Signature signature;
  for (const auto& entry : message.inputs()) signature.inputs.merge(names_in(entry));
  for (const auto& entry : message.outputs()) signature.outputs.merge(names_in(entry));
  return signature;
}

void write_signature(const Model::Signature& signature, const Graph& graph,
                     const proto::Graph& written, proto::Interface& message) {
  write_ports(signature.inputs, graph, written, *message.mutable_inputs());
  write_ports(signature.outputs, graph, written, *message.mutable_outputs());
  if (message.method_name().empty()) message.set_method_name("tensorflow/serving/predict");
}

}  // namespace sluice
