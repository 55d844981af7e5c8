#pragma once

#include <string>

#include "control_flow/analysis/structure.h"
#include "control_flow/build/guarded_builder.h"

namespace sluice {

/// A v1 loop to which variables are added: a forward one that exists, or a new backward one.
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

  /// A variable, as far as it has been built.
  struct Variable {
    const Node* header = nullptr;
    Value inside = {};   ///< Its value in the body.
    Value leaving = {};  ///< The other port of its Switch.
  };

  FrameBuilder(GuardedBuilder builder, GuardedBuilder& outer, Settings settings)
      : GuardedBuilder(std::move(builder)), outer_(outer), settings_(std::move(settings)) {}
  /// The builder of a frame that is a Loop, with its predicate set.
  static FrameBuilder of_frame(Structure& structure, int frame, GuardedBuilder& outer,
                               std::string prefix);

  /// The guard of its body.
  Guard body() const { return settings_.body; }

  /// Says on which side of which value the loop goes on. Only start() can come before this.
  void set_predicate(Value predicate, int side);

  /// Adds an Enter, and a header of the given name and type. Both of its inputs are that Enter,
  /// until it is closed.
  const Node& start(Value first, const std::string& name, const ValueType& type);
  /// Adds a Switch for a header.
  Variable route(const Node& header, const std::string& name);
  Variable add_variable(Value first, const std::string& name, const ValueType& type) {
    return route(start(first, name, type), name);
  }
  /// Adds the back edge.
  void close(const Node& header, Value next);
  static bool is_open(const Node& header) { return header.input(0) == header.input(1); }
  /// Adds an Exit, for a value that is live in the last iteration.
  Value exit(Value leaving, const std::string& name);

  Value add_constant(Value outer) { return enter(outer, prefix() + "/Enter", true); }

 private:
  Value enter(Value outer, std::string name, bool is_constant);

  GuardedBuilder& outer_;
  Settings settings_;
  Value predicate_;
  int side_ = 1;
};

/// Tells whether a node of a Loop is a Switch on the loop's predicate, outside all branches.
bool is_loop_switch(const Structure& structure, const Node& node);

}  // namespace sluice
