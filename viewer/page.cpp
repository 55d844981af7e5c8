/// The pages of one graph, and of one run.

#include <sluice/viewer.h>

#include "viewer/page_file.h"
#include "viewer/recording/page_recorder.h"
#include "viewer/scene/call_sites.h"
#include "viewer/scene/page_graph.h"

namespace sluice {

std::string draw_page(const Graph& graph, const std::string& title) {
  expect_fits_page(graph.nodes().size());
  const Graph split = with_a_function_per_call(graph);
  return page_file(title, PageGraph(split, {}, FunctionBodies::shown).json());
}

Recording record_page(const ObservedRun& run, const RecordOptions& options) {
  Recording page = PageRecorder(options, FunctionBodies::hidden).record(run);
  page.text = page_file(options.title, page.text);
  return page;
}

}  // namespace sluice
