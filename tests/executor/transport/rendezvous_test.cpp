#include <array>
#include <atomic>
#include <future>

#include <sluice/distributed.h>

#include "executor/probes.h"

namespace sluice::testing {
BOOST_AUTO_TEST_SUITE(rendezvous)
namespace {

/// Two processes, as threads. The newest message overtakes the others.
class TwoRanks {
 public:
  Rendezvous* end(int rank) { return &ends_.at(rank); }

  /// Calls run(rank) for both, at once, and gives what each threw, if anything.
  static std::array<std::string, 2> both(const std::function<void(int)>& run) {
    const auto message_of = [&](int rank) -> std::string {
      try {
        run(rank);
        return "";
      } catch (const Error& failure) {
        return failure.problem();
      }
    };
    auto second = std::async(std::launch::async, message_of, 1);
    return {message_of(0), second.get()};
  }

 private:
  struct End : Rendezvous {
    End(TwoRanks& ranks, int own) : ranks(ranks), own(own) {}

    int rank() const override { return own; }
    int size() const override { return 2; }
    void send(int task, std::string message) override {
      const std::scoped_lock lock(ranks.mutex_);
      ranks.ends_.at(task).mail.push_back(std::move(message));
    }
    std::optional<std::string> receive() override {
      const std::scoped_lock lock(ranks.mutex_);
      if (mail.empty()) return std::nullopt;
      std::string message = std::move(mail.back());
      mail.pop_back();
      return message;
    }
    bool have_all_finished() override {
      const std::scoped_lock lock(ranks.mutex_);
      if (!is_at_barrier) ++barriers;
      is_at_barrier = ranks.ends_.at(1 - own).barriers < barriers;
      return !is_at_barrier;
    }

    TwoRanks& ranks;
    int own;
    std::vector<std::string> mail;
    int barriers = 0;
    bool is_at_barrier = false;
  };

  std::mutex mutex_;
  std::array<End, 2> ends_ = {End(*this, 0), End(*this, 1)};
};

/// The sum of tap(i), for i below `trips`. Task 0 counts, and task 1 taps and adds.
Value sum_on_task_1(Graph& graph, const Operand& trips, const LoopOptions& options = {}) {
  const auto step = [&](Value i, Value total) {
    const DeviceScope scope(graph, 1);
    return total + tap(i);
  };
  return repeat(trips, graph.constant(0), step, options);
}

}  // namespace

BOOST_AUTO_TEST_CASE(tasks_in_one_process_work_in_every_way) {
  in_every_form_and_way([](Form form, ExecutorOptions way) {
    Graph graph = new_graph();
    const auto step = [&](Value i, Value total) {
      return total + sum_on_task_1(graph, i, {.form = form});
    };
    const Value total = repeat(6, graph.constant(0), step, {.form = form});
    way.partitioned = true;
    BOOST_TEST(Executor(graph, way).run({}, {total})[0].item<int>() == 0 + 0 + 1 + 3 + 6 + 10);
  });
}

BOOST_AUTO_TEST_CASE(an_executor_can_be_used_again_after_one_of_its_own_tasks_has_failed) {
  Graph graph = new_graph([](int i) {
    if (i == 7) throw Error("seven");
  });
  const Value trips = graph.placeholder<int>("trips");
  const Value total = sum_on_task_1(graph, trips, {.name = "loop"});
  const Executor executor(graph, {.partitioned = true});
  const Error failure = error_from([&] { executor.run({{trips, 100}}, {total}); });
  BOOST_TEST(failure.node() == "loop/tap");
  BOOST_TEST(to_string(failure.tag()) == "frame 'loop@1' iteration 7");
  BOOST_TEST(executor.run({{trips, 5}}, {total})[0].item<int>() == 10);
}

BOOST_AUTO_TEST_CASE(only_rank_0_gets_the_results_of_run_after_run) {
  Graph graph = new_graph();
  const Value trips = graph.placeholder<int>("trips");
  const Value total = sum_on_task_1(graph, trips);
  TwoRanks ranks;
  std::array<std::vector<int>, 2> totals;
  const auto failures = TwoRanks::both([&](int rank) {
    const Executor executor(graph, {.threads = 2, .rendezvous = ranks.end(rank)});
    for (const int count : {0, 50, 1, 4}) {
      for (const Tensor& result : executor.run({{trips, count}}, {total})) {
        totals.at(rank).push_back(result.item<int>());
      }
    }
  });
  BOOST_TEST(failures[0] + failures[1] == "");
  BOOST_TEST(totals[0] == std::vector({0, 1225, 0, 6}));
  BOOST_TEST(totals[1].empty());
}

BOOST_AUTO_TEST_CASE(a_task_that_only_sends_cannot_run_far_ahead) {
  constexpr int window = 3;
  std::atomic<int> newest = 0;
  int lead = 0;
  // Task 0 taps the count, and task 1 its negative.
  Graph graph = new_graph([&](int i) {
    if (i > 0) newest = i;
    if (i < 0) lead = std::max(lead, newest + i);
  });
  const auto step = [&](Value i, Value total) {
    const Value sent = tap(i);
    const DeviceScope scope(graph, 1);
    return tap(-sent) + repeat(20, total, [](Value j, Value sum) { return sum + tap(j * 0); });
  };
  const Value total = repeat(30, graph.constant(0), step, {.parallel_iterations = window});
  TwoRanks ranks;
  const auto failures = TwoRanks::both([&](int rank) {
    Executor(graph, {.threads = 1, .rendezvous = ranks.end(rank)}).run({}, {total});
  });
  BOOST_TEST(failures[0] + failures[1] == "");
  BOOST_TEST(lead <= 2 * window);
}

BOOST_AUTO_TEST_CASE(no_rank_succeeds_if_another_fails_in_a_target) {
  Graph graph = new_graph([](int /*value*/) { throw Error("broken"); });
  const Value unrelated = graph.constant(1);
  const Value target = sum_on_task_1(graph, 1);
  TwoRanks ranks;
  std::stop_source stop;
  const auto failures = TwoRanks::both([&](int rank) {
    const Executor executor(graph, {.rendezvous = ranks.end(rank)});
    const auto run = [&](std::stop_token token) {
      executor.run({}, {unrelated}, {target}, {.stop = std::move(token)});
    };
    if (rank == 0) return run(stop.get_token());
    try {
      run({});
    } catch (const Error&) {
      stop.request_stop();
      run({});
    }
  });
  BOOST_TEST(failures[0] == "the run was interrupted");
  BOOST_TEST(failures[1].find("left it out of step") != std::string::npos);
}

BOOST_AUTO_TEST_CASE(ranks_that_make_different_runs_are_told_so) {
  Graph graph = new_graph();
  const std::array fetches = {sum_on_task_1(graph, 3), graph.constant(1)};
  TwoRanks ranks;
  const auto failures = TwoRanks::both([&](int rank) {
    Executor(graph, {.rendezvous = ranks.end(rank)}).run({}, {fetches.at(rank)});
  });
  for (const std::string& failure : failures) {
    BOOST_TEST(failure == "another process is making a different run");
  }
}

BOOST_AUTO_TEST_CASE(a_damaged_message_is_an_error) {
  Graph graph = new_graph();
  const Value total = sum_on_task_1(graph, 3);
  TwoRanks ranks;
  ranks.end(1)->send(0, std::string(40, '\xff'));
  const Executor executor(graph, {.rendezvous = ranks.end(0)});
  BOOST_TEST(fails_with("is damaged", [&] { executor.run({}, {total}); }));
}

BOOST_AUTO_TEST_SUITE_END()
}  // namespace sluice::testing
