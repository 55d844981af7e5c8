/// What each pass does, as the printed IR shows it.

#include <sluice/gradients.h>

#include "executor/probes.h"

namespace sluice::testing {
namespace {

enum class Stage : std::uint8_t { optimised, lowered };

/// The IR of the last loop of a run.
class PrintedLoop {
 public:
  PrintedLoop(Value fetch, std::vector<Optimization> without = {}, Stage stage = Stage::optimised) {
    // These vectors are the same on every processor.
    without.push_back(Optimization::machine_code);
    const PreparedRun run =
        Executor(fetch.graph(), in_machine_code(std::move(without))).prepare({}, {fetch});
    run({});
    text_ = run.compiled_code();
    if (stage == Stage::optimised) text_.erase(text_.rfind(", lowered\n"));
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
    BOOST_TEST(PrintedLoop(last).count("int32 = if ") == 0);
    BOOST_TEST(PrintedLoop(last, {Optimization::if_conversion}).count("int32 = if ") > 0);
  });
}

BOOST_AUTO_TEST_CASE(a_branch_that_is_slow_to_decide_its_own_next_input_stays_a_jump) {
  Graph graph = new_graph();
  const Value last = repeat(9, graph.constant(0.5F), [](Value /*i*/, Value now) {
    return cond(
        exp(tanh(now)) < 2, [&] { return now + 1; }, [&] { return now - 1; });
  });
  BOOST_TEST(PrintedLoop(last).count("float32 = if ") == 1);
}

BOOST_AUTO_TEST_CASE(an_index_that_a_counter_keeps_in_range_is_not_checked) {
  Graph graph = new_graph();
  const Value xs = unknown_floats(graph, {100});
  const auto sum_up_to = [&](int trips) {
    return repeat(trips, floats(graph, {}), [&](Value i, Value now) {
      return cond(
          i < 99, [&] { return now + sqrt(gather(xs, i + 1)); }, [&] { return now; });
    });
  };
  BOOST_TEST(PrintedLoop(sum_up_to(99)).count("unless ") == 0);
  BOOST_TEST(PrintedLoop(sum_up_to(99), {Optimization::ranges}).count("unless ") == 1);
  BOOST_TEST(PrintedLoop(sum_up_to(100)).count("unless ") == 1);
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

BOOST_AUTO_TEST_CASE(distances_between_points_need_no_array_of_differences) {
  Graph graph = new_graph();
  const Value last = repeat(3, floats(graph, {20, 3}), [](Value /*i*/, Value now) {
    const Value apart = reshape(now, std::vector{20, 1, 3}) - now;
    return matmul(sum(apart * apart, {2}), now);
  });
  BOOST_TEST(PrintedLoop(last).count("[20, 20, 3]") == 0);
  BOOST_TEST(PrintedLoop(last, {Optimization::fusion}).count("[20, 20, 3] = nest") > 0);
}

BOOST_AUTO_TEST_CASE(variables_that_share_their_work_are_updated_in_one_nest) {
  Graph graph = new_graph();
  const auto [i, x, y] = while_loop(
      std::tuple{graph.constant(0), floats(graph, {100}), floats(graph, {100})},
      [](Value trip, Value /*a*/, Value /*b*/) { return trip < 9; },
      [](Value trip, Value a, Value b) {
        const Value both = a * b;
        return std::tuple{trip + 1, a + both, b - both};
      });
  BOOST_TEST(PrintedLoop(x + y).count("= nest ") == 1);
  BOOST_TEST(PrintedLoop(x + y, {Optimization::merging}).count("= nest ") == 3);
}

BOOST_AUTO_TEST_CASE(a_temporary_with_a_short_last_axis_is_stored_with_its_longest_last) {
  Graph graph = new_graph();
  const Value last = repeat(3, floats(graph, {100, 5}), [](Value /*i*/, Value now) {
    const Value powers = exp(now);
    return powers / sum(powers, {0});
  });
  BOOST_TEST(PrintedLoop(last).count(" strides [1, 100] {") == 1);
  BOOST_TEST(PrintedLoop(last, {Optimization::layout}).count(" strides [1, 100] {") == 0);
}

BOOST_AUTO_TEST_CASE(an_invariant_matrix_is_packed_once_for_a_product_of_any_size) {
  for (const std::int64_t size : {32, 128}) {
    Graph graph = new_graph();
    const Value w = unknown_floats(graph, {size, size});
    const Value last = repeat(3, floats(graph, {size, size}), [&](Value /*i*/, Value now) {
      return apply_op("MatMul", {now, w}, {{"transpose_b", true}});
    });
    BOOST_TEST(PrintedLoop(last).count(" once") == 1);
    BOOST_TEST(PrintedLoop(last, {Optimization::packing}).count(" once") == 0);
  }
}

BOOST_AUTO_TEST_CASE(a_small_array_passes_from_nest_to_nest_in_a_register) {
  Graph graph = new_graph();
  const Value last = repeat(3, floats(graph, {8}), [](Value /*i*/, Value now) {
    const Value next = now + 1;
    return next / sum(next);
  });
  const auto loads = [&](std::vector<Optimization> without) {
    return PrintedLoop(last, std::move(without), Stage::lowered).count("float32x8 = load ");
  };
  BOOST_TEST(loads({}) == loads({Optimization::forwarding}) - 2);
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
