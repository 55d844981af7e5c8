#pragma once

#include <string>

#include "control_flow/analysis/structure.h"
#include "control_flow/build/guarded_builder.h"
#include "control_flow/build/loop_variable.h"

namespace sluice {

/// A GuardedBuilder for a v1 loop, which can also add loop variables and loop constants. The loop
/// may be one that exists, or a new one. The builder must not move once it has made a variable.
class FrameBuilder : public GuardedBuilder {
 public:
  struct Settings {
    std::string frame;
    int parallel_iterations;
    /// When the loop runs, as a guard of the frame around it.
    Guard guard;
    /// The guard of its body.
    Guard body;
  };

  FrameBuilder(GuardedBuilder builder, GuardedBuilder& outer, Settings settings)
      : GuardedBuilder(std::move(builder)), outer_(outer), settings_(std::move(settings)) {}
  /// The builder of a frame that is a Loop, with its predicate set.
  static FrameBuilder of_frame(Structure& structure, int frame, GuardedBuilder& outer,
                               std::string prefix);

  /// The guard of its body.
  Guard body() const { return settings_.body; }

  /// Says on which side of which value the loop goes on. Only start_variable() may precede this.
  void set_predicate(Value predicate, int side);

  /// Adds a variable as far as its header, which has the given name and type.
  LoopVariable start_variable(Value first, const std::string& name, const ValueType& type);
  /// Likewise, as far as its Switch.
  LoopVariable add_variable(Value first, const std::string& name, const ValueType& type);
  /// The variable of a header that exists, and of its Switch, which is added if that is null.
  LoopVariable existing_variable(const Node& header, const Node* switch_node);

  Value add_constant(Value outer) { return enter(outer, prefix() + "/Enter", true); }

 private:
  Value enter(Value outer, std::string name, bool is_constant);
  LoopVariable::Emit emitter();

  GuardedBuilder& outer_;
  Settings settings_;
  Value predicate_;
  int side_ = 1;
};

/// Tells whether a node of a Loop is a Switch on the loop's predicate, outside all branches.
bool is_loop_switch(const Structure& structure, const Node& node);

}  // namespace sluice
