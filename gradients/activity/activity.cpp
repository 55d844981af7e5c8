#include "gradients/activity/activity.h"

#include <algorithm>
#include <optional>
#include <set>
#include <unordered_map>

#include "core/graph/declared_gradient.h"
#include "core/graph/traversal.h"
#include "core/support/errors.h"
#include "gradients/rules/algebra.h"

namespace sluice {
namespace {

void unite(Mask& mask, const Mask& more) {
  for (std::size_t i = 0; i < mask.size(); ++i) mask[i] = mask[i] || more.at(i);
}

}  // namespace

Values chosen_by(const Mask& mask, std::span<const Value> values) {
  Values chosen;
  for (std::size_t i = 0; i < values.size(); ++i) {
    if (mask.at(i)) chosen.push_back(values[i]);
  }
  return chosen;
}

Values spread_over(const Mask& mask, std::span<const Value> values) {
  auto next = values.begin();
  return map_to_vector(mask, [&](bool is_chosen) { return is_chosen ? *next++ : Value(); });
}

Mask intersection(Mask a, const Mask& b) {
  for (std::size_t i = 0; i < a.size(); ++i) a[i] = a[i] && b.at(i);
  return a;
}

Mask mask_of_present(std::span<const Value> values) {
  return map_to_vector(values, [](Value value) { return static_cast<bool>(value); });
}

Mask mask_of(std::span<const Value> values, const ValueSet& set) {
  return map_to_vector(values, [&](Value value) { return set.contains(value); });
}

/// One walk over one graph.
class ActivityAnalysis::Spread {
 public:
  /// If `bounds` is given, the walk keeps to those values.
  Spread(ActivityAnalysis& activity, const Graph& graph, Direction direction, const ValueSet& stops,
         const ValueSet* bounds = nullptr)
      : activity_(activity), graph_(graph), direction_(direction), stops_(stops), bounds_(bounds) {
    if (direction == Direction::forward) uses_.emplace(graph);
  }

  /// Joins the two ends of a loop's body, so that one walk covers any number of iterations.
  void feed_back(const Values& ends, const Values& starts) {
    for (std::size_t i = 0; i < ends.size(); ++i) feedback_[ends[i]].push_back(starts.at(i));
  }

  ValueSet from(Values starts) && {
    starts_ = std::move(starts);
    // Crossing a functional op is costly, so that waits until nothing else can add to its inputs.
    while (!starts_.empty() || !plain_.empty() || !functional_.empty()) {
      if (!starts_.empty()) {
        for (const Value start : std::exchange(starts_, {})) reach(start);
      } else if (plain_.empty()) {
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
    if (!is_differentiable(value.dtype()) || (bounds_ != nullptr && !bounds_->contains(value)))
      return;
    if (!reached_.insert(value).second) return;
    if (const auto next = feedback_.find(value); next != feedback_.end()) {
      starts_.insert(starts_.end(), next->second.begin(), next->second.end());
    }
    if (direction_ == Direction::backward) {
      if (!stops_.contains(value)) enqueue(value.node());
      return;
    }
    for (const Use use : uses_->of(value.node())) {
      if (use.value() == value) enqueue(*use.node);
    }
  }

  void enqueue(const Node& node) {
    if (is_functional(role_of(node)) && !activity_.rules_.is_custom(node)) {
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
    if (!activity_.leads_(node)) return;
    if (direction_ == Direction::forward) return reach_outputs(node.outputs());
    for (const Value input : inputs_with_gradients(node)) reach(input);
  }

  void cross_functional(const Node& node) {
    const Values outputs = node.outputs();
    if (direction_ == Direction::forward) {
      const Mask given = mask_of(args_of(node), reached_);
      return reach_outputs(chosen_by(activity_.across(node, direction_, given), outputs));
    }
    Mask given;
    for (const Value output : outputs)
      given.push_back(reached_.contains(output) && !stops_.contains(output));
    for (const Value arg : chosen_by(activity_.across(node, direction_, given), args_of(node)))
      reach(arg);
  }

  ActivityAnalysis& activity_;
  const Graph& graph_;
  Direction direction_;
  const ValueSet& stops_;
  const ValueSet* bounds_;
  std::optional<Uses> uses_;
  std::unordered_map<Value, Values> feedback_;
  Values starts_;
  ValueSet reached_;
  std::unordered_set<const Node*> crossed_;
  std::vector<const Node*> plain_;
  std::set<int> functional_;
};

ValueSet ActivityAnalysis::downstream(const Values& sources) {
  if (sources.empty()) return {};
  const ValueSet no_stops;
  return Spread(*this, sources.front().graph(), Direction::forward, no_stops).from(sources);
}

ValueSet ActivityAnalysis::upstream(const Values& targets, const ValueSet& stops) {
  if (targets.empty()) return {};
  return Spread(*this, targets.front().graph(), Direction::backward, stops).from(targets);
}

ValueSet ActivityAnalysis::between(const Values& sources, const Values& targets,
                                   const ValueSet& stops) {
  if (targets.empty()) return {};
  const ValueSet needed = upstream(targets, stops);
  return Spread(*this, targets.front().graph(), Direction::forward, stops, &needed).from(sources);
}

Mask ActivityAnalysis::across(const Node& node, Direction direction, const Mask& given) {
  const std::vector<FunctionName> callees = callees_of(node);
  if (role_of(node) == Role::while_) return across(callees[1], direction, Runs::repeatedly, given);
  Mask result(direction == Direction::forward ? node.output_count() : args_of(node).size());
  for (const FunctionName& callee : callees) {
    unite(result, across(callee, direction, Runs::once, given));
  }
  return result;
}

Mask ActivityAnalysis::across(const FunctionName& name, Direction direction, Runs runs,
                              const Mask& given) {
  const Function& function = find_function(library_, name.name);
  const bool is_forward = direction == Direction::forward;
  const Values& starts = is_forward ? function.args : function.results;
  const Values& ends = is_forward ? function.results : function.args;
  // A recursive call finds this first answer, which assumes the worst.
  const auto [entry, is_new] =
      known_.try_emplace({name.name, direction, runs, given}, ends.size(), true);
  if (!is_new) return entry->second;
  const ValueSet no_stops;
  Spread spread(*this, function.body, direction, no_stops);
  if (runs == Runs::repeatedly) spread.feed_back(ends, starts);
  Mask reached = mask_of(ends, std::move(spread).from(chosen_by(given, starts)));
  if (runs == Runs::repeatedly) unite(reached, given);  // The loop may not run at all.
  return entry->second = std::move(reached);
}

}  // namespace sluice
