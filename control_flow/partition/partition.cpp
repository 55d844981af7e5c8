#include "control_flow/partition/partition.h"

#include <algorithm>
#include <optional>
#include <set>
#include <tuple>

#include <boost/container_hash/hash.hpp>

#include <sluice/convert.h>
#include <sluice/distributed.h>

#include "control_flow/build/loop_variable.h"
#include "control_flow/partition/devices.h"
#include "control_flow/rewrites/refs.h"
#include "core/edit/copier.h"
#include "core/graph/annotations.h"
#include "core/graph/specs.h"
#include "core/graph/traversal.h"
#include "core/support/errors.h"

namespace sluice {
namespace {

class Partitioner {
 public:
  Partitioner(const Function& source, const Homes& homes, Graph& owner)
      : source_(source),
        structure_(source.body),
        frames_(structure_.frames()),
        tasks_(tasks_of_nodes(source, structure_, homes)),
        shares_(frames_.size()),
        target_(source.name, owner),
        data_(data_of(target_.body)) {}

  Function run() && {
    find_shares();
    for (const Value arg : source_.args) {
      const Node& twin = target_.add_arg(arg.type(), arg.node().name()).node();
      for (const int task : tasks_of(arg.node())) twins_[{arg.node().id(), task}] = &twin;
    }
    for (int frame = Frame::root + 1; frame < frames_.size(); ++frame) open_control_loops(frame);
    for (const Node* node : frames_.order()) {
      if (role_of(*node) == Role::argument) continue;
      for (const int task : tasks_of(*node)) copy(*node, task);
    }
    for (int frame = Frame::root + 1; frame < frames_.size(); ++frame) {
      close_back_edges(frame);
      close_control_loops(frame);
    }
    for (const Value result : source_.results) target_.results.push_back(value_on(0, result));
    return std::move(target_);
  }

 private:
  /// The part of one frame that one task runs.
  struct Share {
    std::string frame_name;
    /// The variable of its control loop, if it has one. Its header is live in every iteration.
    std::optional<LoopVariable> pulse;
    /// The tasks that it hears from in every iteration.
    std::set<int> senders;
  };

  const std::vector<int>& tasks_of(const Node& node) const { return tasks_[node.id()]; }
  bool is_split(int frame) const { return shares_[frame].size() > 1; }

  /// A task has a share of a frame if it has a node there, or in a frame within.
  void find_shares() {
    for (const Node* node : frames_.order()) {
      for (const int task : tasks_of(*node)) {
        shares_[frames_.frame_of(*node)][task];
        shares_[frames_.output_frame_of(*node)][task];
      }
    }
    std::set<std::string> names;
    for (int frame = 0; frame < frames_.size(); ++frame) names.insert(frames_[frame].name);
    for (int frame = frames_.size() - 1; frame > Frame::root; --frame) {
      for (auto& [task, share] : shares_[frame]) {
        shares_[frames_[frame].parent][task];
        share.frame_name = frames_[frame].name;
        while (is_split(frame) && !names.insert(share.frame_name).second) {
          share.frame_name += fmt::format("@{}", task);
        }
      }
    }
  }

  // Nodes.

  const Node& add(int task, NodeSpec spec, std::shared_ptr<const Op> op = nullptr) {
    spec.device = device_of_task(task);
    return op ? data_.append(std::move(op), std::move(spec)) : data_.append(std::move(spec));
  }

  Value add_signal(int task, std::string name, Dependencies after) {
    return add(task, constant_spec(true, std::move(name), std::move(after))).output();
  }

  void copy(const Node& node, int task) {
    std::vector<Value> inputs = map_to_vector(node.inputs(), [&](Value input) {
      return is_back_edge(input.node(), node) ? Value() : value_on(task, input);
    });
    std::vector<const Node*> controls = map_to_vector(
        node.control_inputs(), [&](const Node* control) { return &control_on(task, *control); });
    const bool is_first = task == tasks_of(node).front();
    const Node& twin =
        data_.append_copy(node, is_first ? node.name() : fmt::format("{}@{}", node.name(), task),
                          std::move(inputs), std::move(controls));
    data_.set_device(twin, device_of_task(task));
    twins_[{node.id(), task}] = &twin;
    if (role_of(node) != Role::enter) return;
    const int frame = frames_.output_frame_of(node);
    data_.set_attr(twin, "frame_name", shares_[frame].at(task).frame_name);
    data_.set_attr(twin, "parallel_iterations", frames_[frame].parallel_iterations);
    if (!structure_.loop(frame)) annotate(twin, irregular_frame_annotation, "");
  }

  const Node* twin_on(int task, const Node& node) const {
    return find_or(twins_, std::pair(node.id(), task), nullptr);
  }

  void close_back_edges(int frame) {
    for (const Node* header : frames_[frame].headers) {
      const int task = tasks_of(*header).front();
      for (int i = 0; i < std::ssize(header->inputs()); ++i) {
        data_.set_input(*twin_on(task, *header), i, value_on(task, header->input(i)));
      }
    }
  }

  // Edges. Each crosses to a task once, however many nodes use it there.

  Value value_on(int task, Value value) {
    const Node& node = value.node();
    if (const Node* twin = twin_on(task, node)) return twin->output(value.port());
    const Node*& received = received_[{node.id(), value.port(), task}];
    if (received == nullptr) {
      const Value sent = twin_on(tasks_of(node).front(), node)->output(value.port());
      received = &transfer(sent, task, frames_.output_frame_of(node));
    }
    return received->output();
  }

  const Node& control_on(int task, const Node& node) {
    if (const Node* twin = twin_on(task, node)) return *twin;
    const Node*& received = received_[{node.id(), Use::control, task}];
    if (received == nullptr) {
      const int from = tasks_of(node).front();
      const Value signal = add_signal(from, node.name() + "/signal", {*twin_on(from, node)});
      received = &transfer(signal, task, frames_.output_frame_of(node));
    }
    return *received;
  }

  /// Adds a Send and a Recv for a value of the target, and returns the Recv.
  const Node& transfer(Value sent, int to, int frame) {
    const int from = task_named_by(sent.node()).value();
    const int edge = edges_++;
    const auto attrs = [&](int peer) {
      Attrs result = {{"T", sent.dtype()}};
      result.set(edge_attr, edge);
      result.set(peer_attr, peer);
      return result;
    };
    const std::string& name = sent.node().name();
    add(from, {"_Send", {sent}, attrs(to), fmt::format("{}/to_{}", name, to)}, send_op_);

    Share& share = shares_[frame][to];
    share.senders.insert(from);
    NodeSpec spec{"_Recv", {}, attrs(from), fmt::format("{}/at_{}", name, to)};
    if (share.pulse) spec.after.emplace_back(share.pulse->header());
    const Node& receive = add(to, std::move(spec), receive_op_);
    data_.set_type(receive.output(), sent.type());
    return receive;
  }

  // Control loops.

  /// An inner control loop starts in every iteration of the outer one, as the inner frame does. If
  /// the loop is not to run there, its predicate comes dead.
  void open_control_loops(int frame) {
    if (!is_split(frame)) return;
    for (auto& [task, share] : shares_[frame]) {
      const std::string name = share.frame_name + "/control";
      const LoopVariable::Emit emit = [this, on = task](NodeSpec spec) -> const Node& {
        return add(on, std::move(spec));
      };
      const std::optional<LoopVariable>& outer = shares_[frames_[frame].parent].at(task).pulse;
      const Value start = outer ? outer->in_condition() : add_signal(task, name + "/start", {});
      const Node& enter = emit(enter_spec(
          start, share.frame_name, frames_[frame].parallel_iterations, false, name + "/Enter"));
      share.pulse.emplace(enter.output(), name, emit);
    }
  }

  /// The LoopCond if that will do, since the loop's own Switches take it to other tasks anyway.
  Value predicate_of(int frame, Condition goes_on) const {
    const Value original = structure_.guards().predicate(goes_on.predicate).value;
    const Node* marker = frames_[frame].loop_cond;
    const bool will_do = marker != nullptr && original_predicate(marker->output()) == original &&
                         structure_.firing_guard(*marker) == Guard::always;
    return will_do ? marker->output() : original;
  }

  void close_control_loops(int frame) {
    if (!is_split(frame)) return;
    const Condition goes_on = structure_.loop(frame).value().goes_on;
    const Value predicate = predicate_of(frame, goes_on);
    const int decider = tasks_of(predicate.node()).front();
    for (auto& [task, share] : shares_[frame]) {
      LoopVariable& pulse = share.pulse.value();
      pulse.add_switch(value_on(task, predicate), goes_on.side);
      pulse.close(pulse.in_body());
      // Unless it hears from this task, the one that computes the predicate could run ahead and
      // send without limit.
      if (task != decider && !shares_[frame].at(decider).senders.contains(task)) {
        transfer(pulse.in_condition(), decider, frame);
      }
    }
  }

  const Function& source_;
  const Structure structure_;
  const Frames& frames_;
  const std::vector<std::vector<int>> tasks_;
  /// For each frame, by task.
  std::vector<std::map<int, Share>> shares_;
  const std::shared_ptr<const Op> send_op_ = std::make_shared<const Op>(
      OpDef{.name = "_Send", .inputs = {"tensor: T"}, .stateful = true}, Role::send);
  const std::shared_ptr<const Op> receive_op_ = std::make_shared<const Op>(
      OpDef{.name = "_Recv", .outputs = {"tensor: T"}, .stateful = true}, Role::receive);

  Function target_;
  GraphData& data_;
  /// By the source's node and the task; and by node, port and task.
  std::map<std::pair<int, int>, const Node*> twins_;
  std::map<std::tuple<int, int, int>, const Node*> received_;
  int edges_ = 0;
};

}  // namespace

Function partitioned(const Function& function, const Homes& homes, Graph& owner) {
  for (const Node* node : function.body.nodes()) {
    if (!is_transfer(node)) continue;
    throw error_at(*node, "the graph has been partitioned already").with_fix("use the original");
  }
  return Partitioner(function, homes, owner).run();
}

Graph partition(const Graph& graph) {
  Graph flat = to_v1(graph);
  const std::vector<const Node*> readers(flat.nodes().begin(), flat.nodes().end());
  for (const Node* node : readers) read_refs_for(*node);
  const Function whole = extract_function(flat, {}, {}, flat.nodes(), flat);
  Graph result = empty_like(flat);
  fill_with_body(result, partitioned(whole, homes_of_variables(graph), flat));
  return result;
}

Function part_of(const Function& whole, int task, int task_count, Graph& owner) {
  std::vector<const Node*> own;
  const Node* stray = nullptr;
  for (const Node* node : whole.body.nodes()) {
    if (role_of(*node) == Role::argument) continue;
    const int found = task_named_by(*node).value();
    if (found == task) own.push_back(node);
    // An op of the user's is a better one to blame than any that partitioning added.
    const bool is_best_so_far =
        stray == nullptr || (role_of(*stray) != Role::ordinary && role_of(*node) == Role::ordinary);
    if (found >= task_count && is_best_so_far) stray = node;
  }
  if (stray != nullptr) {
    throw error_at(*stray, "it is on task {}, but the last rank is {}", *task_named_by(*stray),
                   task_count - 1)
        .with_fix("start a process for each task, or place it on another");
  }
  return extract_function(whole.body, whole.args,
                          task == 0 ? std::span(whole.results) : std::span<const Value>(), own,
                          owner);
}

std::uint64_t fingerprint_of(const Function& whole) {
  std::size_t digest = 0;
  for (const Node* node : whole.body.nodes()) {
    for (const std::string* text : {&node->name(), &node->op(), &node->device()})
      boost::hash_combine(digest, *text);
    for_each_source(*node, [&](const Node& source) { boost::hash_combine(digest, source.id()); });
    for (const Value output : node->outputs()) {
      boost::hash_combine(digest, fmt::format("{}{}", output.dtype(), output.shape()));
    }
  }
  return digest;
}

}  // namespace sluice
