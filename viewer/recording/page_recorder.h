#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>

#include "viewer/recording/backlog.h"
#include "viewer/recording/events.h"
#include "viewer/recording/recorder.h"
#include "viewer/recording/starting_point.h"
#include "viewer/scene/page_graph.h"

namespace sluice {

/// Records the part of a run that the options ask for. The text that it gives is not a whole page,
/// but the members of its data; see page/model/data.js.
class PageRecorder : public Recorder {
 public:
  PageRecorder(const RecordOptions& options, FunctionBodies bodies);

  void run_began(const Graph& graph, std::span<const Value> fetches) override;
  void iteration_began(const Tag& tag) override;
  void iteration_ended(const Tag& tag) override;
  void node_fired(const Firing& firing) override;
  void tokens_sent(const Sending& sending) override;

  /// That of the last run that began.
  const PageGraph& graph() const { return run_.value().graph; }

 protected:
  /// Is told of each firing that is recorded from the start, or from `from`.
  virtual void firing_recorded(const RunEvent& /*event*/, const Firing& /*firing*/) {}

 private:
  struct RunState {
    /// Only for telling its nodes from those of functions: it may be gone once its run has ended.
    const Graph* source;
    PageGraph graph;
    StartingPoint start;
    /// Until the run comes to that.
    std::optional<Backlog> lead_in = {};
    /// The events from there to the cut, and how many firings came before them.
    EventWriter head = {};
    std::int64_t skipped = 0;
    /// In case the run fails after the cut.
    std::optional<Backlog> tail = {};
    /// Where the run is, while it is in a call whose functions are not drawn.
    PageGraph::Whereabouts open_call = {};
  };

  RunState& state() { return run_.value(); }
  bool keeps_tail() const { return options().back_from_failure || options().check_numerics; }
  void start_head();
  void add_iteration_event(RunEvent::Kind kind, const Tag& tag);
  template <class Event>
  std::optional<RunEvent> node_event(RunEvent::Kind kind, const Event& observed);
  void add(RunEvent event);
  std::string failure_json(const Error& failure, EventWriter& events);
  std::string text(const std::optional<Error>& failure) override;

  FunctionBodies bodies_;
  std::optional<RunState> run_;
};

}  // namespace sluice
