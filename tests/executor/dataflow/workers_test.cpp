/// Several workers on one run. Where a test needs them to overlap, it waits until they have.

#include <future>
#include <set>

#include <oneapi/tbb/task_group.h>

#include <sluice/gradients.h>
#include <sluice/observer.h>

#include "executor/delays.h"
#include "executor/waiting.h"
#include "random_programs.h"

namespace sluice::testing {
namespace {

struct ProgramWithGradients {
  ProgramWithGradients(int seed, const OpRegistry* ops)
      : program(random_program(
            seed, {.forms = std::array{Forms::v1, Forms::functional, Forms::mixed}[seed % 3],
                   .static_shapes = seed % 2 == 0,
                   .wide = seed % 4 == 0,
                   .ops = ops})) {
    fetches.emplace_back(program.loss);
    for (const Value slope :
         gradients({program.loss}, program.inputs, {.unconnected = Unconnected::zeros})) {
      fetches.emplace_back(slope);
    }
  }

  std::vector<Tensor> run(const Executor& executor, Observer* observer = nullptr) const {
    return executor.run(program.feeds, fetches, {}, {.observer = observer});
  }

  RandomProgram program;
  std::vector<Name> fetches;
};

/// Counts the breaches of the order that <sluice/observer.h> promises.
class OrderChecker : public Observer {
 public:
  void iteration_began(const Tag& tag) override {
    const Hook hook(*this);
    expect(open_.insert(key_of(tag)).second);
  }
  void iteration_ended(const Tag& tag) override {
    const Hook hook(*this);
    expect(open_.erase(key_of(tag)) == 1);
  }
  void tokens_sent(const Sending& sending) override {
    const Hook hook(*this);
    expect(fired_.contains(&sending.node) || sending.is_dead);
    expect(sent_.emplace(&sending.node, key_of(sending.tag)).second);
  }
  void node_fired(const Firing& firing) override {
    const Hook hook(*this);
    const std::string key = key_of(firing.tag);
    expect(firing.tag.empty() || open_.contains(key));
    fired_.insert(&firing.node);
    for (const Node* control : firing.node.control_inputs()) expect(sent_.contains({control, key}));
    for (std::size_t i = 0; i < firing.inputs.size(); ++i) {
      const bool is_awaited =
          firing.inputs[i].has_value() || firing.node.op().find("Merge") == std::string::npos;
      expect(!is_awaited || sent_.contains({&firing.node.inputs()[i].node(), key}));
    }
  }

  int breaches() const { return breaches_ + static_cast<int>(open_.size()); }
  bool has_seen_firings() const { return !fired_.empty(); }

 private:
  struct Hook {
    explicit Hook(OrderChecker& checker) : checker(checker) {
      checker.expect(!std::exchange(checker.is_in_hook_, true));
    }
    ~Hook() { checker.is_in_hook_ = false; }
    OrderChecker& checker;
  };

  static std::string key_of(const Tag& tag) {
    std::string key;
    for (const FrameIteration& part : tag) key += part.frame + ':' + std::to_string(part.iteration);
    return key;
  }
  void expect(bool holds) { breaches_ += holds ? 0 : 1; }

  bool is_in_hook_ = false;
  int breaches_ = 0;
  std::set<std::string> open_;
  std::set<const Node*> fired_;
  std::set<std::pair<const Node*, std::string>> sent_;
};

/// Something that one thread waits for, but not for ever.
class Event {
 public:
  void signal() { promise_.set_value(); }
  void wait() const {
    if (future_.wait_for(std::chrono::minutes(1)) != std::future_status::ready) {
      throw Error("the event never came");
    }
  }

 private:
  std::promise<void> promise_;
  std::shared_future<void> future_ = promise_.get_future();
};

}  // namespace

BOOST_AUTO_TEST_SUITE(workers)

BOOST_AUTO_TEST_CASE(delays_change_no_bit_of_a_random_program_or_of_its_gradients) {
  for (int seed = 0; seed < program_count(12); ++seed) {
    const ProgramWithGradients prompt(seed, nullptr);
    const std::vector<Tensor> expected = prompt.run(Executor(prompt.program.graph, {.threads = 1}));
    const OpRegistry ops = ops_with_delays(seed);
    const ProgramWithGradients delayed(seed, &ops);
    for (const ExecutorOptions& way : {ExecutorOptions{1, Schedule::dataflow},
                                       {2, Schedule::dataflow},
                                       {8, Schedule::dataflow},
                                       {8, Schedule::automatic},
                                       {8, Schedule::dataflow, Calls::strict}}) {
      const Executor executor(delayed.program.graph, way);
      // The first run takes every kernel for costly, and later ones go by measured costs.
      for (int run = 0; run < 3; ++run) {
        BOOST_TEST_INFO("seed " << seed << ", " << way.threads << " threads, run " << run);
        BOOST_TEST(std::ranges::equal(delayed.run(executor), expected, identical));
      }
    }
  }
}

BOOST_AUTO_TEST_CASE(hooks_keep_their_order_whatever_the_delays) {
  for (int seed = 0; seed < program_count(12) / 3; ++seed) {
    const OpRegistry ops = ops_with_delays(seed);
    const ProgramWithGradients delayed(seed, &ops);
    const Executor executor(delayed.program.graph, {.threads = 8});
    OrderChecker checker;
    const std::vector<Tensor> observed = delayed.run(executor, &checker);
    BOOST_TEST_CONTEXT("seed " << seed) {
      BOOST_TEST(checker.has_seen_firings());
      BOOST_TEST(checker.breaches() == 0);
      BOOST_TEST(std::ranges::equal(observed, delayed.run(executor), identical));
    }
  }
}

BOOST_AUTO_TEST_CASE(a_slow_hook_keeps_no_other_thread_from_the_kernels_that_are_ready) {
  constexpr int count = 6;
  std::atomic<int> tapped = 0;
  Event all_tapped;
  Graph graph = new_graph([&](int /*i*/) {
    if (++tapped == count) all_tapped.signal();
  });
  const Value one = graph.constant(1);
  Values taps;
  while (taps.size() < count) taps.push_back(tap(one));
  struct Sluggard : Observer {
    void node_fired(const Firing& firing) override {
      if (firing.node.op() == "Tap") until->wait();
    }
    const Event* until = nullptr;
  } sluggard;
  sluggard.until = &all_tapped;
  const Value total = apply_op("AddN", taps);
  BOOST_TEST(same(Executor(graph, {.threads = 2}).run({}, {total}, {}, {.observer = &sluggard})[0],
                  count));
}

BOOST_AUTO_TEST_CASE(an_answer_wakes_a_thread_while_the_only_worker_is_in_a_kernel) {
  std::optional<Completion> pending;
  Event answer_used;
  OpRegistry ops = new_graph([&](int i) {
                     if (i == 1) return answer_used.signal();
                     // By now the run has nothing else to do, and its other thread none at all.
                     const std::jthread other([&] { pending->succeed(1); });
                     answer_used.wait();
                   }).ops();
  const auto keep = [&](const auto& /*inputs*/, const Completion& done) { pending = done; };
  ops.add({.name = "Wait",
           .inputs = {"x: int32"},
           .outputs = {"y: int32"},
           .kernel = asynchronous_kernel(keep)});
  Graph graph(ops);
  const Value zero = graph.constant(0);
  const Value total = tap(zero) + tap(wait_for(zero));
  BOOST_TEST(same(Executor(graph, {.threads = 2}).run({}, {total})[0], 1));
}

BOOST_AUTO_TEST_CASE(independent_loops_of_scalars_go_to_different_threads) {
  std::mutex mutex;
  std::set<std::thread::id> threads;
  Graph graph = new_graph([&](int /*i*/) {
    const std::scoped_lock lock(mutex);
    threads.insert(std::this_thread::get_id());
  });
  // A tap after a loop runs where that ended. It is the only one, so it is not shared by itself.
  const auto loop = [&] { return repeat(5'000, graph.constant(0), std::plus<>()); };
  const Value first = tap(loop());
  const Value second = tap(loop());
  const PreparedRun run = Executor(graph, {2, Schedule::dataflow}).prepare({}, {first, second});
  const auto have_parted = [&] {
    threads.clear();
    BOOST_TEST(same(run({})[1], 12'497'500));
    return threads.size() == 2;
  };
  have_parted();  // This times the taps.
  int tries_left = 1'000;
  while (tries_left > 0 && !have_parted()) --tries_left;
  BOOST_TEST(tries_left > 0);
}

BOOST_AUTO_TEST_CASE(one_thread_finds_a_failure_beside_an_endless_loop_of_scalars) {
  Graph graph = new_graph([](int /*i*/) { throw Error("found"); });
  const Value endless = while_loop(
      graph.constant(1), [](Value i) { return i > 0; }, [](Value i) { return i * 1; });
  const Value total = endless + tap(graph.constant(0));
  const Executor executor(graph, {1, Schedule::dataflow});
  const RunOptions options{.timeout = std::chrono::minutes(1)};
  BOOST_TEST(error_from([&] { executor.run({}, {total}, {}, options); }).problem() == "found");
}

BOOST_AUTO_TEST_CASE(an_observed_run_uses_a_kernels_result_beside_an_endless_loop) {
  Graph graph = new_graph([](int i) {
    if (i == 1) throw Error("found");
  });
  const Value endless = while_loop(
      graph.constant(1), [](Value i) { return i > 0; }, [](Value i) { return i * 1; });
  const Value total = endless + tap(tap(graph.constant(0)) + 1);
  Observer observer;
  const RunOptions options{.timeout = std::chrono::minutes(1), .observer = &observer};
  const Executor executor(graph, {.threads = 2});
  BOOST_TEST(error_from([&] { executor.run({}, {total}, {}, options); }).problem() == "found");
}

BOOST_AUTO_TEST_CASE(a_kernel_that_waits_in_tbb_may_take_up_other_tasks_of_its_run) {
  constexpr int count = 8;
  // Every tap waits for a task that only the last one starts.
  tbb::task_group group;
  tbb::task_handle last = group.defer([] {});
  std::atomic<int> tapped = 0;
  Graph graph = new_graph([&](int /*i*/) {
    if (++tapped == count) group.run(std::move(last));
    group.wait();
  });
  Values taps;
  while (taps.size() < count) taps.push_back(tap(graph.constant(1)));
  const Value total = apply_op("AddN", taps);
  BOOST_TEST(same(Executor(graph, {2, Schedule::dataflow}).run({}, {total})[0], count));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace sluice::testing
