#include <atomic>

#include <boost/asio/bind_executor.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/thread_pool.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <boost/asio/use_future.hpp>

#include <sluice/asio.h>

#include "executor/waiting.h"

namespace sluice::testing {
BOOST_AUTO_TEST_SUITE(runs_on_asio)
namespace {

constexpr int for_ever = std::numeric_limits<int>::max();

/// What a run completed with.
struct Ending {
  std::function<void(std::exception_ptr, std::vector<Tensor>)> handler() {
    return [this](std::exception_ptr thrown, std::vector<Tensor> given) {
      ++count;
      failure = std::move(thrown);
      results = std::move(given);
    };
  }
  Error error() const {
    BOOST_TEST_REQUIRE((count == 1 && failure));
    return error_from([&] { std::rethrow_exception(failure); });
  }

  int count = 0;
  std::exception_ptr failure;
  std::vector<Tensor> results;
};

/// Gives its input back at once, unless that is 3.
asio::awaitable<Tensor> hang_on_three(std::vector<Tensor> inputs) {
  asio::steady_timer timer(co_await asio::this_coro::executor,
                           std::chrono::hours(inputs[0].item<int>() == 3 ? 1 : 0));
  co_await timer.async_wait(asio::use_awaitable);
  co_return inputs[0];
}

/// One thread, on which runs and their waits take turns.
struct OneThread {
  PreparedRun waits(int trips, Form form = Form::v1, Calls calls = Calls::inlined) {
    Graph graph = graph_waiting_by(coroutine_kernel(io.get_executor(), hang_on_three));
    const Value total = sum_of_waits(graph, trips, {.form = form});
    return Executor(graph, {.threads = 1, .calls = calls}).prepare({}, {total});
  }
  void start(const PreparedRun& run, const RunOptions& options = {}) {
    async_run(io.get_executor(), run, {}, options,
              asio::bind_cancellation_slot(cancel.slot(), ending.handler()));
  }

  asio::io_context io;
  asio::cancellation_signal cancel;
  Ending ending;
};

}  // namespace

BOOST_FIXTURE_TEST_CASE(nothing_happens_until_the_executor_runs, OneThread) {
  start(waits(3));
  BOOST_TEST(ending.count == 0);
  io.run();
  BOOST_TEST(ending.count == 1);
  BOOST_TEST(ending.results.at(0).item<int>() == 3);
}

BOOST_FIXTURE_TEST_CASE(cancellation_ends_a_run_that_waits_in_mid_loop_and_its_waits, OneThread) {
  start(waits(for_ever));
  io.poll();  // This returns only because the run gives the thread back.
  cancel.emit(asio::cancellation_type::total);
  io.poll();
  BOOST_TEST(ending.count == 0);
  cancel.emit(asio::cancellation_type::terminal);
  io.run();
  BOOST_TEST((ending.error().kind() == Error::Kind::stopped));
}

BOOST_FIXTURE_TEST_CASE(a_stop_token_wakes_a_run_that_waits, OneThread) {
  std::stop_source stop;
  start(waits(for_ever), {.stop = stop.get_token()});
  io.poll();
  stop.request_stop();
  io.run();
  BOOST_TEST((ending.error().kind() == Error::Kind::stopped));
}

BOOST_FIXTURE_TEST_CASE(a_time_limit_wakes_a_run_that_waits, OneThread) {
  start(waits(for_ever), {.timeout = std::chrono::milliseconds(20)});
  io.run();
  BOOST_TEST((ending.error().kind() == Error::Kind::timed_out));
}

BOOST_FIXTURE_TEST_CASE(a_wait_inside_a_strict_call_is_refused, OneThread) {
  start(waits(3, Form::functional, Calls::strict));
  io.run();
  BOOST_TEST(ending.error().problem().find("would hold its thread") != std::string::npos);
}

BOOST_FIXTURE_TEST_CASE(cancellation_ends_a_run_that_computes_in_mid_loop, OneThread) {
  asio::thread_pool pool(1);
  Graph graph = new_graph([&](int i) {
    if (i == 100) asio::post(io, [&] { cancel.emit(asio::cancellation_type::terminal); });
  });
  const Value total = sum_of_taps(graph, for_ever, {.name = "loop"});
  const auto on_this_thread = [&](std::exception_ptr failure, std::vector<Tensor> results) {
    BOOST_TEST(io.get_executor().running_in_this_thread());
    ending.handler()(std::move(failure), std::move(results));
  };
  async_run(pool.get_executor(), Executor(graph, {.threads = 1}).prepare({}, {total}), {}, {},
            asio::bind_executor(io, asio::bind_cancellation_slot(cancel.slot(), on_this_thread)));
  io.run();
  BOOST_TEST((ending.error().kind() == Error::Kind::stopped));
  BOOST_TEST(ending.error().tag().at(0).iteration >= 100);
}

BOOST_AUTO_TEST_CASE(many_runs_share_a_pool_and_give_results_or_errors_through_futures) {
  asio::thread_pool pool(3);
  Graph graph = graph_waiting_by(coroutine_kernel(pool.get_executor(), hang_on_three));
  const Value x = graph.placeholder<int>("x");
  const Value y = x * sum_of_waits(graph, 3);
  const PreparedRun run = Executor(graph).prepare({x}, {y});
  std::vector<std::future<std::vector<Tensor>>> futures;
  for (int i = 0; i <= 20; ++i) {
    const Tensor feed = i < 20 ? Tensor(i) : Tensor(0.5);
    futures.push_back(async_run(pool.get_executor(), run, {feed}, {}, asio::use_future));
  }
  pool.join();
  for (int i = 0; i < 20; ++i) BOOST_TEST(futures[i].get()[0].item<int>() == 3 * i);
  BOOST_TEST(fails_with("feed 'x' with int32", [&] { futures[20].get(); }));
}

BOOST_AUTO_TEST_SUITE_END()
}  // namespace sluice::testing
