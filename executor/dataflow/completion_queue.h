#pragma once

/// The firings of asynchronous ops that a dataflow run is waiting for.

#include <chrono>
#include <exception>
#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include <sluice/async.h>

#include "executor/dataflow/firing_rules.h"

namespace sluice {

/// How a firing ended.
struct Answer {
  Task task;
  std::vector<Tensor> outputs;
  std::exception_ptr failure;
};

/// An answer's tensors. Throws its failure, or Error if they are not those that the node gives.
std::vector<Tensor> outputs_in(Answer answer);

struct Inbox;

/// Any thread may use it. Answers that come after it is gone are dropped.
class Waits {
 public:
  /// `wake`, if there is one, is called after each answer, on the thread that gave it.
  explicit Waits(std::function<void()> wake);
  Waits(const Waits&) = delete;
  Waits& operator=(const Waits&) = delete;
  /// Tells the firings that are still under way to stop.
  ~Waits();

  Completion begin(const Task& task);
  std::optional<Answer> take();

  /// Tells whether every firing's answer has been taken.
  bool are_over() const;
  bool has_answer() const;
  /// Holds this thread until there is an answer, or for that long.
  void block_for(std::chrono::milliseconds time) const;

 private:
  std::shared_ptr<Inbox> inbox_;
};

}  // namespace sluice
