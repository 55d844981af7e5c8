#include "gradients/influence.h"

#include <algorithm>
#include <optional>
#include <set>

#include "core/errors.h"
#include "core/traversal.h"

namespace sluice {
namespace {

/// Types that Sluice cannot differentiate, or does not know, count too: a gradient that comes to
/// one must be an error, and not a silent zero.
bool may_vary_smoothly(DType dtype) {
  return !is_integer(dtype) && dtype != DType::boolean && dtype != DType::string;
}

/// Adds `more` to `mask`, and tells whether that changed it.
bool unite(Mask& mask, const Mask& more) {
  const Mask former = mask;
  for (std::size_t i = 0; i < mask.size(); ++i) mask[i] = mask[i] || more.at(i);
  return mask != former;
}

Values chosen_by(const Mask& mask, std::span<const Value> values) {
  Values chosen;
  for (std::size_t i = 0; i < values.size(); ++i) {
    if (mask.at(i)) chosen.push_back(values[i]);
  }
  return chosen;
}

}  // namespace

Mask mask_of(std::span<const Value> values, const ValueSet& set) {
  Mask mask;
  for (const Value value : values) mask.push_back(set.contains(value));
  return mask;
}

/// One walk over one graph.
class Influence::Spread {
 public:
  /// If `bounds` is given, the walk keeps to those values.
  Spread(Influence& influence, const Graph& graph, Direction direction, const ValueSet& stops,
         const ValueSet* bounds = nullptr)
      : influence_(influence),
        graph_(graph),
        direction_(direction),
        stops_(stops),
        bounds_(bounds) {
    if (direction == Direction::forward) uses_.emplace(graph);
  }

  ValueSet from(const Values& starts) && {
    for (const Value start : starts) reach(start);
    // Crossing a functional op is costly, so that waits until nothing else can add to its inputs.
    while (!plain_.empty() || !functional_.empty()) {
      if (plain_.empty()) {
        cross_functional(*graph_.nodes()[functional_.extract(functional_.begin()).value()]);
      } else {
        const Node& node = *plain_.back();
        plain_.pop_back();
        cross_plain(node);
      }
    }
    return std::move(reached_);
  }

 private:
  void reach(Value value) {
    if (!may_vary_smoothly(value.dtype()) || (bounds_ != nullptr && !bounds_->contains(value)))
      return;
    if (!reached_.insert(value).second) return;
    if (direction_ == Direction::backward) {
      if (!stops_.contains(value)) enqueue(value.node());
      return;
    }
    for (const Use use : uses_->of(value.node())) {
      if (use.input != Use::control && use.node->input(use.input) == value) enqueue(*use.node);
    }
  }

  void enqueue(const Node& node) {
    if (is_functional(role_of(node))) {
      functional_.insert(node.id());
    } else if (crossed_.insert(&node).second) {
      plain_.push_back(&node);
    }
  }

  void reach_outputs(const Values& outputs) {
    for (const Value output : outputs) {
      if (!stops_.contains(output)) reach(output);
    }
  }

  void cross_plain(const Node& node) {
    if (!influence_.leads_(node)) return;
    if (direction_ == Direction::forward) return reach_outputs(node.outputs());
    for (const Value input : node.inputs()) reach(input);
  }

  void cross_functional(const Node& node) {
    const Values outputs = node.outputs();
    if (direction_ == Direction::forward) {
      const Mask given = mask_of(args_of(node), reached_);
      return reach_outputs(chosen_by(influence_.across(node, direction_, given), outputs));
    }
    Mask given;
    for (const Value output : outputs)
      given.push_back(reached_.contains(output) && !stops_.contains(output));
    for (const Value arg : chosen_by(influence_.across(node, direction_, given), args_of(node)))
      reach(arg);
  }

  Influence& influence_;
  const Graph& graph_;
  Direction direction_;
  const ValueSet& stops_;
  const ValueSet* bounds_;
  std::optional<Uses> uses_;
  ValueSet reached_;
  std::unordered_set<const Node*> crossed_;
  std::vector<const Node*> plain_;
  std::set<int> functional_;
};

ValueSet Influence::downstream(const Values& sources) {
  if (sources.empty()) return {};
  const ValueSet no_stops;
  return Spread(*this, sources.front().graph(), Direction::forward, no_stops).from(sources);
}

ValueSet Influence::between(const Values& sources, const Values& targets, const ValueSet& stops) {
  if (targets.empty()) return {};
  const Graph& graph = targets.front().graph();
  const ValueSet needed = Spread(*this, graph, Direction::backward, stops).from(targets);
  return Spread(*this, graph, Direction::forward, stops, &needed).from(sources);
}

Mask Influence::across(const Node& node, Direction direction, Mask given) {
  const std::vector<FunctionName> callees = callees_of(node);
  if (role_of(node) == Role::while_) {
    // The loop may run any number of times, or not at all.
    for (bool grew = true; grew;) grew = unite(given, across(callees[1], direction, given));
    return given;
  }
  Mask result(direction == Direction::forward ? node.output_count() : args_of(node).size());
  for (const FunctionName& callee : callees) unite(result, across(callee, direction, given));
  return result;
}

Mask Influence::across(const FunctionName& name, Direction direction, const Mask& given) {
  const Function& function = find_function(library_, name.name);
  const bool is_forward = direction == Direction::forward;
  const Values& starts = is_forward ? function.args : function.results;
  const Values& ends = is_forward ? function.results : function.args;
  // A recursive call finds this first answer, which assumes the worst.
  const auto [entry, is_new] = known_.try_emplace({name.name, direction, given}, ends.size(), true);
  if (is_new) {
    const ValueSet no_stops;
    entry->second = mask_of(
        ends, Spread(*this, function.body, direction, no_stops).from(chosen_by(given, starts)));
  }
  return entry->second;
}

}  // namespace sluice
