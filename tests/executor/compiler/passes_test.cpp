/// What each pass does, as the printed IR shows it.

#include <sluice/gradients.h>

#include "executor/probes.h"

namespace sluice::testing {
namespace {

/// The IR of the last loop of a run, after the passes and before lowering.
class PrintedLoop {
 public:
  PrintedLoop(Value fetch, std::vector<Optimization> without = {}) {
    const PreparedRun run =
        Executor(fetch.graph(), in_machine_code(std::move(without))).prepare({}, {fetch});
    run({});
    text_ = run.compiled_code();
    text_.erase(text_.rfind(", lowered\n"));
    text_.erase(0, text_.rfind("\nfunction "));
  }

  int count(std::string_view words) const {
    int found = 0;
    for (auto at = text_.find(words); at != std::string::npos; at = text_.find(words, at + 1))
      ++found;
    return found;
  }
  bool has_before_the_loop(std::string_view words) const {
    return text_.find(words) < text_.find("= loop ");
  }

 private:
  std::string text_;
};

Value floats(Graph& graph, const Shape& shape) {
  return graph.constant(Tensor::zeros(DType::float32, shape));
}

/// Zeros that the compiler cannot take for a constant.
Value unknown_floats(Graph& graph, const Shape& shape) {
  return floats(graph, shape) + cast(tap(graph.constant(0)), DType::float32);
}

}  // namespace

BOOST_AUTO_TEST_SUITE(printed_ir)

BOOST_AUTO_TEST_CASE(a_small_branch_becomes_a_select) {
  in_both_forms([](Form form) {
    Graph graph = new_graph();
    const auto step = [&](Value i, Value now) {
      return cond(
          i < now, [&] { return now - i; }, [&] { return now * 3; }, {.form = form});
    };
    const Value last = repeat(9, graph.constant(5), step, {.form = form});
    BOOST_TEST(PrintedLoop(last).count("= if ") == 0);
    BOOST_TEST(PrintedLoop(last, {Optimization::if_conversion}).count("= if ") > 0);
  });
}

BOOST_AUTO_TEST_CASE(equal_expressions_are_computed_once) {
  Graph graph = new_graph();
  const Value last =
      repeat(9, graph.constant(0.5), [](Value /*i*/, Value now) { return sqrt(now) + sqrt(now); });
  BOOST_TEST(PrintedLoop(last).count("= sqrt ") == 1);
  BOOST_TEST(PrintedLoop(last, {Optimization::sharing}).count("= sqrt ") == 2);
}

BOOST_AUTO_TEST_CASE(invariant_scalar_work_moves_before_the_loop) {
  Graph graph = new_graph();
  const Value x = unknown_floats(graph, {});
  const Value last = repeat(9, x, [&](Value /*i*/, Value now) { return now + sqrt(x); });
  BOOST_TEST(PrintedLoop(last).has_before_the_loop("= sqrt "));
  BOOST_TEST(!PrintedLoop(last, {Optimization::hoisting}).has_before_the_loop("= sqrt "));
}

BOOST_AUTO_TEST_CASE(a_chain_of_elementwise_ops_is_one_loop_nest) {
  Graph graph = new_graph();
  const Value last = repeat(9, floats(graph, {100}),
                            [](Value /*i*/, Value now) { return sqrt(now * now + 1) - now; });
  BOOST_TEST(PrintedLoop(last).count("= nest ") == 1);
  BOOST_TEST(PrintedLoop(last, {Optimization::fusion}).count("= nest ") >= 4);
}

BOOST_AUTO_TEST_CASE(a_large_product_is_added_to_its_sum_in_place) {
  Graph graph = new_graph();
  const Value w = unknown_floats(graph, {128, 128});
  const Value last = repeat(3, floats(graph, {128, 128}), [&](Value i, Value now) {
    return now + matmul(w + cast(i, DType::float32), w);
  });
  BOOST_TEST(PrintedLoop(last).count(" adding") == 1);
  BOOST_TEST(PrintedLoop(last, {Optimization::accumulation}).count(" adding") == 0);
}

BOOST_AUTO_TEST_CASE(the_gradient_of_an_element_is_one_update_in_place) {
  in_both_forms([](Form form) {
    Graph graph = new_graph();
    const Value xs = unknown_floats(graph, {10'000});
    const Value total =
        repeat(1000, floats(graph, {}),
               [&](Value i, Value now) { return sin(now + gather(xs, i)); }, {.form = form});
    const PrintedLoop backward(gradients({total}, {xs})[0]);
    BOOST_TEST(backward.count("= update ") == 1);
    BOOST_TEST(backward.count("= nest ") == 0);
    BOOST_TEST(backward.count("= call ") == 0);
  });
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace sluice::testing
