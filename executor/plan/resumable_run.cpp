#include <sluice/async.h>

#include "core/support/errors.h"
#include "executor/dataflow/scheduler.h"
#include "executor/plan/execution.h"

namespace sluice::detail {

struct ResumableRun::Data {
  using StopCallback = std::stop_callback<std::function<void()>>;

  Data(std::shared_ptr<const PreparedData> prepared, std::vector<Tensor> feeds, RunOptions given,
       std::function<void()> wake)
      : prepared(std::move(prepared)),
        feeds(std::move(feeds)),
        options(std::move(given)),
        wake(std::move(wake)),
        waking(stop.get_token(), this->wake),
        forwarding(options.stop, [this] { stop.request_stop(); }) {
    options.stop = stop.get_token();
  }

  /// Tells whether the plan has run to its end.
  bool begin() {
    execution.emplace(*prepared->run, *prepared->resources, std::move(feeds), options);
    execution->run().forbid_blocking();
    const Plan& plan = *prepared->run->plan;
    if (!plan.graph().is_asynchronous(Frame::root)) {
      plan.run(Frame::root, execution->call());
      return true;
    }
    advance = start_dataflow(plan.dataflow_graph(), execution->call(), wake);
    return advance();
  }

  std::shared_ptr<const PreparedData> prepared;
  std::vector<Tensor> feeds;
  RunOptions options;
  std::function<void()> wake;
  std::stop_source stop;
  StopCallback waking, forwarding;
  std::optional<Execution> execution;
  std::function<bool()> advance;
};

ResumableRun::ResumableRun(const PreparedRun& prepared, std::vector<Tensor> feeds,
                           RunOptions options, std::function<void()> wake)
    : data_(std::make_unique<Data>(prepared.data_, std::move(feeds), std::move(options),
                                   std::move(wake))) {}

ResumableRun::~ResumableRun() = default;

std::optional<std::vector<Tensor>> ResumableRun::resume() try {
  const bool has_ended = data_->execution ? data_->advance() : data_->begin();
  if (!has_ended) return std::nullopt;
  return data_->execution->finish();
} catch (...) {
  throw current_run_error();
}

Clock::time_point ResumableRun::deadline() const { return data_->execution->run().deadline(); }

std::stop_source ResumableRun::stop_source() const { return data_->stop; }

}  // namespace sluice::detail
