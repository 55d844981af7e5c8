#include <nlohmann/json.hpp>

#include <sluice/formats.h>

#include "cli/command.h"
#include "graph_text.h"

namespace sluice::testing::text {
namespace {

struct WithGraphs : Shell {
  WithGraphs() {
    write("loop.pbtxt", counting_loop());
    write("echo.pbtxt", input("x", "FLOAT", {-1, 2}) + node("y", "Identity", {"x"}) +
                            input("n", "INT64") + node("m", "Identity", {"n"}) + versions());
    const std::string real = type_attr("dtype", "FLOAT");
    write("counter.pbtxt", node("v", "VariableV2", {}, real + attr("shape", "shape { }")) +
                               constant("one", "FLOAT", "float_val: 1") +
                               node("start", "Assign", {"v", "one"}) +
                               node("bump", "AssignAdd", {"v", "one"}) +
                               node("read", "Identity", {"v"}) + versions());
  }
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(running, WithGraphs)

BOOST_AUTO_TEST_CASE(with_no_fetch_the_sinks_are_printed) {
  BOOST_TEST(output_of("sluice run echo.pbtxt --feed 'x=[[1, 2.5]]' --feed n:0=9007199254740993") ==
             "y: float32[1, 2] = [[1, 2.5]]\nm: int64[] = 9007199254740993\n");
}

BOOST_AUTO_TEST_CASE(every_way_of_running_gives_the_same_result) {
  for (const std::string flags : {"", "--threads 1", "--schedule dataflow", "--schedule=sequential",
                                  "--calls strict", "--timeout 100 --max-memory 1.5GiB"}) {
    BOOST_TEST(output_of("sluice run loop.pbtxt --feed step=3 --feed limit=10 " + flags) ==
               "count: int32[] = 12\n");
  }
}

BOOST_AUTO_TEST_CASE(files_are_fed_and_fetched_whatever_their_names) {
  write("in put", encode_npy(Tensor::of<double>({1, 2}, {0.5, -1})));
  BOOST_TEST(output_of("sluice run --feed 'x=in put' echo.pbtxt --fetch y=y.npy") == "");
  BOOST_TEST(same(load_npy(path("y.npy")), Tensor::of<float>({1, 2}, {0.5, -1})));
}

BOOST_AUTO_TEST_CASE(a_string_may_be_fed_bare) {
  write("g.pbtxt", input("s", "STRING") + node("t", "Identity", {"s"}));
  BOOST_TEST(output_of("sluice run g.pbtxt --feed 's=a=b c'") == "t: string[] = \"a=b c\"\n");
}

BOOST_AUTO_TEST_CASE(json_holds_types_shapes_and_exact_values) {
  BOOST_TEST(output_of("sluice run echo.pbtxt --json --feed 'x=[[0.1, nan]]' --feed n=-7 "
                       "--fetch y --fetch m=m.npy") ==
             R"({"fetches":{"y":{"dtype":"float32","shape":[1,2],"values":[0.1,"nan"]},)"
             R"("m":{"dtype":"int64","shape":[],"file":"m.npy"}}})"
             "\n");
}

BOOST_AUTO_TEST_CASE(init_nodes_run_first_and_in_order) {
  BOOST_TEST(output_of("sluice run counter.pbtxt --init start --init bump --init bump") ==
             "read: float32[] = 3\n");
  BOOST_TEST(refuses("sluice run counter.pbtxt --init bump --init start", 1, "bump"));
  BOOST_TEST(output_of("sluice run counter.pbtxt --target start") == "");
}

BOOST_AUTO_TEST_CASE(random_feeds_follow_the_seed_and_fill_only_what_is_missing) {
  const auto drawn = [&](const std::string& flags) {
    output_of("sluice run echo.pbtxt --shape x=50,2 --fetch y=y.npy --random-feeds " + flags);
    return load_npy(path("y.npy"));
  };
  const Tensor first = drawn("1");
  BOOST_TEST(describe(first) == "float32[50, 2]");
  for (const float x : first.values<float>()) BOOST_TEST((x >= 0 && x < 1));
  BOOST_TEST(same(drawn("1 --fetch m"), first));
  BOOST_TEST(!same(drawn("2"), first));
  BOOST_TEST(to_string(drawn("1 --feed 'x=[[7, 8]]'")) == "[[7, 8]]");
  BOOST_TEST(refuses("sluice run echo.pbtxt --random-feeds 1", 1, "--shape x=DIMS"));
  BOOST_TEST(refuses("sluice run echo.pbtxt --random-feeds 1 --shape x=9999x2 --max-memory 1K", 1,
                     "memory limit"));
}

BOOST_AUTO_TEST_CASE(bad_input_exits_with_1_and_leaves_files_alone) {
  write("kept.npy", "earlier");
  const std::vector<std::pair<std::string, std::string>> faults = {
      {"", "'n'"},
      {"--feed n=2.5", "node 'n'"},
      {"--feed n=absent.npy", "no such file"},
      {"--feed n=1 --feed 'x=[1]' --fetch y", "'x'"},
      {"--feed n=1 --fetch mm", "no node named 'mm'"},
      {"--feed n=data/absent", "no such file"},
      {"--feed n=1 --fetch n=no/folder.npy", "cannot write"}};
  for (const auto& [flags, words] : faults) {
    BOOST_TEST(refuses("sluice run echo.pbtxt --fetch m=kept.npy " + flags, 1, words));
    BOOST_TEST(read("kept.npy") == "earlier");
  }
  BOOST_TEST(
      refuses("sluice run echo.pbtxt --feed n=1 --fetch m >/dev/full", 1, "standard output"));
}

BOOST_AUTO_TEST_CASE(bad_usage_exits_with_2_before_any_file_is_read) {
  const std::vector<std::pair<std::string, std::string>> faults = {
      {"", "a verb is needed"},
      {"walk g", "'walk' is not a verb"},
      {"run", "GRAPH"},
      {"run g extra", "extra"},
      {"run g --fech y", "--fech"},
      {"run g --feed x", "NAME=VALUE"},
      {"run g --fetch y=", "names no file"},
      {"run g --threads many", "whole number"},
      {"run g --threads 1 --threads 2", "more than once"},
      {"run g --schedule fast", "auto, dataflow or sequential"},
      {"run g --timeout 0", "positive"},
      {"run g --max-memory 3X", "512M"},
      {"run g --shape x=1", "--random-feeds"},
      {"bench g --random-feeds 0 --shape x=1,-1", "sizes such as"}};
  for (const auto& [words, message] : faults) BOOST_TEST(refuses("sluice " + words, 2, message));
}

BOOST_AUTO_TEST_CASE(an_endless_loop_ends_at_its_timeout_or_at_ctrl_c) {
  const std::string endless = "sluice run loop.pbtxt --feed step=0 --feed limit=1";
  BOOST_TEST(refuses(endless + " --timeout 0.05", 1, "time"));
  // The graph comes through a pipe, so that the signal is sent only once the command has started.
  const auto interrupted = [](const std::string& before_signal) {
    return "rm -f pipe; mkfifo pipe; (exec 3>pipe; " + before_signal +
           "; kill -INT $$; sleep 1) & " +
           "exec env --default-signal=INT sluice run pipe --feed step=0 --feed limit=1";
  };
  BOOST_TEST(refuses(interrupted("cat loop.pbtxt >&3; exec 3>&-; sleep 0.2"), 130, "interrupted"));
  BOOST_TEST(refuses(interrupted("true"), 130, "interrupted"));
}

BOOST_AUTO_TEST_CASE(help_has_examples_and_version_a_number) {
  for (const std::string verb : {"run", "inspect", "bench"}) {
    BOOST_TEST(output_of("sluice --help").find("  sluice " + verb) != std::string::npos);
    BOOST_TEST(output_of("sluice " + verb + " -h").find("Examples:") != std::string::npos);
  }
  BOOST_TEST(output_of("sluice --version").starts_with("sluice 0."));
}

#if defined(__x86_64__) && !SLUICE_IS_NATIVE
BOOST_AUTO_TEST_CASE(a_variable_caps_the_instruction_set_that_version_names) {
  BOOST_TEST(output_of("SLUICE_INSTRUCTION_SET=baseline sluice --version")
                 .ends_with("\ninstruction set: baseline\n"));
  BOOST_TEST(output_of("SLUICE_INSTRUCTION_SET=avx512 sluice --version") ==
             output_of("SLUICE_INSTRUCTION_SET= sluice --version"));
  BOOST_TEST(refuses("SLUICE_INSTRUCTION_SET=neon sluice run counter.pbtxt --fetch bump", 1,
                     "use one of baseline, sse4, avx2, avx512"));
}
#endif

BOOST_AUTO_TEST_CASE(bench_reports_its_times_and_writes_the_first_result) {
  const auto report = nlohmann::json::parse(
      output_of("sluice bench counter.pbtxt --init start --fetch bump=bump.npy --json"));
  for (const char* key : {"load_seconds", "plan_seconds", "first_seconds", "median_seconds"}) {
    BOOST_TEST(report.at(key).get<double>() > 0);
  }
  BOOST_TEST(report.at("p99_seconds").get<double>() >= report.at("median_seconds").get<double>());
  BOOST_TEST(same(load_npy(path("bump.npy")), Tensor(2.0F)));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace sluice::testing::text
