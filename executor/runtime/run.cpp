#include "executor/runtime/run.h"

#include <algorithm>

#include <sluice/profile.h>

#include "core/support/errors.h"
#include "executor/runtime/optimizations.h"

namespace sluice {
namespace {

/// A failure on its way out of nested loops. Each adds its iteration in place, since copying an
/// Error at every level would take time quadratic in the depth.
struct LoopFailure {
  Error failure;
  std::vector<FrameIteration> innermost_first;
};

MemoryBudget::Owner budget_for(const ExecutorOptions& options) {
  return MemoryBudget::create(options.max_memory != 0 ? options.max_memory : default_memory_limit(),
                              Optimizations(options.without).has(Optimization::recycling));
}

template <class Map>
typename Map::mapped_type& entry_of(Map& map, std::string_view name) {
  const auto found = map.find(name);
  return found != map.end() ? found->second : map[std::string(name)];
}

}  // namespace

Resources::Resources(const ExecutorOptions& options, const Graph& graph)
    : schedule(options.schedule),
      threads(usable_threads(options.threads)),
      memory(budget_for(options)),
      variable_names(graph),
      rendezvous(options.rendezvous) {}

Run::Shared::Shared(Resources& resources, const RunOptions& options)
    : resources_(resources), options_(options) {
  if (options.random_seed) random_seed_ = {*options.random_seed, ++resources.seeded_runs};
  if (options.deadline) deadline_ = *options.deadline;
  if (options.timeout) {
    const Clock::time_point now = Clock::now();
    // Compared as doubles, since a long time limit would overflow the clock's own type.
    if (deadline_ > now && *options.timeout < (deadline_ - now) * 0.999) {
      deadline_ = now + std::chrono::duration_cast<Clock::duration>(
                            std::max(*options.timeout, std::chrono::duration<double>(0)));
    }
  }
  has_limits_ = deadline_ != Clock::time_point::max() || options.stop.stop_possible();
}

Run::Shared::~Shared() {
  if (workers_) resources_.workers.give_back(std::move(workers_));
}

Run::Run(Shared& shared, int call_depth, Tag place, std::string_view frame_of_block)
    : RunContext(
          shared.options_.state != nullptr ? *shared.options_.state : shared.resources_.state,
          shared.resources_.memory.get()),
      shared_(shared),
      call_depth_(call_depth),
      schedule_(shared.resources_.schedule),
      place_(std::move(place)),
      frame_of_block_(frame_of_block) {
  if (call_depth > max_nesting) throw too_deeply_nested();
  if (schedule_ == Schedule::automatic && threads() == 1) schedule_ = Schedule::sequential;
  if (is_observed()) schedule_ = Schedule::dataflow;
}

Workers& Run::workers() {
  // No lock is needed: until they exist, the run has only one thread.
  if (!shared_.workers_) shared_.workers_ = shared_.resources_.workers.take();
  if (!shared_.workers_) shared_.workers_ = std::make_unique<Workers>(threads());
  return *shared_.workers_;
}

void Run::note_split(std::int64_t pieces) {
  const auto busy = static_cast<int>(std::min<std::int64_t>(pieces, threads()));
  if (busy > widest_split_.load(std::memory_order_relaxed))
    widest_split_.store(busy, std::memory_order_relaxed);
}

bool Run::shares_short_job(std::int64_t pieces, std::int64_t cost) {
  if (threads() == 1) return false;
  note_split(pieces);  // If this job does not gain from other threads, nor would dataflow.
  shared_.short_work_.fetch_add(cost, std::memory_order_relaxed);
  return shared_.shares_short_jobs_;
}

void Run::parallel_for(std::int64_t count, const std::function<void(std::int64_t)>& piece) {
  if (count > 1 && threads() > 1) {
    note_split(count);
    return workers().parallel_for(count, piece);
  }
  for (std::int64_t index = 0; index < count; ++index) piece(index);
}

void Run::profile_call(std::string_view frame, std::string_view op, Clock::duration time) {
  if (op.empty()) return;  // A loop accounts for itself.
  const std::scoped_lock lock(shared_.profiling_);
  Profile& profile = *shared_.options_.profile;
  Profile::Op& total = entry_of(profile.ops, op);
  ++total.calls;
  total.time += time;
  entry_of(profile.frames, frame.empty() ? frame_of_block_ : frame).time += time;
}

void Run::profile_iterations(std::string_view frame, Schedule schedule, std::int64_t count,
                             bool is_compiled) {
  if (!frame_of_block_.empty()) return;
  const std::scoped_lock lock(shared_.profiling_);
  Profile::Frame& total = entry_of(shared_.options_.profile->frames, frame);
  (schedule == Schedule::dataflow ? total.dataflow_iterations : total.sequential_iterations) +=
      count;
  if (is_compiled) total.compiled_iterations += count;
}

void Run::check_limits() const {
  if (shared_.options_.stop.stop_requested())
    throw Error("the run was interrupted", Error::Kind::stopped);
  if (shared_.deadline_ != Clock::time_point::max() && Clock::now() >= shared_.deadline_) {
    throw Error("the run timed out", Error::Kind::timed_out)
        .with_fix("check that the loop ends, or raise the time limit");
  }
}

void rethrow_at(const Node* node, const Tag& tag) {
  try {
    throw;
  } catch (const RunAborted&) {
    throw;
  } catch (LoopFailure& inner) {
    if (node != nullptr && inner.failure.node().empty()) {
      inner.failure = inner.failure.at_node(node->name(), node->op());
    }
    inner.innermost_first.insert(inner.innermost_first.end(), tag.rbegin(), tag.rend());
    throw;
  } catch (...) {
    Error failure = current_error();
    if (node != nullptr) failure = failure.at_node(node->name(), node->op());
    if (tag.empty()) throw Error(std::move(failure));
    throw LoopFailure{std::move(failure), {tag.rbegin(), tag.rend()}};
  }
}

Error current_run_error() {
  try {
    throw;
  } catch (const LoopFailure& inner) {
    return inner.failure.inside({inner.innermost_first.rbegin(), inner.innermost_first.rend()});
  } catch (...) {
    return current_error();
  }
}

}  // namespace sluice
