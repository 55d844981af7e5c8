#include "kernels/run_op.h"
#include "ways.h"

namespace sluice::testing {
namespace {

/// A user's type, as a loop variable.
struct Particle {
  Value position, velocity;
};

/// The values, as text with a space between them.
std::string printed(const Values& values, const std::vector<Feed>& feeds = {}) {
  std::string text;
  for (const Tensor& tensor : fetch(values, feeds))
    text += (text.empty() ? "" : " ") + to_string(tensor);
  return text;
}

Value below_three(Value i) { return i < 3; }
Value plus_one(Value i) { return i + 1; }
Value same_value(Value x) { return x; }

}  // namespace
}  // namespace sluice::testing

template <>
struct sluice::Nest<sluice::testing::Particle> {
  template <class F>
  static testing::Particle map(const testing::Particle& particle, F& f) {
    return {f(particle.position), f(particle.velocity)};
  }
};

namespace sluice::testing {

BOOST_AUTO_TEST_SUITE(builders)

BOOST_AUTO_TEST_CASE(a_loop_runs_until_its_condition_or_its_limit_says_stop) {
  in_both_forms([](Form form) {
    Graph graph = new_graph();
    const Value start = graph.placeholder<int>("start");
    const Value limit = graph.placeholder<int>("limit");
    const Value count =
        while_loop(start, below_three, plus_one, {.form = form, .maximum_iterations = limit});
    BOOST_TEST(printed({count}, {{start, -5}, {limit, 100}}) == "3");
    BOOST_TEST(printed({count}, {{start, -5}, {limit, 2}}) == "-3");
    BOOST_TEST(printed({count}, {{start, -5}, {limit, -1}}) == "-5");
    BOOST_TEST(printed({count}, {{start, 7}, {limit, 100}}) == "7");
  });
}

BOOST_AUTO_TEST_CASE(a_body_or_a_condition_may_be_just_a_captured_value) {
  in_both_forms([](Form form) {
    Graph graph = new_graph();
    const Value nine = graph.constant(9);
    const Value never = graph.constant(false);
    const Value zero = graph.constant(0);
    const auto give_nine = [&](Value /*i*/) { return nine; };
    const auto say_no = [&](Value /*i*/) { return never; };
    BOOST_TEST(printed({while_loop(zero, below_three, give_nine, {.form = form}),
                        while_loop(zero, say_no, same_value, {.form = form})}) == "9 0");
  });
}

BOOST_AUTO_TEST_CASE(a_variable_may_change_its_shape_and_the_graph_knows_what_stays) {
  in_both_forms([](Form form) {
    Graph graph = new_graph();
    const Value row = graph.constant(ints("[[1, 2]]"));
    const auto [rows, doubled] = while_loop(
        std::tuple{row, row}, [](Value all, Value /*x*/) { return sum(all) < 20; },
        [](Value all, Value x) {
          return std::tuple{concat({all, x * 2}, 0), x * 2};
        },
        {.form = form});
    BOOST_TEST(printed({rows}) == "[[1, 2], [2, 4], [4, 8]]");
    BOOST_TEST(to_string(rows.shape()) + to_string(doubled.shape()) == "[?, 2][1, 2]");
  });
}

BOOST_AUTO_TEST_CASE(variables_may_be_any_nest_of_values) {
  using Particles = std::map<std::string, Particle>;
  in_both_forms([](Form form) {
    Graph graph = new_graph();
    const Particles last = while_loop(
        Particles{{"ball", {graph.constant(10), graph.constant(0)}}},
        [](const Particles& now) { return now.at("ball").position > 0; },
        [](const Particles& now) {
          const Particle& ball = now.at("ball");
          return Particles{{"ball", {ball.position + ball.velocity, ball.velocity - 1}}};
        },
        {.form = form});
    BOOST_TEST(printed(flatten(last)) == "0 -5");
  });
}

BOOST_AUTO_TEST_CASE(only_the_branch_that_is_taken_runs) {
  in_both_forms([](Form form) {
    Graph graph = new_graph();
    const Value x = graph.placeholder<int>("x");
    const Value y = cond(
        equal(x, 0), [&] { return graph.constant(ints("[]")); }, [&] { return 12 / x; },
        {.form = form});
    BOOST_TEST(printed({y}, {{x, 0}}) == "[]");
    BOOST_TEST(printed({y}, {{x, 4}}) == "3");
  });
}

BOOST_AUTO_TEST_CASE(an_index_out_of_range_takes_the_last_case) {
  in_both_forms([](Form form) {
    Graph graph = new_graph();
    const Value k = graph.placeholder<int>("k");
    const auto y = switch_case<Value>(
        k, {[&] { return graph.constant(10); }, [&] { return k; }, [&] { return k * 100; }},
        {.form = form});
    const auto only = switch_case<Value>(k, {[&] { return -k; }}, {.form = form});
    std::string found;
    for (const int index : {-1, 0, 1, 2, 3}) found += printed({y, only}, {{k, index}}) + "; ";
    BOOST_TEST(found == "-100 1; 10 0; 1 -1; 200 -2; 300 -3; ");
  });
}

BOOST_AUTO_TEST_CASE(a_scan_carries_its_state_and_stacks_its_results) {
  in_both_forms([](Form form) {
    Graph graph = new_graph();
    const Value xs = graph.placeholder<int>("xs", {-1, 2});
    const auto step = [](Value total, Value x) { return std::pair(total + x, total); };
    const auto [total, before] = scan(graph.constant(ints("[0, 0]")), xs, step, {.form = form});
    BOOST_TEST(printed({total, before}, {{xs, ints("[[1, 2], [3, 4], [5, 6]]")}}) ==
               "[9, 12] [[0, 0], [1, 2], [4, 6]]");
    const Tensor none = Tensor::zeros(DType::int32, {0, 2});
    BOOST_TEST(printed({total, shape_of(before)}, {{xs, none}}) == "[0, 0] [0, 2]");
  });
}

BOOST_AUTO_TEST_CASE(a_map_takes_several_sequences_if_they_are_equally_long) {
  in_both_forms([](Form form) {
    Graph graph = new_graph();
    const Value xs = graph.placeholder<int>("xs");
    const Value ys = graph.placeholder<int>("ys");
    const Value products =
        map(std::tuple{xs, ys}, [](Value x, Value y) { return x * y; }, {.form = form});
    BOOST_TEST(printed({products}, {{xs, ints("[1, 2]")}, {ys, ints("[3, 4]")}}) == "[3, 8]");
    BOOST_TEST(printed({products}, {{xs, ints("[]")}, {ys, ints("[]")}}) == "[]");
    BOOST_TEST(fails_with("differ in length", [&] {
      fetch({products}, {{xs, ints("[1, 2]")}, {ys, ints("[3, 4, 5]")}});
    }));
  });
}

BOOST_AUTO_TEST_CASE(edges_order_the_writes_before_in_and_after_a_loop) {
  in_every_form_and_way([](Form form, const ExecutorOptions& way) {
    Graph graph = new_graph();
    const Variable digits(graph, "digits", 9);
    const auto append = [&](Value i) {
      const Value so_far = digits.read({i, digits.initializer()});
      const auto write = [&] { return after({digits.assign(so_far * 10 + i)}, i); };
      return cond(not_equal(i, 1), write, [&] { return i; }, {.form = form}) + 1;
    };
    const Value count = while_loop(graph.constant(0), below_three, append, {.form = form});
    BOOST_TEST(same(fetch({digits.read({count})}, {}, way)[0], 902));
  });
}

BOOST_AUTO_TEST_CASE(loops_of_one_name_get_frames_of_their_own) {
  in_both_forms([](Form form) {
    Graph graph = new_graph();
    const Value first = while_loop(graph.constant(0), below_three, plus_one, {"count", form});
    const Value second = while_loop(first - 10, below_three, plus_one, {"count", form});
    BOOST_TEST(printed({first, second}) == "3 3");
    BOOST_TEST(second.name().starts_with("count_1"));
  });
}

BOOST_AUTO_TEST_CASE(a_mistake_is_refused_as_it_is_built_and_leaves_the_graph_usable) {
  in_both_forms([](Form form) {
    Graph graph = new_graph();
    const Value zero = graph.constant(0);
    const Value yes = graph.constant(true);
    const auto as_float = [](Value i) { return cast(i, DType::float32); };
    const auto values = [&](int count) { return [=] { return Values(count, zero); }; };
    Value leaked;
    const auto leak = [&](Value i) { return leaked = i + 1; };
    const std::vector<std::pair<const char*, std::function<void()>>> mistakes = {
        {"the condition of 'while' must be a scalar of type bool",
         [&] { while_loop(zero, same_value, plus_one, {.form = form}); }},
        {"result 0 of the body of 'while' is float32, but the loop starts with int32",
         [&] { while_loop(zero, below_three, as_float, {.form = form}); }},
        {"parallel_iterations 0",
         [&] {
           while_loop(zero, below_three, plus_one, {"w", form, 0});
         }},
        {"maximum_iterations must be a scalar of type int32",
         [&] {
           while_loop(zero, below_three, plus_one, {"w", form, 1, yes});
         }},
        {"empty name",
         [&] {
           while_loop(zero, below_three, plus_one, {"", form});
         }},
        {"used outside the graph, loop body or branch",
         [&] {
           while_loop(zero, below_three, leak, {.form = form});
           identity(leaked);
         }},
        {"what 'cond' branches on must be a scalar of type bool",
         [&] { cond(zero, values(1), values(1), {.form = form}); }},
        {"'cond/then' has 2 results, but another branch gives 1",
         [&] { cond(yes, values(2), values(1), {.form = form}); }},
        {"has no branches", [&] { switch_case<Value>(zero, {}, {.form = form}); }},
        {"a sequence of 'map' must have at least one axis",
         [&] {
           map(zero, same_value, {"map", form});
         }},
    };
    for (const auto& [words, build] : mistakes) BOOST_TEST(fails_with(words, build));
    BOOST_TEST(printed({while_loop(zero, below_three, plus_one, {.form = form})}) == "3");
  });
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace sluice::testing
