#pragma once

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
/// Each firing has three steps. receive() counts a node's tokens until it is ready, and puts it on
/// the agenda of the worker that brought the last one. The worker computes its outputs, with its
/// kernel or fire_primitive(). Then finish() sends them on, to be received in turn. Several workers
/// may do all this at once; iterations.h says why they need no lock. The rules are inline, since a
/// call would cost as much as most of them do.

#include <utility>

#include "executor/dataflow/token_router.h"

namespace sluice {

// Ordinary nodes: ready when a token has arrived on every data and control input. If any is dead,
// the node computes nothing, and sends dead tokens on all its edges; but a ControlTrigger, which
// exists to wait for a node that may be dead, is always live. Of the five ops, only Merge becomes
// ready in another way.

inline void TokenRouter::receive(const Edge& edge, bool is_dead, Iteration& to) {
  if (edge.is_merge) return receive_at_merge(edge, is_dead, to);
  if (edge.awaited > 1) {
    const Arrivals arrived{to.arrivals[edge.counter].add(Arrivals::of(is_dead), is_alone_)};
    if (arrived.count() < edge.awaited) return;
    is_dead = arrived.is_any_dead();
  }
  if (is_dead && edge.drops_dead) return;
  is_dead = is_dead && edge.target->role != Role::control_trigger;
  make_ready({&to, edge.target, is_dead ? Task::dead : 0});
}

/// Sends a token along each edge. A live one is put in its slot before it is counted.
inline void TokenRouter::deliver(std::span<const Edge> edges, Outputs outputs, Iteration& to) {
  Tensor* const slots = to.inputs.data();
  for (const Edge& edge : edges) {
    const bool is_live = outputs.is_live(edge.port);
    if (edge.target == nullptr) {
      if (is_live) call_.set_output(edge.input, outputs.value_for(edge));
      continue;
    }
    if (is_live && edge.is_last) {
      move_token(outputs.on(edge.port), slots[edge.slot]);
    } else if (is_live && edge.slot != Edge::control) {
      copy_token(outputs.value_for(edge), slots[edge.slot]);
    }
    receive(edge, !is_live, to);
  }
}

inline void TokenRouter::send(const Vertex& sender, Outputs outputs, Iteration& to) {
  if (observer_ != nullptr) observe(sender, outputs, to);
  deliver(sender.edges, outputs, to);
}

// Switch(data, predicate): sends the data to the output that the predicate selects, 0 for false and
// 1 for true. The other outputs are dead, and so is everything downstream of them.

inline Outputs fire_switch(std::span<Tensor> inputs, int sides) {
  const int side = side_taken(inputs[1], sides);
  discard_tokens(inputs.last(1));
  return {.tokens = inputs.first(1), .first_port = side};
}

// Merge(inputs...): ready as soon as one data input is live, and sends that value and its index. It
// is dead if all its data inputs are dead. A loop's back edge is not counted among them, since it
// brings nothing to iteration 0 and never brings a dead token. In either case the Merge also waits
// for its control inputs, live or dead. Two live inputs are an error, since timing would pick the
// result.

inline void TokenRouter::receive_at_merge(const Edge& edge, bool is_dead, Iteration& to) {
  const Vertex& merge = *edge.target;
  const auto is_ready = [&](MergeArrivals arrived) {
    return arrived.controls() == merge.awaited &&
           (arrived.live_input() != Task::dead || arrived.dead() == merge.alternatives);
  };
  const auto expect_no_other_live = [&](std::int64_t word) {
    const int other = MergeArrivals{word}.live_input();
    if (other == Task::dead || is_dead || edge.input == Edge::control) return;
    reject_live_inputs(merge.node(), other, edge.input, to);
  };
  const std::int64_t token = MergeArrivals::of(edge.input, is_dead);
  Counter& arrivals = to.arrivals[edge.counter];
  const MergeArrivals after{arrivals.add_checked(token, is_alone_, expect_no_other_live)};
  const MergeArrivals before{after.word - token};
  if (is_ready(after) && !is_ready(before)) make_ready({&to, &merge, after.live_input()});
}

inline Outputs fire_merge(std::span<Tensor> inputs, int live_input, std::span<Tensor> outputs) {
  move_token(inputs[live_input], outputs[0]);
  discard_tokens(inputs.subspan(live_input, 1));
  TensorAccess::set_word(outputs[1], DType::int32, to_word(live_input));
  return {outputs};
}

// Enter(data): sends its token, live or dead, to iteration 0 of a child frame. The first Enter to
// fire begins an instance of that frame, so an inner loop has one for each outer iteration. A
// constant Enter, for a value that the loop only reads, sends its token to every iteration.

inline void TokenRouter::fire_enter(const Vertex& enter, Tensor& token, Iteration& from) {
  const FrameLayout& child = *enter.entered;
  if (child.is_compiled && uses_compiled_loops_) {  // A shortcut: the loop fires as one node.
    return deliver({&child.inlets[enter.position], 1}, Outputs::of(token), from);
  }
  send_into(*from.children[child.position], enter, token);
}

inline void TokenRouter::send_into(FrameInstance& instance, const Vertex& enter, Tensor& token) {
  const auto [first, is_new] = instance.first_iteration();
  if (is_new && instance.parent() != nullptr) instance.parent()->holds.add(1, is_alone_);
  if (is_new) begin(*first);
  // Iterations that open from now on get a constant as they begin.
  Iteration* const last = enter.is_constant_enter ? &instance.add_constant(enter, token) : first;
  for (Iteration* open = first; open != last; open = open->next) {
    send(enter, Outputs::of(token), *open);
  }
  send(enter, Outputs::of(token), *last);
  release(*first);
}

// Exit(data): sends a live token to the iteration that entered the frame. It drops dead tokens,
// since it gets one in every iteration but the last. If it is never live, as when the whole loop is
// in a branch that was not taken, retire() sends one dead token for it when the frame ends.

inline Iteration* TokenRouter::fire_exit(const Vertex& exit, Tensor& token, Iteration& from) {
  if (!token.has_value()) return nullptr;
  FrameInstance& instance = from.instance;
  if (instance.live_count(exit).add(1, is_alone_) > 1) reject_second_exit(exit.node());
  if (instance.parent() == nullptr) call_.set_output(exit.position, std::move(token));
  return instance.parent();
}

// NextIteration(data): sends a live token to the next iteration, and opens that if need be. If
// parallel_iterations are open already, the token waits until the oldest ends. It drops a dead
// token, which is what ends a loop.

inline Iteration* TokenRouter::fire_next_iteration(const Vertex& next, Tensor& token,
                                                   Iteration& from) {
  if (!token.has_value()) return nullptr;
  const auto [to, is_new] = from.instance.next_iteration(from, next, token);
  if (is_new) begin(*to);
  return to;
}

// Choosing the rule. Switch and Merge decide which outputs are live; Enter, Exit and NextIteration
// pass their input through, and decide which iteration it goes to.

/// The outputs of a task that has no kernel, or is dead. They are its own inputs, or else are in
/// `scratch`, which must be two empty tensors.
inline Outputs fire_primitive(const Task& task, std::span<Tensor, 2> scratch) {
  const Role role = task.vertex->role;
  if (task.is_dead()) {
    // A dead Merge has no tokens, and in a malformed loop its back edge may be being written.
    if (role != Role::merge) discard_tokens(task.inputs());
    return {scratch.first(1), true};
  }
  if (role == Role::switch_) return fire_switch(task.inputs(), task.vertex->output_count);
  if (role == Role::merge)
    return fire_merge(task.inputs(), static_cast<int>(task.live_input), scratch);
  return {task.inputs()};  // Likewise Identity, LoopCond and NoOp.
}

inline void TokenRouter::finish(const Task& task, Outputs outputs) {
  const Vertex& vertex = *task.vertex;
  Iteration* to = task.iteration;
  if (vertex.role == Role::enter) {
    fire_enter(vertex, outputs.tokens[0], *std::exchange(to, nullptr));
  } else if (vertex.role == Role::exit) {
    to = fire_exit(vertex, outputs.tokens[0], *to);
  } else if (vertex.role == Role::next_iteration) {
    to = fire_next_iteration(vertex, outputs.tokens[0], *to);
  }
  if (to != nullptr) send(vertex, outputs, *to);
  discard_tokens(outputs.tokens);
  ++released_;
}

}  // namespace sluice
