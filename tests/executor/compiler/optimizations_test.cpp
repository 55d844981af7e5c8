#include <cmath>
#include <random>

#include <sluice/profile.h>

#include "executor/probes.h"

namespace sluice::testing {
namespace {

const std::vector<Optimization> every_optimization = {
    Optimization::recycling,     Optimization::hoisting,    Optimization::packing,
    Optimization::accumulation,  Optimization::fusion,      Optimization::sharing,
    Optimization::if_conversion, Optimization::layout,      Optimization::machine_code,
    Optimization::merging,       Optimization::ranges,      Optimization::forwarding,
    Optimization::wide_vectors,  Optimization::strip_mining};

Tensor wave(const Shape& shape, double phase, DType dtype = DType::float32) {
  Tensor tensor = Tensor::zeros(DType::float64, shape);
  for (double& value : tensor.mutable_values<double>()) value = std::sin(phase += 1.7);
  return tensor.converted(dtype);
}

/// Holds the sequential schedule, with each optimisation left out in turn, to the bits of the
/// dataflow schedule, which has none.
void check_against_plain_path(const Graph& graph, const std::vector<Feed>& feeds,
                              const std::vector<Name>& fetches) {
  const auto expected = Executor(graph, {1, Schedule::dataflow}).run(feeds, fetches);
  std::vector<std::vector<Optimization>> choices = {
      {}, every_optimization, {Optimization::compilation}};
  for (const Optimization one : every_optimization) choices.push_back({one});
  for (const std::vector<Optimization>& without : choices) {
    const Executor executor(graph, in_machine_code(without));
    for (int run = 0; run < 2; ++run) {
      const std::vector<Tensor> found = executor.run(feeds, fetches);
      for (std::size_t i = 0; i < found.size(); ++i) BOOST_TEST(same(found[i], expected[i]));
    }
  }
}

Profile profile_of(const Graph& graph, const std::vector<Feed>& feeds, Value fetch,
                   std::vector<Optimization> without = {}) {
  Profile profile;
  Executor(graph, {.schedule = Schedule::sequential, .without = std::move(without)})
      .run(feeds, {fetch}, {}, {.profile = &profile});
  return profile;
}

/// Adds a random function of earlier values to `pool`. All of them broadcast together.
void add_random_formula(Values& pool, std::mt19937& random) {
  const Value x = pool[random() % pool.size()];
  const Value y = pool[random() % pool.size()];
  const std::array<std::function<Value()>, 9> formulas = {
      [&] { return x + y; },         [&] { return tanh(x * y); },
      [&] { return 0.5 - x; },       [&] { return sigmoid(x) / 3; },
      [&] { return maximum(x, y); }, [&] { return cast(x < y, x.dtype()); },
      [&] { return sin(x - y); },    [&] { return where(x > 0, y, -x); },
      [&] { return relu(x) - x; }};
  pool.push_back(formulas[random() % formulas.size()]());
}

}  // namespace

BOOST_AUTO_TEST_SUITE(optimizations)

BOOST_AUTO_TEST_CASE(random_formulas_keep_their_bits_whatever_is_known_of_their_shapes) {
  for (unsigned seed = 0; seed < 24; ++seed) {
    BOOST_TEST_CONTEXT("seed " << seed) {
      std::mt19937 random(seed);
      const std::int64_t rows = seed % 8 == 0 ? 300 : random() % 5;
      const std::int64_t columns = 1 + random() % 40;
      const DType dtype = seed % 3 == 0 ? DType::float64 : DType::float32;
      Graph graph = new_graph();
      Values pool;
      std::vector<Feed> feeds;
      for (const Shape& shape : {Shape{rows, columns}, Shape{rows, columns}, Shape{columns},
                                 Shape{1, columns}, Shape{rows, 1}, Shape{}}) {
        const auto known =
            seed % 2 == 0 ? PartialShape(shape) : PartialShape::of_rank(shape.rank());
        pool.push_back(graph.placeholder("x" + std::to_string(pool.size()), dtype, known));
        feeds.push_back({pool.back(), wave(shape, seed + feeds.size(), dtype)});
      }
      const Value last = repeat(3, pool[0], [&](Value /*i*/, Value now) {
        Values inner = pool;
        inner[0] = now;
        for (int i = 0; i < 25; ++i) add_random_formula(inner, random);
        return tanh(now + inner.back() - inner[15] * inner[20]);
      });
      check_against_plain_path(graph, feeds, {last});
    }
  }
}

BOOST_AUTO_TEST_CASE(products_keep_their_bits_when_packed_and_summed_in_place) {
  for (const Shape& sizes : {Shape{1, 70, 200}, Shape{9, 300, 50}, Shape{33, 17, 5},
                             Shape{40, 100, 90}, Shape{4, 8, 1}, Shape{0, 3, 2}, Shape{2, 0, 2}}) {
    for (const bool transposes : {false, true}) {
      BOOST_TEST_CONTEXT(sizes << (transposes ? " transposed" : "")) {
        Graph graph = new_graph();
        const Value x = graph.constant(wave({sizes[0], sizes[1]}, 1));
        const Shape own = transposes ? Shape{sizes[2], sizes[1]} : Shape{sizes[1], sizes[2]};
        const Value w = graph.constant(wave(own, 2));
        const Value start = graph.constant(wave({sizes[0], sizes[2]}, 3));
        const Value total = repeat(3, start, [&](Value i, Value now) {
          return now + matmul(x + cast(i, x.dtype()), w, {.transpose_b = transposes});
        });
        check_against_plain_path(graph, {}, {total, start});
      }
    }
  }
}

BOOST_AUTO_TEST_CASE(invariant_work_is_done_once_and_only_if_it_is_reached) {
  in_both_forms([](Form form) {
    Graph graph = new_graph();
    const Value trips = graph.placeholder<int>("trips", Shape{});
    const Value table = graph.constant(Tensor::of({5, 6, 7}));
    const Value at = graph.placeholder<int>("at", Shape{});
    const auto step = [&](Value i, Value now) {
      return cond(
          i > 1, [&] { return now + gather(table, at); }, [&] { return now; }, {.form = form});
    };
    const Value total = repeat(trips, graph.constant(0), step, {.form = form});

    const std::vector<Feed> feeds = {{trips, 6}, {at, 1}};
    BOOST_TEST(profile_of(graph, feeds, total, {Optimization::compilation}).ops["GatherV2"].calls ==
               1);
    BOOST_TEST(profile_of(graph, feeds, total, {Optimization::compilation, Optimization::hoisting})
                   .ops["GatherV2"]
                   .calls == 4);

    const Executor executor(graph, {.schedule = Schedule::sequential});
    BOOST_TEST(same(executor.run(feeds, {total})[0], 24));
    BOOST_TEST(same(executor.run({{trips, 6}, {at, 2}}, {total})[0], 28));
    for (const int few : {0, 2})
      BOOST_TEST(same(executor.run({{trips, few}, {at, 9}}, {total})[0], 0));
    const Error failure = error_from([&] { executor.run({{trips, 6}, {at, 9}}, {total}); });
    BOOST_TEST(failure.tag().back().iteration == 2);
  });
}

BOOST_AUTO_TEST_CASE(an_invariant_update_of_an_array_from_outside_its_loop_is_right) {
  Graph graph = new_graph();
  const Value start = graph.constant(wave({8}, 0));
  const Value last = repeat(4, start, [&](Value i, Value outer) {
    const Value filled = apply_op("Fill", {graph.constant(Tensor::of({8})), sum(outer)});
    const auto inner = [&](Value /*j*/, Value now) {
      const Value at = graph.constant(Tensor::of({2}).reshaped({1, 1}));
      return now + apply_op("TensorScatterUpdate", {filled, at, graph.constant(wave({1}, 1))});
    };
    return repeat(i % 3, outer, inner);
  });
  check_against_plain_path(graph, {}, {last});
}

BOOST_AUTO_TEST_CASE(an_index_that_proves_constant_is_still_checked_first) {
  Graph graph = new_graph();
  const Value table = graph.placeholder<float>("table", Shape{100});
  const Value far = graph.constant(std::int64_t{1} << 40);
  const Value total = repeat(3, graph.constant(0.0f), [&](Value i, Value now) {
    return now + gather(table, cond(
                                   i > 1, [&] { return far; }, [&] { return far + 0; }));
  });
  const Error failure = error_from([&] {
    Executor(graph, in_machine_code()).run({{table, wave({100}, 0)}}, {total});
  });
  BOOST_TEST(failure.tag().back().iteration == 0);
}

BOOST_AUTO_TEST_CASE(a_long_chain_and_a_deep_dilated_filter_can_be_fused) {
  Graph graph = new_graph();
  const Value x = graph.placeholder<float>("x", Shape{100});
  const auto part = [&](Value whole, int first, int count) {
    return apply_op(
        "Slice", {whole, graph.constant(Tensor::of({first})), graph.constant(Tensor::of({count}))});
  };
  Value filtered = x;
  for (int size = 99; size > 60; --size)
    filtered = part(filtered * 0.5, 0, size) + part(filtered * 0.25, 1, size);
  const Value chained = apply_op("AddN", Values(200, x));
  Value deep = x;
  for (int link = 0; link < 300; ++link) deep = deep * 0.5 + x;

  const std::vector<Feed> feeds = {{x, wave({100}, 0)}};
  const std::vector<Name> fetches = {filtered, chained, deep};
  BOOST_TEST(std::ranges::equal(Executor(graph, in_machine_code()).run(feeds, fetches),
                                Executor(graph, {1, Schedule::dataflow}).run(feeds, fetches),
                                identical));
}

BOOST_AUTO_TEST_CASE(a_stateful_op_is_never_hoisted) {
  int taps = 0;
  Graph graph = new_graph([&](int /*value*/) { ++taps; });
  const Value one = graph.constant(1);
  const Value total = repeat(5, one, [&](Value /*i*/, Value now) { return now + tap(one); });
  BOOST_TEST(same(Executor(graph, {1, Schedule::sequential}).run({}, {total})[0], 6));
  BOOST_TEST(taps == 5);
}

BOOST_AUTO_TEST_CASE(a_fused_op_is_still_blamed_by_name) {
  Graph graph = new_graph();
  const Value x = graph.placeholder<float>("x", PartialShape::of_rank(1));
  const Value y = graph.placeholder<float>("y", PartialShape::of_rank(1));
  const Value product = tanh(x) * y;
  const Value result = sin(product);
  const Executor executor(graph, {.schedule = Schedule::sequential});
  const std::vector<Feed> feeds = {{x, wave({8}, 0)}, {y, wave({9}, 0)}};
  BOOST_TEST(error_from([&] { executor.run(feeds, {result}); }).node() == product.node().name());
}

BOOST_AUTO_TEST_CASE(a_profile_shows_what_each_optimisation_did) {
  Graph graph = new_graph();
  const Value w = graph.constant(wave({128, 128}, 0));
  const Value last = repeat(5, graph.constant(wave({16, 128}, 1)), [&](Value /*i*/, Value now) {
    return matmul(tanh(now * now), w) + now;
  });

  Profile quick = profile_of(graph, {}, last, {Optimization::tiering});
  BOOST_TEST(quick.ops["(packing)"].calls == 1);
  BOOST_TEST(quick.ops["MatMul"].calls == 5);
  BOOST_TEST(quick.ops.contains("(compiled)"));
  for (const char* op : {"Mul", "Tanh", "AddV2"}) BOOST_TEST(!quick.ops.contains(op));
  BOOST_TEST(quick.frames["while"].sequential_iterations == 6);
  BOOST_TEST(quick.frames["while"].compiled_iterations == 6);
  BOOST_TEST(quick.frames["while"].dataflow_iterations == 0);

  Profile plain = profile_of(graph, {}, last, {Optimization::compilation});
  for (const char* op : {"Mul", "Tanh", "MatMul", "AddV2"}) BOOST_TEST(plain.ops[op].calls == 5);
  BOOST_TEST(!plain.ops.contains("(packing)"));
  BOOST_TEST(plain.frames["while"].compiled_iterations == 0);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace sluice::testing
