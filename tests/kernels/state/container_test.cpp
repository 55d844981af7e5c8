/// Lists, optionals, arrays and stacks. Each op is a run of its own, which is fed the container.

#include <optional>
#include <random>

#include "kernels/run_op.h"

namespace sluice::testing {
namespace {

Attrs of_floats(const char* attr = "element_dtype") { return {{attr, DType::float32}}; }

/// An op planned once, for inputs of the types that it is first called with.
class PlannedOp {
 public:
  explicit PlannedOp(std::string op, Attrs attrs = {}, std::size_t max_memory = 0)
      : op_(std::move(op)), attrs_(std::move(attrs)), max_memory_(max_memory) {}

  template <class... Inputs>
  std::vector<Tensor> outputs(Inputs&&... given) {
    std::vector<Tensor> inputs;
    (inputs.emplace_back(std::forward<Inputs>(given)), ...);
    if (!run_) plan(inputs);
    return (*run_)(std::move(inputs));
  }
  template <class... Inputs>
  Tensor operator()(Inputs&&... given) {
    return std::move(outputs(std::forward<Inputs>(given)...).at(0));
  }

 private:
  void plan(const std::vector<Tensor>& inputs) {
    Graph graph = new_graph();
    std::vector<Value> fed;
    fed.reserve(inputs.size());
    for (const Tensor& input : inputs) fed.push_back(graph.placeholder("input", input.dtype()));
    const Node& node = graph.add({op_, fed, attrs_});
    const std::vector<Value> results = node.outputs();
    run_ = Executor(graph, {.threads = 1, .max_memory = max_memory_})
               .prepare({fed.begin(), fed.end()}, {results.begin(), results.end()}, {node});
  }

  std::string op_;
  Attrs attrs_;
  std::size_t max_memory_;
  std::optional<PreparedRun> run_;
};

struct ListOps {
  PlannedOp reserve{"TensorListReserve", of_floats()};
  PlannedOp push{"TensorListPushBack"};
  PlannedOp pop{"TensorListPopBack", of_floats()};
  PlannedOp get{"TensorListGetItem", of_floats()};
  PlannedOp set{"TensorListSetItem"};
  PlannedOp resize{"TensorListResize"};
  PlannedOp stacked{"TensorListStack", of_floats()};
  PlannedOp add{"AddN"};
  PlannedOp zeros{"ZerosLike"};
  Tensor scalar = Tensor::zeros(DType::int32, {0});
};

/// A list of float scalars beside what it should hold. An unset element reads as 0.
struct ModelledList {
  Tensor list;
  std::vector<float> model;
};

void change_at_random(ListOps& ops, std::mt19937& random, ModelledList& it, ModelledList other) {
  const auto below = [&](std::size_t bound) { return static_cast<int>(random() % bound); };
  const auto value = static_cast<float>(below(9) + 1);
  const auto size = static_cast<int>(it.model.size());
  const int kind = below(16);
  if (kind < 4) {
    it.list = ops.push(std::move(it.list), value);
    it.model.push_back(value);
  } else if (kind < 7 && size > 0) {
    std::vector<Tensor> popped = ops.pop.outputs(std::move(it.list), ops.scalar);
    BOOST_TEST_REQUIRE(popped[1].item<float>() == it.model.back());
    it.list = std::move(popped[0]);
    it.model.pop_back();
  } else if (kind < 12 && size > 0) {
    const int index = below(2) == 0 ? below(size) : below(std::min(size, 40));
    BOOST_TEST_REQUIRE(ops.get(it.list, index, ops.scalar).item<float>() == it.model[index]);
    it.list = ops.set(std::move(it.list), index, value);
    it.model[index] = value;
  } else if (kind == 12) {
    // On or beside a power of 16, where the trie gains a level, or anywhere below.
    const int edge = 1 << (4 * below(4));
    it.model.resize(below(2) == 0 ? edge + below(3) - 1 : below(edge));
    it.list = ops.resize(std::move(it.list), static_cast<int>(it.model.size()));
  } else if (kind == 13) {
    it.list = ops.add(std::move(it.list), ops.resize(std::move(other.list), size));
    other.model.resize(size);
    for (int i = 0; i < size; ++i) it.model[i] += other.model[i];
  } else if (kind == 14) {
    it = std::move(other);
  } else if (below(4) == 0) {
    it = {ops.zeros(it.list), std::vector<float>(size)};
  }
}

struct ArrayOps {
  static Tensor make(int size, Attrs attrs = {}) {
    attrs.set("dtype", DType::float32);
    return run_op("TensorArrayV3", {size}, attrs);
  }

  PlannedOp write{"TensorArrayWriteV3"};
  PlannedOp read{"TensorArrayReadV3", of_floats("dtype")};
  float flow = 0;
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(lists, ListOps)

BOOST_AUTO_TEST_CASE(lists_that_share_nodes_behave_as_separate_vectors) {
  std::mt19937 random(7);
  std::vector<ModelledList> pool(4, {reserve(scalar, 0), {}});
  for (int step = 0; step < 6000; ++step) {
    ModelledList& changed = pool[random() % pool.size()];
    change_at_random(*this, random, changed, pool[random() % pool.size()]);
    if (step % 20 != 0) continue;
    for (const auto& [list, model] : pool) {
      BOOST_TEST_REQUIRE(identical(stacked(list, scalar), Tensor::of(model)), "step " << step);
    }
  }
}

BOOST_AUTO_TEST_CASE(only_the_elements_that_are_set_take_memory) {
  constexpr int length = 2000000000;
  constexpr std::size_t limit = 20000;
  PlannedOp small_set("TensorListSetItem", {}, limit);
  const Tensor list = small_set(reserve(scalar, length), length - 1, 2.0F);
  const Tensor sum =
      PlannedOp("AddN", {}, limit)(list, list, PlannedOp("ZerosLike", {}, limit)(list));
  BOOST_TEST(same(get(sum, length - 1, scalar), 4.0F));
  BOOST_TEST(same(get(sum, 5, scalar), 0.0F));
  BOOST_TEST(fails_with("memory limit", [&] {
    Tensor filled = list;
    for (int i = 0; i < 1000; ++i) filled = small_set(std::move(filled), i, 1.0F);
  }));
}

BOOST_AUTO_TEST_CASE(a_list_keeps_no_borrowed_memory) {
  std::vector<float> lent = {1, 2, 3, 4, 5};
  const Tensor borrowed = Tensor::borrow<float>({1, 5}, lent);
  const Tensor pushed = push(reserve(-1, 0), borrowed);
  const Tensor rows = PlannedOp("TensorListFromTensor")(borrowed, -1);
  lent[0] = 9;
  BOOST_TEST(same(get(pushed, 0, -1), floats("[[1, 2, 3, 4, 5]]")));
  BOOST_TEST(same(get(rows, 0, -1), floats("[1, 2, 3, 4, 5]")));
}

BOOST_AUTO_TEST_CASE(scatters_leave_gaps_that_gather_as_zeros) {
  Tensor list = PlannedOp("TensorListScatter")(floats("[[1, 2]]"), ints("[1]"), -1);
  list = PlannedOp("TensorListScatterIntoExistingList")(list, floats("[[3, 4]]"), ints("[3]"));
  BOOST_TEST(same(PlannedOp("TensorListGather", of_floats())(list, ints("[2, 3, 1]"), -1),
                  floats("[[0, 0], [3, 4], [1, 2]]")));
  BOOST_TEST(same(PlannedOp("TensorListLength")(list), 4));
}

BOOST_AUTO_TEST_CASE(concat_undoes_split_and_takes_the_lengths_of_unset_elements) {
  const Tensor list =
      resize(PlannedOp("TensorListSplit")(floats("[1, 2, 3]"), -1, longs("[1, 2]")), 3);
  const auto joined =
      PlannedOp("TensorListConcatV2", of_floats()).outputs(list, -1, longs("[1, 2, 2]"));
  BOOST_TEST(same(joined[0], floats("[1, 2, 3, 0, 0]")));
  BOOST_TEST(same(joined[1], longs("[1, 2, 2]")));
  BOOST_TEST(
      fails_with("only known as [?]", [&] { PlannedOp("TensorListConcat", of_floats())(list); }));
}

BOOST_AUTO_TEST_CASE(misuse_of_a_list_is_named) {
  const Tensor pairs = reserve(ints("[2]"), 1);
  BOOST_TEST(fails_with("index 1 is outside", [&] { get(pairs, 1, -1); }));
  BOOST_TEST(fails_with("index -1 is outside", [&] { set(pairs, -1, floats("[1, 2]")); }));
  BOOST_TEST(fails_with("does not fit", [&] { push(pairs, 1.0F); }));
  BOOST_TEST(fails_with("length must be", [&] { resize(pairs, -1); }));
  BOOST_TEST(fails_with("element shape must be", [&] { reserve(2, 1); }));
  BOOST_TEST(fails_with("expected a list", [&] { resize(run_op("OptionalNone", {}), 1); }));
  BOOST_TEST(
      fails_with("cannot be stacked", [&] { stacked(push(reserve(-1, 0), 1.0F), ints("[2]")); }));
  BOOST_TEST(fails_with("does not fit", [&] { add(pairs, push(reserve(-1, 0), 1.0F)); }));
}

BOOST_AUTO_TEST_CASE(arithmetic_reaches_into_nested_lists_and_optionals) {
  const Attrs of_variants = {{"element_dtype", DType::variant}};
  const Tensor optional = PlannedOp("OptionalFromValue")(push(reserve(scalar, 0), 3.0F), true);
  const Tensor outer =
      PlannedOp("TensorListPushBack")(run_op("EmptyTensorList", {-1, -1}, of_variants), optional);
  const Tensor sum = add(zeros(outer), add(outer, outer));
  const auto parts =
      PlannedOp("OptionalGetValue", {{"output_types", std::vector{DType::variant, DType::boolean}},
                                     {"output_shapes", std::vector<PartialShape>(2)}})
          .outputs(PlannedOp("TensorListGetItem", of_variants)(sum, 0, -1));
  BOOST_TEST(same(stacked(parts[0], -1), floats("[6]")));
  BOOST_TEST(same(parts[1], true));
}

BOOST_AUTO_TEST_CASE(a_nest_stops_at_the_limit_and_can_still_be_added) {
  const Tensor empty = run_op("EmptyTensorList", {-1, -1}, {{"element_dtype", DType::variant}});
  Tensor nest = empty;
  for (int depth = 1; depth < 1000; ++depth) nest = push(empty, nest);
  BOOST_TEST(fails_with("nested more than 1000", [&] { push(empty, add(nest, zeros(nest))); }));
}

BOOST_AUTO_TEST_CASE(readers_know_the_element_shape_that_a_list_was_made_with) {
  Graph graph = new_graph();
  const Value unknown = graph.constant(-1);
  const Value x = graph.placeholder<float>("x", {-1, 3});
  const Value empty = apply_op("EmptyTensorList", {shape_of(x), unknown}, of_floats());
  const Value list = apply_op("TensorListPushBack", {empty, x});
  BOOST_TEST(graph.add({"TensorListPopBack", {list, unknown}, of_floats()}).output(1).shape() ==
             x.shape());
  BOOST_TEST(apply_op("TensorListStack", {list, unknown}, of_floats()).shape() ==
             PartialShape({-1, -1, 3}));
}

BOOST_AUTO_TEST_SUITE_END()

BOOST_FIXTURE_TEST_SUITE(arrays_and_stacks, ArrayOps)

BOOST_AUTO_TEST_CASE(a_huge_array_costs_nothing_until_it_is_used) {
  const Tensor array = make(2000000000);
  PlannedOp small_write("TensorArrayWriteV3", {}, 10000);
  small_write(array, 3, 7.0F, flow);
  BOOST_TEST(same(read(array, 3, flow), 7.0F));
  BOOST_TEST(fails_with("memory limit", [&] { small_write(array, 1999999999, 7.0F, flow); }));
}

BOOST_AUTO_TEST_CASE(an_array_concatenates_what_was_split_into_it) {
  const Tensor array = make(0, {{"dynamic_size", true}});
  PlannedOp("TensorArraySplitV3")(array, floats("[[1], [2], [3]]"), longs("[2, 0, 1]"), flow);
  const auto joined = PlannedOp("TensorArrayConcatV3", of_floats("dtype")).outputs(array, flow);
  BOOST_TEST(same(joined[0], floats("[[1], [2], [3]]")));
  BOOST_TEST(same(joined[1], longs("[2, 0, 1]")));
  BOOST_TEST(fails_with("was cleared", [&] { read(array, 0, flow); }));
}

BOOST_AUTO_TEST_CASE(a_gradient_array_has_the_forward_shapes_and_stops_growth) {
  const Tensor array = make(0, {{"dynamic_size", true}});
  write(array, 0, floats("[1, 2]"), flow);
  PlannedOp gradient_of("TensorArrayGradWithShape", {{"source", "a"}});
  const Tensor gradient = gradient_of(array, flow, ints("[1]"));
  BOOST_TEST(fails_with("element shape [1, 2]", [&] { write(gradient, 0, 1.0F, flow); }));
  const Tensor zeros = floats("[[0, 0]]");
  BOOST_TEST(same(read(gradient, 0, flow), zeros));
  BOOST_TEST(fails_with("after it has been read", [&] { write(gradient, 0, zeros, flow); }));
  BOOST_TEST(fails_with("index 1 is outside", [&] { write(array, 1, 1.0F, flow); }));
  BOOST_TEST(fails_with("of its own", [&] { gradient_of(gradient, flow, ints("[1]")); }));
}

BOOST_AUTO_TEST_CASE(a_gradient_array_of_unlike_elements_has_the_shape_of_each) {
  const Tensor array = make(2);
  write(array, 0, floats("[1, 2]"), flow);
  write(array, 1, floats("[3]"), flow);
  const Tensor gradient = PlannedOp("TensorArrayGradV3", {{"source", "a"}})(array, flow);
  BOOST_TEST(fails_with("cannot be added", [&] { write(gradient, 0, floats("[1]"), flow); }));
  BOOST_TEST(same(read(gradient, 0, flow), floats("[0, 0]")));
  BOOST_TEST(same(read(gradient, 1, flow), floats("[0]")));
}

BOOST_AUTO_TEST_CASE(what_is_closed_cannot_be_used) {
  const Tensor array = make(1);
  PlannedOp("TensorArrayCloseV3").outputs(array);
  BOOST_TEST(fails_with("closed", [&] { write(array, 0, 1.0F, flow); }));
  const Tensor stack = run_op("StackV2", {-1}, of_floats("elem_type"));
  PlannedOp("StackCloseV2").outputs(stack);
  BOOST_TEST(fails_with("closed", [&] { PlannedOp("StackPushV2")(stack, 1.0F); }));
}

BOOST_AUTO_TEST_CASE(a_stack_holds_arrays_but_can_never_hold_itself) {
  const Attrs of_handles = {{"elem_type", DType::resource}};
  const Tensor array = make(1);
  const Tensor stack = run_op("StackV2", {-1}, of_handles);
  PlannedOp push("StackPushV2");
  push(stack, array);
  BOOST_TEST(identical(PlannedOp("StackPopV2", of_handles)(stack), array));
  BOOST_TEST(fails_with("cannot hold a handle to a stack", [&] { push(stack, stack); }));

  const Tensor of_optionals = run_op("StackV2", {-1}, {{"elem_type", DType::variant}});
  const Tensor wrapped = PlannedOp("OptionalFromValue")(of_optionals);
  BOOST_TEST(fails_with("cannot hold a handle to a stack",
                        [&] { PlannedOp("StackPushV2")(of_optionals, wrapped); }));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace sluice::testing
