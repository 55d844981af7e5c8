#include <algorithm>
#include <map>

#include "support.h"

namespace sluice::testing {
namespace {

/// A run that feeds `x` and fetches `y`.
ObservedRun run_at(const Graph& graph, const Tensor& x, int threads = 1) {
  return [&graph, x, threads](Observer& observer) {
    Executor(graph, {.threads = threads}).run({{"x", x}}, {"y"}, {}, {.observer = &observer});
  };
}

/// The page's firings of one node, as their first outputs: "4 16 dead ".
std::string outputs_on(const Recording& page, const std::string& name) {
  const Json data = data_in(page);
  std::string text;
  for (const Json& event : data["events"]) {
    if (event[0] != "f" || data["nodes"][event[2].get<int>()]["name"] != name) continue;
    const int value = event[4][0];
    text += (value < 0 ? "dead" : data["values"][value]["brief"].get<std::string>()) + " ";
  }
  return text;
}

std::vector<Json> events_in(const Recording& trace, const std::string& phase) {
  std::vector<Json> events = Json::parse(trace.text)["traceEvents"];
  std::erase_if(events, [&](const Json& event) { return event["ph"] != phase; });
  return events;
}

/// Divides 6 by each number from `x` down, and so fails.
Graph countdown_to_failure() {
  Graph graph(standard_ops());
  const auto step = [&](Value n) {
    const Node& share =
        graph.add({.op = "FloorDiv", .inputs = {graph.constant(6), n}, .name = "share"});
    return after({share}, n - 1);
  };
  identity(while_loop(graph.placeholder<int>("x"), [](Value n) { return n > -5; }, step,
                      {.name = "down"}),
           "y");
  return graph;
}

}  // namespace

BOOST_AUTO_TEST_SUITE(pages)

BOOST_AUTO_TEST_CASE(a_page_holds_each_firing_and_is_the_same_every_time) {
  const Graph graph = squaring_loop();
  const Recording page = record_page(run_at(graph, 2.0));
  BOOST_TEST(outputs_on(page, "squared") == "4 16 256 dead ");
  BOOST_TEST(!page.is_cut);
  BOOST_TEST(!page.failure.has_value());
  BOOST_TEST((page.text == record_page(run_at(graph, 2.0)).text));
}

BOOST_AUTO_TEST_CASE(of_several_runs_a_page_keeps_the_last) {
  const Graph graph = squaring_loop();
  const Recording page = record_page([&](Observer& observer) {
    run_at(graph, 2.0)(observer);
    run_at(graph, 20.0)(observer);
  });
  BOOST_TEST(outputs_on(page, "squared") == "400 dead ");
}

BOOST_AUTO_TEST_CASE(a_failed_run_is_recorded_up_to_the_node_that_failed) {
  const Graph graph = countdown_to_failure();
  const Recording page = record_page(run_at(graph, 2));
  BOOST_TEST(outputs_on(page, "down/share") == "3 6 ");
  BOOST_TEST(page.failure.value_or(Error("none")).node() == "down/share");
  const Json data = data_in(page);
  BOOST_TEST(data["nodes"][data["failure"]["node"].get<int>()]["name"] == "down/share");
  BOOST_TEST(data["iterations"][data["failure"]["iteration"].get<int>()][2] == 2);
}

BOOST_AUTO_TEST_CASE(a_cut_run_goes_on_to_its_end) {
  const Graph graph = countdown_to_failure();
  const Recording page = record_page(run_at(graph, 6), {.max_events = 20});
  BOOST_TEST(page.is_cut);
  BOOST_TEST(count_of("[\"f\",", data_in(page)["events"].dump()) == 20);
  BOOST_TEST(page.failure.has_value());
}

BOOST_AUTO_TEST_CASE(an_endless_run_can_be_stopped_where_it_is_cut) {
  const Graph graph = squaring_loop();
  const Recording page = record_page(run_at(graph, 1.0), {.max_events = 20, .stop_when_cut = true});
  BOOST_TEST(data_in(page)["isCut"] == true);
  BOOST_TEST(!page.failure.has_value());
}

BOOST_AUTO_TEST_CASE(a_page_can_be_kept_back_from_a_failure) {
  const Graph graph = countdown_to_failure();
  const RecordOptions options{.max_events = 30, .stop_when_cut = true, .back_from_failure = true};
  const Recording page = record_page(run_at(graph, 500), options);
  BOOST_TEST(page.failure.has_value());
  BOOST_TEST(outputs_on(page, "down/share").ends_with("3 6 "));
  BOOST_TEST(count_of("[\"f\",", data_in(page)["events"].dump()) == 30);
  BOOST_TEST(data_in(page)["earlier"].size() < 100U);

  // A run that does not fail keeps its start.
  const Graph squaring = squaring_loop();
  const Recording start = record_page(run_at(squaring, 1.001), options);
  BOOST_TEST(start.is_cut);
  BOOST_TEST(outputs_on(start, "squared").starts_with("1.002 "));
}

BOOST_AUTO_TEST_CASE(numerics_are_checked_past_the_cut) {
  const Graph graph = graph_from(R"(
      x: float64[] = Placeholder()
      a = Square(x)
      b = Square(a)
      y = Square(b))");
  const Recording page = record_page(
      run_at(graph, 1e50), {.max_events = 2, .stop_when_cut = true, .check_numerics = true});
  BOOST_TEST(page.failure.value_or(Error("none")).node() == "y");
  BOOST_TEST(outputs_on(page, "b") + outputs_on(page, "y") == "1e+200 inf ");
  BOOST_TEST(data_in(page)["skipped"] == 2);
}

BOOST_AUTO_TEST_CASE(a_page_can_start_at_an_iteration_that_the_run_comes_to) {
  const Graph graph = squaring_loop();
  const auto from = [&](const Tag& tag) { return record_page(run_at(graph, 2.0), {.from = tag}); };
  BOOST_TEST(outputs_on(from({{"grow", 2}}), "squared") == "256 dead ");
  BOOST_TEST(outputs_on(from({{"", 1}}), "squared") == "16 256 dead ");
  BOOST_TEST(fails_with("never came to frame 'grow' iteration 4", [&] { from({{"grow", 4}}); }));
  BOOST_TEST(fails_with("name one of: grow", [&] { from({{"row", 1}}); }));
}

BOOST_AUTO_TEST_CASE(a_frames_whole_name_is_not_taken_for_the_end_of_an_inner_ones) {
  Graph graph(standard_ops());
  const auto count_to = [](Value first, int last, const std::function<Value(Value)>& step) {
    return while_loop(
        first, [&](Value n) { return n < last; }, step);
  };
  const auto outer_step = [&](Value n) {
    return after({count_to(zeros_like(n), 9, [](Value i) { return i + 1; })}, n + 1);
  };
  identity(count_to(graph.placeholder<int>("x"), 2, outer_step), "y");
  for (const char* name : {"while", "while/while_context"}) {
    BOOST_TEST(fails_with("never came", [&] {
      record_page(run_at(graph, 0), {.from = {{name, 5}}});
    }));
  }
  BOOST_TEST(data_in(record_page(run_at(graph, 0), {.from = {{"while/while", 5}}}))["skipped"] > 0);
}

BOOST_AUTO_TEST_CASE(a_run_that_fails_before_that_iteration_still_has_a_page) {
  const Graph graph = countdown_to_failure();
  const Recording page = record_page(run_at(graph, 2), {.from = {{"", 9}}});
  BOOST_TEST(page.failure.has_value());
  BOOST_TEST(data_in(page)["skipped"] > 0);
}

BOOST_AUTO_TEST_CASE(a_run_that_never_begins_gives_no_page) {
  const Graph graph = graph_from("x: float64[] = Placeholder()");
  BOOST_TEST(fails_with("'y'", [&] { record_page(run_at(graph, 1.0)); }));
  BOOST_TEST(fails_with("no run was observed", [] { record_page([](Observer&) {}); }));
}

BOOST_AUTO_TEST_CASE(names_values_and_titles_stay_text) {
  Graph graph(standard_ops());
  identity(identity(graph.placeholder<std::string>("x"), hostile_name), "y");
  const ObservedRun run = run_at(graph, Tensor::of<std::string>({"<!--\xff"}));
  const Recording page = record_page(run, {.title = hostile_name + "{{data}}"});
  BOOST_TEST(count_of("<b>", page.text) == 0);
  BOOST_TEST(count_of("<!--", page.text) == 0);
  BOOST_TEST(count_of("<title>&lt;/script&gt;&lt;b&gt;&quot;x{{data}}</title>", page.text) == 1);
  BOOST_TEST(outputs_on(page, hostile_name).starts_with("[\"<!--"));
  BOOST_TEST(events_in(record_trace(run), "X").at(1)["name"] == hostile_name);
}

BOOST_AUTO_TEST_SUITE_END()

BOOST_AUTO_TEST_SUITE(traces)

BOOST_AUTO_TEST_CASE(each_firing_is_a_slice_with_its_tag) {
  const Graph graph = squaring_loop();
  std::vector<Json> slices = events_in(record_trace(run_at(graph, 20.0)), "X");
  std::erase_if(slices, [](const Json& slice) { return slice["name"] != "squared"; });
  BOOST_TEST_REQUIRE(slices.size() == 2U);
  BOOST_TEST(slices[0]["args"]["dead"] == false);
  BOOST_TEST(slices[1]["args"] ==
             Json({{"op", "Square"}, {"tag", "frame 'grow' iteration 1"}, {"dead", true}}));
}

BOOST_AUTO_TEST_CASE(each_worker_has_a_named_track_on_which_no_slices_overlap) {
  Graph graph(standard_ops());
  const Value x = graph.placeholder<float>("x");
  identity(matmul(x, x) + matmul(x, -x), "y");
  const Recording trace = record_trace(run_at(graph, Tensor::zeros(DType::float32, {64, 64}), 2));

  std::map<int, double> free_from;
  for (const Json& name : events_in(trace, "M")) {
    if (name["name"] == "thread_name") free_from[name["tid"]] = 0;
  }
  for (const Json& slice : events_in(trace, "X")) {
    constexpr double rounding = 0.002;
    double& free = free_from.at(slice["tid"]);
    BOOST_TEST(slice["ts"].get<double>() >= free - rounding);
    free = slice["ts"].get<double>() + slice["dur"].get<double>();
  }
}

BOOST_AUTO_TEST_CASE(each_live_token_is_a_flow) {
  // With no trip: x to start, start to p, p to limit, small and route, limit to small, small to
  // route, and route to y.
  const Graph graph = squaring_loop();
  const Recording trace = record_trace(run_at(graph, 200.0));
  BOOST_TEST(events_in(trace, "s").size() == 8U);
  BOOST_TEST(events_in(trace, "f").size() == 8U);
}

BOOST_AUTO_TEST_CASE(a_counter_follows_the_open_iterations) {
  const Graph graph = squaring_loop();
  std::vector<int> open;
  for (const Json& count : events_in(record_trace(run_at(graph, 20.0)), "C"))
    open.push_back(count["args"]["grow"]);
  BOOST_TEST(open == std::vector({1, 2, 1, 0}), boost::test_tools::per_element());
}

BOOST_AUTO_TEST_CASE(a_trace_says_where_it_is_cut_and_why_its_run_failed) {
  const Graph graph = countdown_to_failure();
  const Recording trace = record_trace(run_at(graph, 6), {.max_events = 5});
  BOOST_TEST(events_in(trace, "X").size() == 5U);
  const std::vector<Json> notes = events_in(trace, "i");
  BOOST_TEST(notes.at(0)["name"] == "cut after 5 events");
  BOOST_TEST(count_of("'down/share'", notes.at(1)["name"].get<std::string>()) == 1);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace sluice::testing
