#include "executor/runtime/blocks.h"

#include <algorithm>
#include <set>
#include <unordered_map>
#include <unordered_set>

#include <boost/container/flat_set.hpp>
#include <boost/pending/disjoint_sets.hpp>

#include "core/graph/traversal.h"
#include "core/support/digraph.h"

namespace sluice {
namespace {

/// Neighbours belong to one block if they agree in all of this.
struct Phase {
  /// The ports, as (node, port), whose tokens decide whether it is live, or may be long in coming.
  boost::container::flat_set<std::pair<int, int>> gates;
  /// The recurrence that it is on, if any; or else those that it follows.
  boost::container::flat_set<int> recurrences;
  bool is_recurrent = false;
  /// The most nodes on a path to it that cannot be in a block.
  int level = 0;

  friend bool operator==(const Phase&, const Phase&) = default;
};

/// A node with a larger Phase starts afresh, which keeps the search linear.
constexpr std::size_t largest_phase = 32;

bool is_variable_switch(const Node& node) {
  return role_of(node) == Role::switch_ && is_header_merge(node.input(0).node());
}

class BlockFinder {
 public:
  BlockFinder(const ExecutableGraph& graph, int frame)
      : graph_(graph),
        frame_(frame),
        nodes_(graph.frames()[frame].nodes),
        phases_(nodes_.size()),
        is_member_(nodes_.size()) {
    for (const Node* node : nodes_) index_of_.emplace(node, static_cast<int>(index_of_.size()));
    find_recurrences();
  }

  std::vector<LoopBlock> run() {
    boost::disjoint_sets_with_storage<> sets(nodes_.size());
    for (int at = 0; at < std::ssize(nodes_); ++at) {
      find_phase(at);
      for_each_source(*nodes_[at], [&](const Node& source) {
        const int from = index_of(source);
        if (is_member_[at] && from >= 0 && is_member_[from] && phases_[from] == phases_[at])
          sets.union_set(from, at);
      });
    }
    std::vector<LoopBlock> blocks(nodes_.size(), {frame_});
    for (int at = 0; at < std::ssize(nodes_); ++at)
      blocks[sets.find_set(at)].nodes.push_back(nodes_[at]);
    std::erase_if(blocks, [&](const LoopBlock& block) { return !is_worthwhile(block); });
    add_edges(blocks);
    return blocks;
  }

 private:
  /// -1 for a node of another frame.
  int index_of(const Node& node) const { return find_or(index_of_, &node, -1); }

  void find_recurrences() {
    // An inner loop is one more vertex, between its Enters and its Exits.
    Needs needs;
    const auto count = static_cast<int>(nodes_.size());
    const Frames& frames = graph_.frames();
    for (int at = 0; at < count; ++at) {
      if (role_of(*nodes_[at]) == Role::enter)
        needs.emplace_back(count + frames.output_frame_of(*nodes_[at]), at);
      for_each_source(*nodes_[at], [&](const Node& source) {
        if (index_of(source) >= 0) needs.emplace_back(at, index_of(source));
        if (role_of(source) == Role::exit) needs.emplace_back(at, count + frames.frame_of(source));
      });
    }
    components_ = strong_components(count + frames.size(), needs);
    for (const Node* header : frames[frame_].headers)
      recurrences_.insert(components_[index_of(*header)]);
  }

  bool can_join(const Node& node) const {
    const Operation& operation = graph_.operation(node);
    const auto is_number = [](Value value) {
      return ir::MachineTypes::contains(value.dtype()) && !value.type().is_ref;
    };
    const bool is_described =
        operation.role == Role::ordinary && is_pure(node) && operation.traits().describe;
    return (is_described || operation.role == Role::identity || operation.role == Role::constant) &&
           std::ranges::all_of(node.inputs(), is_number) &&
           std::ranges::all_of(node.outputs(), is_number);
  }

  void find_phase(int at) {
    const Node& node = *nodes_[at];
    Phase& phase = phases_[at];
    if (!is_header_merge(node)) {
      for (const Value input : node.inputs()) inherit(phase, input.node(), input.port());
      for (const Node* source : node.control_inputs()) inherit(phase, *source, -1);
    }
    phase.is_recurrent = recurrences_.contains(components_[at]);
    if (phase.is_recurrent) phase.recurrences = {components_[at]};
    const bool is_small = phase.gates.size() + phase.recurrences.size() <= largest_phase;
    is_member_[at] = is_small && can_join(node);
    if (!is_small) phase = {{{node.id(), -1}}, {components_[at]}, phase.is_recurrent, phase.level};
  }

  void inherit(Phase& phase, const Node& source, int port) const {
    if (is_constant_enter(source)) return;  // If one is dead, so is the whole loop.
    const int from = index_of(source);
    const Operation& operation = graph_.operation(source);
    if (from >= 0) {
      phase.recurrences.insert(phases_[from].recurrences.begin(), phases_[from].recurrences.end());
      phase.level = std::max(phase.level, phases_[from].level + (is_member_[from] ? 0 : 1));
    }
    if (from >= 0 &&
        (is_member_[from] || (operation.role == Role::ordinary && !operation.is_asynchronous))) {
      phase.gates.insert(phases_[from].gates.begin(), phases_[from].gates.end());
    } else {
      phase.gates.emplace(gate_of(source), port);
    }
  }

  /// The variables of a loop are live together, so the Switch of any one will do for all.
  static int gate_of(const Node& source) {
    const bool is_plain_switch = is_variable_switch(source) && source.control_inputs().empty() &&
                                 role_of(source.input(1)) == Role::loop_cond;
    return is_plain_switch ? -1 - source.input(1).node().id() : source.id();
  }

  bool is_worthwhile(const LoopBlock& block) const {
    constexpr int fewest_kernels = 3;
    int kernels = 0;
    Cost::Time work{};
    Cost::Time longest_chain{};
    std::unordered_map<const Node*, Cost::Time> finish;
    for (const Node* node : block.nodes) {
      const Operation& operation = graph_.operation(*node);
      Cost::Time start{};
      for_each_source(*node, [&](const Node& source) {
        start = std::max(start, find_or(finish, &source, {}));
      });
      const Cost::Time cost =
          operation.cost.get() < Cost::medium ? Cost::Time() : operation.cost.get();
      longest_chain = std::max(longest_chain, finish[node] = start + cost);
      work += cost;
      kernels += operation.role == Role::ordinary && !operation.is_always_cheap() ? 1 : 0;
    }
    if (kernels < fewest_kernels) return false;
    const bool overlaps_itself = !phases_[index_of(*block.nodes[0])].is_recurrent &&
                                 graph_.frames()[frame_].parallel_iterations > 1;
    return overlaps_itself || work - longest_chain < std::max(Cost::costly, work / 3);
  }

  void add_edges(std::vector<LoopBlock>& blocks) const {
    std::unordered_map<const Node*, const LoopBlock*> block_of;
    for (const LoopBlock& block : blocks) {
      for (const Node* node : block.nodes) block_of[node] = &block;
    }
    const auto crosses = [&](const Node& from, const Node& to) {
      return find_or(block_of, &from, nullptr) != find_or(block_of, &to, nullptr);
    };
    std::unordered_set<const Node*> used_outside;
    for (const Node* node : nodes_) {
      for (const Value input : node->inputs()) {
        if (crosses(input.node(), *node)) used_outside.insert(&input.node());
      }
    }
    for (LoopBlock& block : blocks) {
      std::unordered_set<Value> inputs;
      std::unordered_set<const Node*> controls;
      for (const Node* node : block.nodes) {
        for (const Value input : node->inputs()) {
          if (crosses(input.node(), *node) && inputs.insert(input).second)
            block.inputs.push_back(input);
        }
        for (const Node* source : node->control_inputs()) {
          if (crosses(*source, *node) && controls.insert(source).second)
            block.control_inputs.push_back(source);
        }
        if (used_outside.contains(node))
          std::ranges::copy(node->outputs(), std::back_inserter(block.outputs));
      }
    }
  }

  const ExecutableGraph& graph_;
  int frame_;
  const std::vector<const Node*>& nodes_;
  std::unordered_map<const Node*, int> index_of_;
  std::vector<int> components_;
  /// The components that hold a loop variable.
  std::set<int> recurrences_;
  std::vector<Phase> phases_;
  std::vector<bool> is_member_;
};

}  // namespace

std::vector<LoopBlock> find_blocks(const ExecutableGraph& graph, int frame) {
  return BlockFinder(graph, frame).run();
}

}  // namespace sluice
