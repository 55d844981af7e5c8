#include "viewer/recording/page_recorder.h"

#include <utility>

#include "core/support/errors.h"
#include "viewer/scene/text.h"

namespace sluice {

PageRecorder::PageRecorder(const RecordOptions& options, FunctionBodies bodies)
    : Recorder(options), bodies_(bodies) {
  if (keeps_tail()) let_run_finish();
}

void PageRecorder::run_began(const Graph& graph, std::span<const Value> fetches) {
  PageGraph drawn(graph, fetches, bodies_);
  StartingPoint start(options().from, drawn.frame_names());
  run_.emplace(RunState{&graph, std::move(drawn), std::move(start)});
  if (!options().from.empty()) state().lead_in.emplace(0);
  if (keeps_tail()) state().tail.emplace(options().max_events);
  note_beginning();
  forget_events();
}

void PageRecorder::iteration_began(const Tag& tag) {
  add_iteration_event(RunEvent::Kind::began, tag);
}
void PageRecorder::iteration_ended(const Tag& tag) {
  add_iteration_event(RunEvent::Kind::ended, tag);
}

void PageRecorder::node_fired(const Firing& firing) {
  if (std::optional<RunEvent> event = node_event(RunEvent::Kind::fired, firing)) {
    if (!state().lead_in && admit_event()) firing_recorded(*event, firing);
    add(*std::move(event));
  }
  if (options().check_numerics) check_numerics(firing);
}

void PageRecorder::tokens_sent(const Sending& sending) {
  if (std::optional<RunEvent> event = node_event(RunEvent::Kind::sent, sending))
    add(*std::move(event));
}

void PageRecorder::add_iteration_event(RunEvent::Kind kind, const Tag& tag) {
  PageGraph::Whereabouts place = graph().locate(tag);
  if (place.hidden_in >= 0) {
    state().open_call = std::move(place);
    return;
  }
  if (state().lead_in && state().start.is_at(place.tag)) start_head();
  add({kind, std::move(place.tag)});
}

void PageRecorder::start_head() {
  const Backlog lead_in = std::exchange(state().lead_in, std::nullopt).value();
  state().head = lead_in.written();
  state().skipped = lead_in.skipped();
}

/// Gives nothing for a node that is not drawn, or if the event would not be kept.
template <class Event>
std::optional<RunEvent> PageRecorder::node_event(RunEvent::Kind kind, const Event& observed) {
  const bool is_in_function = &observed.node.graph() != state().source;
  PageGraph::Whereabouts place = graph().locate(observed.tag);
  if (place.hidden_in >= 0) {
    state().open_call = std::move(place);
    return std::nullopt;
  }
  state().open_call = {};
  if (is_in_function && bodies_ == FunctionBodies::hidden) return std::nullopt;
  const int node = is_in_function ? graph().node_named(observed.node.name()) : observed.node.id();
  if (node < 0 || (is_cut() && !state().tail)) return std::nullopt;
  return RunEvent{kind, std::move(place.tag), node, observed.is_dead,
                  map_to_vector(observed.outputs, [](const Tensor& y) { return TokenText(y); })};
}

void PageRecorder::add(RunEvent event) {
  RunState& run = state();
  if (run.lead_in) {
    run.lead_in->add(event);
  } else if (!is_cut()) {
    run.head.add(event);
  }
  if (run.tail) run.tail->add(std::move(event));
}

/// An Error names a node by its name in its own function, which a node outside may have too. So a
/// failure during a call is blamed on the call.
std::string PageRecorder::failure_json(const Error& failure, EventWriter& events) {
  const PageGraph::Whereabouts& call = state().open_call;
  const bool is_in_call = call.hidden_in >= 0;
  return fmt::format(R"({{"node":{},"iteration":{},"message":{}}})",
                     is_in_call ? call.hidden_in : graph().node_named(failure.node()),
                     events.number_of(is_in_call ? call.tag : graph().locate(failure.tag()).tag),
                     json_string(failure.what()));
}

std::string PageRecorder::text(const std::optional<Error>& failure) {
  RunState& run = state();
  if (run.lead_in && !failure) throw run.start.never_reached();
  const bool shows_tail = failure && run.tail && (is_cut() || run.lead_in);
  if (shows_tail) {
    run.head = run.tail->written();
    run.skipped = run.tail->skipped();
  } else if (run.lead_in) {
    start_head();
  }
  const std::string failed = failure ? failure_json(*failure, run.head) : "null";
  return fmt::format("{},\n\"skipped\":{},\"isCut\":{},\"predicts\":{},\"failure\":{},\n{}",
                     run.graph.json(), run.skipped, is_cut() && !shows_tail, options().predict,
                     failed, run.head.json(run.graph));
}

}  // namespace sluice
