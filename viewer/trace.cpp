/// A run as Chrome's trace events.

#include <set>
#include <unordered_map>

#include "core/graph/graph_data.h"
#include "core/support/errors.h"
#include "viewer/recording/recorder.h"
#include "viewer/scene/text.h"

namespace sluice {
namespace {

class TraceRecorder : public Recorder {
 public:
  using Recorder::Recorder;

  void run_began(const Graph& /*graph*/, std::span<const Value> /*fetches*/) override {
    note_beginning();
    origins_.clear();
  }
  void iteration_began(const Tag& tag) override { count_iterations(tag.back().frame, 1); }
  void iteration_ended(const Tag& tag) override { count_iterations(tag.back().frame, -1); }

  void node_fired(const Firing& firing) override {
    if (!admit_event()) return;
    const TrackPoint point{microseconds(firing.start), firing.worker};
    workers_.insert(firing.worker);
    add_event(
        fmt::format(
            R"("ph":"X","name":{},"cat":{},"dur":{:.3f},"args":{{"op":{},"tag":{},"dead":{}}})",
            json_string(firing.node.name()), json_string(firing.node.op()),
            microseconds(firing.end) - point.time, json_string(firing.node.op()),
            json_string(to_string(firing.tag)), firing.is_dead),
        point);
    if (firing.is_dead) return;
    add_flows_to(firing, point);
    origins_[{&firing.node, iterations_.number_of(destination_of(firing))}] = point;
  }

 private:
  using Clock = std::chrono::steady_clock;
  struct TrackPoint {
    double time = 0;
    int worker = 0;
  };

  /// The iteration to which a node's tokens go. An Enter's go to any iteration under its own.
  static Tag destination_of(const Firing& firing) {
    Tag tag = firing.tag;
    if (role_of(firing.node) == Role::exit) tag.pop_back();
    if (role_of(firing.node) == Role::next_iteration) ++tag.back().iteration;
    return tag;
  }

  void add_flows_to(const Firing& firing, TrackPoint end) {
    const int here = iterations_.number_of(firing.tag);
    const auto add_flow = [&](const Node& source) {
      const int sent_to =
          role_of(source) == Role::enter ? iterations_.entries()[here].parent : here;
      const auto origin = origins_.find({&source, sent_to});
      if (origin == origins_.end()) return;
      const std::string flow =
          fmt::format(R"("name":"token","cat":"token","id":{})", ++flow_count_);
      add_event(R"("ph":"s",)" + flow, origin->second);
      add_event(R"("ph":"f","bp":"e",)" + flow, end);
    };
    for (std::size_t i = 0; i < firing.inputs.size(); ++i) {
      if (firing.inputs[i].has_value()) add_flow(firing.node.inputs()[i].node());
    }
    for (const Node* control : firing.node.control_inputs()) add_flow(*control);
  }

  void count_iterations(const std::string& frame, int change) {
    if (is_cut()) return;
    add_event(fmt::format(R"("ph":"C","name":"live iterations","args":{{{}:{}}})",
                          json_string(frame), open_[frame] += change),
              {microseconds(Clock::now())});
  }

  double microseconds(Clock::time_point time) const {
    return std::chrono::duration<double, std::micro>(time - start_).count();
  }
  void add_event(std::string_view fields, TrackPoint point) {
    last_time_ = std::max(last_time_, point.time);
    events_ += fmt::format(R"({}{{{},"pid":1,"tid":{},"ts":{:.3f}}})", events_.empty() ? "" : ",\n",
                           fields, point.worker + 1, point.time);
  }

  std::string text(const std::optional<Error>& failure) override {
    const auto add_name = [&](std::string_view what, const std::string& name, int worker) {
      add_event(
          fmt::format(R"("ph":"M","name":"{}_name","args":{{"name":{}}})", what, json_string(name)),
          {0, worker});
    };
    const auto add_note = [&](const std::string& note) {
      add_event(fmt::format(R"("ph":"i","s":"g","name":{})", json_string(note)), {last_time_});
    };
    add_name("process", options().title, 0);
    for (const int worker : workers_) add_name("thread", fmt::format("worker {}", worker), worker);
    if (is_cut()) add_note(fmt::format("cut after {} events", options().max_events));
    if (failure) add_note(failure->what());
    return R"({"displayTimeUnit":"ns","traceEvents":[)" + ("\n" + events_) + "\n]}\n";
  }

  Clock::time_point start_ = Clock::now();
  std::string events_;
  double last_time_ = 0;
  std::int64_t flow_count_ = 0;
  std::set<int> workers_;
  std::unordered_map<std::string, int> open_;  // By frame.
  Iterations iterations_;
  /// Where each live firing was, by its node and its destination_of().
  std::map<std::pair<const Node*, int>, TrackPoint> origins_;
};

}  // namespace

Recording record_trace(const ObservedRun& run, const RecordOptions& options) {
  return TraceRecorder(options).record(run);
}

}  // namespace sluice
