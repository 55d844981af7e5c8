#include <atomic>
#include <cstdlib>
#include <new>

#include "executor/probes.h"

namespace {
std::atomic<std::int64_t> allocation_count = 0;
}

void* operator new(std::size_t size) {
  ++allocation_count;
  if (void* block = std::malloc(size)) return block;
  throw std::bad_alloc();
}
void operator delete(void* block) noexcept { std::free(block); }
void operator delete(void* block, std::size_t /*size*/) noexcept { std::free(block); }

namespace sluice::testing {

BOOST_AUTO_TEST_CASE(a_steady_nest_of_loops_and_branches_allocates_nothing_in_dataflow) {
  Graph graph = new_graph();
  const Value trips = graph.placeholder<int>("trips", Shape{});
  const auto inner = [](Value i, Value total) {
    return cond(
        equal(i % 2, 0), [&] { return total + i; }, [&] { return total - 1; });
  };
  const Value total = repeat(trips, graph.constant(0),
                             [&](Value /*i*/, Value so_far) { return repeat(20, so_far, inner); });
  for (const int threads : {1, 2}) {
    const PreparedRun run =
        Executor(graph, {threads, Schedule::dataflow}).prepare({trips}, {total});
    const auto allocations_in = [&](int count) {
      const std::int64_t before = allocation_count;
      run({count});
      return allocation_count - before;
    };
    allocations_in(1);
    const std::int64_t to_warm_up = allocations_in(200);
    BOOST_TEST(to_warm_up > 0);
    BOOST_TEST(allocations_in(2000) == to_warm_up);
  }
}

namespace {

/// An LSTM whose state is in variables. Each call takes a block of samples, through a loop if
/// `form` says so, and otherwise just one.
Graph streaming_lstm(std::optional<Form> form) {
  constexpr int width = 32;
  Graph graph = new_graph();
  const auto weights = [&](const char* name, const Shape& shape) {
    return Variable(graph, name, Tensor::of(shape, std::vector(shape.element_count(), 0.01F)));
  };
  const std::array variables = {weights("kernel", {2 * width, 4 * width}), weights("bias", {4 * width}),
                                weights("c", {1, width}), weights("h", {1, width})};
  const Value kernel = variables[0].read();
  const Value bias = variables[1].read();
  const auto step = [&](const std::pair<Value, Value>& state, Value x) {
    const Values gates = split(matmul(concat({x, state.second}, 1), kernel) + bias, 4, 1);
    const Value c = sigmoid(gates[0]) * state.first + sigmoid(gates[1]) * tanh(gates[2]);
    const Value h = sigmoid(gates[3]) * tanh(c);
    return std::pair(std::pair(c, h), h);
  };
  const Value block = graph.placeholder<float>("block", {-1, 1, width});
  const std::pair before(variables[2].read(), variables[3].read());
  const auto [state, out] = form ? scan(before, block, step, {.form = *form}) : step(before, squeeze(block, 0));
  identity(after({variables[2].assign(state.first), variables[3].assign(state.second)}, out), "out");
  group({variables[0].initializer(), variables[1].initializer(), variables[2].initializer(), variables[3].initializer()}, "init");
  return graph;
}

}  // namespace

BOOST_AUTO_TEST_CASE(a_warm_call_of_a_streaming_lstm_allocates_nothing) {
  for (const std::optional<Form> form : {std::optional<Form>(), {Form::v1}, {Form::functional}}) {
    // Frames are compiled at once, since when they would prove hot depends on the clock.
    const Executor executor(streaming_lstm(form), {.threads = 1, .without = {Optimization::tiering}});
    executor.run({}, {}, {"init"});
    const PreparedRun run = executor.prepare({"block"}, {"out"});
    const std::int64_t samples = form ? 8 : 1;
    const std::vector<float> in(samples * 32, 0.5F);
    std::vector<float> out(in.size());
    for (const bool all_or_nothing : {false, true}) {
      const RunOptions options{.timeout = std::chrono::minutes(1), .all_or_nothing = all_or_nothing};
      const auto allocations_in = [&](int calls) {
        const std::int64_t before = allocation_count;
        for (int i = 0; i < calls; ++i) run.run_into({Tensor::borrow<float>({samples, 1, 32}, in)}, {out}, options);
        return allocation_count - before;
      };
      BOOST_TEST(allocations_in(20) > 0);
      BOOST_TEST(allocations_in(100) == 0);
      BOOST_TEST(out.back() > 0);
    }
  }
}

}  // namespace sluice::testing
