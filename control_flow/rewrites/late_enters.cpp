#include "control_flow/rewrites/late_enters.h"

#include <algorithm>
#include <set>

#include "control_flow/analysis/frames.h"
#include "core/graph/graph_data.h"
#include "core/graph/specs.h"
#include "core/graph/traversal.h"

namespace sluice {
namespace {

/// Tells whether nothing but a stack can tell when a node runs.
bool may_run_early(const Node& node) {
  if (node.op().starts_with("Stack")) return role_of(node) == Role::ordinary;
  const auto reads_ref = [](Value input) { return input.type().is_ref; };
  const bool passes_ref_on = node.op().starts_with("Ref");
  return !op_of(node).def().stateful &&
         (passes_ref_on || std::ranges::none_of(node.inputs(), reads_ref));
}

/// Releases one frame's late Enters. plan() changes nothing, and tells whether run() may be called.
class FrameRelease {
 public:
  FrameRelease(Graph& graph, const Frames& frames, int frame)
      : data_(data_of(graph)),
        frames_(frames),
        frame_(frames[frame]),
        uses_(graph),
        follows_exit_(mark_followers(frame_.exits)) {}

  bool plan() {
    for (const Node* enter : frame_.enters) {
      if (follows_exit_[enter->id()]) {
        late_enters_.push_back(enter);
      } else if (early_enter_ == nullptr || is_constant_enter(*early_enter_)) {
        early_enter_ = enter;
      }
    }
    if (late_enters_.empty() || early_enter_ == nullptr) return false;
    for (const Node* enter : late_enters_) {
      if (!plan_signal(*enter) && !plan_first_value(*enter)) return false;
    }
    if (!find_late_exits()) return false;
    const std::vector<bool> follows_late_exit = mark_followers(late_exits_);
    return std::ranges::none_of(late_enters_,
                                [&](const Node* enter) { return follows_late_exit[enter->id()]; });
  }

  void run() {
    // This is live when the loop starts, and keeps what depends on it in the frame around the loop.
    const Node& start =
        data_.append(pivot_spec(early_enter_->input(0), early_enter_->name() + "/start"));
    for (const Node* node : frames_.order()) {
      if (signals_.contains(node)) carry_nothing(*node, start);
      if (waiting_.contains(node)) stop_waiting(*node, start);
    }
    for (const Node* exit : late_exits_) {
      interpose(*exit, exit->output().type().is_ref ? "RefIdentity" : "Identity");
      data_.set_control_inputs(*exit, postponed_);
    }
  }

 private:
  /// Marks the nodes, and those that depend on them within one iteration of the frames around.
  std::vector<bool> mark_followers(const std::vector<const Node*>& nodes) const {
    return mark_reachable(data_.graph(), nodes, [&](const Node& node, auto& pending) {
      for (const Use use : uses_.of(node)) {
        if (!is_back_edge(node, *use.node)) pending.push_back(use.node);
      }
    });
  }

  /// A signal is a loop constant whose value nothing uses: its copies only start control edges.
  bool plan_signal(const Node& enter) {
    std::vector<const Node*> copies = {&enter};
    for (std::size_t i = 0; i < copies.size(); ++i) {
      for (const auto [user, input] : uses_.of(*copies[i])) {
        if (input == Use::control) continue;
        const bool copies_it = is_identity_or_switch(*user) || role_of(*user) == Role::enter;
        if (!copies_it || input != 0) return false;
        copies.push_back(user);
      }
    }
    signals_.insert(copies.begin(), copies.end());
    waiting_.insert(&enter);
    return true;
  }

  /// Tells whether only control edges keep an Enter's value from being computed before the loop.
  bool plan_first_value(const Node& enter) {
    for (std::vector<const Node*> pending = {&enter}; !pending.empty();) {
      const Node& node = *pending.back();
      pending.pop_back();
      if (!follows_exit_[node.id()] || !waiting_.insert(&node).second) continue;
      if (role_of(node) == Role::exit || !may_run_early(node)) return false;
      for (const Value input : node.inputs()) pending.push_back(&input.node());
    }
    return true;
  }

  /// Follows the late Enters to the frame's Exits, and tells whether all on the way may run early.
  bool find_late_exits() {
    bool all_may = true;
    mark_reachable(data_.graph(), late_enters_, [&](const Node& node, auto& pending) {
      all_may = all_may && (signals_.contains(&node) || may_run_early(node));
      if (role_of(node) == Role::exit && &frames_[frames_.frame_of(node)] == &frame_) {
        return late_exits_.push_back(&node);
      }
      for (const Use use : uses_.of(node)) pending.push_back(use.node);
    });
    return all_may;
  }

  /// Has a copy of a signal carry a bool that is there from the start.
  void carry_nothing(const Node& node, const Node& start) {
    std::vector<Value> inputs = inputs_of(node);
    if (!signals_.contains(&inputs[0].node())) {
      postponed_.push_back(&inputs[0].node());
      inputs[0] = data_.append(constant_spec(true, node.name() + "/signal", {start})).output();
    }
    Attrs attrs = node.attrs();
    attrs.erase("T");
    const std::string op = node.op().substr(node.op().starts_with("Ref") ? 3 : 0);
    data_.replace(node, op, std::move(inputs), std::move(attrs));
  }

  void stop_waiting(const Node& node, const Node& start) {
    std::vector<const Node*> controls(node.control_inputs().begin(), node.control_inputs().end());
    for (const Node*& control : controls) {
      if (follows_exit_[control->id()]) postponed_.push_back(std::exchange(control, &start));
    }
    data_.set_control_inputs(node, std::move(controls));
  }

  GraphData& data_;
  const Frames& frames_;
  const Frame& frame_;
  Uses uses_;
  std::vector<bool> follows_exit_;
  const Node* early_enter_ = nullptr;
  std::vector<const Node*> late_enters_, late_exits_;
  /// The copies of signals; and the nodes before the loop that lose control inputs.
  std::set<const Node*> signals_, waiting_;
  /// What those waited for.
  std::vector<const Node*> postponed_;
};

bool release_one_frame(Graph& graph) {
  const Frames frames = Frames::unchecked(graph);
  for (const int frame : frames.circular_frames()) {
    FrameRelease release(graph, frames, frame);
    if (!release.plan()) continue;
    release.run();
    return true;
  }
  return false;
}

}  // namespace

bool release_late_enters(Graph& graph) {
  const auto is_exit = [](const Node* node) { return role_of(*node) == Role::exit; };
  if (std::ranges::none_of(graph.nodes(), is_exit)) return false;
  bool has_changed = false;
  while (release_one_frame(graph)) has_changed = true;
  return has_changed;
}

}  // namespace sluice
