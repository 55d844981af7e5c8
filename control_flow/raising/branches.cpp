/// The last step in raising v1 branches: builds the Ifs and Cases of a BlockLayout.

#include <algorithm>
#include <map>
#include <memory>
#include <set>

#include "control_flow/build/builders.h"
#include "control_flow/build/functional_ops.h"
#include "control_flow/raising/blocks.h"
#include "core/edit/copier.h"

namespace sluice {
namespace {

class BranchRaising {
 public:
  BranchRaising(const Function& source, Graph& owner, const IsNamed& is_named)
      : source_(source),
        owner_(owner),
        keeps_names_(static_cast<bool>(is_named)),
        ops_(region_ops_of(source, is_named)),
        layout_(layout_of(ops_)),
        bodies_(layout_.bodies.size()),
        blocks_(layout_.blocks.size()),
        items_(layout_.item(static_cast<int>(blocks_.size()))) {}

  Function run() && {
    plan_crossings();
    Draft& outermost = bodies_[Body::outermost];
    outermost.function = std::make_unique<Function>(source_.name, owner_);
    outermost.function->add_args_like(source_.args);
    build_body(Body::outermost);
    for (const RegionValue result : ops_.results) {
      outermost.function->results.push_back(value_in(Body::outermost, result));
    }
    finish_body(Body::outermost);
    return std::move(*outermost.function);
  }

 private:
  struct Draft {
    std::unique_ptr<Function> function;
    std::map<RegionValue, Value> values;
    /// The items that something outside waits for.
    std::set<int> awaited;
  };

  struct BlockDraft {
    /// What the names of the source's nodes in it start with.
    std::string scope;
    std::vector<Value> args;
    /// The values that leave it by no Merge, each with its side.
    std::map<RegionValue, int> exports;
  };

  struct Item {
    std::set<int> waits;
    /// Null if it turned out to be nothing at all.
    const Node* node = nullptr;
  };

  // Edges between bodies.

  /// An item, and the body that holds it.
  struct Position {
    int body;
    int item;
  };

  Position position_of(int op) const { return {layout_.body_of[op], layout_.item_of[op]}; }

  /// Moves both ends of an edge outwards, until they are in one body. Calls leave(Position) for
  /// each body that the source leaves.
  template <class F>
  void meet(Position& from, Position& to, F leave) const {
    while (from.body != to.body) {
      const bool moves_source = layout_.bodies[from.body].depth >= layout_.bodies[to.body].depth;
      if (moves_source) leave(from);
      Position& moved = moves_source ? from : to;
      const int block = layout_.bodies[moved.body].block;
      moved = {layout_.blocks[block].body, layout_.item(block)};
    }
  }

  void plan_value(RegionValue value, int body) {
    Position from = position_of(value.op);
    Position to{body, -1};
    meet(from, to, [&](Position left) {
      const Body& side = layout_.bodies[left.body];
      blocks_[side.block].exports.emplace(value, side.side);
    });
  }

  void plan_wait(int op, Position to) {
    Position from = position_of(op);
    meet(from, to, [&](Position left) { bodies_[left.body].awaited.insert(left.item); });
    if (to.item < 0) {
      bodies_[to.body].awaited.insert(from.item);
    } else if (from.item != to.item) {
      items_[to.item].waits.insert(from.item);
    }
  }

  void plan_crossings() {
    for (int index = 0; index < std::ssize(ops_.all); ++index) {
      const RegionOp& op = ops_.all[index];
      const Position position = position_of(index);
      if (position.body < 0 || op.kind == RegionOp::Kind::fork) continue;
      const int block = layout_.block_of(position.item);
      for (int i = 0; i < std::ssize(op.inputs); ++i) {
        plan_value(op.inputs[i], block < 0 ? position.body : layout_.blocks[block].first_side + i);
      }
      for (const int wait : op.waits) plan_wait(wait, position);
    }
    for (const Block& block : layout_.blocks)
      plan_value(ops_.all[block.fork].inputs[0], block.body);
    for (const int effect : ops_.effects) plan_wait(effect, {Body::outermost, -1});
  }

  /// A value as a body sees it: one that is made outside becomes an argument of every side.
  Value value_in(int body, RegionValue output) {
    const auto known = bodies_[body].values.find(output);
    if (known != bodies_[body].values.end()) return known->second;
    const int index = layout_.bodies[body].block;
    const Block& block = layout_.blocks[index];
    const Value outer = blocks_[index].args.emplace_back(value_in(block.body, output));
    const std::string name = base_name_of(ops_.all[output.op].node->name());
    for (Draft& side : std::span(bodies_).subspan(block.first_side, block.sides)) {
      side.values.emplace(output, side.function->add_arg(outer.type(), name));
    }
    return bodies_[body].values.at(output);
  }

  std::vector<const Node*> nodes_of(const std::set<int>& items) const {
    std::vector<const Node*> nodes;
    for (const int item : items) {
      if (items_[item].node != nullptr) nodes.push_back(items_[item].node);
    }
    std::sort(nodes.begin(), nodes.end(), [](auto* a, auto* b) { return a->id() < b->id(); });
    nodes.erase(std::unique(nodes.begin(), nodes.end()), nodes.end());
    return nodes;
  }

  // Names.

  DType selector_of(const Block& block) const {
    return ops_.all[block.fork].node->input(1).dtype();
  }

  std::string local_name(int body, const std::string& name) const {
    if (body == Body::outermost) return name;
    const Body& side = layout_.bodies[body];
    return name_within(name, blocks_[side.block].scope,
                       side_name(selector_of(layout_.blocks[side.block]), side.side));
  }

  /// A name for a node that the source does not have.
  std::string new_name(int body, const std::string& name) const {
    return body == Body::outermost ? name_unused_in(source_.body, name) : local_name(body, name);
  }

  /// The scope of its first Merge, or else of its first node.
  std::string scope_of_block(const Block& block) const {
    const int named = block.joins.empty() ? block.first_op : block.joins[0];
    std::string_view scope = scope_of(ops_.all[named].node->name());
    for (int side = 0; side < block.sides && block.joins.empty(); ++side) {
      const std::size_t part =
          (std::string(scope) + "/").rfind("/" + side_name(selector_of(block), side) + "/");
      scope = scope.substr(0, part);
    }
    return scope.empty() ? "cond" : std::string(scope);
  }

  // Building.

  void build_body(int body) {
    for (const int item : layout_.bodies[body].items) {
      const int block = layout_.block_of(item);
      items_[item].node = block < 0 ? build_op(body, item) : build_block(block);
    }
  }

  void finish_body(int body) {
    Function& function = *bodies_[body].function;
    std::vector<bool> is_effect(function.body.nodes().size());
    for (const Node* node : nodes_of(bodies_[body].awaited)) is_effect[node->id()] = true;
    // Whoever waits for a function waits for its results; but one output of a functional op may be
    // ready before the rest.
    for (const Value result : function.results) {
      if (!is_functional(role_of(result))) is_effect[result.node().id()] = false;
    }
    for (const Node* node : function.body.nodes()) {
      if (role_of(*node) == Role::argument) continue;
      if (is_effect[node->id()] || has_effect(*node)) function.effects.push_back(node);
    }
  }

  const Node* build_op(int body, int index) {
    const RegionOp& op = ops_.all[index];
    if (op.kind == RegionOp::Kind::fork) return nullptr;
    Function& function = *bodies_[body].function;
    GraphData& data = data_of(function.body);
    std::vector<Value> inputs =
        map_to_vector(op.inputs, [&](RegionValue input) { return value_in(body, input); });
    std::vector<const Node*> controls = nodes_of(items_[index].waits);
    const std::string& name = op.node->name();
    const Node* node = nullptr;
    if (op.kind == RegionOp::Kind::wait) {
      if (controls.size() < 2) return controls.empty() ? nullptr : controls[0];
      node = &data.append({.op = "NoOp", .name = new_name(body, name + "/after")});
    } else if (op.kind == RegionOp::Kind::name) {
      node = &data.append({inputs.empty() ? "NoOp" : "Identity", inputs, {}, name});
    } else if (role_of(*op.node) == Role::argument) {
      node = &function.body.node(name);
    } else {
      node = &data.append_copy(*op.node, local_name(body, name), std::move(inputs), {});
    }
    data.set_control_inputs(*node, std::move(controls));
    for (const Value output : node->outputs()) {
      bodies_[body].values.emplace(RegionValue{index, output.port()}, output);
    }
    return node;
  }

  const Node* build_block(int index) {
    const Block& block = layout_.blocks[index];
    blocks_[index].scope = scope_of_block(block);
    const std::string name = new_name(block.body, blocks_[index].scope);
    const bool is_top = keeps_names_ && block.body == Body::outermost;
    const std::string stem = is_top ? name : bodies_[block.body].function->name + "_" + name;
    for (int side = 0; side < block.sides; ++side) {
      bodies_[block.first_side + side].function = std::make_unique<Function>(
          function_name_for(stem, side_name(selector_of(block), side)), owner_);
    }
    for (int side = 0; side < block.sides; ++side) build_body(block.first_side + side);
    std::vector<RegionValue> outputs;
    for (const int join : block.joins) {
      outputs.push_back({join, 0});
      for (int side = 0; side < block.sides; ++side)
        add_result(block, side, ops_.all[join].inputs[side]);
    }
    for (const auto& [value, side] : blocks_[index].exports) {
      outputs.push_back(value);
      export_value(block, side, value);
    }
    for (int side = 0; side < block.sides; ++side) finish_body(block.first_side + side);
    const Node& node = add_caller(index, name);
    for (const Value output : node.outputs()) {
      bodies_[block.body].values.emplace(outputs[output.port()], output);
    }
    return &node;
  }

  Value add_result(const Block& block, int side, RegionValue value) {
    const int body = block.first_side + side;
    return bodies_[body].function->results.emplace_back(value_in(body, value));
  }

  /// A later block on the same side will read the value. The other sides give one that is not read.
  void export_value(const Block& block, int side, RegionValue value) {
    const ValueType type = add_result(block, side, value).type();
    for (int other = 0; other < block.sides; ++other) {
      if (other == side) continue;
      Function& function = *bodies_[block.first_side + other].function;
      const Attrs attrs = {{"dtype", type.dtype}, {"shape", type.shape}};
      function.results.push_back(
          data_of(function.body).append({"FakeParam", {}, attrs, "unread"}).output());
    }
  }

  const Node& add_caller(int index, const std::string& name) {
    const Block& block = layout_.blocks[index];
    const Callees callees = map_to_vector(std::span(bodies_).subspan(block.first_side, block.sides),
                                          [](const Draft& side) { return side.function.get(); });
    std::vector<Value> inputs = blocks_[index].args;
    inputs.insert(inputs.begin(), value_in(block.body, ops_.all[block.fork].inputs[0]));
    const std::vector<ValueType> types = result_types(callees);
    NodeSpec spec = functional_spec(branch_role(selector_of(block)), callees, std::move(inputs));
    spec.name = name;
    GraphData& data = data_of(bodies_[block.body].function->body);
    const Node& node = data.append(std::move(spec), GraphData::Shapes::leave_unknown);
    data.set_control_inputs(node, nodes_of(items_[layout_.item(index)].waits));
    data.set_output_types(node, types);
    return node;
  }

  const Function& source_;
  Graph& owner_;
  bool keeps_names_;
  RegionOps ops_;
  BlockLayout layout_;
  std::vector<Draft> bodies_;
  std::vector<BlockDraft> blocks_;
  std::vector<Item> items_;
};

}  // namespace

Function without_branches(const Function& function, Graph& owner, const IsNamed& is_named) {
  return BranchRaising(function, owner, is_named).run();
}

}  // namespace sluice
