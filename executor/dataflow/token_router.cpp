/// How iterations begin and end. One ends when no more tokens can reach it, which is when nothing
/// *holds* it: see Iteration::holds. It then releases the next iteration; and the last one ends the
/// instance, and releases the iteration around that.

#include <algorithm>
#include <utility>

#include "core/support/errors.h"
#include "executor/dataflow/firing_rules.h"

namespace sluice {

TokenRouter::TokenRouter(KernelCall& call, Agenda& agenda)
    : call_(call),
      run_(Run::of(call)),
      agenda_(agenda),
      observer_(run_.observer()),
      uses_compiled_loops_(run_.schedule() != Schedule::dataflow) {}

void TokenRouter::start(FrameInstance& outermost) {
  for (const Vertex* enter : outermost.layout().enters) {
    Tensor token = call_.take(enter->position);
    send_into(outermost, *enter, token);
  }
  if (!outermost.layout().enters.empty()) return;
  Iteration& root = *outermost.first_iteration().iteration;
  begin(root);
  for (const Vertex* source : outermost.layout().sources) make_ready({&root, source});
  release(root);
}

/// Sends an iteration that has just been opened the tokens that were waiting for it.
void TokenRouter::begin(Iteration& iteration) {
  if (observer_ != nullptr) observe(&Observer::iteration_began, iteration);
  if (run_.is_profiled()) {
    run_.profile_iterations(iteration.instance.layout().frame->name, Schedule::dataflow, 1);
  }
  for (auto& [enter, value] : iteration.constants) send(*enter, Outputs::of(value), iteration);
  for (auto& [next, value] : iteration.variables) send(*next, Outputs::of(value), iteration);
  iteration.variables.clear();
}

void TokenRouter::suspend(const Task& task) {
  task.iteration->holds.add(1, is_alone_);
  ++released_;
}

void TokenRouter::settle_and_turn_to(Iteration* iteration) {
  Iteration* const former = std::exchange(current_, nullptr);
  if (released_ != 0) release(*former, std::exchange(released_, 0));
  current_ = iteration;
}

void TokenRouter::release(Iteration& iteration, std::int64_t holds) {
  for (Iteration* at = &iteration; at != nullptr && at->holds.add(-holds, is_alone_) == 0;) {
    at = retire(*at);
    holds = 1;
  }
}

/// Ends an iteration, and returns the one that it was holding, if any.
Iteration* TokenRouter::retire(Iteration& iteration) {
  if (observer_ != nullptr) observe(&Observer::iteration_ended, iteration);
  FrameInstance& instance = iteration.instance;
  const auto [next, opened] = instance.retire(iteration);
  if (opened != nullptr) begin(*opened);
  if (next != nullptr || instance.parent() == nullptr) return next;
  for (const Vertex* exit : instance.layout().exits) {
    Tensor dead;
    if (instance.live_count(*exit).get() == 0) send(*exit, Outputs::of(dead), *instance.parent());
  }
  instance.reset();
  return instance.parent();
}

// Errors, and what an observer is told.

void TokenRouter::reject_live_inputs(const Node& merge, int a, int b, const Iteration& iteration) {
  throw error_at(merge, "its inputs '{}' and '{}' are both live",
                 merge.input(std::min(a, b)).name(), merge.input(std::max(a, b)).name())
      .with_fix("feed it from different sides of a Switch")
      .inside(tag_of(iteration));
}

void TokenRouter::reject_second_exit(const Node& exit) {
  throw error_at(exit, "it is live in more than one iteration")
      .with_fix("feed it from the side of a Switch that ends the loop");
}

Tag observed_tag_of(const Iteration& iteration, const Run& run) {
  Tag tag = tag_of(iteration);
  tag.insert(tag.begin(), run.place().begin(), run.place().end());
  return tag;
}

void TokenRouter::observe(void (Observer::*hook)(const Tag&), const Iteration& iteration) {
  const bool is_loop = iteration.instance.layout().frame->depth > 0;
  if (is_loop) (observer_->*hook)(observed_tag_of(iteration, run_));
}

void TokenRouter::observe(const Vertex& sender, Outputs outputs, const Iteration& to) {
  const Tag tag = observed_tag_of(to, run_);
  observer_->tokens_sent({sender.node(), tag, outputs.is_dead, outputs.tokens});
}

}  // namespace sluice
