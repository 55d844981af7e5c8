/// What kernels and containers cost the memory limit.

#include <algorithm>
#include <numeric>
#include <random>

#include "kernels/run_op.h"

namespace sluice::testing {
namespace {

constexpr std::size_t mebibyte = 1 << 20;

Value fill_of(const std::vector<int>& sizes, Value scalar) {
  return apply_op("Fill", {scalar.graph().constant(Tensor::of(sizes)), scalar});
}

Value first_row_of(Value matrix) {
  Graph& graph = matrix.graph();
  return apply_op("Slice",
                  {matrix, graph.constant(ints("[0, 0]")), graph.constant(ints("[1, -1]"))});
}

/// 40 bytes of a temporary of 400 kB, which is made anew for each `i`.
Value row_of_temporary(Value i) { return first_row_of(fill_of({10'000, 10}, i)); }

Value empty_list_of(Graph& graph, DType dtype) {
  const Value any = graph.constant(-1);
  return apply_op("EmptyTensorList", {any, any}, {{"element_dtype", dtype}});
}

/// Builds `for (i = 0; i < 50; ++i) state = step(i, state)`, one iteration at a time.
Value fifty_steps(Value start, const std::function<Value(Value, Value)>& step) {
  return std::get<1>(while_loop(
      std::tuple{start.graph().constant(0), start}, [](Value i, Value) { return i < 50; },
      [&](Value i, Value state) {
        return std::tuple{i + 1, step(i, state)};
      },
      {.parallel_iterations = 1}));
}

std::size_t peak_memory_of(Value result, const std::vector<Feed>& feeds = {}) {
  const Executor executor(result.graph(), {.threads = 1});
  executor.run(feeds, {result});
  return executor.peak_memory();
}

bool passes_limit(Value result, std::size_t limit) {
  const auto run = [&] { fetch({result}, {}, {.threads = 1, .max_memory = limit}); };
  return error_from(run).kind() == Error::Kind::out_of_memory;
}

Tensor long_strings(Shape shape, char letter = 'x') {
  return Tensor::of(shape, std::vector(shape.element_count(), std::string(100'000, letter)));
}

}  // namespace

BOOST_AUTO_TEST_SUITE(memory_of_kernels)

BOOST_AUTO_TEST_CASE(a_row_kept_in_a_container_does_not_keep_its_parent) {
  Graph graph = new_graph();
  const Value fifty = graph.constant(50);
  const Value stack = apply_op("StackV2", {fifty}, {{"elem_type", DType::int32}});
  const Node& array = graph.add({"TensorArrayV3", {fifty}, {{"dtype", DType::int32}}});
  const auto push = [](Value i, Value list) {
    return apply_op("TensorListPushBack", {list, row_of_temporary(i)});
  };
  const auto set = [](Value i, Value list) {
    return apply_op("TensorListSetItem", {list, i, row_of_temporary(i)},
                    {{"resize_if_index_out_of_bounds", true}});
  };
  const auto scatter = [](Value i, Value list) {
    return apply_op("TensorListScatterIntoExistingList",
                    {list, row_of_temporary(i), reshape(i, {1})});
  };
  const auto wrap = [](Value i, Value inner) {
    return apply_op("OptionalFromValue", {inner, row_of_temporary(i)});
  };
  const auto write = [&](Value i, Value flow) {
    return apply_op("TensorArrayWriteV3", {array.output(0), i, row_of_temporary(i), flow});
  };
  const auto push_on_stack = [&](Value i, Value count) {
    return after({apply_op("StackPushV2", {stack, row_of_temporary(i)})}, count);
  };
  const Value list = empty_list_of(graph, DType::int32);
  for (const Value kept :
       {fifty_steps(list, push), fifty_steps(list, set), fifty_steps(list, scatter),
        fifty_steps(list, wrap), fifty_steps(array.output(1), write),
        fifty_steps(fifty, push_on_stack)}) {
    BOOST_TEST(peak_memory_of(kept) < mebibyte, kept.name());
  }
}

BOOST_AUTO_TEST_CASE(what_the_ops_on_text_make_counts) {
  Graph graph = new_graph();
  const Value text = graph.placeholder("text", DType::string);
  const auto word = [&](const char* letters) {
    return graph.constant(Tensor::of<std::string>({}, {letters}));
  };
  const Value examples = graph.constant(parse_examples(R"([{}, {}, {}, {}])"));
  const Value none = graph.constant(Tensor::zeros(DType::string, {0}));
  const Attrs padded = {{"Nsparse", 0},
                        {"sparse_types", std::vector<DType>()},
                        {"dense_shapes", std::vector<PartialShape>{{3}}}};
  for (const Value result :
       {apply_op("StringJoin", {text, text, text, text}),
        apply_op("RegexReplace", {text, word("x"), word("xxxx")}),
        graph.add({"StringSplitV2", {text, word("x")}}).output(1),
        graph.add({"UnicodeDecode", {text}, {{"input_encoding", "UTF-8"}}}).output(1),
        apply_op("ParseExample", {examples, none, word("key"), text}, padded)}) {
    const auto run = [&] {
      fetch({result}, {{text, long_strings({3})}}, {.threads = 1, .max_memory = mebibyte});
    };
    BOOST_TEST((error_from(run).kind() == Error::Kind::out_of_memory), result.name());
  }
}

BOOST_AUTO_TEST_CASE(a_row_that_is_fetched_or_assigned_does_not_keep_its_parent) {
  Graph graph = new_graph();
  const Value i = graph.placeholder<int>("i");
  const Value row = row_of_temporary(i);
  const Value variable = graph.add({"VarHandleOp", {}, {{"dtype", DType::int32}}}).output();
  const Node& assign = graph.add({"AssignVariableOp", {variable, row}});
  const Executor executor(graph, {.threads = 1});
  std::vector<State> states(10);
  std::vector<Tensor> rows;
  rows.reserve(states.size());
  for (State& state : states) {
    rows.push_back(executor.run({{i, 7}}, {row}, {assign}, {.state = &state})[0]);
  }
  BOOST_TEST(executor.peak_memory() < mebibyte);
  BOOST_TEST(same(rows[0], Tensor::of({1, 10}, std::vector(10, 7))));
}

BOOST_AUTO_TEST_CASE(rows_of_feeds_and_constants_are_not_copied) {
  Graph graph = new_graph();
  const Value made = fill_of({100, 100}, graph.constant(1));
  const Tensor matrix = fetch({made})[0];  // Another executor's budget counts it.
  const Value fed = graph.placeholder<int>("fed");
  for (const Value source : {fed, graph.constant(matrix)}) {
    BOOST_TEST(fetch({first_row_of(source)}, {{fed, matrix}})[0].data() == matrix.data());
  }
}

BOOST_AUTO_TEST_CASE(ops_that_keep_all_the_rows_copy_none) {
  Graph graph = new_graph();
  const Value matrix = fill_of({4, 250'000}, graph.constant(1));
  const Value any = graph.constant(-1);
  const Value indices = graph.constant(ints("[3, 2, 1, 0]"));
  const Value lengths = graph.constant(longs("[1, 1, 1, 1]"));
  const Node& array = graph.add({"TensorArrayV3", {graph.constant(4)}, {{"dtype", DType::int32}}});
  for (const Value kept :
       {apply_op("TensorListFromTensor", {matrix, any}),
        apply_op("TensorListScatter", {matrix, indices, any}),
        apply_op("TensorListSplit", {matrix, any, lengths}),
        apply_op("TensorArrayScatterV3", {array.output(0), indices, matrix, array.output(1)}),
        apply_op("TensorArraySplitV3", {array.output(0), matrix, lengths, array.output(1)})}) {
    BOOST_TEST(peak_memory_of(kept) < 4 * mebibyte, kept.name());
  }
}

BOOST_AUTO_TEST_CASE(a_row_stays_a_view_if_the_limit_leaves_no_room_for_a_copy) {
  Graph graph = new_graph();
  const Value row = first_row_of(fill_of({4, 250'000}, graph.constant(1)));
  BOOST_TEST(fetch({row}, {}, {.threads = 1, .max_memory = 4 * mebibyte})[0].size() == 250'000);
}

BOOST_AUTO_TEST_CASE(the_text_of_strings_counts_towards_the_limit) {
  Graph graph = new_graph();
  const Value text = graph.constant(long_strings({}));
  const Value one = graph.constant(long_strings({1}));
  const Value zeros = graph.constant(Tensor::zeros(DType::int32, {20}));
  const Value falses = graph.constant(Tensor::zeros(DType::boolean, {20}));
  for (const Value copies :
       {fill_of({20}, text), gather(one, zeros), where(falses, text, text),
        concat(std::vector(20, one), 0), apply_op("Tile", {one, graph.constant(ints("[20]"))})}) {
    BOOST_TEST(passes_limit(copies, mebibyte), copies.name());
    BOOST_TEST(identical(fetch({copies}, {}, {.max_memory = 3 * mebibyte})[0], long_strings({20})));
  }
}

BOOST_AUTO_TEST_CASE(text_that_is_overwritten_is_refunded) {
  Graph graph = new_graph();
  const Value text = graph.constant(long_strings({1}));
  const Value place = graph.constant(ints("[[0]]"));
  const Value last = fifty_steps(text, [&](Value /*i*/, Value strings) {
    return apply_op("TensorScatterUpdate", {strings, place, text});
  });
  BOOST_TEST(peak_memory_of(last) < mebibyte / 2);
}

BOOST_AUTO_TEST_CASE(a_scatter_of_too_much_text_leaves_the_variable_as_it_was) {
  Graph graph = new_graph();
  const Value variable =
      graph.add({"VarHandleOp", {}, {{"dtype", DType::string}, {"shared_name", "v"}}}).output();
  const Node& scatter =
      graph.add({"ResourceScatterUpdate",
                 {variable, graph.constant(ints("[0, 1, 2]")), graph.constant(long_strings({3}))}});
  const Executor executor(graph, {.max_memory = 250'000});
  executor.state().set("v", Tensor::zeros(DType::string, {3}));
  BOOST_TEST(fails_with("memory limit", [&] { executor.run({}, {}, {scatter}); }));
  BOOST_TEST(identical(executor.state().get("v"), Tensor::zeros(DType::string, {3})));
}

BOOST_AUTO_TEST_CASE(the_tables_of_searches_count_towards_the_limit) {
  std::vector<std::int64_t> numbers(20'000);
  std::iota(numbers.begin(), numbers.end(), 0);
  Graph graph = new_graph();
  const Value many = graph.constant(Tensor::of(numbers));
  // Unique's results need 400 kB, and ListDiff has none.
  BOOST_TEST(passes_limit(graph.add({"Unique", {many}}).output(0), 600'000));
  BOOST_TEST(passes_limit(graph.add({"ListDiff", {many, many}}).output(0), 100'000));
}

BOOST_AUTO_TEST_CASE(top_k_needs_memory_only_for_k_and_keeps_ties_in_order) {
  std::mt19937 random(1);
  std::vector<int> numbers(20'000);
  for (int i = 0; i < std::ssize(numbers); ++i)
    numbers[i] = i / 50 + static_cast<int>(random() % 9);
  std::vector<int> order(numbers.size());
  std::iota(order.begin(), order.end(), 0);
  std::stable_sort(order.begin(), order.end(),
                   [&](int a, int b) { return numbers[a] > numbers[b]; });
  for (const int k : {1, 7, 500, 10'000, 20'000}) {
    Graph graph = new_graph();
    const Node& top =
        graph.add({"TopKV2", {graph.constant(Tensor::of(numbers)), graph.constant(k)}});
    const Tensor found =
        fetch({top.output(1)}, {}, {.max_memory = 2000 + 50 * static_cast<std::size_t>(k)})[0];
    BOOST_TEST(same(found, Tensor::of(std::vector(order.begin(), order.begin() + k))));
  }
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace sluice::testing
