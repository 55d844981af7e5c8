#include "executor/plan/execution.h"

#include <algorithm>

#include "core/graph/annotations.h"
#include "core/support/errors.h"
#include "core/values/tensor_buffer.h"

namespace sluice {
namespace {

/// Converts a fed tensor to its target's type, and checks its shape.
void fit_feed(Tensor& tensor, Value target, const PartialShape& shape) try {
  const ValueType& type = target.type();
  if (!tensor.has_value()) throw Error("it is fed a Tensor without a value");
  if (tensor.dtype() != type.dtype && type.dtype != DType::unknown)
    tensor = tensor.converted(type.dtype);
  if (!shape.is_compatible_with(tensor.shape())) {
    throw error("it is fed a tensor of shape {}", tensor.shape());
  }
} catch (const Error& failure) {
  throw failure.at_node(target.node().name(), target.node().op())
      .with_fix(fmt::format("feed '{}' with {}{}", target.name(), target.dtype(), shape));
}

/// The loop that keeps a history for a gradient: the outermost of those that the failure is in, or
/// else the first of the plan.
const Frame* loop_with_history(const Plan& plan, const Tag& tag) {
  const Frames& frames = plan.graph().frames();
  const Frame* first = nullptr;
  for (int index = 1; index < frames.size(); ++index) {
    const Frame& frame = frames[index];
    const auto saves = [](const Node* node) { return node->attrs().find(history_annotation); };
    if (std::ranges::none_of(frame.nodes, saves)) continue;
    if (std::ranges::count(tag, frame.name, &FrameIteration::frame) > 0) return &frame;
    if (first == nullptr) first = &frame;
  }
  return first;
}

}  // namespace

Error with_memory_advice(const Error& failure, const Plan& plan) {
  const Frame* loop = failure.kind() == Error::Kind::out_of_memory
                          ? loop_with_history(plan, failure.tag())
                          : nullptr;
  if (loop == nullptr) return failure;
  return failure.with_fix(fmt::format(
      "the loop '{}' keeps values of each trip for a gradient; have it keep snapshots instead, or "
      "more of them{}",
      loop->name, failure.fix().empty() ? "" : "; or " + failure.fix()));
}

Execution::Execution(const PlannedRun& planned, Resources& resources, const RunOptions& options,
                     std::unique_ptr<RunVectors> vectors)
    : planned_(planned),
      resources_(resources),
      vectors_(std::move(vectors)),
      shared_(resources, options),
      run_(shared_),
      call_(run_, vectors_->feeds.data(), planned.plan->graph().input_slots(planned.feeds.size()),
            sized_results()) {
  std::vector<Tensor>& feeds = vectors_->feeds;
  if (feeds.size() != planned.feeds.size()) {
    throw error("the run was prepared for {} feeds, but is given {}", planned.feeds.size(),
                feeds.size());
  }
  for (std::size_t i = 0; i < feeds.size(); ++i) {
    fit_feed(feeds[i], planned.feeds[i], planned.feed_shapes[i]);
  }
  resources.variable_names.check(run_.state());
  run_.check();
  if (planned.fingerprint) {
    exchange_ = std::make_unique<Exchange>(resources, *planned.fingerprint);
    run_.set_exchange(exchange_.get());
  }
  if (run_.is_observed()) {
    options.observer->run_began(planned.plan->function().body, planned.plan->function().results);
  }
  must_roll_back_ = options.all_or_nothing;
  if (must_roll_back_) VariableTable::of(run_.state()).note_values(vectors_->former_values);
}

Execution::~Execution() {
  roll_back();
  vectors_->feeds.clear();
  vectors_->results.clear();
  vectors_->former_values.clear();
  resources_.vectors.give_back(std::move(vectors_));
}

std::span<Tensor> Execution::sized_results() {
  vectors_->results.resize(planned_.plan->function().results.size());
  return vectors_->results;
}

void Execution::roll_back() {
  if (std::exchange(must_roll_back_, false))
    VariableTable::of(run_.state()).roll_back(vectors_->former_values);
}

void Execution::check_results() const {
  for (std::size_t i = 0; i < vectors_->results.size(); ++i) {
    if (vectors_->results[i].has_value()) continue;
    throw error_at(planned_.fetches[i].node(),
                   "the fetch '{}' has no value: it is dead, or it starved",
                   planned_.fetches[i].name())
        .with_fix("fetch a value after the Merge, or feed what takes its branch");
  }
}

void Execution::commit() {
  if (exchange_) exchange_->finish(run_);
  must_roll_back_ = false;
}

std::vector<Tensor> Execution::finish() {
  check_results();
  for (Tensor& result : vectors_->results) compact(result, run_.memory());
  commit();
  return std::move(vectors_->results);
}

void Execution::finish_into(std::span<const OutputBuffer> buffers) {
  check_results();
  std::vector<Tensor>& results = vectors_->results;
  for (std::size_t i = 0; i < results.size(); ++i) {
    if (results[i].dtype() != buffers[i].dtype() || results[i].size() != buffers[i].size()) {
      throw error_at(planned_.fetches[i].node(), "it is {}, but its buffer holds {} of {}",
                     describe(results[i]), buffers[i].size(), buffers[i].dtype());
    }
    // It may be a view of a feed whose memory is also a buffer.
    if (TensorAccess::is_borrowed(results[i]))
      results[i] = copy_of_elements(results[i], run_.memory());
  }
  commit();
  for (std::size_t i = 0; i < results.size(); ++i) {
    std::copy_n(static_cast<const char*>(results[i].data()),
                results[i].size() * size_of(results[i].dtype()),
                static_cast<char*>(buffers[i].data()));
  }
}

std::vector<Tensor> execute(const PlannedRun& planned, Resources& resources,
                            std::vector<Tensor> feeds, const RunOptions& options) try {
  Execution execution(planned, resources, std::span(feeds), options);
  planned.plan->run(Frame::root, execution.call());
  return execution.finish();
} catch (...) {
  // Observers and the allocator may throw outside any node.
  throw with_memory_advice(current_run_error(), *planned.plan);
}

void execute_into(const PlannedRun& planned, Resources& resources, std::span<const Tensor> feeds,
                  std::span<const OutputBuffer> results, const RunOptions& options) try {
  if (results.size() != planned.fetches.size()) {
    throw error("the run was prepared for {} fetches, but is given {} buffers",
                planned.fetches.size(), results.size());
  }
  Execution execution(planned, resources, feeds, options);
  planned.plan->run(Frame::root, execution.call());
  execution.finish_into(results);
} catch (...) {
  throw with_memory_advice(current_run_error(), *planned.plan);
}

}  // namespace sluice
