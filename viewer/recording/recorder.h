#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <tuple>
#include <vector>

#include <sluice/viewer.h>

namespace sluice {

/// Numbers the iterations of a run as they are met. Number 0 is the root, outside all loops.
class Iterations {
 public:
  struct Entry {
    int parent = -1;
    FrameIteration last = {};
  };

  int number_of(const Tag& tag);
  const std::vector<Entry>& entries() const { return entries_; }

 private:
  std::vector<Entry> entries_ = std::vector<Entry>(1);
  std::map<std::tuple<int, std::int64_t, std::string>, int> numbers_;
};

/// The base of the observers that record a run as a page or a trace. It enforces max_events.
class Recorder : public Observer {
 public:
  explicit Recorder(const RecordOptions& options)
      : options_(options), stops_when_cut_(options.stop_when_cut) {}

  /// Makes the run. An Error from before the run began is thrown; a later one is recorded.
  Recording record(const ObservedRun& run);

 protected:
  const RecordOptions& options() const { return options_; }
  bool is_cut() const { return is_cut_; }
  void note_beginning() { has_begun_ = true; }
  void forget_events();
  /// Has the run go on past the cut, whatever the options say.
  void let_run_finish() { stops_when_cut_ = false; }
  /// Counts a firing, and tells whether there is room for it. May end the run by throwing.
  bool admit_event();

 private:
  virtual std::string text(const std::optional<Error>& failure) = 0;

  const RecordOptions& options_;
  bool stops_when_cut_;
  std::int64_t event_count_ = 0;
  bool has_begun_ = false;
  bool is_cut_ = false;
};

}  // namespace sluice
