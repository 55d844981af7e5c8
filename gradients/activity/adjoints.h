#pragma once

/// The state of a reverse sweep: what it was asked for, and what it has found so far.

#include <functional>
#include <set>
#include <string>
#include <unordered_map>
#include <vector>

#include "gradients/activity/construction.h"
#include "gradients/activity/slices.h"
#include "gradients/snapshots/choice.h"
#include "gradients/tape/layout.h"
#include "gradients/tape/tape.h"

namespace sluice {

struct FunctionalOp;

/// What the sweeps over a graph and over its functions share.
struct Differentiation {
  const RuleChooser& rules;
  /// What the names of new nodes start with.
  std::string prefix;
  bool use_optionals;
  SnapshotChoice snapshots;
  /// Where a gradient can pass; and where one in rows can, which is only through copies.
  ActivityAnalysis activity, copies;
  SliceAnalysis slices;
  /// Gives the gradients of a functional op's arguments, by a sweep over each of its functions.
  Gradients (*functional_gradient)(Differentiation& context, const FunctionalOp& op);
  /// The functions that are being differentiated.
  std::set<std::string> open_functions = {};
  /// The ops that called them, as lowering would name a node there: "outer/body/".
  std::string path = {};
  /// The names of the nodes that went without their custom gradients. See lost_gradients.h.
  std::vector<std::string> lost_gradients = {};
  /// Those whose custom gradients forward mode found not to be linear. See transposition.h.
  std::vector<std::string> nonlinear_rules = {};
  ConstructionLog log = {};
};

/// The gradients that one sweep over a graph or function is to find. All of these values are
/// outside the loops.
struct SweepRequest {
  Values targets;
  /// The gradient of each target, as a value of the backward pass; in forward mode, the tangent of
  /// each source.
  Values seeds;
  Values sources;
  /// The layout wanted for each source's gradient.
  std::vector<GradientLayout> layouts;
  Unconnected unconnected = Unconnected::zeros;
  ValueSet stops = {};
  /// The sources that come with a running sum, to which their gradient is to be added.
  std::vector<std::pair<Value, Value>> running_sums = {};
};

/// The gradient of each forward value, as one reverse sweep accumulates it. Each consumer of a
/// value adds a term, and the terms are summed when the value's own node is visited.
class Adjoints {
 public:
  /// Gives the tape of a forward frame, whose backward builder gets the sums of that frame.
  using TapeOfFrame = std::function<Tape&(int frame)>;

  Adjoints(Differentiation& context, const SweepRequest& request, Tape& root, TapeOfFrame tape_of);

  /// The values that lie between a source and a target. Only they have gradients.
  const ValueSet& active() const { return active_; }
  bool is_active(Value value) const { return active_.contains(value); }
  /// A *table* is a source whose gradient is wanted in rows, or a copy of one.
  bool is_table(Value value) const { return tables_.contains(value); }
  bool copies_table(const Node& node) const;
  GradientLayout layout(Value value) const {
    return is_table(value) ? GradientLayout::rows : GradientLayout::dense;
  }
  /// What the nodes of a forward node's gradient are named after.
  std::string name_for(const Node& node) const {
    return context_.prefix + "/" + node.name() + "_grad";
  }

  /// Adds a term to a value's gradient. Its guard is that of the consumer, and may be narrower.
  void add(Value value, Guarded term);
  /// The whole gradient of a value whose consumers have all been visited; empty if it has no terms.
  Value total(Value value, GradientLayout wanted);
  /// Likewise, as the value's node is to receive it; empty if the request stops at the value.
  Value incoming(Value output);

  // Running sums, for values that are sliced. See slices.h.

  bool needs_running_sum(Value value) const {
    return sliced_.contains(value) && is_active(value) && !is_table(value);
  }
  /// Tells whether a gradient of `copy` would go to the running sum of `value`.
  bool is_copy_of(Value copy, Value value) const { return context_.slices.original(copy) == value; }
  void start_running_sum(Value value, Guarded sum) { running_sums_.emplace(value, sum); }
  /// The running sum to which a gradient of `copy` may be added, or null.
  Guarded* running_sum_for(Value copy);

 private:
  Differentiation& context_;
  const ValueSet& stops_;
  const Structure& structure_;
  TapeOfFrame tape_of_;
  ValueSet active_, tables_, sliced_;
  std::unordered_map<Value, std::vector<Guarded>> terms_;
  std::unordered_map<Value, Guarded> running_sums_;
};

}  // namespace sluice
