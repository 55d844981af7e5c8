#include "executor/compiler/compiler.h"

#include <set>
#include <unordered_map>

#include "core/graph/traversal.h"
#include "executor/compiler/frame_ir.h"
#include "executor/compiler/passes.h"
#include "executor/plan/plan.h"

namespace sluice {
namespace {

Value entering(const Node& header) {
  return header.input(role_of(header.input(0)) == Role::enter ? 0 : 1);
}

Value returning(const Node& header) {
  return header.input(role_of(header.input(0)) == Role::enter ? 1 : 0);
}

/// A variable lives in the slot of its Enter, so the two must be paired one to one.
bool has_an_enter_for_each_header(const Frame& frame) {
  std::set<const Node*> enters;
  for (const Node* header : frame.headers) enters.insert(&entering(*header).node());
  return enters.size() == frame.headers.size();
}

/// Tells whether a node's outputs follow from its inputs alone.
bool is_pure(const Node& node) {
  const auto can_change = [](Value value) {
    return value.type().is_ref || value.dtype() == DType::resource;
  };
  return role_of(node) == Role::ordinary && !op_of(node).def().stateful &&
         std::none_of(node.inputs().begin(), node.inputs().end(), can_change);
}

/// Lists the instructions of one frame. The nodes are visited in order, and each becomes an item
/// with at most one instruction; the items are then sorted into blocks.
class Lister {
 public:
  Lister(const Plan& plan, int frame)
      : plan_(plan), structure_(plan.structure()), index_(frame), frame_(plan.frames()[frame]) {}

  Listing run(const BlockOrder& order) && {
    listing_.frame = frame_.name;
    bind_inputs_and_outputs();
    for (const Node* node : frame_.nodes) visit(*node);
    if (!is_loop()) list_results();
    for (const int item : order.sort(items_, needs_)) {
      if (!items_[item].is_free) listing_.instructions.push_back(std::move(instructions_[item]));
    }
    if (is_loop()) list_end_of_iteration();
    return std::move(listing_);
  }

 private:
  using Kind = Instruction::Kind;

  bool is_loop() const { return index_ != Frame::root; }

  // Slots.

  Slot new_slot(const ValueType& type) {
    const bool is_number = is_plain(type.dtype) && !type.is_ref;
    return listing_.add_slot(
        {is_number ? type.dtype : DType::unknown, is_number && type.shape.rank() == 0});
  }
  Slot new_slot(Value value) { return slot_of_[value] = new_slot(value.type()); }

  Slot constant_slot(const Tensor& value) {
    const Slot slot = new_slot({value.dtype(), value.shape()});
    listing_.slots[slot].is_pinned = true;
    listing_.slots[slot].is_invariant = is_loop();
    listing_.slots[slot].constant = value;
    return slot;
  }

  void bind_inputs_and_outputs() {
    const Function& function = plan_.function();
    if (!is_loop()) {
      for (const Value arg : function.args) new_slot(arg);
    }
    for (const Node* enter : frame_.enters) {
      const Slot slot = new_slot(enter->output());
      listing_.slots[slot].is_pinned = listing_.slots[slot].is_invariant =
          is_constant_enter(*enter);
    }
    listing_.input_count = static_cast<Slot>(listing_.slots.size());
    listing_.output_count = is_loop() ? frame_.exits.size() : function.results.size();
    listing_.slots.resize(listing_.input_count + listing_.output_count, {.is_scalar = true});
  }

  // Items.

  int add_item(std::optional<Instruction> instruction = {}) {
    const bool is_free = !instruction || instruction->guard == Guard::never;
    items_.push_back({is_free ? Guard::always : instruction->guard, is_free});
    instructions_.push_back(is_free ? Instruction() : std::move(*instruction));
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

  void visit(const Node& node) {
    const Operation& operation = plan_.operation(node);
    if (operation.role == Role::exit) return;
    if (is_header_merge(node)) return bind_header(node);
    const int item = operation.role == Role::ordinary  ? list_call(operation)
                     : operation.role == Role::merge   ? list_merge(node)
                     : operation.role == Role::switch_ ? list_switch(operation)
                                                       : list_alias(node);
    for_each_source(node, [&](const Node& source) { needs(item, source); });
    item_of_[&node] = item;
    if (operation.role != Role::enter) return;
    const int child = plan_.frames().output_frame_of(node);
    if (++entered_[child] == plan_.frames()[child].enters.size()) list_loop(child);
  }

  void bind_header(const Node& header) {
    const Slot slot = slot_of_[header.output()] = slot_of_.at(entering(header));
    listing_.slots[slot].is_scalar &= header.output().shape().rank() == 0;
  }

  int list_call(const Operation& operation) {
    const Node& node = *operation.node;
    Instruction call{Kind::call, structure_.firing_guard(node), {}, {}, &operation};
    for (const Value input : node.inputs()) call.reads.push_back(slot_of_.at(input));
    const bool is_invariant = is_loop() && is_pure(node) &&
                              std::all_of(call.reads.begin(), call.reads.end(), [&](Slot slot) {
                                return listing_.slots[slot].is_invariant;
                              });
    for (const Value output : node.outputs()) {
      call.writes.push_back(new_slot(output));
      listing_.slots.back().is_invariant = is_invariant;
    }
    const int item = add_item(std::move(call));
    items_[item].is_early = is_invariant;
    items_[item].is_gregarious = !is_invariant && is_fusable(operation);
    return item;
  }

  /// A node that does no work: its outputs, if any, are a constant or its first input.
  int list_alias(const Node& node) {
    if (role_of(node) == Role::constant) {
      slot_of_[node.output()] = constant_slot(node.attr<Tensor>("value"));
    } else if (!node.inputs().empty()) {
      const Slot slot = slot_of_.at(node.input(0));
      for (const Value output : node.outputs()) slot_of_[output] = slot;
    }
    return add_item();
  }

  int list_switch(const Operation& operation) {
    const Node& node = *operation.node;
    const int predicate = structure_.predicate_of(node);
    const Slot slot = slot_of_.at(node.input(1));
    listing_.slots[slot].is_pinned = true;
    listing_.predicates.emplace(predicate, slot);
    const int item = list_alias(node);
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

  int list_merge(const Node& merge) {
    const int item = add_item();
    const Slot value = new_slot(merge.output(0));
    const Slot index = new_slot(merge.output(1));
    for (int i = 0; i < std::ssize(merge.inputs()); ++i) {
      const Value input = merge.input(i);
      if (i > 0 && input == merge.input(i - 1)) continue;
      needs_.emplace_back(item, add_move(input, slot_of_.at(input), value));
      needs_.emplace_back(item, add_move(input, constant_slot(i), index));
    }
    return item;
  }

  void list_loop(int child) {
    const Frame& loop = plan_.frames()[child];
    Instruction call{Kind::call, Guard::never, {}, {}, &plan_.loop_operation(child)};
    call.guard = structure_.loop(child).value().guard;
    for (const Node* enter : loop.enters) call.reads.push_back(slot_of_.at(enter->output()));
    for (const Node* exit : loop.exits) call.writes.push_back(new_slot(exit->output()));
    const int item = add_item(std::move(call));
    for (const Node* enter : loop.enters) needs(item, *enter);
    for (const Node* exit : loop.exits) item_of_[exit] = item;
  }

  // The end of a pass.

  void list_results() {
    Slot output = listing_.input_count;
    for (const Value result : plan_.function().results)
      add_move(result, slot_of_.at(result), output++);
  }

  void list_end_of_iteration() {
    std::vector<Instruction>& instructions = listing_.instructions;
    const Guard goes_on = structure_.firing_guard(*frame_.next_iterations.front());
    std::vector<Instruction> updates;
    for (const Node* header : frame_.headers) {
      const Slot variable = slot_of_.at(header->output());
      Slot next = slot_of_.at(returning(*header));
      if (next < listing_.input_count && next != variable) {
        // That may be another variable, which is about to change.
        const Slot saved = new_slot(returning(*header).type());
        instructions.push_back({Kind::move, goes_on, {std::exchange(next, saved)}, {saved}});
      }
      updates.push_back({Kind::move, goes_on, {next}, {variable}});
    }
    instructions.insert(instructions.end(), updates.begin(), updates.end());
    instructions.push_back({Kind::repeat, goes_on});
    Slot output = listing_.input_count;
    for (const Node* exit : frame_.exits) {
      instructions.push_back(
          {Kind::move, structure_.firing_guard(*exit), {slot_of_.at(exit->input(0))}, {output++}});
    }
  }

  const Plan& plan_;
  const Structure& structure_;
  int index_;
  const Frame& frame_;

  Listing listing_;
  std::unordered_map<Value, Slot> slot_of_;
  std::vector<BlockOrder::Item> items_;
  std::vector<Instruction> instructions_;
  Needs needs_;
  std::unordered_map<const Node*, int> item_of_;
  std::unordered_map<int, std::size_t> entered_;
  std::map<std::pair<int, Guard>, int> checks_;
};

}  // namespace

Sequencer::Sequencer(const Plan& plan, std::span<const Optimization> without)
    : plan_(plan), without_(without), order_(plan.structure().guards()) {}

std::optional<Program> Sequencer::program_for(int frame) const {
  const Structure& structure = plan_.structure();
  const Frame& nodes = plan_.frames()[frame];
  const bool holds_only_loops =
      std::all_of(nodes.children.begin(), nodes.children.end(),
                  [&](int child) { return structure.loop(child).has_value(); });
  if (!structure.is_structured(frame) || !holds_only_loops ||
      !has_an_enter_for_each_header(nodes)) {
    return std::nullopt;
  }
  Listing listing = Lister(plan_, frame).run(order_);
  optimize(listing, without_);
  return assemble(std::move(listing), structure.guards());
}

}  // namespace sluice
