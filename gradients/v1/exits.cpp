#include "gradients/v1/exits.h"

#include <unordered_set>

#include "control_flow/analysis/structure.h"
#include "control_flow/build/loop_variable.h"
#include "core/graph/graph_data.h"
#include "core/graph/traversal.h"
#include "gradients/rules/algebra.h"
#include "gradients/tape/tape.h"

namespace sluice {
namespace {

bool starts_iteration(const Node& node) { return is_header_merge(node) || is_constant_enter(node); }

/// Copies the nodes that compute one Exit's value in the last iteration to after the loop.
class LastIteration {
 public:
  LastIteration(const Structure& structure, const Node& exit)
      : structure_(structure),
        exit_(exit),
        frame_(structure.frames().frame_of(exit)),
        data_(data_of(exit.graph())) {}

  void move() {
    if (!structure_.loop(frame_) || !find_work()) return;
    // The old Exit stays, for whatever it waits for, and says whether the loop ran.
    done_ = &data_.duplicate(exit_, exit_.name() + "/done");
    for (const Node* node : structure_.frames()[frame_].nodes) {
      if (work_.contains(node)) copy(*node);
    }
    const ValueType type = exit_.output().type();
    data_.replace(exit_, "Identity", {outside(exit_.input(0))}, {});
    data_.set_control_inputs(exit_, {done_});
    data_.set_type(exit_.output(), type);
  }

 private:
  Condition goes_on() const { return structure_.loop(frame_)->goes_on; }

  bool can_repeat(const Node& node) const {
    const Role role = role_of(node);
    if (!structure_.frames().covers(node) || structure_.frames().frame_of(node) != frame_)
      return false;
    if (role == Role::switch_) return structure_.predicate_of(node) == goes_on().predicate;
    const bool is_plain_op = role == Role::ordinary || role == Role::constant ||
                             role == Role::identity || role == Role::marker;
    return is_plain_op && !op_of(node).def().stateful;
  }

  /// Tells whether all of it can be done again.
  bool find_work() {
    for (Values pending = {exit_.input(0)}; !pending.empty();) {
      const Value value = pending.back();
      pending.pop_back();
      const Node& node = value.node();
      if (value.type().is_ref) return false;
      if (is_constant_enter(node) || !work_.insert(&node).second || is_header_merge(node)) continue;
      if (!can_repeat(node)) return false;
      const std::size_t count = role_of(node) == Role::switch_ ? 1 : node.inputs().size();
      pending.insert(pending.end(), node.inputs().begin(), node.inputs().begin() + count);
    }
    return true;
  }

  Value outside(Value value) const {
    return is_constant_enter(value.node()) ? value.node().input(0) : copies_.at(value);
  }

  void copy(const Node& node) {
    const std::string name = exit_.name() + "/" + node.op();
    if (is_header_merge(node)) {
      const Value predicate = structure_.guards().predicate(goes_on().predicate).value;
      LoopVariable variable(
          node, name, [&](NodeSpec spec) -> const Node& { return data_.append(std::move(spec)); });
      variable.add_switch(predicate, goes_on().side);
      copies_[node.output()] = variable.exit();
    } else if (role_of(node) == Role::switch_) {
      for (const Value port : node.outputs()) copies_[port] = outside(node.input(0));
    } else {
      Values inputs = map_to_vector(node.inputs(), [&](Value input) { return outside(input); });
      const Node& twin = data_.append_copy(node, name, std::move(inputs), {done_});
      for (const Value output : node.outputs()) copies_[output] = twin.output(output.port());
    }
  }

  const Structure& structure_;
  const Node& exit_;
  int frame_;
  GraphData& data_;
  std::unordered_set<const Node*> work_;
  std::unordered_map<Value, Value> copies_;
  const Node* done_ = nullptr;
};

}  // namespace

void move_work_past_exits(Graph& graph, const std::vector<const Node*>& needed) {
  const std::vector<bool> ancestors = mark_ancestors(graph, needed);
  const std::vector<const Node*> exits = filter_to_vector(graph.nodes(), [&](const Node* node) {
    return ancestors[node->id()] && role_of(*node) == Role::exit &&
           is_differentiable(node->output().dtype()) &&
           !starts_iteration(origin_of(node->input(0)).node());
  });
  if (exits.empty()) return;
  const Structure structure(graph, ancestors);
  for (const Node* exit : exits) LastIteration(structure, *exit).move();
}

}  // namespace sluice
