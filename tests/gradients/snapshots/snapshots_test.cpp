#include <sluice/sluice.h>

#include "gradients/support.h"

namespace sluice::testing {
namespace {

struct WithWave {
  /// Every trip needs its own state, and none of them forgets the start.
  Value wave(Form form, const Operand& trips) const {
    return sum(repeat(
        trips, x, [&](Value /*i*/, Value v) { return v + 1e-3 * sin(v * rate); }, form));
  }

  std::vector<Feed> feeds(int trips, std::int64_t size = 3) const {
    return {{x, Tensor::of({size}, std::vector(size, 0.5))}, {rate, 1.5}, {n, trips}};
  }

  std::size_t peak_memory(Value slope, int trips, const ExecutorOptions& way = {1}) const {
    const Executor executor(graph, way);
    executor.run(feeds(trips, 512), {slope});
    return executor.peak_memory();
  }

  /// Holds if snapshots change no bit of the gradient, for trips around each doubling.
  Verdict keeps_the_bits(Value y, int snapshots) const {
    const Values slopes = {gradient(y, rate), gradient(y, rate, {.snapshots = snapshots})};
    const Executor executor(graph, {1});
    for (const int trips : {0, 1, 2, 3, 4, 5, 6, 7, 9, 10, 11, 12, 13, 20, 21, 48, 49}) {
      const auto results = executor.run(feeds(trips), {slopes[0], slopes[1]});
      Verdict verdict = same(results[1], results[0]);
      verdict.message() << ", with " << snapshots << " snapshots of " << trips << " trips";
      if (!verdict) return verdict;
    }
    return true;
  }

  Graph graph{standard_ops()};
  Value x = graph.placeholder<double>("x", {-1});
  Value rate = graph.placeholder<double>("rate", Shape{});
  Value n = graph.placeholder<int>("n", Shape{});
};

constexpr std::size_t state_bytes = 512 * sizeof(double);

}  // namespace

BOOST_FIXTURE_TEST_SUITE(snapshots, WithWave)

BOOST_AUTO_TEST_CASE(any_count_gives_the_bits_of_the_whole_history) {
  in_both_forms([&](Form form) {
    for (const int count : {1, 2, 3, 4, 5, 100}) BOOST_TEST(keeps_the_bits(wave(form, n), count));
  });
}

BOOST_AUTO_TEST_CASE(every_way_to_run_gives_the_same_bits) {
  in_every_form_and_way([&](Form form, const ExecutorOptions& way) {
    const Value y = wave(form, n);
    const auto results = fetch({gradient(y, x, {.snapshots = 3}), gradient(y, x)}, feeds(14), way);
    BOOST_TEST(same(results[0], results[1]));
  });
}

BOOST_AUTO_TEST_CASE(memory_is_that_of_the_snapshots_and_one_stretch) {
  in_both_forms([&](Form form) {
    const Value y = wave(form, n);
    // 1,000 trips need a stride of 32.
    const Value slope = gradient(y, rate, {.snapshots = 33});
    for (const Schedule schedule : {Schedule::sequential, Schedule::dataflow})
      BOOST_TEST(peak_memory(slope, 1000, {1, schedule}) < 200 * state_bytes);
    BOOST_TEST(peak_memory(gradient(y, rate), 1000) > 1000 * state_bytes);
  });
}

BOOST_AUTO_TEST_CASE(nested_loops_with_branches_take_them) {
  in_both_forms([&](Form form) {
    const auto step = [&](Value i, Value v) {
      const auto inner = [&] {
        return repeat(
            i % 5, v, [&](Value /*j*/, Value w) { return sin(w * rate); }, form);
      };
      return cond(equal(i % 3, 0), [&] { return v * rate; }, inner, {.form = form});
    };
    BOOST_TEST(keeps_the_bits(sum(repeat(n, x, step, form)), 3));
  });
}

BOOST_AUTO_TEST_CASE(a_list_that_a_scan_fills_is_not_part_of_a_snapshot) {
  in_both_forms([&](Form form) {
    const Value times = cast(apply_op("Range", {n - n, n, graph.constant(1)}), DType::float64);
    const auto step = [&](Value v, Value time) {
      const Value next = sin(v * rate + time);
      return std::pair(next, sum(next));
    };
    const Value y = sum(square(scan(x, times, step, {.form = form}).second));
    BOOST_TEST(peak_memory(gradient(y, rate, {.snapshots = 33}), 1000) < 300 * state_bytes);
    BOOST_TEST(keeps_the_bits(y, 3));
  });
}

BOOST_AUTO_TEST_CASE(a_random_draw_is_not_made_again) {
  in_both_forms([&](Form form) {
    const auto step = [&](Value /*i*/, Value v) {
      return sin(v * rate + apply_op("RandomUniform", {shape_of(v)}, {{"dtype", DType::float64}}));
    };
    BOOST_TEST(keeps_the_bits(sum(repeat(n, x, step, form)), 3));
  });
}

BOOST_AUTO_TEST_CASE(a_write_happens_once_and_each_read_is_remembered) {
  const Variable count(graph, "count", Tensor(0.0));
  const Value total = count.read();
  in_both_forms([&](Form form) {
    const auto step = [&](Value /*i*/, Value p) {
      return p * rate * count.read({count.assign_add(1.0, {p.node()})});
    };
    const Value slope =
        gradient(repeat(n, graph.constant(1.0), step, form), rate, {.snapshots = 2});
    const Executor executor(graph);
    executor.run({}, {}, {count.initializer()});
    BOOST_TEST(close(executor.run(feeds(5), {slope})[0], 120 * 5 * std::pow(1.5, 4)));
    BOOST_TEST(same(executor.run({}, {total})[0], 5.0));
  });
}

BOOST_AUTO_TEST_CASE(second_derivatives_agree_with_finite_differences) {
  in_both_forms([&](Form form) {
    const GradientCheck check =
        check_gradient({wave(form, n)}, {x, rate}, feeds(8), {.order = 2, .snapshots = 3});
    BOOST_TEST(static_cast<bool>(check), check);
  });
}

BOOST_AUTO_TEST_CASE(one_loop_can_have_its_own_count) {
  const auto step = [&](Value v) { return sin(v * rate) + v; };
  const auto goes_on = [](Value v) { return v < 2.0; };
  const Value first = while_loop(rate, goes_on, step, {.name = "first"});
  const Value second = while_loop(first - 1, goes_on, step, {"second", Form::functional});
  gradient(second, rate, {.loop_snapshots = {{"second", 7}}});
  std::map<std::string, int> counts;
  for (const LoopMemory& memory : loop_memory(graph)) counts[memory.loop] = memory.snapshots;
  BOOST_TEST(counts.at("first") == 0);
  BOOST_TEST(counts.at("second") == 7);
  BOOST_TEST(fails_with("choose among 'first', 'second'", [&] {
    gradient(second, rate, {.loop_snapshots = {{"third", 7}}});
  }));
  BOOST_TEST(fails_with("-1 snapshots", [&] { gradient(second, rate, {.snapshots = -1}); }));
}

BOOST_AUTO_TEST_CASE(at_the_memory_limit_the_error_names_the_loop_and_suggests_them) {
  in_both_forms([&](Form form) {
    const Value y = wave(form, n);
    const ExecutorOptions tight = {.threads = 1, .max_memory = 300 * state_bytes};
    const Error failure = error_from([&] { peak_memory(gradient(y, rate), 1000, tight); });
    BOOST_TEST(failure.fix().starts_with("the loop 'while"), failure.fix());
    BOOST_TEST(failure.fix().find("snapshots") != std::string::npos);
    BOOST_CHECK_NO_THROW(peak_memory(gradient(y, rate, {.snapshots = 33}), 1000, tight));
  });
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace sluice::testing
