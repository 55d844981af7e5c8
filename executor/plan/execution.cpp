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
      "more of them (in a command, with grad --snapshots){}",
      loop->name, failure.fix().empty() ? "" : "; or " + failure.fix()));
}

Execution::Execution(const PlannedRun& planned, Resources& resources, std::vector<Tensor> feeds,
                     const RunOptions& options)
    : planned_(planned),
      feeds_(std::move(feeds)),
      results_(planned.plan->function().results.size()),
      shared_(resources, options),
      run_(shared_),
      call_(run_, feeds_.data(), planned.plan->graph().input_slots(planned.feeds.size()),
            results_) {
  if (feeds_.size() != planned.feeds.size()) {
    throw error("the run was prepared for {} feeds, but is given {}", planned.feeds.size(),
                feeds_.size());
  }
  for (std::size_t i = 0; i < feeds_.size(); ++i) {
    fit_feed(feeds_[i], planned.feeds[i], planned.feed_shapes[i]);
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
}

std::vector<Tensor> Execution::finish() {
  for (std::size_t i = 0; i < results_.size(); ++i) {
    if (!results_[i].has_value()) {
      throw error_at(planned_.fetches[i].node(),
                     "the fetch '{}' has no value: it is dead, or it starved",
                     planned_.fetches[i].name())
          .with_fix("fetch a value after the Merge, or feed what takes its branch");
    }
    compact(results_[i], run_.memory());
  }
  if (exchange_) exchange_->finish(run_);
  return std::move(results_);
}

std::vector<Tensor> execute(const PlannedRun& planned, Resources& resources,
                            std::vector<Tensor> feeds, const RunOptions& options) try {
  Execution execution(planned, resources, std::move(feeds), options);
  planned.plan->run(Frame::root, execution.call());
  return execution.finish();
} catch (...) {
  // Observers and the allocator may throw outside any node.
  throw with_memory_advice(current_run_error(), *planned.plan);
}

}  // namespace sluice
