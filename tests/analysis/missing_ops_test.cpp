#include <sluice/formats.h>
#include <sluice/sluice.h>

#include "checks.h"

namespace sluice::testing {
namespace {

std::string refusal_of(const Graph& graph, const std::string& fetch) {
  return error_from([&] { Executor(graph).run({{"x", 1.0F}}, {fetch}); }).what();
}

}  // namespace

BOOST_AUTO_TEST_SUITE(missing_ops)

BOOST_AUTO_TEST_CASE(one_message_lists_them_all_and_names_the_last_values_to_feed) {
  const Graph graph = decode_graph(R"(
    x: float32[] = Placeholder()
    decoded: float32 = Decode(x)
    resized: float32 = Resize(decoded)
    tokens: float32 = Tokenise(x)
    unused: float32 = Unused(x)
    y = AddN(x, resized, tokens)
  )",
                                   standard_ops());
  BOOST_TEST(refusal_of(graph, "y") ==
             "the run needs ops that Sluice does not have: Decode (node 'decoded'), Resize (node "
             "'resized'), Tokenise (node 'tokens').\n"
             "  fix: feed 'resized' and 'tokens', or add the ops to the OpRegistry.");
  BOOST_TEST(same(Executor(graph).run({{"x", 1.0F}, {"resized", 2.0F}, {"tokens", 4.0F}}, {"y"})[0],
                  7.0F));
  BOOST_TEST(refusal_of(graph, "tokens").find("fetch values that come earlier") !=
             std::string::npos);
}

BOOST_AUTO_TEST_CASE(for_one_in_a_loop_it_names_the_result_of_the_loop) {
  OpRegistry ops = standard_ops();
  ops.add({.name = "Step", .inputs = {"x: T"}, .outputs = {"y: T"}, .kernel = [](KernelCall& call) {
             return call.take(0);
           }});
  for (const Form form : {Form::v1, Form::functional}) {
    Graph graph(ops);
    const auto step = [](Value v) { return v + apply_op("Step", {v}); };
    const Value result = while_loop(graph.placeholder<float>("x"), [](Value v) { return v < 9; },
                                    step, {.form = form});
    identity(result, "y");
    const std::string message = refusal_of(decode_graph(encode_graph(graph), standard_ops()), "y");
    BOOST_TEST(message.find("feed '" + result.name() + "',") != std::string::npos, message);
  }
}

BOOST_AUTO_TEST_CASE(a_program_that_brought_its_own_keeps_it_once_the_op_is_standard) {
  OpRegistry ops = standard_ops();
  OpDef own = {.name = "Lgamma",
               .inputs = {"x: float32"},
               .outputs = {"y: float32"},
               .kernel = [](KernelCall&) { return 7.0F; }};
  ops.add(own);
  Graph other(ops);
  const Value y = apply_op("Lgamma", {other.constant(1.0F)});
  BOOST_TEST(same(Executor(other).run({}, {y})[0], 7.0F));
  BOOST_TEST(fails_with("cannot be named", [&] { ops.add(own); }));
  own.name = "Square";
  BOOST_TEST(fails_with("cannot be named", [&] { ops.add(own); }));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace sluice::testing
