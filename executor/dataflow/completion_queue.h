#pragma once

#include <chrono>
#include <exception>
#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include <sluice/async.h>

#include "executor/dataflow/iterations.h"

namespace sluice {

/// The result of one firing of an asynchronous op: its outputs, or its failure.
struct Answer {
  Task task;
  std::vector<Tensor> outputs;
  std::exception_ptr failure;
};

/// An answer's tensors. Throws its failure, or Error if they are not those that the node gives.
std::vector<Tensor> outputs_in(Answer answer);

struct Inbox;

/// The asynchronous firings that a dataflow run has started, and their answers. It is thread-safe.
/// Answers that come after it is destroyed are dropped.
class CompletionQueue {
 public:
  /// `wake`, if there is one, is called after each answer, on the thread that gave it.
  explicit CompletionQueue(std::function<void()> wake);
  CompletionQueue(const CompletionQueue&) = delete;
  CompletionQueue& operator=(const CompletionQueue&) = delete;
  /// Tells the firings that are still under way to stop.
  ~CompletionQueue();

  /// Sets another function to call after each answer, or none. Once this returns, the former one is
  /// not running.
  void listen(std::function<void()> listener);

  /// Registers a firing, and returns the handle with which its kernel answers.
  Completion begin(const Task& task);
  std::optional<Answer> take();

  /// Tells whether every firing's answer has been taken.
  bool is_drained() const;
  bool has_answer() const;
  /// Holds this thread until there is an answer, or for that long.
  void block_for(std::chrono::milliseconds time) const;

 private:
  std::shared_ptr<Inbox> inbox_;
};

}  // namespace sluice
