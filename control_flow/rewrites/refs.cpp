#include "control_flow/rewrites/refs.h"

#include <algorithm>

#include "core/graph/graph_data.h"
#include "core/graph/specs.h"
#include "core/support/errors.h"

namespace sluice {

Value read_ref(Value ref, const std::string& reader, Dependencies after) {
  return data_of(ref.graph())
      .append({"Identity", {ref}, {}, reader + "/read", std::move(after)})
      .output();
}

void read_refs_for(const Node& node) {
  const std::span<const Value> inputs = node.inputs();
  const auto is_ref = [](Value input) { return input.type().is_ref; };
  if (role_of(node) == Role::identity || std::ranges::none_of(inputs, is_ref)) return;
  GraphData& data = data_of(node.graph());
  Dependencies after;
  if (role_of(node) != Role::merge) {
    after = controls_of(node);
    for (const Value input : inputs) after.emplace_back(input);
  }
  if (after.size() > 2)
    after = {data.append({.op = "NoOp", .name = node.name() + "/ready", .after = after})};
  const std::vector<ValueType> wanted = op_of(node).input_types(node.attrs(), inputs.size());
  for (int i = 0; i < std::ssize(inputs); ++i) {
    if (!is_ref(inputs[i]) || wanted[i].is_ref) continue;
    if (is_back_edge(inputs[i].node(), node)) {
      throw error_at(node, "a ref comes to it by a back edge").with_fix("make it a RefMerge");
    }
    data.set_input(node, i, read_ref(inputs[i], node.name(), after));
  }
}

}  // namespace sluice
