#include "executor/dataflow/completion_queue.h"

#include <condition_variable>
#include <deque>
#include <mutex>

#include "core/support/errors.h"

namespace sluice {

/// What a run shares with its Completions, which may outlive it.
struct Inbox {
  std::stop_source stop;
  std::mutex mutex;  // Guards all that follows.
  std::condition_variable has_mail;
  std::function<void()> wake, listener;
  std::deque<Answer> answers;
  std::int64_t untaken = 0;
  bool is_closed = false;
};

class detail::PendingFiring {
 public:
  PendingFiring(std::shared_ptr<Inbox> inbox, const Task& task)
      : inbox_(std::move(inbox)), task_(task) {}
  PendingFiring(const PendingFiring&) = delete;
  PendingFiring& operator=(const PendingFiring&) = delete;
  ~PendingFiring() {
    if (is_answered_) return;
    answer({}, std::make_exception_ptr(Error("its kernel dropped the Completion without an answer")
                                           .with_fix("call succeed() or fail() on every path")));
  }

  void answer(std::vector<Tensor> outputs, std::exception_ptr failure) {
    const std::scoped_lock lock(inbox_->mutex);
    if (std::exchange(is_answered_, true) || inbox_->is_closed) return;
    // A Recv learns only now whether it is dead.
    if (is_receive_ && !failure && !outputs[0].has_value()) task_.live_input = Task::dead;
    inbox_->answers.push_back({task_, std::move(outputs), std::move(failure)});
    inbox_->has_mail.notify_one();
    if (inbox_->wake) inbox_->wake();
    if (inbox_->listener) inbox_->listener();
  }

  std::stop_token stop_token() const { return inbox_->stop.get_token(); }

 private:
  std::shared_ptr<Inbox> inbox_;
  Task task_;
  bool is_receive_ = task_.vertex->role == Role::receive;
  bool is_answered_ = false;
};

void Completion::succeed(std::vector<Tensor> outputs) const {
  firing_->answer(std::move(outputs), nullptr);
}

void Completion::succeed(Tensor output) const {
  std::vector<Tensor> outputs;
  outputs.push_back(std::move(output));
  succeed(std::move(outputs));
}

void Completion::fail(std::exception_ptr failure) const {
  if (!failure) failure = std::make_exception_ptr(Error("its kernel failed, and gave no reason"));
  firing_->answer({}, std::move(failure));
}

std::stop_token Completion::stop_token() const { return firing_->stop_token(); }

Kernel asynchronous_kernel(std::function<void(std::vector<Tensor>, const Completion&)> start) {
  const auto refuse = [](KernelCall& /*call*/) {
    throw Error("an asynchronous kernel cannot be called directly")
        .with_fix("make it the kernel of an op");
  };
  return with_traits(refuse, {.start = std::move(start)});
}

std::vector<Tensor> outputs_in(Answer answer) {
  if (answer.failure) std::rethrow_exception(answer.failure);
  const Operation& operation = *answer.task.vertex->operation;
  if (answer.outputs.size() != operation.output_dtypes.size()) {
    throw error("it has {} outputs, but its kernel gave {}", operation.output_dtypes.size(),
                answer.outputs.size());
  }
  if (!answer.task.is_dead()) operation.check_types(answer.outputs);
  return std::move(answer.outputs);
}

CompletionQueue::CompletionQueue(std::function<void()> wake) : inbox_(std::make_shared<Inbox>()) {
  inbox_->wake = std::move(wake);
}

CompletionQueue::~CompletionQueue() {
  {
    const std::scoped_lock lock(inbox_->mutex);
    inbox_->is_closed = true;
    inbox_->wake = nullptr;
    inbox_->answers.clear();
  }
  inbox_->stop.request_stop();  // Not under the lock, since a callback may answer.
}

void CompletionQueue::listen(std::function<void()> listener) {
  const std::scoped_lock lock(inbox_->mutex);
  inbox_->listener = std::move(listener);
}

Completion CompletionQueue::begin(const Task& task) {
  auto firing = std::make_shared<detail::PendingFiring>(inbox_, task);
  const std::scoped_lock lock(inbox_->mutex);
  ++inbox_->untaken;
  return Completion(std::move(firing));
}

std::optional<Answer> CompletionQueue::take() {
  const std::scoped_lock lock(inbox_->mutex);
  if (inbox_->answers.empty()) return std::nullopt;
  Answer answer = std::move(inbox_->answers.front());
  inbox_->answers.pop_front();
  --inbox_->untaken;
  return answer;
}

bool CompletionQueue::is_drained() const {
  const std::scoped_lock lock(inbox_->mutex);
  return inbox_->untaken == 0;
}

bool CompletionQueue::has_answer() const {
  const std::scoped_lock lock(inbox_->mutex);
  return !inbox_->answers.empty();
}

void CompletionQueue::block_for(std::chrono::milliseconds time) const {
  std::unique_lock lock(inbox_->mutex);
  inbox_->has_mail.wait_for(lock, time, [&] { return !inbox_->answers.empty(); });
}

}  // namespace sluice
