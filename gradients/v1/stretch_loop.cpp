/// The part of a LoopState that keeps snapshots in place of histories. See snapshots.h.

#include "core/graph/traversal.h"
#include "gradients/snapshots/snapshots.h"
#include "gradients/v1/loop_state.h"

namespace sluice {
namespace {

/// Marks what a frame's variables and Exits and some more of its values need, back to its Enters.
/// That takes in the nodes which the gradient has added to it.
std::vector<bool> mark_frame(const Graph& graph, const Frame& frame, const Values& values) {
  std::vector<const Node*> roots = sources_of(values);
  for (const auto* nodes : {&frame.headers, &frame.exits})
    roots.insert(roots.end(), nodes->begin(), nodes->end());
  return mark_reachable(graph, std::move(roots), [&](const Node& node, auto& pending) {
    if (role_of(node) == Role::enter && node.attr<std::string>("frame_name") == frame.name) return;
    for_each_source(node, [&](const Node& source) { pending.push_back(&source); });
  });
}

const Node& enter_of(const LoopVariable& variable) { return variable.header().input(0).node(); }

void reroute(const Node& node, Value input) { data_of(node.graph()).set_input(node, 0, input); }

}  // namespace

void LoopState::use_snapshots() {
  Graph& graph = forward_.graph();
  const Values saved = map_to_vector(unfilled_, &UnfilledHistory::value);
  Structure now(graph, mark_frame(graph, frame_, saved));
  const int frame = now.frames().frame_of(*frame_.headers.front());
  const Guard body = now.guards().with(Guard::always, now.loop(frame).value().goes_on);
  const Snapshots snapshots(snapshot_count_, {*this, now, frame, body}, saved);

  const std::string name = name_ + "/snapshots";
  std::vector<LoopVariable> variables;
  for (const Value first : snapshots.first_values(outer().forward(), loop_.guard, name))
    variables.push_back(forward_.add_variable(first, name, first.type()));
  GuardedBuilder builder(graph, now.guards(), name);
  builder.set_pivot(Guard::always, *frame_.headers.front());
  builder.set_pivot(body, trip_.node());
  const Values next = snapshots.next_values(
      {builder, body, Form::v1, name}, builder.note(trip_, body),
      map_to_vector(variables,
                    [&](const auto& each) { return builder.note(each.in_body(), body); }));
  Values kept;
  for (std::size_t i = 0; i < variables.size(); ++i) {
    variables[i].close(forward_.note(next[i], body_));
    if (i > 0) kept.push_back(outer().recall(variables[i].exit()));
  }
  add_stretch_loop(snapshots, kept);
}

/// Puts a loop around the backward loop, which then undoes one stretch each time that it runs.
void LoopState::add_stretch_loop(const Snapshots& snapshots, const Values& kept) {
  // One stretch at a time, or else the histories of several would be kept at once.
  const std::string name = data_of(backward_.graph()).unique_scope_name(name_ + "/stretches");
  FrameBuilder loop(GuardedBuilder(backward_.graph(), structure().guards(), name, {}, body_),
                    outer().backward(), {name, 1, loop_.guard, body_});
  const auto [end, end_in_body] = count_down(loop, enter_of(*b_count_).input(0), name + "/end");

  Values args = kept;
  for (const Value constant : snapshots.constants()) args.push_back(outer().recall(constant));
  for (const auto& history : unfilled_) args.push_back(enter_of(history.b_history).input(0));
  for (Value& arg : args) arg = loop.add_constant(arg);
  args.push_back(end_in_body);
  const Values stretch = add_block({loop, body_, Form::v1, name}, args, [&](const Values& given) {
    const auto constants = given.begin() + std::ssize(kept);
    const auto histories = given.end() - 1 - std::ssize(unfilled_);
    auto [begin, length, results] = snapshots.rerun(
        given.back(),
        {{given.begin(), constants}, {constants, histories}, {histories, given.end() - 1}});
    results.insert(results.end(), {length, begin});
    return results;
  });
  auto result = stretch.begin();
  for (const auto& history : unfilled_) reroute(enter_of(history.b_history), *result++);
  reroute(enter_of(*b_count_), *result++);
  end.close(*result);

  for (const Node* enter : b_constants_)
    reroute(*enter, loop.tied(loop.add_constant(enter->input(0)), body_));
  for (const auto& [inner, exit] : b_results_) {
    const LoopVariable around = loop.add_variable(enter_of(inner).input(0), name + "/gradient",
                                                  inner.in_condition().type());
    reroute(enter_of(inner), around.in_body());
    around.close(loop.note(data_of(loop.graph()).duplicate(*exit, exit->name()).output(), body_));
    reroute(*exit, around.leaving());  // It keeps its consumers.
  }
}

}  // namespace sluice
