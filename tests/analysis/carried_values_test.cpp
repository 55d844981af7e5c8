/// The variables that Session::freeze() leaves as variables, and the files that hold their values.

#include <sluice/control_flow.h>
#include <sluice/convert.h>
#include <sluice/executor.h>
#include <sluice/registry.h>
#include <sluice/session.h>
#include <sluice/summary.h>

#include "checks.h"
#include "graph_text.h"

namespace sluice::testing {
namespace {

Graph saved_and_loaded(const Graph& graph) {
  return decode_graph(encode_graph(graph), standard_ops());
}

Graph frozen_with_values(const Graph& graph, const std::string& keep) {
  Model model(graph);
  model.restore({{"tally", 100.5f}, {"stride", 2.0f}});
  return Session(std::move(model)).freeze({keep});
}

Graph unwritten_frozen(const std::string& listing) {
  return frozen_with_values(decode_graph(listing, standard_ops()), "y");
}

constexpr const char* ref_tally = R"(
tally = VariableV2() {dtype = float32, shape = shape[]}
stride = VariableV2() {dtype = float32, shape = shape[]}
add = AssignAdd(tally, stride)
y = Identity(add)
)";

constexpr const char* two_handles = R"(
tally = VarHandleOp() {dtype = float32, shape = shape[], shared_name = "tally"}
stride = VarHandleOp() {dtype = float32, shape = shape[], shared_name = "stride"}
)";

/// The function names the variable that it writes, and the graph names it again to read it.
const std::string tally_in_function = two_handles + std::string(R"(
add = StatefulPartitionedCall(stride) {f = @add, Tout = []}
y: float32 = ReadVariableOp(tally, ^add)
function @add(amount: resource) {
  own = VarHandleOp() {dtype = float32, shape = shape[], shared_name = "tally"}
  read: float32 = ReadVariableOp(amount)
  write = AssignAddVariableOp(own, read)
  return (^write)
}
)");

}  // namespace

BOOST_AUTO_TEST_SUITE(carried_values)

BOOST_AUTO_TEST_CASE(a_variable_that_a_loop_writes_goes_on_from_its_value_and_the_rest_freeze) {
  for (const Form form : {Form::v1, Form::functional}) {
    Graph graph(standard_ops());
    const Variable tally(graph, "tally", 0.0f);
    const Variable stride(graph, "stride", 0.0f);
    const Value trips = while_loop(
        graph.constant(0), [](Value i) { return i < 3; },
        [&](Value i) { return after({tally.assign_add(stride.read({i}))}, i + 1); },
        {.form = form});
    const Value y = identity(tally.read({trips}), "y");

    const Graph frozen = saved_and_loaded(frozen_with_values(graph, y.name()));
    BOOST_TEST(summarize(frozen).variables.size() == 1U);
    for (const Graph& converted : {frozen, to_v1(frozen), to_functional(frozen)}) {
      const Executor executor(saved_and_loaded(converted));
      BOOST_TEST(same(executor.run({}, {"y"})[0], 106.5f));
      BOOST_TEST(same(executor.run({}, {"y"})[0], 112.5f));
    }
  }
}

BOOST_AUTO_TEST_CASE(a_file_holds_each_value_once_and_is_the_same_when_written_again) {
  for (const std::string& listing : {std::string(ref_tally), tally_in_function}) {
    const Graph frozen = unwritten_frozen(listing);
    const std::string text = encode_graph(frozen, Encoding::text);
    BOOST_TEST(text.find("100.5") == text.rfind("100.5"));
    BOOST_TEST(tensorflow_initialiser(frozen) == "restore_variables");
    BOOST_TEST(text.find("name: \"restore_variables\"") != std::string::npos);

    const Graph loaded = decode_graph(text, standard_ops());
    BOOST_TEST(encode_graph(loaded, Encoding::text) == text);
    BOOST_TEST(same(Executor(loaded).run({}, {"y"})[0], 102.5f));
    const Graph listed = decode_graph(list_nodes(loaded, unabridged), standard_ops());
    BOOST_TEST(same(Executor(listed).run({}, {"y"})[0], 102.5f));
  }
}

BOOST_AUTO_TEST_CASE(the_added_node_assigns_the_values_for_a_reader_that_ignores_the_attrs) {
  for (const std::string& listing : {std::string(ref_tally), tally_in_function}) {
    Graph frozen = unwritten_frozen(listing);
    frozen.constant(0, "restore_variables");
    std::string text = encode_graph(frozen, Encoding::text);
    for (const char* key : {"_initial_value", "_sluice_initialiser"}) {
      for (std::size_t at = 0; (at = text.find(key)) != std::string::npos;) text[at + 1] = 'x';
    }
    const Executor executor(decode_graph(text, standard_ops()));
    BOOST_TEST(fails_with("not been initialised", [&] { executor.run({}, {"y"}); }));
    executor.run({}, {}, {tensorflow_initialiser(frozen)});
    BOOST_TEST(same(executor.run({}, {"y"})[0], 102.5f));
  }
}

BOOST_AUTO_TEST_CASE(a_variable_that_only_a_function_names_carries_its_value_too) {
  const Graph graph = decode_graph(tally_in_function, standard_ops());
  const Graph frozen = frozen_with_values(graph, "add");
  const Executor executor(saved_and_loaded(frozen));
  executor.run({}, {}, {"add"});
  BOOST_TEST(same(executor.state().get("tally"), 102.5f));
}

BOOST_AUTO_TEST_CASE(a_variable_stays_if_its_handle_may_be_that_of_one_without_a_value) {
  const Graph frozen = unwritten_frozen(two_handles + std::string(R"(
other = VarHandleOp() {dtype = float32, shape = shape[], shared_name = "other"}
p: bool[] = Placeholder()
first = Switch(tally, p)
second = Switch(other, p)
picked = Merge(first:1, second)
y: float32 = ReadVariableOp(picked)
)"));
  BOOST_TEST(same(Executor(frozen).run({{"p", true}}, {"y"})[0], 100.5f));
}

BOOST_AUTO_TEST_CASE(a_handle_that_a_gradient_function_takes_stays_a_handle) {
  const Graph frozen = unwritten_frozen(two_handles + std::string(R"(
read: float32 = ReadVariableOp(stride)
y = IdentityN(read, tally) {_pullback = @slope}
function @slope(dy: float32, y: float32, tally: resource) {
  dx: float32 = ReadVariableOp(tally)
  return (dx)
}
)"));
  BOOST_TEST(frozen.node("tally").op() == "VarHandleOp");
  BOOST_TEST(frozen.node("stride").op() == "Const");
}

BOOST_AUTO_TEST_CASE(a_variable_whose_constant_was_cut_from_the_file_has_no_value) {
  const std::string file =
      text::node("v", "VariableV2", {},
                 text::type_attr("dtype", "FLOAT") + text::attr("_initial_value", "s: 'gone'"));
  const std::string said = warnings_from([&] { decode_graph(file, standard_ops()); });
  BOOST_TEST(said.find("lacks the constant 'gone'") != std::string::npos);
}

BOOST_AUTO_TEST_CASE(updates_are_training_ops_but_initialisers_and_savers_are_not) {
  Model model = decode_model(R"(
w = VariableV2() {dtype = float32, shape = shape[]}
average = VariableV2() {dtype = float32, shape = shape[]}
one: float32 = Const() {value = 1}
w/Assign = Assign(w, one)
average/Assign = Assign(average, w, ^w/Assign)
init = NoOp(^average/Assign)
file: string = Placeholder()
save: unknown = SaveV2(file, file, file, w)
saved: float32 = RestoreV2(file, file, file)
restore = Assign(w, saved)
less = Sub(w, one)
step = Assign(w, less)
train = NoOp(^step)
count = AssignAdd(average, one)
)",
                             standard_ops());
  model.restore({{"w", 1.0f}, {"average", 1.0f}});
  const std::string said = warnings_from([&] { Session(std::move(model)).freeze(); });
  BOOST_TEST(said.find("dropped: 'train', 'count'. ") != std::string::npos, said);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace sluice::testing
