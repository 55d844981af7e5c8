#include <thread>

#include "executor/waiting.h"

namespace sluice::testing {
BOOST_AUTO_TEST_SUITE(asynchronous_ops)
namespace {

using Start = std::function<void(std::vector<Tensor>, const Completion&)>;

/// Answers each firing with its input, from a thread of its own.
class Echoes {
 public:
  Kernel kernel() {
    return asynchronous_kernel([this](std::vector<Tensor> inputs, const Completion& done) {
      const std::scoped_lock lock(mutex_);
      threads_.emplace_back([inputs = std::move(inputs), done] { done.succeed(inputs); });
    });
  }

 private:
  std::mutex mutex_;
  std::vector<std::jthread> threads_;
};

Error failure_of_waits(const Start& start, const RunOptions& options = {}) {
  Graph graph = graph_waiting_by(asynchronous_kernel(start));
  const Value total = sum_of_waits(graph, 5, {.name = "loop", .parallel_iterations = 1});
  return error_from([&] { Executor(graph).run({}, {total}, {}, options); });
}

}  // namespace

BOOST_AUTO_TEST_CASE(answers_from_other_threads_reach_nested_loops_and_branches) {
  in_every_form_and_way([](Form form, const ExecutorOptions& way) {
    Echoes echoes;
    Graph graph = graph_waiting_by(echoes.kernel());
    const auto step = [&](Value i, Value total) {
      const auto inner = [&] { return sum_of_waits(graph, 3, {.form = form}); };
      return total + cond(equal(i % 2, 0), inner, [&] { return wait_for(i); }, {.form = form});
    };
    const Value total = repeat(4, graph.constant(0), step, {.form = form});
    BOOST_TEST(Executor(graph, way).run({}, {total})[0].item<int>() == 3 + 1 + 3 + 3);
  });
}

BOOST_AUTO_TEST_CASE(one_thread_has_as_many_waits_under_way_as_parallel_iterations_allows) {
  std::vector<Completion> held;
  int answered = 0;
  // None is answered until four have started, and then the last comes first.
  Graph graph = graph_waiting_by(
      asynchronous_kernel([&](const std::vector<Tensor>& inputs, const Completion& done) {
        BOOST_TEST(inputs[0].item<int>() < answered + 4);
        held.push_back(done);
        if (held.size() < 4) return;
        for (; !held.empty(); held.pop_back()) held.back().succeed(++answered);
      }));
  const Value total = sum_of_waits(graph, 8, {.parallel_iterations = 4});
  const Executor executor(graph, {.threads = 1, .schedule = Schedule::sequential});
  const RunOptions options{.timeout = std::chrono::minutes(1)};
  BOOST_TEST(executor.run({}, {total}, {}, options)[0].item<int>() == 36);
}

BOOST_AUTO_TEST_CASE(a_failure_names_the_node_and_the_iteration) {
  const Error failure = failure_of_waits([](std::vector<Tensor> inputs, const Completion& done) {
    if (inputs[0].item<int>() < 2) return done.succeed(std::move(inputs));
    done.fail(std::make_exception_ptr(std::runtime_error("no route")));
  });
  BOOST_TEST(failure.problem() == "no route");
  BOOST_TEST(failure.node() == "loop/Wait");
  BOOST_TEST(to_string(failure.tag()) == "frame 'loop' iteration 2");
}

BOOST_AUTO_TEST_CASE(a_kernel_that_answers_wrongly_or_never_is_an_error) {
  const auto problem_of = [](const std::function<void(const Completion&)>& answer) {
    return failure_of_waits([&](const auto& /*inputs*/, const Completion& done) { answer(done); })
        .problem();
  };
  BOOST_TEST(problem_of([](const Completion&) {}).find("without an answer") != std::string::npos);
  BOOST_TEST(problem_of([](const Completion&) { throw Error("at once"); }) == "at once");
  BOOST_TEST(problem_of([](const Completion& done) { done.succeed(); }) ==
             "it has 1 outputs, but its kernel gave 0");
  BOOST_TEST(problem_of([](const Completion& done) { done.succeed(1.5); }) ==
             "output 0 should be int32, but the kernel gave float64[]");
}

BOOST_AUTO_TEST_CASE(a_run_that_is_stopped_tells_its_waits_and_ignores_late_answers) {
  std::stop_source stop;
  std::optional<Completion> kept;
  const auto start = [&](const auto& /*inputs*/, const Completion& done) {
    BOOST_TEST(!done.stop_token().stop_requested());
    kept = done;
    stop.request_stop();
  };
  BOOST_TEST((failure_of_waits(start, {.stop = stop.get_token()}).kind() == Error::Kind::stopped));
  BOOST_TEST(kept->stop_token().stop_requested());
  kept->succeed(1);
}

BOOST_AUTO_TEST_SUITE_END()
}  // namespace sluice::testing
