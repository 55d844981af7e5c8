#pragma once

/// Ways to look at a graph, and at a run of it.

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include <sluice/compare.h>
#include <sluice/observer.h>

namespace sluice {

/// The graph and its functions in Graphviz's DOT language, with loops and branches as nested boxes.
/// A graph whose frames are malformed is drawn without them.
std::string draw_dot(const Graph& graph);
/// The same drawing, laid out by the program `dot`, which is looked for on PATH. Throws Error if
/// that is missing, fails or takes over a minute. A large graph gets a quicker, rougher layout.
std::string draw_svg(const Graph& graph);

/// The graph as a self-contained web page, in which it can be searched and folded. An If, Case,
/// While or call is a box around its functions. Throws Error past 20,000 nodes, where a function
/// counts once for each call.
std::string draw_page(const Graph& graph, const std::string& title = "Sluice");

/// A page that steps through the building of the gradients of `of` with respect to each of `wrt`,
/// as gradients() does it for the graph's v1 form. The graph is not changed. Throws Error as
/// to_v1(), gradients() and draw_page() do.
std::string draw_gradient_page(const Graph& graph, const Name& of, const std::vector<Name>& wrt,
                               const std::string& title = "Sluice");

/// A function that runs a graph, passing the given observer in its RunOptions.
using ObservedRun = std::function<void(Observer&)>;

struct RecordOptions {
  std::string title = "Sluice";
  /// The recording is cut after this many firings, and says so.
  std::int64_t max_events = 50'000;
  /// Whether the run is ended there too, which is not then a failure.
  bool stop_when_cut = false;

  // The rest apply to pages, and not to traces.

  /// The iteration at which the recording starts, if not at the start of the run. Outer loops may
  /// be left out, as may the first scopes of a frame's name; with no name it is any frame. It is an
  /// Error if the run never gets there.
  Tag from = {};
  /// Whether a run goes on past the cut, in spite of `stop_when_cut`, to see if it fails. If it
  /// does, the page has the last `max_events` firings in place of the first.
  bool back_from_failure = false;
  /// Whether the run fails at its first NaN or infinity. This implies `back_from_failure`.
  bool check_numerics = false;
  /// Whether the page starts out asking its reader which outputs will be live, before it shows
  /// them.
  bool predict = false;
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

struct RecordedComparison {
  Comparison comparison;
  Recording page;
};

/// As compare(), and also records a page on which the v1 form and the functional form step side by
/// side. If their results differ, the page is of the trial in which they do, and opens at the first
/// firing that differs. Throws Error as compare() and record_page() do.
RecordedComparison record_comparison(const RunSpec& run, const CompareOptions& options = {},
                                     const RecordOptions& record_options = {});
/// Likewise for two graphs, each in the form that it has.
RecordedComparison record_comparison(const RunSpec& first, const RunSpec& second,
                                     const CompareOptions& options = {},
                                     const RecordOptions& record_options = {});

/// Records runs as Chrome's trace events, in JSON, for Perfetto: a track for each thread, a flow
/// for each live token, and a counter of each loop's open iterations. Throws as record_page() does.
Recording record_trace(const ObservedRun& run, const RecordOptions& options = {});

/// Throws Error, with the node's inputs, if an output holds a NaN or an infinity. Call it from
/// Observer::node_fired() to stop a run at the first.
void check_numerics(const Firing& firing);

}  // namespace sluice
