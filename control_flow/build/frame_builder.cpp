#include "control_flow/build/frame_builder.h"

#include <algorithm>

#include "core/graph/graph_data.h"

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
  const auto own = std::find_if(members.nodes.begin(), members.nodes.end(),
                                [&](const Node* node) { return is_loop_switch(structure, *node); });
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
  const Attrs attrs = {{"frame_name", settings_.frame},
                       {"is_constant", is_constant},
                       {"parallel_iterations", settings_.parallel_iterations}};
  return data_of(graph()).append({"Enter", {outer}, attrs, std::move(name)}).output();
}

const Node& FrameBuilder::start(Value first, const std::string& name, const ValueType& type) {
  const Value entered = enter(outer_.tied(first, settings_.guard), name + "/Enter", false);
  const Node& header = data_of(graph()).append({"Merge", {entered, entered}, {}, name});
  data_of(graph()).set_type(header.output(), type);
  return header;
}

FrameBuilder::Variable FrameBuilder::route(const Node& header, const std::string& name) {
  const Node& ports =
      data_of(graph()).append(switch_spec(header.output(), predicate_, 2, name + "/Switch"));
  return {&header, note(ports.output(side_), settings_.body), ports.output(1 - side_)};
}

void FrameBuilder::close(const Node& header, Value next) {
  const Node& edge =
      add({"NextIteration", {next}, {}, header.name() + "/NextIteration"}, settings_.body);
  data_of(graph()).set_input(header, 1, edge.output());
}

Value FrameBuilder::exit(Value leaving, const std::string& name) {
  const Node& node = data_of(graph()).append({"Exit", {leaving}, {}, name + "/Exit"});
  return outer_.note(node.output(), settings_.guard);
}

}  // namespace sluice
