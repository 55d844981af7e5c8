#include "executor/baseline/call_list.h"

#include <algorithm>
#include <map>
#include <optional>
#include <set>
#include <unordered_map>

#include "core/graph/aliases.h"
#include "core/graph/traversal.h"
#include "core/graph/variable_nodes.h"

namespace sluice {
namespace {

/// The two inputs of a loop's header Merge: the one from its Enter, and the back edge.
Value initial_value(const Node& header) {
  return header.input(role_of(header.input(0)) == Role::enter ? 0 : 1);
}

Value next_value(const Node& header) {
  return header.input(role_of(header.input(0)) == Role::enter ? 1 : 0);
}

Value first_output(const Node* node) { return node->output(); }

/// A variable lives in the slot of its Enter, so the two must be paired one to one.
bool has_an_enter_for_each_header(const Frame& frame) {
  std::set<const Node*> enters;
  for (const Node* header : frame.headers) enters.insert(&initial_value(*header).node());
  return enters.size() == frame.headers.size();
}

Slot add_slot(CallList& list, const ValueType& type) {
  const bool is_number = fits_word(type.dtype) && !type.is_ref;
  list.slots.push_back(
      {is_number ? type.dtype : DType::unknown, is_number && type.shape.rank() == 0});
  return static_cast<Slot>(list.slots.size()) - 1;
}

Slot add_constant_slot(CallList& list, const Tensor& value) {
  const Slot slot = add_slot(list, {value.dtype(), value.shape()});
  list.slots[slot].is_pinned = true;
  list.slots[slot].is_invariant = !list.frame.empty();
  list.slots[slot].constant = value;
  return slot;
}

/// Ends the inputs' slots, and adds those of the outputs.
void add_output_slots(CallList& list, std::size_t count) {
  list.input_count = static_cast<Slot>(list.slots.size());
  list.output_count = static_cast<Slot>(count);
  list.slots.resize(list.input_count + list.output_count, {.is_scalar = true});
}

/// Tells whether a node might change a variable, or wait for something else to.
bool may_affect_variables(const Operation& operation) {
  const Node& node = *operation.node;
  if (operation.role != Role::ordinary || is_pure(node) || is_variable(node)) return false;
  if (!node.inputs().empty() && is_handle(node.input(0))) return writes_through_handle(node);
  return !operation.traits().describe && !operation.traits().keeps_state;
}

/// The variables of a root frame that only reads them. As its inputs, they have shapes that the
/// compiler knows, and so has all that is computed from a model's weights.
std::vector<const Operation*> variables_only_read(const ExecutableGraph& graph, const Frame& root) {
  if (!root.children.empty()) return {};
  std::vector<const Operation*> variables;
  for (const Node* node : root.nodes) {
    if (may_affect_variables(graph.operation(*node))) return {};
    if (is_variable(*node) && node->control_inputs().empty()) {
      variables.push_back(&graph.operation(*node));
    }
  }
  return variables;
}

/// Visits the nodes in topological order. Each becomes a BlockOrder::Item with at most one
/// step, and the items are then sorted so that each branch is contiguous.
class CallLister {
 public:
  CallLister(const ExecutableGraph& graph, int frame)
      : graph_(graph),
        structure_(graph.structure()),
        index_(frame),
        frame_(graph.frames()[frame]) {}

  CallList run(const BlockOrder& order) && {
    list_.frame = frame_.name;
    bind_inputs_and_outputs();
    for (const Node* node : frame_.nodes) visit(*node);
    if (!is_loop()) add_results();
    for (const int item : order.sort(items_, needs_, readers_first())) {
      if (!items_[item].is_empty) list_.steps.push_back(std::move(steps_[item]));
    }
    list_.node_steps = list_.steps.size();
    if (is_loop()) add_end_of_iteration();
    return std::move(list_);
  }

 private:
  using Kind = Step::Kind;

  bool is_loop() const { return index_ != Frame::root; }

  // Slots.

  Slot new_slot(Value value) { return slot_of_[value] = add_slot(list_, value.type()); }

  void bind_inputs_and_outputs() {
    const Function& function = graph_.function();
    list_.inputs = is_loop() ? map_to_vector(frame_.enters, first_output) : function.args;
    list_.passed_count = static_cast<Slot>(list_.inputs.size());
    is_loop() ? add_idempotent_results() : add_variables();
    for (const Value input : list_.inputs) {
      const Slot slot = new_slot(input);
      list_.slots[slot].is_pinned = list_.slots[slot].is_invariant =
          is_constant_enter(input.node());
    }
    add_output_slots(list_, is_loop() ? frame_.exits.size() : function.results.size());
  }

  void add_variables() {
    list_.handles = variables_only_read(graph_, frame_);
    for (const Operation* variable : list_.handles)
      list_.inputs.push_back(variable->node->output());
  }

  void add_idempotent_results() {
    for (const Node* node : frame_.nodes) {
      if (!graph_.operation(*node).traits().is_idempotent) continue;
      for (const Value output : node->outputs()) list_.inputs.push_back(output);
    }
  }

  // Items.

  int add_item(std::optional<Step> step = {}) {
    const bool is_empty = !step || step->guard == Guard::never;
    items_.push_back({is_empty ? Guard::always : step->guard, is_empty});
    steps_.push_back(is_empty ? Step() : std::move(*step));
    return static_cast<int>(items_.size()) - 1;
  }

  void needs(int item, const Node& source) {
    const auto found = item_of_.find(&source);  // The frame's own Enters have none.
    if (found != item_of_.end()) needs_.emplace_back(item, found->second);
  }

  int add_move(Value from, Slot slot, Slot to) {
    const int item = add_item({{Kind::move, structure_.guard_of(from), {slot}, {to}}});
    needs(item, from.node());
    return item;
  }

  /// A step that could change a value in place has to copy it, if another is yet to read it.
  Needs readers_first() const {
    constexpr std::size_t most_updaters = 8;
    Needs wishes;
    for (int reader = 0; reader < std::ssize(steps_); ++reader) {
      for (const Slot slot : steps_[reader].reads) {
        const auto found = updaters_.find(slot);
        if (found == updaters_.end() || found->second.size() > most_updaters ||
            list_.slots[slot].is_scalar || list_.slots[slot].is_pinned) {
          continue;
        }
        for (const int updater : found->second) {
          if (updater != reader) wishes.emplace_back(updater, reader);
        }
      }
    }
    return wishes;
  }

  void visit(const Node& node) {
    const Operation& operation = graph_.operation(node);
    if (operation.role == Role::exit) return;
    if (is_header_merge(node)) return bind_header(node);
    if (is_variable(node) && slot_of_.contains(node.output())) return;  // It is an input.
    const int item = operation.role == Role::ordinary  ? add_call(operation)
                     : operation.role == Role::merge   ? add_merge(node)
                     : operation.role == Role::switch_ ? add_switch(operation)
                                                       : add_alias(node);
    for_each_source(node, [&](const Node& source) { needs(item, source); });
    item_of_[&node] = item;
    if (operation.role != Role::enter) return;
    const int child = graph_.frames().output_frame_of(node);
    if (++entered_[child] == graph_.frames()[child].enters.size()) add_loop(child);
  }

  void bind_header(const Node& header) {
    const Slot slot = slot_of_[header.output()] = slot_of_.at(initial_value(header));
    list_.slots[slot].is_scalar &= header.output().shape().rank() == 0;
  }

  int add_call(const Operation& operation) {
    const Node& node = *operation.node;
    Step call{Kind::call, structure_.firing_guard(node), {}, {}, &operation};
    for (const Value input : node.inputs()) call.reads.push_back(slot_of_.at(input));
    const bool is_invariant =
        is_loop() && is_pure(node) &&
        std::ranges::all_of(call.reads, [&](Slot slot) { return list_.slots[slot].is_invariant; });
    call.leaves_inputs =
        operation.traits().is_idempotent && list_.slots[call.reads[0]].is_invariant;
    for (const Value output : node.outputs()) {
      const Slot slot = call.leaves_inputs ? slot_of_.at(output) : new_slot(output);
      list_.slots[slot].is_invariant = is_invariant;
      list_.slots[slot].is_pinned = call.leaves_inputs;
      call.writes.push_back(slot);
    }
    const int item = add_item(std::move(call));
    items_[item].is_invariant = is_invariant;
    if (operation.traits().updates_input) updaters_[slot_of_.at(node.input(0))].push_back(item);
    return item;
  }

  /// A node that does no work: its outputs, if any, are a constant or its first input.
  int add_alias(const Node& node) {
    if (role_of(node) == Role::constant) {
      slot_of_[node.output()] = add_constant_slot(list_, node.attr<Tensor>("value"));
    } else if (!node.inputs().empty()) {
      const Slot slot = slot_of_.at(node.input(0));
      for (const Value output : node.outputs()) slot_of_[output] = slot;
    }
    return add_item();
  }

  int add_switch(const Operation& operation) {
    const Node& node = *operation.node;
    const int predicate = structure_.predicate_of(node);
    const Slot slot = slot_of_.at(node.input(1));
    list_.slots[slot].is_pinned = true;
    list_.predicates.emplace(predicate, slot);
    const int item = add_alias(node);
    if (node.input(1).shape().rank() == 0) return item;
    // Switches that fire together on one predicate share one check of it.
    const Guard guard = structure_.firing_guard(node);
    const auto [check, is_new] = checks_.try_emplace({predicate, guard});
    if (is_new) {
      const int added = add_item({{Kind::check_scalar, guard, {slot}, {}, &operation}});
      for_each_source(node, [&](const Node& source) { needs(added, source); });
      check->second = added;
    }
    needs_.emplace_back(item, check->second);
    return item;
  }

  /// A Merge is a phi node: each input is moved to the result's slot, under that input's guard.
  int add_merge(const Node& merge) {
    const int item = add_item();
    const Slot value = new_slot(merge.output(0));
    const Slot index = new_slot(merge.output(1));
    for (int i = 0; i < std::ssize(merge.inputs()); ++i) {
      const Value input = merge.input(i);
      if (i > 0 && input == merge.input(i - 1)) continue;
      needs_.emplace_back(item, add_move(input, slot_of_.at(input), value));
      needs_.emplace_back(item, add_move(input, add_constant_slot(list_, i), index));
    }
    return item;
  }

  /// An inner loop is a single call, which reads its Enters and writes its Exits.
  void add_loop(int child) {
    const Frame& loop = graph_.frames()[child];
    Step call{Kind::call, structure_.loop(child).value().guard, {},
              {},         &graph_.frame_operation(child),       child};
    for (const Node* enter : loop.enters) call.reads.push_back(slot_of_.at(enter->output()));
    for (const Node* exit : loop.exits) call.writes.push_back(new_slot(exit->output()));
    const int item = add_item(std::move(call));
    for (const Node* enter : loop.enters) {
      if (!is_constant_enter(*enter)) updaters_[slot_of_.at(enter->output())].push_back(item);
    }
    for (const Node* enter : loop.enters) needs(item, *enter);
    for (const Node* exit : loop.exits) item_of_[exit] = item;
  }

  // The end of an iteration, or of the root frame.

  void add_results() {
    Slot output = list_.input_count;
    for (const Value result : graph_.function().results)
      add_move(result, slot_of_.at(result), output++);
  }

  void add_end_of_iteration() {
    std::vector<Step>& steps = list_.steps;
    const Guard goes_on = list_.goes_on = structure_.firing_guard(*frame_.next_iterations.front());
    std::vector<Step> updates;
    for (const Node* header : frame_.headers) {
      const Slot variable = slot_of_.at(header->output());
      Slot next = slot_of_.at(next_value(*header));
      list_.variables.push_back({variable, next});
      if (next < list_.input_count && next != variable) {
        // That may be another variable, which is about to change.
        const Slot saved = add_slot(list_, next_value(*header).type());
        steps.push_back({Kind::move, goes_on, {std::exchange(next, saved)}, {saved}});
      }
      updates.push_back({Kind::move, goes_on, {next}, {variable}});
    }
    steps.insert(steps.end(), updates.begin(), updates.end());
    steps.push_back({Kind::repeat, goes_on});
    Slot output = list_.input_count;
    for (const Node* exit : frame_.exits) {
      list_.exits.push_back(slot_of_.at(exit->input(0)));
      steps.push_back(
          {Kind::move, structure_.firing_guard(*exit), {list_.exits.back()}, {output++}});
    }
  }

  const ExecutableGraph& graph_;
  const Structure& structure_;
  int index_;
  const Frame& frame_;

  CallList list_;
  std::unordered_map<Value, Slot> slot_of_;
  std::vector<BlockOrder::Item> items_;
  std::vector<Step> steps_;
  Needs needs_;
  std::unordered_map<Slot, std::vector<int>> updaters_;
  std::unordered_map<const Node*, int> item_of_;
  std::unordered_map<int, std::size_t> entered_;
  std::map<std::pair<int, Guard>, int> checks_;
};

}  // namespace

std::optional<CallList> list_calls(const ExecutableGraph& graph, int frame,
                                   const BlockOrder& order) {
  const Structure& structure = graph.structure();
  const auto is_loop = [&](int child) { return structure.loop(child).has_value(); };
  if (!structure.is_structured(frame) ||
      !std::ranges::all_of(structure.frames()[frame].children, is_loop) ||
      !has_an_enter_for_each_header(structure.frames()[frame])) {
    return std::nullopt;
  }
  return CallLister(graph, frame).run(order);
}

CallList list_calls(const ExecutableGraph& graph, const LoopBlock& block) {
  CallList list;
  std::unordered_map<Value, Slot> slots;
  const auto slot_of = [&](Value value) { return slots.at(value); };
  const auto new_slot = [&](Value value) { return slots[value] = add_slot(list, value.type()); };
  for (const Value input : list.inputs = block.inputs) new_slot(input);
  add_output_slots(list, block.outputs.size());
  list.passed_count = list.input_count;
  for (const Node* node : block.nodes) {
    const Operation& operation = graph.operation(*node);
    if (operation.role == Role::ordinary) {
      list.steps.push_back({.reads = map_to_vector(node->inputs(), slot_of),
                            .writes = map_to_vector(node->outputs(), new_slot),
                            .operation = &operation});
    } else {
      slots[node->output()] = operation.role == Role::constant
                                  ? add_constant_slot(list, node->attr<Tensor>("value"))
                                  : slot_of(node->input(0));
    }
  }
  Slot next = list.input_count;
  for (const Value output : block.outputs)
    list.steps.push_back({Step::Kind::move, Guard::always, {slot_of(output)}, {next++}});
  list.node_steps = list.steps.size();
  return list;
}

}  // namespace sluice
