#include <map>

#include <sluice/observer.h>
#include <sluice/registry.h>
#include <sluice/v1.h>

#include "ways.h"

namespace sluice::testing {
namespace {

/// Notes, for each node, where it fired and where its tokens went: "while 0, while 1".
struct Diary : Observer {
  void run_began(const Graph& graph, std::span<const Value> fetches) override {
    for (const Node* node : graph.nodes()) ops += node->op() + ' ';
    fetched = fetches[0].name();
  }
  void node_fired(const Firing& firing) override {
    note(fired[firing.node.name()], firing.tag, firing.is_dead);
  }
  void tokens_sent(const Sending& sending) override {
    note(sent[sending.node.name()], sending.tag, sending.is_dead);
  }
  static void note(std::string& text, const Tag& tag, bool is_dead) {
    text += is_dead ? "dead(" : "(";
    for (const FrameIteration& part : tag) text += part.frame + std::to_string(part.iteration);
    text += ')';
  }

  std::string ops, fetched;
  std::map<std::string, std::string> fired, sent;
};

}  // namespace

BOOST_AUTO_TEST_SUITE(observers)

BOOST_AUTO_TEST_CASE(an_observer_sees_the_graph_as_it_was_written_though_a_plain_run_came_first) {
  Graph graph(standard_ops());
  const Value two = graph.constant(2);
  const Value result = identity(identity(two * two), "result");
  graph.constant(3, "unused");
  const Executor executor(graph);
  executor.run({}, {result});
  Diary diary;
  executor.run({}, {result}, {}, {.observer = &diary});
  BOOST_TEST(diary.ops == "Const Mul Identity Identity ");
  BOOST_TEST(diary.fetched == "result");
  BOOST_TEST(diary.fired.size() == 4);
}

BOOST_AUTO_TEST_CASE(tokens_are_sent_to_the_iterations_that_the_rules_say) {
  Graph graph(standard_ops());
  const Value i = v1::header(v1::enter(graph.constant(0), "f"));
  const Value one = v1::enter(graph.constant(1), "f", {.is_constant = true, .name = "one"});
  const auto [last, inside] = v1::switch_on(i, i < one);
  v1::next_iteration(i, inside + one, "next");
  const Value result = v1::exit(last, "exit");
  Diary diary;
  Executor(graph).run({}, {result}, {}, {.observer = &diary});
  BOOST_TEST(diary.fired["one"] + diary.sent["one"] == "()(f0)(f1)");
  BOOST_TEST(diary.fired["next"] + diary.sent["next"] == "(f0)dead(f1)(f1)");
  BOOST_TEST(diary.fired["exit"] + diary.sent["exit"] == "dead(f0)(f1)()");
}

BOOST_AUTO_TEST_CASE(tags_in_a_strict_call_go_on_from_the_callers) {
  Graph graph(standard_ops());
  const auto step = [&](Value i) {
    return call(
        graph, [&] { return identity(i + 1, "up"); }, "f");
  };
  const Value result = while_loop(graph.constant(0), [](Value i) { return i < 2; }, step,
                                  {.form = Form::functional});
  Diary diary;
  Executor(graph, {.calls = Calls::strict}).run({}, {result}, {}, {.observer = &diary});
  BOOST_TEST(diary.fired["up"] == "(while0f0)(while1f0)");
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace sluice::testing
