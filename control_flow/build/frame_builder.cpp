#include "control_flow/build/frame_builder.h"

#include <algorithm>

#include "core/graph/graph_data.h"
#include "core/graph/specs.h"

namespace sluice {

bool is_loop_switch(const Structure& structure, const Node& node) {
  const Loop& loop = structure.loop(structure.frames().frame_of(node)).value();
  return role_of(node) == Role::switch_ && structure.firing_guard(node) == Guard::always &&
         structure.predicate_of(node) == loop.goes_on.predicate;
}

FrameBuilder FrameBuilder::of_frame(Structure& structure, int frame, GuardedBuilder& outer,
                                    std::string prefix) {
  const Frame& members = structure.frames()[frame];
  const Loop& loop = structure.loop(frame).value();
  Guards& guards = structure.guards();
  FrameBuilder builder(GuardedBuilder(outer.graph(), guards, std::move(prefix)), outer,
                       {members.name, members.parallel_iterations, loop.guard,
                        guards.with(Guard::always, loop.goes_on)});
  // New Switches take what the loop's own do, which is its LoopCond if it has one.
  const auto own = std::ranges::find_if(
      members.nodes, [&](const Node* node) { return is_loop_switch(structure, *node); });
  builder.set_predicate(own != members.nodes.end() ? (*own)->input(1)
                                                   : guards.predicate(loop.goes_on.predicate).value,
                        loop.goes_on.side);
  return builder;
}

void FrameBuilder::set_predicate(Value predicate, int side) {
  predicate_ = predicate;
  side_ = side;
}

Value FrameBuilder::enter(Value outer, std::string name, bool is_constant) {
  NodeSpec spec = enter_spec(outer, settings_.frame, settings_.parallel_iterations, is_constant,
                             std::move(name));
  return data_of(graph()).append(std::move(spec)).output();
}

LoopVariable::Emit FrameBuilder::emitter() {
  return [this](NodeSpec spec) -> const Node& {
    if (spec.op == "NextIteration") return add(std::move(spec), settings_.body);
    const Node& node = data_of(graph()).append(std::move(spec));
    if (role_of(node) == Role::switch_) note(node.output(side_), settings_.body);
    if (role_of(node) == Role::exit) outer_.note(node.output(), settings_.guard);
    return node;
  };
}

LoopVariable FrameBuilder::start_variable(Value first, const std::string& name,
                                          const ValueType& type) {
  const Value entered = enter(outer_.tied(first, settings_.guard), name + "/Enter", false);
  LoopVariable variable(entered, name, emitter());
  data_of(graph()).set_type(variable.in_condition(), type);
  return variable;
}

LoopVariable FrameBuilder::add_variable(Value first, const std::string& name,
                                        const ValueType& type) {
  LoopVariable variable = start_variable(first, name, type);
  variable.add_switch(predicate_, side_);
  return variable;
}

LoopVariable FrameBuilder::existing_variable(const Node& header, const Node* switch_node) {
  LoopVariable variable(header, prefix(), emitter());
  if (switch_node != nullptr) {
    variable.use_switch(*switch_node, side_);
  } else {
    variable.add_switch(predicate_, side_);
  }
  return variable;
}

}  // namespace sluice
