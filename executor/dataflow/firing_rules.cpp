/// The firing rules: how a graph with branches and loops runs, with no program counter.
///
/// Nodes pass *tokens* along edges, and a node *fires* when its tokens have arrived. A token is
/// *live*, and holds a tensor, or *dead*, which means "this branch was not taken". A loop is a
/// *frame*, and each token has a *tag* that says which iteration of each enclosing frame it is in.
/// Only tokens with the same tag meet, so a node fires at most once for each tag, and several
/// iterations can be in progress at once.
///
/// A frame is the loop as written; an *instance* is one run of it, such as an inner loop's in one
/// outer iteration. A *control edge* carries a token without a value, only to order two nodes.
///
/// An ordinary node waits for all its inputs, and is dead if any of them is. Five ops do the rest:
///
///   Switch         sends its input to one output, and dead tokens to the others.
///   Merge          forwards its one live input.
///   Enter          sends a token into a frame.
///   Exit           sends a token out of its frame.
///   NextIteration  sends a token to the next iteration.
///
/// A conditional is a Switch, two branches and a Merge. `i = 0; while (i < 2) i = i + 1;` is:
///
///   0 --> Enter --> Merge --+------------> Switch --false--> Exit --> result
///                     ^     +--> i < 2 ----^  |
///                     |                       | true
///                     +--- NextIteration <-- i + 1
///
/// In iterations 0 and 1 the Switch sends i to the body, and a dead token to the Exit, which drops
/// it. In iteration 2 the Exit gets the live 2, and the body is dead. NextIteration drops the dead
/// token, so iteration 3 never opens, and the frame ends. TensorFlow also puts a LoopCond between
/// the test and the Switch, which only passes its input on.
///
/// Each firing has three steps. receive() collects a node's tokens until it is ready. The scheduler
/// (scheduler.cpp) computes its outputs, with its kernel or fire_primitive(). Then finish() sends
/// them on, to be received in turn.

#include "executor/dataflow/firing_rules.h"

#include <algorithm>
#include <utility>

#include "core/support/errors.h"

namespace sluice {

// Ordinary nodes: ready when a token has arrived on every data and control input. If any is dead,
// the node computes nothing, and sends dead tokens on all its edges; but a ControlTrigger, which
// exists to wait for a node that may be dead, is always live. Of the five ops, only Merge becomes
// ready in another way.

void TokenRouter::receive(const Edge& edge, Tensor value, bool is_dead, Iteration& to) {
  if (edge.target == nullptr) return call_.set_output(edge.input, std::move(value));
  const DataflowGraph::NodeInfo& node = dataflow_.info(*edge.target);
  if (node.is_merge) return receive_at_merge(edge, std::move(value), to);
  Arrivals& arrived = to.arrivals[node.index];
  arrived.is_any_dead |= is_dead;
  if (edge.input == DataflowGraph::control) {
    ++arrived.control;
  } else {
    ++arrived.data;
    to.inputs[node.first_input + edge.input] = std::move(value);
  }
  if (arrived.data < node.data_inputs || arrived.control < node.control_inputs) return;
  const Operation& operation = graph_.operation(*edge.target);
  const bool fires_dead = arrived.is_any_dead && operation.role != Role::control_trigger;
  make_ready({.iteration = &to, .operation = &operation, .is_dead = fires_dead});
}

void TokenRouter::make_ready(const Task& task) {
  ++task.iteration->outstanding;
  ready_.push_back(task);
}

/// Sends a token along each of a node's edges. Its control edges are dead only if the node is.
void TokenRouter::send(const Node& sender, std::span<Tensor> outputs, bool is_dead, Iteration& to) {
  if (run_.is_observed()) observe(sender, outputs, is_dead, to);
  for (const Edge& edge : dataflow_.info(sender).edges) {
    if (edge.port == DataflowGraph::control) {
      receive(edge, {}, is_dead, to);
      continue;
    }
    Tensor& value = outputs[edge.port];
    const bool is_dead_port = !value.has_value();
    receive(edge, edge.is_last ? std::move(value) : Tensor(value), is_dead_port, to);
  }
}

void TokenRouter::send(const Node& sender, Tensor token, Iteration& to) {
  send(sender, std::span(&token, 1), !token.has_value(), to);
}

// Switch(data, predicate): sends the data to the output that the predicate selects, 0 for false and
// 1 for true. The other outputs stay dead, and so does everything downstream of them.

static void fire_switch(Tensor& data, const Tensor& predicate, std::span<Tensor> outputs) {
  outputs[side_taken(predicate, static_cast<int>(outputs.size()))] = std::move(data);
}

// Merge(inputs...): ready as soon as one data input is live, and sends that value and its index. It
// is dead if all its data inputs are dead. A loop's back edge is not counted among them, since it
// brings nothing to iteration 0 and never brings a dead token. In either case the Merge also waits
// for its control inputs, live or dead. Two live inputs are an error, since timing would pick the
// result, unless they are the same value.

void TokenRouter::receive_at_merge(const Edge& edge, Tensor value, Iteration& to) {
  const Node& merge = *edge.target;
  const DataflowGraph::NodeInfo& node = dataflow_.info(merge);
  Arrivals& arrived = to.arrivals[node.index];
  if (edge.input == DataflowGraph::control) {
    ++arrived.control;
  } else if (!value.has_value()) {
    ++arrived.data;  // Only the dead ones need counting.
  } else if (arrived.live_input < 0) {
    arrived.live_input = edge.input;
    if (!arrived.has_fired) to.inputs[node.first_input + edge.input] = std::move(value);
  } else if (merge.input(arrived.live_input) != merge.input(edge.input)) {
    const auto [first, second] = std::minmax(arrived.live_input, edge.input);
    throw error_at(merge, "its inputs '{}' and '{}' are both live", merge.input(first).name(),
                   merge.input(second).name())
        .with_fix("feed it from different sides of a Switch")
        .inside(tag_of(to));
  }
  const bool is_live = arrived.live_input >= 0;
  const bool is_decided = is_live || arrived.data == node.data_inputs;
  if (!is_decided || arrived.control < node.control_inputs || arrived.has_fired) return;
  arrived.has_fired = true;
  make_ready({&to, &graph_.operation(merge), nullptr, !is_live, arrived.live_input});
}

static void fire_merge(std::span<Tensor> inputs, int live_input, std::span<Tensor> outputs) {
  outputs[0] = std::move(inputs[live_input]);
  outputs[1] = live_input;
}

// Enter(data): sends its token, live or dead, to iteration 0 of a child frame. The first Enter to
// fire creates the instance of that frame, so an inner loop has one for each outer iteration. A
// constant Enter, for a value that the loop only reads, sends its token to every iteration.

void TokenRouter::fire_enter(const Node& enter, Tensor token, Iteration& from) {
  const int frame = graph_.frames().output_frame_of(enter);
  std::unique_ptr<FrameInstance>& child = from.children[dataflow_.frame_info(frame).position];
  if (!child) {
    child = std::make_unique<FrameInstance>();
    child->parent = &from;
    ++from.outstanding;
    begin_instance(*child, frame,
                   run_.schedule() != Schedule::dataflow && graph_.is_compiled(frame));
  }
  send_into(*child, enter, std::move(token));
  retire_iterations(child.get());  // Iteration 0 may have been waiting only for this Enter.
}

void TokenRouter::send_into(FrameInstance& instance, const Node& enter, Tensor token) {
  --instance.missing_enters;
  if (!instance.compiled_inputs.empty()) {
    enter_compiled_loop(instance, enter, std::move(token));
  } else if (dataflow_.info(enter).is_constant_enter) {
    for (const auto& iteration : instance.open) send(enter, token, *iteration);
    instance.constants.push_back({&enter, std::move(token)});
  } else {
    send(enter, std::move(token), *instance.open.front());
  }
}

// Exit(data): sends a live token to the iteration that entered the frame. It drops dead tokens,
// since it gets one in every iteration but the last. If it is never live, as when the whole loop is
// in a branch that was not taken, it sends one dead token when the frame ends.

void TokenRouter::fire_exit(const Node& exit, Tensor token, FrameInstance& instance) {
  if (!token.has_value()) return;
  const int position = dataflow_.info(exit).position;
  if (instance.has_exited[position]) {
    throw error_at(exit, "it is live in more than one iteration")
        .with_fix("feed it from the side of a Switch that ends the loop");
  }
  instance.has_exited[position] = true;
  if (instance.parent == nullptr) return call_.set_output(position, std::move(token));
  send(exit, std::move(token), *instance.parent);
}

void TokenRouter::fire_dead_exits(const FrameInstance& instance) {
  const std::vector<const Node*>& exits = graph_.frames()[instance.frame].exits;
  for (std::size_t position = 0; position < exits.size(); ++position) {
    if (!instance.has_exited[position]) send(*exits[position], Tensor(), *instance.parent);
  }
}

// NextIteration(data): sends a live token to the next iteration, and opens that if need be. If
// parallel_iterations are open already, the token waits until the oldest ends. It drops a dead
// token, which is what ends a loop.

void TokenRouter::fire_next_iteration(const Node& node, Tensor token, Iteration& from) {
  if (!token.has_value()) return;
  FrameInstance& instance = *from.instance;
  const std::int64_t position = from.number + 1 - instance.open.front()->number;
  if (position < std::ssize(instance.open)) {
    send(node, std::move(token), *instance.open[position]);
  } else if (position < graph_.frames()[instance.frame].parallel_iterations) {
    send(node, std::move(token), open_iteration(instance));
  } else {
    instance.deferred.push_back({&node, std::move(token)});
  }
}

// Choosing the rule. Switch and Merge decide which outputs are live; Enter, Exit and NextIteration
// pass their input through, and decide which iteration it goes to.

void fire_primitive(const Task& task, std::span<Tensor> inputs, std::span<Tensor> outputs) {
  const Role role = task.operation->role;
  if (role == Role::switch_) return fire_switch(inputs[0], inputs[1], outputs);
  if (role == Role::merge) return fire_merge(inputs, task.live_input, outputs);
  if (!inputs.empty()) outputs[0] = std::move(inputs[0]);  // Likewise Identity and LoopCond.
}

void TokenRouter::finish(const Task& task, std::span<Tensor> outputs) {
  Iteration& iteration = *task.iteration;
  const Node* node = task.operation->node;
  if (task.loop != nullptr) {
    exit_compiled_loop(*task.loop, outputs);
  } else if (task.operation->role == Role::enter) {
    fire_enter(*node, std::move(outputs[0]), iteration);
  } else if (task.operation->role == Role::exit) {
    fire_exit(*node, std::move(outputs[0]), *iteration.instance);
  } else if (task.operation->role == Role::next_iteration) {
    fire_next_iteration(*node, std::move(outputs[0]), iteration);
  } else {
    send(*node, outputs, task.is_dead, iteration);
  }
  if (--iteration.outstanding == 0) retire_iterations(iteration.instance);
}

// Beginning and ending. An iteration ends when no more tokens can reach it: every Enter has fired,
// the iteration before it has ended, and it has no work outstanding. The last one ends the
// instance.

void TokenRouter::start(int frame, std::int64_t first_iteration) {
  outermost_.next_number = first_iteration;
  begin_instance(outermost_, frame, false);
  if (frame == Frame::root) {
    for (const Node* node : dataflow_.sources()) {
      make_ready({outermost_.open.front().get(), &graph_.operation(*node)});
    }
  }
  int position = 0;
  for (const Node* enter : graph_.frames()[frame].enters)
    send_into(outermost_, *enter, call_.take(position++));
}

void TokenRouter::begin_instance(FrameInstance& instance, int frame, bool is_compiled) {
  instance.frame = frame;
  instance.missing_enters = graph_.frames()[frame].enters.size();
  instance.has_exited.resize(graph_.frames()[frame].exits.size());
  if (is_compiled) {
    instance.compiled_inputs.resize(instance.missing_enters);
  } else {
    open_iteration(instance);
  }
}

Iteration& TokenRouter::open_iteration(FrameInstance& instance) {
  const Frame& frame = graph_.frames()[instance.frame];
  if (instance.spare.empty()) instance.spare.push_back(std::make_unique<Iteration>());
  Iteration& iteration = *instance.open.emplace_back(std::move(instance.spare.back()));
  instance.spare.pop_back();
  iteration.instance = &instance;
  iteration.number = instance.next_number++;
  iteration.arrivals.assign(frame.nodes.size(), {});
  iteration.inputs.resize(dataflow_.frame_info(instance.frame).input_count);
  iteration.children.resize(frame.children.size());
  observe(&Observer::iteration_began, iteration);
  if (run_.is_profiled()) run_.profile_iterations(frame.name, Schedule::dataflow, 1);
  for (const auto& [enter, value] : instance.constants) send(*enter, value, iteration);
  return iteration;
}

/// Ends the oldest iterations while they are idle, and then the instance, and so on outwards.
void TokenRouter::retire_iterations(FrameInstance* instance) {
  while (instance != nullptr && instance->missing_enters == 0 && !instance->open.empty()) {
    if (instance->open.front()->outstanding > 0) return;
    retire_oldest(*instance);
    if (instance->open.empty()) instance = end_instance(*instance);
  }
}

void TokenRouter::retire_oldest(FrameInstance& instance) {
  observe(&Observer::iteration_ended, *instance.open.front());
  instance.open.front()->inputs.clear();  // Frees the tokens of nodes that never became ready.
  instance.spare.push_back(std::move(instance.open.front()));
  instance.open.pop_front();
  if (instance.deferred.empty()) return;
  Iteration& next = open_iteration(instance);
  for (auto& [sender, value] : instance.deferred) send(*sender, std::move(value), next);
  instance.deferred.clear();
}

/// Destroys an instance that has a parent, and returns the instance around it.
FrameInstance* TokenRouter::end_instance(FrameInstance& instance) {
  Iteration* parent = instance.parent;
  if (parent == nullptr) return nullptr;
  fire_dead_exits(instance);
  parent->children[dataflow_.frame_info(instance.frame).position].reset();
  --parent->outstanding;
  return parent->instance;
}

// A shortcut: an inner loop that has been compiled fires like one ordinary node, whose inputs are
// its Enters and whose outputs are its Exits. Schedule::dataflow never takes it.

void TokenRouter::enter_compiled_loop(FrameInstance& loop, const Node& enter, Tensor token) {
  loop.compiled_inputs[dataflow_.info(enter).position] = std::move(token);
  if (loop.missing_enters > 0) return;
  const bool is_dead = !std::ranges::all_of(loop.compiled_inputs, &Tensor::has_value);
  make_ready({loop.parent, &graph_.frame_operation(loop.frame), &loop, is_dead});
}

void TokenRouter::exit_compiled_loop(FrameInstance& loop, std::span<Tensor> outputs) {
  std::size_t position = 0;
  for (const Node* exit : graph_.frames()[loop.frame].exits) {
    fire_exit(*exit, std::move(outputs[position++]), loop);
  }
  end_instance(loop);
}

// What the scheduler, error messages and observers are told.

std::span<Tensor> TokenRouter::inputs_of(const Task& task) const {
  if (task.loop != nullptr) return task.loop->compiled_inputs;
  const Node& node = *task.operation->node;
  return std::span(task.iteration->inputs)
      .subspan(dataflow_.info(node).first_input, node.inputs().size());
}

Tag TokenRouter::tag_of(const Iteration& iteration) const {
  Tag tag;
  for (const Iteration* at = &iteration; at != nullptr; at = at->instance->parent) {
    const int frame = at->instance->frame;
    if (frame != Frame::root) tag.push_back({graph_.frames()[frame].name, at->number});
  }
  std::ranges::reverse(tag);
  return tag;
}

Tag TokenRouter::observed_tag_of(const Iteration& iteration) const {
  Tag tag = tag_of(iteration);
  tag.insert(tag.begin(), run_.place().begin(), run_.place().end());
  return tag;
}

void TokenRouter::observe(void (Observer::*hook)(const Tag&), const Iteration& iteration) {
  if (!run_.is_observed() || iteration.instance->frame == Frame::root) return;
  run_.tell_observer([&](Observer& observer) { (observer.*hook)(observed_tag_of(iteration)); });
}

void TokenRouter::observe(const Node& sender, std::span<const Tensor> outputs, bool is_dead,
                          const Iteration& to) {
  const Tag tag = observed_tag_of(to);
  run_.tell_observer([&](Observer& observer) {
    observer.tokens_sent({sender, tag, is_dead, outputs});
  });
}

}  // namespace sluice
