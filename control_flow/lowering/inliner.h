#pragma once

/// The part of lowering that copies functions' bodies. What each functional op becomes is left to
/// the caller.

#include <set>
#include <string>
#include <vector>

#include "control_flow/analysis/call_graph.h"
#include "core/graph/function.h"

namespace sluice {

/// Builds one flat function from another, by inlining all that it calls.
///
/// An inlined body must run only when its caller does, so a node that no input ties to the call
/// gets a control edge from the call's pivot. See pivot_spec().
class Inliner {
 public:
  using Nodes = std::vector<const Node*>;

  /// A value handed to a body. It is loose if it may be live when the body is not to run, as a loop
  /// constant is; a node fed by nothing else needs a control edge from the body's pivot.
  struct Argument {
    Value value = {};
    bool is_loose = false;
  };

  /// Where a function is inlined.
  struct CallSite {
    std::string prefix;
    std::vector<Argument> args;
    /// Live exactly when the body is to run; null if it always does.
    const Node* pivot = nullptr;
  };

  /// A functional op, with its edges as they are in the lowered graph.
  struct Caller {
    const Node& node;
    std::string name;
    std::vector<Argument> inputs;
    /// What the whole op waits for.
    Nodes controls;
    /// The pivot of the body around it; null if it has none, or if `controls` imply it.
    const Node* pivot;

    /// What a node must wait for, given whether its input is loose. Having none is as loose.
    Nodes controls_for(bool is_loose = true) const;
  };

  /// What stands for an inlined function or a lowered op.
  struct Outcome {
    std::vector<Value> results;
    Nodes effects;
  };

  /// Adds the nodes that stand for an op. The outcome has one effect: a node that waits for all of
  /// the op, and is live if it ran.
  using LowerOp = Outcome (*)(Inliner&, const Caller&);

  Inliner(const Function& source, Graph& owner, LowerOp lower_op);
  /// The result is not pruned.
  Function run() &&;

  // For LowerOp.

  const Graph& graph() const { return target_.body; }
  /// One of an op's functions, by its position in callees_of().
  const Function& callee(const Caller& caller, std::size_t index) const;
  Outcome inline_body(const Function& function, const CallSite& site);
  const Node& add(NodeSpec spec);
  const Node& add(const std::string& name, const char* op, std::vector<Value> inputs,
                  const Nodes& controls = {});
  /// A copy of `value` that waits for the controls, if there are any.
  Value gated(const std::string& name, Value value, const Nodes& controls);
  /// Switch takes only a bool scalar, while If and While take any tensor.
  Value as_predicate(const std::string& name, Value value);
  /// A name that no other frame has.
  std::string fresh_frame(const std::string& stem);

 private:
  struct Body;

  void bypass_needless_conversions();
  void pass_argument(Body& state, Value arg, const Argument& given, bool tie_now);
  void inline_node(Body& state, const Node& node);
  void inline_op(Body& state, const Node& node);

  const Function& source_;
  const Library& library_;
  LowerOp lower_op_;
  CallGraph calls_;
  Function target_;
  GraphData& data_;
  std::set<std::string> taken_frames_;
  Nodes conversions_;
  /// For the nodes that have none: that of the innermost op being lowered that has one.
  std::string device_;
};

}  // namespace sluice
