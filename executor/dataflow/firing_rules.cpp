#include "executor/dataflow/firing_rules.h"

#include <algorithm>

#include "core/support/errors.h"

namespace sluice {

TokenRouter::TokenRouter(const Plan& plan, KernelCall& call)
    : plan_(plan), wiring_(plan.wiring()), call_(call), run_(Run::of(call)) {}

void TokenRouter::start(int frame, std::int64_t first_iteration) {
  outermost_.next_number = first_iteration;
  begin(outermost_, frame, false);
  if (frame == Frame::root) {
    for (const Node* node : wiring_.sources()) {
      make_ready({outermost_.open.front().get(), &plan_.operation(*node)});
    }
  }
  int position = 0;
  for (const Node* node : plan_.frames()[frame].enters)
    enter(*node, call_.take(position++), outermost_);
}

void TokenRouter::finish(const Task& task, std::span<Tensor> outputs) {
  Iteration& iteration = *task.iteration;
  const Node* node = task.operation->node;
  if (task.loop != nullptr) {
    std::size_t position = 0;
    for (const Node* exit_node : plan_.frames()[task.loop->frame].exits) {
      exit(*exit_node, std::move(outputs[position++]), *task.loop);
    }
    end(*task.loop);
  } else if (task.operation->role == Role::enter) {
    Instance& child = entered_by(*node, iteration);
    enter(*node, std::move(outputs[0]), child);
    retire_iterations(&child);
  } else if (task.operation->role == Role::exit) {
    exit(*node, std::move(outputs[0]), *iteration.instance);
  } else if (task.operation->role == Role::next_iteration) {
    next_iteration(*node, std::move(outputs[0]), iteration);
  } else {
    send(*node, outputs, task.is_dead, iteration);
  }
  if (--iteration.busy == 0) retire_iterations(iteration.instance);
}

std::span<Tensor> TokenRouter::inputs_of(const Task& task) const {
  if (task.loop != nullptr) return task.loop->gathered;
  const Node& node = *task.operation->node;
  return std::span(task.iteration->inputs)
      .subspan(wiring_.station(node).first_input, node.inputs().size());
}

Tag TokenRouter::tag_of(const Iteration& iteration) const {
  Tag tag;
  for (const Iteration* at = &iteration; at != nullptr; at = at->instance->parent) {
    const int frame = at->instance->frame;
    if (frame != Frame::root) tag.push_back({plan_.frames()[frame].name, at->number});
  }
  std::reverse(tag.begin(), tag.end());
  return tag;
}

Tag TokenRouter::observed_tag_of(const Iteration& iteration) const {
  Tag tag = tag_of(iteration);
  tag.insert(tag.begin(), run_.place().begin(), run_.place().end());
  return tag;
}

// Within an iteration.

void TokenRouter::send(const Node& sender, std::span<Tensor> outputs, bool is_dead, Iteration& to) {
  if (run_.is_observed()) observe(sender, outputs, is_dead, to);
  for (const Wiring::Edge& edge : wiring_.station(sender).edges) {
    if (edge.port == Wiring::control) {
      deliver(edge, {}, is_dead, to);
      continue;
    }
    Tensor& value = outputs[edge.port];
    const bool is_dead_port = !value.has_value();
    deliver(edge, edge.is_last ? std::move(value) : Tensor(value), is_dead_port, to);
  }
}

void TokenRouter::send(const Node& sender, Tensor token, Iteration& to) {
  send(sender, std::span(&token, 1), !token.has_value(), to);
}

void TokenRouter::deliver(const Wiring::Edge& edge, Tensor value, bool is_dead, Iteration& to) {
  if (edge.target == nullptr) return call_.set_output(edge.input, std::move(value));
  const Wiring::Station& station = wiring_.station(*edge.target);
  if (station.is_merge) return deliver_to_merge(edge, std::move(value), to);
  Wiring::Waiting& waiting = to.waiting[station.index];
  waiting.is_dead |= is_dead;
  if (edge.input != Wiring::control) to.inputs[station.first_input + edge.input] = std::move(value);
  if (--waiting.tokens > 0) return;
  const Operation& operation = plan_.operation(*edge.target);
  make_ready(
      {&to, &operation, nullptr, waiting.is_dead && operation.role != Role::control_trigger});
}

void TokenRouter::deliver_to_merge(const Wiring::Edge& edge, Tensor value, Iteration& to) {
  const Node& merge = *edge.target;
  const Wiring::Station& station = wiring_.station(merge);
  Wiring::Waiting& waiting = to.waiting[station.index];
  if (edge.input == Wiring::control) {
    --waiting.tokens;
  } else if (!value.has_value()) {
    --waiting.alternatives;
  } else if (waiting.live_input < 0) {
    waiting.live_input = edge.input;
    if (!waiting.has_fired) to.inputs[station.first_input + edge.input] = std::move(value);
  } else if (merge.input(waiting.live_input) != merge.input(edge.input)) {
    const auto [first, second] = std::minmax(waiting.live_input, edge.input);
    throw error_at(merge, "its inputs '{}' and '{}' are both live", merge.input(first).name(),
                   merge.input(second).name())
        .with_fix("feed it from different sides of a Switch")
        .inside(tag_of(to));
  }
  const bool is_decided = waiting.live_input >= 0 || waiting.alternatives == 0;
  if (waiting.tokens > 0 || !is_decided || std::exchange(waiting.has_fired, true)) return;
  make_ready({&to, &plan_.operation(merge), nullptr, waiting.live_input < 0, waiting.live_input});
}

void TokenRouter::make_ready(const Task& task) {
  ++task.iteration->busy;
  ready_.push_back(task);
}

// Between frames and iterations.

Instance& TokenRouter::entered_by(const Node& enter, Iteration& from) {
  const int frame = plan_.frames().output_frame_of(enter);
  std::unique_ptr<Instance>& child = from.children[wiring_.layout(frame).position];
  if (child) return *child;
  child = std::make_unique<Instance>();
  child->parent = &from;
  ++from.busy;
  begin(*child, frame, run_.schedule() != Schedule::dataflow && plan_.has_program(frame));
  return *child;
}

void TokenRouter::begin(Instance& instance, int frame, bool as_one_operation) {
  instance.frame = frame;
  instance.missing_enters = plan_.frames()[frame].enters.size();
  instance.has_exited.resize(plan_.frames()[frame].exits.size());
  if (as_one_operation) {
    instance.gathered.resize(instance.missing_enters);
  } else {
    open_iteration(instance);
  }
}

void TokenRouter::enter(const Node& node, Tensor token, Instance& instance) {
  const Wiring::Station& station = wiring_.station(node);
  --instance.missing_enters;
  if (!instance.gathered.empty()) {
    instance.gathered[station.position] = std::move(token);
    if (instance.missing_enters > 0) return;
    const bool is_dead = !std::all_of(instance.gathered.begin(), instance.gathered.end(),
                                      [](const Tensor& input) { return input.has_value(); });
    make_ready({instance.parent, &plan_.loop_operation(instance.frame), &instance, is_dead});
  } else if (station.is_constant_enter) {
    for (const auto& iteration : instance.open) send(node, token, *iteration);
    instance.constants.push_back({&node, std::move(token)});
  } else {
    send(node, std::move(token),
         *instance.open.front());  // It cannot end before every Enter is in.
  }
}

void TokenRouter::exit(const Node& node, Tensor token, Instance& instance) {
  if (!token.has_value()) return;  // If none is ever live, end() sends the dead one.
  const int position = wiring_.station(node).position;
  if (instance.has_exited[position]) {
    throw error_at(node, "it is live in more than one iteration")
        .with_fix("feed it from the side of a Switch that ends the loop");
  }
  instance.has_exited[position] = true;
  if (instance.parent == nullptr) return call_.set_output(position, std::move(token));
  send(node, std::move(token), *instance.parent);
}

void TokenRouter::next_iteration(const Node& node, Tensor token, Iteration& from) {
  if (!token.has_value()) return;  // This is what ends a loop.
  Instance& instance = *from.instance;
  const std::int64_t position = from.number + 1 - instance.open.front()->number;
  if (position < std::ssize(instance.open)) {
    send(node, std::move(token), *instance.open[position]);
  } else if (position < plan_.frames()[instance.frame].parallel_iterations) {
    send(node, std::move(token), open_iteration(instance));
  } else {
    instance.parked.push_back({&node, std::move(token)});
  }
}

// The lives of iterations.

Iteration& TokenRouter::open_iteration(Instance& instance) {
  const Wiring::Layout& layout = wiring_.layout(instance.frame);
  if (instance.spare.empty()) instance.spare.push_back(std::make_unique<Iteration>());
  Iteration& iteration = *instance.open.emplace_back(std::move(instance.spare.back()));
  instance.spare.pop_back();
  iteration.instance = &instance;
  iteration.number = instance.next_number++;
  iteration.waiting = layout.waiting;
  iteration.inputs.resize(layout.input_count);
  iteration.children.resize(plan_.frames()[instance.frame].children.size());
  observe(&Observer::iteration_began, iteration);
  if (run_.is_profiled()) {
    run_.profile_iterations(plan_.frames()[instance.frame].name, Schedule::dataflow, 1);
  }
  for (const Instance::Kept& constant : instance.constants) {
    send(*constant.sender, constant.value, iteration);
  }
  return iteration;
}

/// Ends the oldest iterations while they are idle, and then the instance, and so on outwards.
void TokenRouter::retire_iterations(Instance* instance) {
  while (instance != nullptr && instance->missing_enters == 0 && !instance->open.empty()) {
    if (instance->open.front()->busy > 0) return;
    retire_oldest(*instance);
    if (instance->open.empty()) instance = end(*instance);
  }
}

void TokenRouter::retire_oldest(Instance& instance) {
  observe(&Observer::iteration_ended, *instance.open.front());
  instance.open.front()->inputs.clear();  // What starved nodes were holding.
  instance.spare.push_back(std::move(instance.open.front()));
  instance.open.pop_front();
  if (instance.parked.empty()) return;
  Iteration& next = open_iteration(instance);
  for (Instance::Kept& token : instance.parked) send(*token.sender, std::move(token.value), next);
  instance.parked.clear();
}

/// Destroys an instance that has a parent, and returns the instance around it.
Instance* TokenRouter::end(Instance& instance) {
  Iteration* parent = instance.parent;
  if (parent == nullptr) return nullptr;
  const std::vector<const Node*>& exits = plan_.frames()[instance.frame].exits;
  for (std::size_t position = 0; position < exits.size(); ++position) {
    if (!instance.has_exited[position]) send(*exits[position], Tensor(), *parent);
  }
  parent->children[wiring_.layout(instance.frame).position].reset();
  --parent->busy;
  return parent->instance;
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
