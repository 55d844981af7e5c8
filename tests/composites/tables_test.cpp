/// Gradients that stay IndexedSlices.

#include "gradients/support.h"

namespace sluice::testing {
namespace {

/// A function of a table of four rows, and how many rows its gradient should hold.
struct Lookups {
  const char* name;
  int row_count;
  std::function<Value(Value, Form)> build;
};

Value look_up(Value table, const Operand& index) { return sum(sin(gather(table, index))); }

/// Folds term(i) into a total, not linearly, for each i below `trips`.
Value fold(Value beside, const Operand& trips, const std::function<Value(Value)>& term, Form form) {
  return repeat(
      trips, beside.graph().constant(0.5),
      [&](Value i, Value total) { return sin(total) * term(i) + total; }, form);
}

Value either(Value i, const std::function<Value()>& if_even, const std::function<Value()>& if_odd,
             Form form) {
  return cond(equal(i % 2, 0), if_even, if_odd, {.form = form});
}

/// A loop in which the table is a variable, whose next value `step` gives.
Value carrying(Value table, const std::function<Value(Value, Value)>& step, Form form) {
  const auto body = [&](Value i, const std::pair<Value, Value>& now) {
    return std::pair(step(i, now.first), sin(now.second) + look_up(now.first, i));
  };
  const auto [last, total] = repeat(3, std::pair(table, table.graph().constant(0.5)), body, form);
  return total * look_up(last, 3);
}

Form other_than(Form form) { return form == Form::v1 ? Form::functional : Form::v1; }

std::vector<Lookups> cases_of_fixed_tables() {
  return {
      {"indices of any rank", 5,
       [](Value t, Form) { return look_up(t, ints("[[3, 0], [3, 1]]")) * look_up(t, 2); }},
      {"no use", 0, [](Value t, Form) { return t.graph().constant(1.0); }},
      {"no trips", 0,
       [](Value t, Form form) {
         return fold(
             t, 0, [&](Value i) { return look_up(t, i); }, form);
       }},
      {"a branch in a loop", 3,
       [](Value t, Form form) {
         const auto term = [&](Value i) {
           return either(
               i, [&] { return look_up(t, i % 4); }, [&] { return t.graph().constant(0.3); }, form);
         };
         return fold(t, 5, term, form);
       }},
      {"nested loops of both forms", 6,
       [](Value t, Form form) {
         const auto inner = [&](Value i) {
           return fold(
               t, i, [&](Value j) { return look_up(t, j); }, other_than(form));
         };
         return fold(t, 4, inner, form);
       }},
      {"a call and a case", 3,
       [](Value t, Form form) {
         const std::vector<std::function<Value()>> sides = {
             [&] { return look_up(t, 3); },
             [&] { return call(t.graph(), [&] { return look_up(t, 1); }); }};
         return fold(
             t, 3, [&](Value i) { return switch_case(i, sides, {.form = form}); }, form);
       }},
      {"a loop variable", 4,
       [](Value t, Form form) {
         return carrying(
             t, [](Value, Value now) { return identity(now); }, form);
       }},
      {"a branch's result", 1,
       [](Value t, Form form) {
         const auto term = [&](Value i) {
           return look_up(either(
                              i, [&] { return t; }, [&] { return ones_like(t); }, form),
                          i);
         };
         return fold(t, 2, term, form);
       }},
      {"a loop variable that is replaced", 4,
       [](Value t, Form form) {
         return carrying(
             t, [&](Value, Value) { return t; }, form);
       }},
  };
}

std::vector<Lookups> cases_of_other_uses() {
  return {
      {"a dense use as well", 5, [](Value t, Form) { return sum(t * t) * look_up(t, 1); }},
      {"another axis", 4, [](Value t, Form) { return sum(sin(gather(t, 1, 1))); }},
      {"a table that changes", 5,
       [](Value t, Form form) {
         return carrying(
             t, [](Value, Value now) { return sin(now); }, form);
       }},
      {"a scalar in the table's place", 4,
       [](Value t, Form form) {
         const auto term = [&](Value i) {
           return sum(sin(either(
               i, [&] { return t; }, [&] { return t.graph().constant(1.0); }, form)));
         };
         return fold(t, 2, term, form);
       }},
  };
}

Tensor four_rows() { return doubles("[[0.1, 0.2], [0.3, -0.4], [0.5, 0.6], [-0.7, 0.8]]"); }

void for_each_case(const std::function<void(const Lookups&, Value table, Value y)>& check) {
  for (const auto& cases : {cases_of_fixed_tables(), cases_of_other_uses()}) {
    for (const Lookups& lookups : cases) {
      BOOST_TEST_CONTEXT(lookups.name) {
        in_both_forms([&](Form form) {
          Graph graph = new_graph();
          const Value table = graph.placeholder<double>("table");
          check(lookups, table, lookups.build(table, form));
        });
      }
    }
  }
}

BOOST_AUTO_TEST_SUITE(tables)

BOOST_AUTO_TEST_CASE(a_sparse_gradient_is_the_dense_one_in_just_the_rows_that_were_read) {
  for_each_case([](const Lookups& lookups, Value table, Value y) {
    const IndexedSlices rows = sparse_gradient(y, table);
    const Values wanted = {rows.indices(), rows.to_dense(), gradient(y, table)};
    for (const ExecutorOptions& way :
         {ExecutorOptions{1}, ExecutorOptions{2, Schedule::dataflow, Calls::strict}}) {
      const auto found = fetch(wanted, {{table, four_rows()}}, way);
      BOOST_TEST(found[0].size() == lookups.row_count);
      BOOST_TEST(close(found[1], found[2], 1e-12));
    }
  });
}

BOOST_AUTO_TEST_CASE(a_sparse_gradient_can_be_differentiated_again) {
  for_each_case([](const Lookups& /*lookups*/, Value table, Value y) {
    const GradientCheck check =
        check_gradient(sparse_gradient(y, table), table, {{table, four_rows()}});
    BOOST_TEST(static_cast<bool>(check), check);
  });
}

BOOST_AUTO_TEST_CASE(one_sweep_gives_sparse_and_dense_gradients) {
  in_both_forms([](Form form) {
    Graph graph = new_graph();
    const Value w = graph.constant(four_rows());
    const Value first = repeat(
        2, w, [](Value /*i*/, Value now) { return sin(now); }, form);
    const Value second = first * w;
    const Value y = fold(
        w, 2, [&](Value i) { return look_up(first, i) * look_up(second, i + 1); }, form);
    const GradientOptions options = {.seeds = {graph.constant(3.0)}};
    const auto [sparse, dense] =
        sparse_gradients({y}, {first, second}, {w, second, graph.constant(1.0)}, options);
    const Gradients expected = gradients({y}, {first, second, w, second}, options);
    const Values found = {sparse[0].to_dense(), sparse[1].to_dense(), dense[0], dense[1]};
    for (std::size_t i = 0; i < found.size(); ++i)
      BOOST_TEST(close(fetch({found[i]})[0], fetch({expected[i]})[0], 1e-12));
    BOOST_TEST(!dense[2]);
  });
}

BOOST_AUTO_TEST_CASE(a_variable_is_updated_without_room_for_a_dense_gradient) {
  in_both_forms([](Form form) {
    Graph graph = new_graph();
    const Variable table(graph, "table", Tensor::zeros(DType::float64, {100'000}));
    const Value snapshot = table.read();
    const auto add_rows = [&](Value i, Value total) {
      return total + gather(table, i) + 10 * gather(table.read(), i + 1) +
             100 * gather(snapshot, 0);
    };
    const Value y = repeat(2, graph.constant(0.0), add_rows, form);
    const IndexedSlices rows = sparse_gradient(y, table.handle());
    const Node& update = scatter_sub(table, rows);
    const Value start = gather(table, ints("[0, 1, 2, 3]"), {update});

    const Executor executor(graph, {.threads = 1, .max_memory = 100'000});
    executor.state().set("table", Tensor::zeros(DType::float64, {100'000}));
    BOOST_TEST(same(executor.run({}, {start})[0], doubles("[-201, -11, -10, 0]")));
  });
}

BOOST_AUTO_TEST_CASE(an_optimiser_can_take_sparse_steps_inside_a_loop) {
  in_both_forms([](Form form) {
    Graph graph = new_graph();
    const Variable table(graph, "table", doubles("[1, 2, 3]"));
    const auto step = [&](Value i, Value former) {
      const Value y = square(gather(table, i % 2, {former}));
      return after({scatter_add(table, sparse_gradient(y, table.handle()))}, y);
    };
    const Value last = repeat(3, graph.constant(0.0), step, form);
    const Value result = table.read({last});
    const Executor executor(graph);
    executor.run({}, {}, {table.initializer()});
    BOOST_TEST(same(executor.run({}, {result})[0], doubles("[9, 6, 3]")));
  });
}

BOOST_AUTO_TEST_CASE(what_has_no_rows_of_floats_is_no_table) {
  Graph graph = new_graph();
  const Value y = graph.constant(1.0);
  for (const Value table : {y, graph.constant(ints("[1]"))}) {
    BOOST_TEST(fails_with("a table must be a float tensor", [&] { sparse_gradient(y, table); }));
  }
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace
}  // namespace sluice::testing
