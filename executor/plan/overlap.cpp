#include "executor/plan/overlap.h"

#include <algorithm>
#include <unordered_map>

#include "core/graph/traversal.h"
#include "core/support/digraph.h"

namespace sluice {
namespace {

/// What dataflow spends, in nanoseconds: on each node besides its kernel; on moving a kernel's work
/// to another core; and on waking a thread.
constexpr double token_overhead = 30;
constexpr double moving_overhead = 300;
constexpr double wake_overhead = 30'000;
/// Dataflow must promise to take at most this share of the time, since the estimate is rough.
constexpr double worthwhile_share = 0.75;

}  // namespace

std::optional<OverlapModel> OverlapModel::of(const ExecutableGraph& graph, int frame) {
  const Frames& frames = graph.frames();
  const std::vector<const Node*>& nodes = frames[frame].nodes;
  OverlapModel model;
  model.is_loop_ = frame != Frame::root;
  const auto costly =
      std::ssize(frames[frame].children) + std::ranges::count_if(nodes, [&](const Node* node) {
        return !graph.operation(*node).is_always_cheap();
      });
  if (costly < (model.is_loop_ ? 1 : 2)) return std::nullopt;

  // A loop within the frame is one part, which stands for all its Exits and follows its last Enter.
  std::unordered_map<const Node*, int> part_of;
  std::unordered_map<int, std::size_t> entered;
  Needs needs;
  const auto add_part = [&](const Operation& operation) {
    model.parts_.push_back({&operation});
    return static_cast<int>(model.parts_.size()) - 1;
  };
  for (const Node* node : nodes) {
    part_of[node] = add_part(graph.operation(*node));
    if (role_of(*node) != Role::enter) continue;
    const int child = frames.output_frame_of(*node);
    if (++entered[child] < frames[child].enters.size()) continue;
    const int part = add_part(graph.frame_operation(child));
    for (const Node* enter : frames[child].enters) needs.emplace_back(part, part_of[enter]);
    for (const Node* exit : frames[child].exits) part_of[exit] = part;
  }
  for (const Node* node : nodes) {
    for_each_source(*node, [&](const Node& source) {
      const auto found = part_of.find(&source);
      if (found != part_of.end()) needs.emplace_back(part_of[node], found->second);
    });
  }

  // Where iterations overlap, one waits for the last only along the cycles.
  const bool overlaps = frames[frame].parallel_iterations > 1;
  const std::vector<int> cycles = strong_components(static_cast<int>(model.parts_.size()), needs);
  for (const auto& [later, earlier] : needs) {
    if (overlaps && cycles[later] != cycles[earlier]) continue;
    model.parts_[later].is_serial = model.parts_[earlier].is_serial = true;
    if (earlier < later) model.parts_[later].needs.push_back(earlier);
  }
  return model;
}

bool OverlapModel::may_gain_from_compiling() const {
  Cost::Time described{};
  Cost::Time called{};
  for (const Part& part : parts_) {
    const bool is_described = part.operation->node == nullptr || part.operation->traits().describe;
    (is_described ? described : called) += part.operation->cost.get();
  }
  return 2 * described > called;
}

bool OverlapModel::favours_dataflow(int threads, Cost::Time baseline_pace,
                                    std::optional<Cost::Time> compiled_pace) const {
  double work = 0;
  double work_of_each_thread = 0;
  double overhead =
      token_overhead * static_cast<double>(parts_.size()) + (is_loop_ ? 0 : wake_overhead);
  double longest_chain = 0;
  std::vector<double> finish(parts_.size());
  for (std::size_t i = 0; i < parts_.size(); ++i) {
    const Part& part = parts_[i];
    const auto cost = static_cast<double>(part.operation->cost.get().count());
    work += cost;
    // Light operations stay on the thread that reaches them. Large ones may use all as it is.
    const double thread_time = cost * part.operation->cost.threads();
    work_of_each_thread += cost < Cost::medium.count() ? cost : thread_time / threads;
    if (cost >= Cost::medium.count()) overhead += moving_overhead;
    for (const int earlier : part.needs) finish[i] = std::max(finish[i], finish[earlier]);
    finish[i] += cost;
    if (part.is_serial || !is_loop_) longest_chain = std::max(longest_chain, finish[i]);
  }
  // Blocks are compiled too, and are taken to gain as much from that as the whole frame has.
  // A larger gain than twice is not from the costly nodes, or is from before the trips grew slow.
  const auto pace = static_cast<double>(compiled_pace.value_or(baseline_pace).count());
  const double scale =
      is_loop_ ? std::clamp(pace / static_cast<double>(baseline_pace.count()), 0.5, 1.0) : 1;
  return scale * std::max(longest_chain, work_of_each_thread) + overhead <
         worthwhile_share * std::min(work, pace);
}

}  // namespace sluice
