#pragma once

/// The gradient of a v1 loop is a second loop, which runs the iterations in reverse. For example:
///
///     v = a;
///     while (v < 100) v = v * x;
///     y = v;
///
/// Here v is a *loop variable*: a cycle of Enter, Merge (its *header*), Switch, the body and
/// NextIteration, which an Exit leaves. x is a *loop constant*: one Enter that serves every
/// iteration. Given dy, the gradient of y, the graph is extended to compute da and dx like this:
///
///     v = a;  f_count = 0;  history = [];
///     while (v < 100) {                    // The forward loop, with two more variables.
///       history.push(v);
///       v = v * x;
///       f_count += 1;
///     }
///     b_count = f_count;  b_history = history;  b_switch = dy;  b_acc = 0;
///     while (b_count > 0) {                // The backward loop, in a new frame.
///       old_v = b_history.pop();
///       b_acc += b_switch * old_v;         // These two products come from the rule for Mul.
///       b_switch = b_switch * x;
///       b_count -= 1;
///     }
///     da = b_switch;  dx = b_acc;
///
/// With a = 2 and x = 10 there are two trips, and the history is [2, 20]. From dy = 1, b_switch
/// becomes 10 and then 100, while b_acc becomes 20 and then 40: the derivatives of y = a * x * x.
///
/// The reverse sweep (sweep/sweep.cpp) visits each forward node once, consumers first, and applies
/// the rules of ordinary ops. It leaves the nodes that make the loop to the GradientStateManager,
/// which keeps a LoopState for each loop. These are the steps, as numbered in loop_state.cpp:
///
/// 1. The sweep comes to the loop's Exits, and the manager makes its state.
/// 2. The *forward counter* counts the trips, so that the *backward counter* can count them down.
/// 3. Each active variable gets a *b_switch*: the header Merge of a backward variable that carries
///    its gradient. A forward Switch has outputs to the Exit and to the body, so its gradient is a
///    Merge of two inputs. The Exit's is known now, and enters the backward loop. The body's is
///    not, since it is computed from the b_switch itself. So the back edge is left open, and the
///    *switch map* remembers the b_switch of each Switch.
/// 4. The sweep visits the body. A forward value that a rule needs is saved in a *history*.
/// 5. The sweep comes to each header, with the body's gradient. That closes the b_switch.
/// 6. It comes to each loop constant, whose gradient a *b_acc* sums over all the iterations.
/// 7. When it is over, *post-processing* closes with zeros any b_switch that is still open. That
///    happens to `a` in `while (...) a = b * x;`, where nothing reads the old `a`, so no gradient
///    comes to its header.
///
/// A branch in the body is taken again backwards, on its predicate's history. An inner loop has a
/// LoopState of its own, whose trip count and histories are values of the outer body like any
/// other, and so are saved in the outer loop's histories.
///
/// A loop that is to keep snapshots gets no histories in step 4. See stretch_loop.cpp.
///
/// Other terms, with the headers that define them:
///
///   active   A value that depends on a source and that a target depends on (activity/activity.h).
///   guard    The sides of Switches on which a value is live (control_flow/analysis/guards.h).
///   tape     What supplies forward values to the backward pass (tape/tape.h).
///   layout   Whether a gradient is dense, or just some rows of a *table* (tape/layout.h).

#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <unordered_map>
#include <vector>

#include "control_flow/build/frame_builder.h"
#include "gradients/activity/adjoints.h"
#include "gradients/snapshots/snapshots.h"
#include "gradients/tape/tape.h"

namespace sluice {

/// The gradient state of one loop. It is also the loop's Tape, from which rules get forward values.
///
/// A backward iteration undoes one forward trip: the body, and the condition that let it run.
class LoopState final : public NestedTape {
 public:
  /// The Exits that have gradients, and those gradients.
  using ExitGradients = std::vector<std::pair<const Node*, Value>>;

  /// The frame must be a Loop, and `outer` the tape of the frame around it. Builds the counters.
  /// With 0 snapshots, the loop keeps every trip.
  LoopState(Tape& outer, int frame, Adjoints& adjoints, Differentiation& context, int snapshots);

  /// The builders that add nodes to the forward loop and to the backward one.
  GuardedBuilder& forward() override { return forward_; }
  GuardedBuilder& backward() override { return backward_; }

  void start_backward_loop(const ExitGradients& gradients);
  void close_b_switch(const Node& header, Value gradient);
  void accumulate(const Node& enter, Value gradient);
  /// It must have been called for the loops inside this one.
  void post_process();

  Value outer_value(Value value) override;
  std::optional<Variable> variable_of(Value value) override;

 private:
  Value build_forward_counter();
  void build_backward_counter(Value trips);
  static std::pair<LoopVariable, Value> count_down(FrameBuilder& loop, Value first,
                                                   const std::string& name);

  void open_b_switch(const Node& header, const Values& exit_gradients);
  Value zeros_like_last_value(const Node& header);
  const Node& switch_of(const Node& header);
  Value last_value_of(const Node& header);

  Value bring_in(Value outer) override;
  Value save(Value value) override;
  bool knows_trip() const override { return snapshot_count_ == 0; }
  Value trip_being_undone() override;
  Value history_of(Value value, Guard guard);

  Value open_b_acc(const Node& enter, Value start);
  Value zeros_for_b_acc(const Node& enter, GradientLayout layout);
  void start_running_sum(const Node& enter);

  Value exit_of(const LoopVariable& variable);
  void use_snapshots();
  void add_stretch_loop(const Snapshots& snapshots, const Values& kept);

  /// A history that starts empty, to be filled anew for each stretch.
  struct UnfilledHistory {
    Value value;
    LoopVariable b_history;
  };
  struct ById {
    bool operator()(const Node* a, const Node* b) const { return a->id() < b->id(); }
  };

  Adjoints& adjoints_;
  ConstructionLog& log_;
  const Frame& frame_;
  /// loop_.guard says when the loop runs, in the frame around it; body_, when its body does.
  Loop loop_;
  Guard body_;
  std::string name_;
  FrameBuilder forward_, backward_;
  /// f_count in the body, and b_count.
  Value trip_;
  std::optional<LoopVariable> b_count_;
  /// Each forward header's Switch, and each Switch's Exit, where they have one.
  std::unordered_map<const Node*, const Node*> switches_, exits_;
  /// The header of each history that the loop had already, by the value that it keeps.
  std::unordered_map<Value, const Node*> histories_;
  /// From each forward Switch to its b_switch.
  std::map<const Node*, LoopVariable, ById> switch_map_;
  /// From the Enter of each loop constant to its b_acc.
  std::unordered_map<const Node*, LoopVariable> b_accs_;
  /// The running sums of the frame around that a b_acc goes on from.
  std::set<const Guarded*> outer_sums_;
  /// The constants of the backward loop, by their values outside it.
  std::unordered_map<Value, Value> backward_constants_;

  // For snapshots.
  int snapshot_count_;
  std::vector<UnfilledHistory> unfilled_;
  /// The Enters of the backward loop's constants; and its gradients, with their Exits.
  std::vector<const Node*> b_constants_;
  std::vector<std::pair<LoopVariable, const Node*>> b_results_;
};

/// Owns a LoopState for each loop that one sweep has come to, and hands it that loop's nodes.
class GradientStateManager {
 public:
  /// `root` is the tape of what lies outside the loops.
  GradientStateManager(Tape& root, Adjoints& adjoints, Differentiation& context);

  Tape& tape(int frame) { return frame == Frame::root ? root_ : *loops_[frame]; }

  /// Throws Error if a gradient comes to a frame that is not a while loop.
  void visit_exit(const Node& exit);
  /// These take the gradient of the node's output.
  void visit_header(const Node& header, Value gradient);
  void visit_constant_enter(const Node& enter, Value gradient);
  void post_process();

 private:
  Tape& root_;
  Adjoints& adjoints_;
  const Frames& frames_;
  Differentiation& context_;
  std::vector<std::unique_ptr<LoopState>> loops_;  // By frame.
};

}  // namespace sluice
