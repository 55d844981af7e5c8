#pragma once

#include <map>
#include <string>
#include <unordered_map>

#include "control_flow/build/frame_builder.h"
#include "gradients/tape/layout.h"
#include "gradients/tape/tape.h"

namespace sluice {

/// All that the gradient of one v1 loop needs, and the backward loop that computes it.
///
/// The forward loop gains a counter, `f_count`, and a `history` list for each value that is saved.
/// The backward loop counts down with `b_count`, and pops those lists. It has a `b_switch` for the
/// gradient of each forward variable, and a `b_acc` for that of each loop constant.
///
/// A backward iteration undoes one forward trip: the body, and the condition that let it run.
class LoopState final : public NestedTape {
 public:
  /// The frame must be a Loop. Builds the two counters.
  LoopState(Tape& outer, int frame, const std::string& prefix);

  GuardedBuilder& forward() override { return forward_; }
  GuardedBuilder& backward() override { return backward_; }
  /// When the loop runs, in the frame around it; and when its body does, in its own.
  Guard guard() const { return loop_.guard; }
  Guard body() const { return body_; }

  Value outer_value(Value value) override;

  /// Where a variable's gradient goes on to: in each iteration, and at the end.
  struct SwitchGradients {
    Value of_next_iteration, of_enter;
  };
  /// The first visit of a variable's Switch, from its Exit: builds its b_switch, and records that
  /// in the switch map. The gradient may be empty, for zeros.
  SwitchGradients visit_switch_from_exit(const Node& header, GradientLayout layout, Value gradient);
  /// The second visit, from the body: closes the back edge of the b_switch.
  void visit_switch_from_body(const Node& header, Value gradient);
  /// Closes with zeros each b_switch that had no second visit.
  void post_process();

  /// A loop constant's b_acc: its value in the body, and after the loop.
  struct Accumulator {
    Value so_far, total;
  };
  /// Builds a b_acc before the body is visited, so that the body can add to it in place.
  Accumulator open_accumulator(const Node& enter, Value start);
  Value zeros_for_accumulator(const Node& enter, GradientLayout layout);
  /// Adds up a loop constant's gradient over all iterations, and returns the total. If its b_acc is
  /// open already, `gradient` must include the sum so far, and nothing is returned.
  Value accumulate(const Node& enter, Value gradient);

 private:
  Value bring_in(Value outer) override;
  Value save(Value value) override;

  Value build_forward_counter();
  void build_backward_counter(Value trips);
  const Node& switch_of(const Node& header);
  Value last_value(const Node& header);

  const Frame& frame_;
  Loop loop_;
  Guard body_;
  std::string name_;
  FrameBuilder forward_, backward_;
  /// Each header's Switch, and each Switch's Exit, where they have one.
  std::unordered_map<const Node*, const Node*> switches_, exits_;
  /// From the Enter of each loop constant to the header of its b_acc.
  std::unordered_map<const Node*, const Node*> accumulators_;
  std::unordered_map<Value, Value> brought_in_;

  struct ById {
    bool operator()(const Node* a, const Node* b) const { return a->id() < b->id(); }
  };
  /// From each forward Switch to its b_switch.
  std::map<const Node*, const Node*, ById> switch_map_;
};

/// What a loop's header takes in the first iteration, and in the others.
Value first_value_of(const Node& header);
Value next_value_of(const Node& header);

}  // namespace sluice
