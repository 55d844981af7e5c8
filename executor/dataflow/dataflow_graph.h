#pragma once

#include <span>
#include <vector>

#include "control_flow/analysis/frames.h"
#include "core/graph/function.h"

namespace sluice {

/// How tokens travel under the dataflow schedule: each node's edges, and what it waits for.
class Wiring {
 public:
  static constexpr int control = -1;

  struct Edge {
    /// Null for an edge to one of the function's results, whose position `input` then is.
    const Node* target = nullptr;
    int port = control;
    int input = control;
    /// The last edge from a port takes the value itself, so that its consumer may own it.
    bool is_last = false;
  };

  /// What a node still waits for in one iteration.
  struct Waiting {
    /// The tokens that must all come: every one, or for a Merge just the control tokens.
    int tokens = 0;
    /// For a Merge, the data tokens that must be dead before it is, and which one is live.
    int alternatives = 0;
    int live_input = -1;
    bool is_dead = false;
    bool has_fired = false;
  };

  struct Station {
    /// Its position among the nodes of its frame, and that of its first input among theirs.
    int index = 0;
    int first_input = 0;
    /// For an Enter, an Exit or an argument: which of its frame's inputs or outputs it is.
    int position = 0;
    bool is_merge = false;
    bool is_constant_enter = false;
    std::vector<Edge> edges;
  };

  struct Layout {
    /// What each node waits for at the start of an iteration.
    std::vector<Waiting> waiting;
    int input_count = 0;
    /// Its position among its parent's children.
    int position = 0;
  };

  Wiring(const Function& function, const Frames& frames);

  const Station& station(const Node& node) const { return stations_[node.id()]; }
  const Layout& layout(int frame) const { return layouts_[frame]; }
  /// The nodes that wait for nothing.
  std::span<const Node* const> sources() const { return sources_; }
  /// Slots 0, 1, 2 and so on, each of which the kernel may take.
  std::span<const detail::InputSlot> input_slots(std::size_t count) const {
    return std::span(input_slots_).first(count);
  }

 private:
  void lay_out(const Frame& frame, Layout& layout);
  void connect(const Function& function);

  std::vector<Station> stations_;
  std::vector<Layout> layouts_;
  std::vector<const Node*> sources_;
  std::vector<detail::InputSlot> input_slots_;
};

/// Slots 0 to count - 1, each of which a kernel may take.
std::vector<detail::InputSlot> consecutive_slots(std::size_t count);

}  // namespace sluice
