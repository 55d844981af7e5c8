#pragma once

/// Ways to look at a graph, and at a run of it.

#include <cstdint>
#include <functional>
#include <optional>
#include <string>

#include <sluice/observer.h>

namespace sluice {

/// The graph and its functions in Graphviz's DOT language, with loops and branches as nested boxes.
/// A graph whose frames are malformed is drawn without them.
std::string draw_dot(const Graph& graph);
/// The same drawing, laid out by the program `dot`, which is looked for on PATH. Throws Error if
/// that is missing, fails or takes over a minute. A large graph gets a quicker, rougher layout.
std::string draw_svg(const Graph& graph);

/// A function that runs a graph, passing the given observer in its RunOptions.
using ObservedRun = std::function<void(Observer&)>;

struct RecordOptions {
  std::string title = "Sluice";
  /// The recording is cut after this many firings, and says so.
  std::int64_t max_events = 50'000;
  /// Whether the run is ended there too, which is not then a failure.
  bool stop_when_cut = false;
};

struct Recording {
  /// The content of a file.
  std::string text;
  bool is_cut = false;
  /// What the run threw. It is recorded up to there.
  std::optional<Error> failure;
};

/// Records a run as a self-contained web page that replays it token by token. If `run` makes
/// several runs, the last is kept. If none starts, as when the graph cannot be planned, this throws
/// the Error.
Recording record_page(const ObservedRun& run, const RecordOptions& options = {});

/// Records runs as Chrome's trace events, in JSON, for Perfetto: a track for each thread, a flow
/// for each live token, and a counter of each loop's open iterations. Throws as record_page() does.
Recording record_trace(const ObservedRun& run, const RecordOptions& options = {});

/// Throws Error, with the node's inputs, if an output holds a NaN or an infinity. Call it from
/// Observer::node_fired() to stop a run at the first.
void check_numerics(const Firing& firing);

}  // namespace sluice
