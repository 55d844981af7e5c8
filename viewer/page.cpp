/// A run as a web page: the files of page/, around the data that page/data.js describes.

#include <algorithm>
#include <unordered_map>

#include "core/objects/tensor_list.h"
#include "core/support/errors.h"
#include "viewer/page_graph.h"
#include "viewer/recorder.h"
#include "viewer/text.h"

namespace sluice {
namespace {

constexpr const char* page_template =
#include "page.inc"
    ;

std::string page_around(const std::string& title, const std::string& data) {
  std::string page = page_template;
  // The later place is filled first, so that no user's text is ever searched.
  for (const auto& [place, text] : {std::pair("{{data}}", &data), std::pair("{{title}}", &title)}) {
    page.replace(page.find(place), std::string_view(place).size(), *text);
  }
  return page;
}

/// The values that tokens have had, as text, each once. No tensor is kept, since that would keep
/// the kernels from reusing its buffer.
class ValueTable {
 public:
  /// Gives -1 for a dead token.
  int number_of(const Tensor& value) {
    if (!value.has_value()) return -1;
    std::string json = fmt::format(R"({{"brief":{},"text":{}{}}})", json_string(brief(value)),
                                   json_string(detailed(value)), list_members(value));
    const auto [entry, is_new] =
        numbers_.try_emplace(std::move(json), static_cast<int>(numbers_.size()));
    if (is_new) json_ += (json_.empty() ? "" : ",\n") + entry->first;
    return entry->second;
  }
  const std::string& json() const { return json_; }

 private:
  static std::string list_members(const Tensor& value) {
    constexpr std::int64_t most_items = 6;
    const auto* list = object_if<TensorList>(value);
    if (list == nullptr) return "";
    std::vector<std::string> items;
    for (std::int64_t i = std::max<std::int64_t>(list->size() - most_items, 0); i < list->size();
         ++i) {
      const Tensor item = list->at(i);
      items.push_back(json_string(item.has_value() ? brief(item) : "unset"));
    }
    return fmt::format(R"(,"size":{},"items":[{}])", list->size(), joined(items, ","));
  }

  std::unordered_map<std::string, int> numbers_;
  std::string json_;
};

/// Records the nodes of the graph that is run. A function that runs as a call is one of them, and
/// what happens inside it is left out.
class PageRecorder : public Recorder {
 public:
  using Recorder::Recorder;

  void run_began(const Graph& graph, std::span<const Value> fetches) override {
    describe(graph, fetches);
    note_beginning();
    forget_events();
    run_ = {};
  }
  void iteration_began(const Tag& tag) override { add_iteration_event('b', tag); }
  void iteration_ended(const Tag& tag) override { add_iteration_event('e', tag); }
  void node_fired(const Firing& firing) override {
    if (&firing.node.graph() == graph_ && admit_event()) add_node_event('f', firing);
  }
  void tokens_sent(const Sending& sending) override {
    if (&sending.node.graph() == graph_ && !is_cut()) add_node_event('s', sending);
  }

 private:
  struct Events {
    Iterations iterations;
    ValueTable values;
    std::string json;
  };

  void describe(const Graph& graph, std::span<const Value> fetches) {
    constexpr std::size_t max_nodes = 20'000;  // A browser would take minutes over many more.
    if (graph.nodes().size() > max_nodes) {
      throw error("the run has {} nodes, past the limit of {} for a page", graph.nodes().size(),
                  max_nodes)
          .with_fix("fetch something that needs fewer, or feed a value on the way");
    }
    const Scene scene = scene_of(graph, fetches);
    graph_ = &graph;
    graph_json_ = graph_members(graph, scene, fetches);
    ids_.clear();
    for (const Node* node : graph.nodes()) ids_.emplace(node->name(), node->id());
    frame_boxes_.clear();
    for (int box = 0; box < std::ssize(scene.boxes); ++box) {
      if (scene.boxes[box].kind == Scene::Box::Kind::frame)
        frame_boxes_.emplace(scene.boxes[box].label, box);
    }
  }

  bool is_shown(const FrameIteration& part) const { return frame_boxes_.contains(part.frame); }

  void add_iteration_event(char kind, const Tag& tag) {
    if (is_cut() || !std::ranges::all_of(tag, [&](const auto& part) { return is_shown(part); }))
      return;
    add_event(fmt::format(R"(["{}",{}])", kind, run_.iterations.number_of(tag)));
  }
  template <class Event>
  void add_node_event(char kind, const Event& event) {
    std::vector<int> outputs;
    for (const Tensor& output : event.outputs) outputs.push_back(run_.values.number_of(output));
    add_event(fmt::format(R"(["{}",{},{},{:d},[{}]])", kind, run_.iterations.number_of(event.tag),
                          event.node.id(), event.is_dead, joined(outputs, ",")));
  }
  void add_event(const std::string& json) { run_.json += (run_.json.empty() ? "" : ",") + json; }

  std::string failure_json(const Error& failure) {
    const Tag& tag = failure.tag();
    const Tag shown(tag.begin(),
                    std::ranges::find_if(tag, [&](const auto& part) { return !is_shown(part); }));
    return fmt::format(R"({{"node":{},"iteration":{},"message":{}}})",
                       find_or(ids_, failure.node(), -1), run_.iterations.number_of(shown),
                       json_string(failure.what()));
  }

  std::string iterations_json() const {
    std::vector<std::string> entries;
    for (const auto& [parent, last] : run_.iterations.entries()) {
      const int box = parent < 0 ? 0 : frame_boxes_.at(last.frame);
      entries.push_back(fmt::format("[{},{},{}]", parent, box, last.iteration));
    }
    return joined(entries, ",");
  }

  std::string text(const std::optional<Error>& failure) override {
    const std::string failed = failure ? failure_json(*failure) : "null";
    return page_around(html_text(options().title),
                       fmt::format("{{{},\n\"isCut\":{},\"failure\":{},\n\"iterations\":[{}],"
                                   "\n\"values\":[{}],\n\"events\":[{}]}}",
                                   graph_json_, is_cut(), failed, iterations_json(),
                                   run_.values.json(), run_.json));
  }

  /// Only for telling its nodes from those of functions: it may be gone once its run has ended.
  const Graph* graph_ = nullptr;
  std::string graph_json_;
  std::unordered_map<std::string, int> ids_, frame_boxes_;
  Events run_;
};

}  // namespace

Recording record_page(const ObservedRun& run, const RecordOptions& options) {
  return PageRecorder(options).record(run);
}

}  // namespace sluice
