#include <nlohmann/json.hpp>

#include "cli/command.h"
#include "graph_text.h"

namespace sluice::testing::text {
namespace {

struct Inspector : Shell {
  nlohmann::json facts(const std::string& graph, const std::string& name = "g.pbtxt") const {
    write(name, graph);
    return nlohmann::json::parse(output_of("sluice inspect --json ./*.pbtxt"));
  }

  /// One field of each item of a list, with a space after each.
  static std::string each(const nlohmann::json& list, const char* key) {
    std::string text;
    for (const auto& item : list) {
      text += (item[key].is_string() ? item[key].get<std::string>() : item[key].dump()) + ' ';
    }
    return text;
  }
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(inspecting, Inspector)

BOOST_AUTO_TEST_CASE(inputs_outputs_and_variables_are_listed_with_their_types) {
  const std::string held = type_attr("dtype", "DOUBLE") + attr("shape", "shape " + dims({4}));
  const auto found = facts(input("x", "FLOAT", {-1, 2}) + node("y", "Neg", {"x"}) +
                           node("w", "VarHandleOp", {}, held) + constant("spare", "INT32", ""));
  BOOST_TEST(found["inputs"].dump() ==
             R"([{"dtype":"float32","name":"x","op":"Placeholder","shape":[null,2]}])");
  BOOST_TEST(each(found["outputs"], "name") == "y ");
  BOOST_TEST(each(found["variables"], "dtype") == "float64 ");
  BOOST_TEST(each(found["variables"], "shape") == "[4] ");
  BOOST_TEST(found["ops"]["Neg"] == 1);
}

BOOST_AUTO_TEST_CASE(loops_and_branches_of_both_forms_make_one_tree) {
  const std::string branches = attr("then_branch", "func { name: 'f' }") +
                               attr("else_branch", "func { name: 'f' }") +
                               attr("Tout", "list { type: DT_FLOAT }");
  const auto found = facts(counting_loop() + node("is_small", "Less", {"add", "limit_in"}) +
                           node("fork", "Switch", {"add", "is_small"}) +
                           node("real", "Cast", {"fork:1"}, type_attr("DstT", "FLOAT")) +
                           node("choice", "If", {"real", "real"}, branches) +
                           node("plain", "f", {"choice"}) + library(function("f", "", "x")));
  BOOST_TEST(each(found["regions"], "kind") == "loop branch branch ");
  BOOST_TEST(each(found["regions"], "name") == "counting is_small choice ");
  BOOST_TEST(each(found["regions"], "depth") == "0 1 2 ");
  BOOST_TEST(each(found["outputs"], "name") == "count ");
}

BOOST_AUTO_TEST_CASE(malformed_frames_are_reported_with_the_rest) {
  const auto found = facts(input("x") + node("stray", "Exit", {"x"}));
  BOOST_TEST(found["fault"].get<std::string>().find("stray") != std::string::npos);
  BOOST_TEST(each(found["inputs"], "name") == "x ");
}

BOOST_AUTO_TEST_CASE(the_suggested_command_goes_round_unsupported_ops) {
  const auto found =
      facts(input("sound", "STRING") + node("features", "Listen", {"sound"}) +
            constant("sizes", "INT32", "int_val: [-1, 3]", {2}) +
            node("rows", "Reshape", {"features", "sizes"}, type_attr("T", "FLOAT")) +
            node("scores", "Neg", {"rows"}) + node("words", "Spell", {"scores"}) +
            node("log", "Complain") + node("logged", "Neg", {"rows", "^log"}) + versions());
  BOOST_TEST(found["unsupported_ops"].dump() == R"({"Complain":1,"Listen":1,"Spell":1})");
  BOOST_TEST(found["command"] ==
             "sluice run ./g.pbtxt --random-feeds 0 --shape rows=1,3 --fetch scores");
  BOOST_TEST(output_of(found["command"]).starts_with("scores: float32[1, 3] = [[-0."));
}

BOOST_AUTO_TEST_CASE(odd_names_stay_text_in_commands_json_and_terminals) {
  const auto found =
      facts(input("$(touch x) y", "FLOAT", {-1}) +
                node("it\\'s; \\033[2J", "Neg", {"$(touch x) y"}) + node("u", "Odd\\377", {}),
            "a 'b'.pbtxt");
  BOOST_TEST(output_of(found["command"]).starts_with("it's; \\x1b[2J: float32[1] = "));
  BOOST_TEST(names() == "a 'b'.pbtxt ");
  for (const std::string flags : {"", "--nodes"}) {
    BOOST_TEST(output_of("sluice inspect ./*.pbtxt " + flags).find('\033') == std::string::npos);
  }
}

BOOST_AUTO_TEST_CASE(the_plan_shows_a_loop_before_and_after_lowering) {
  write("loop.txt",
        content_of(std::filesystem::path(SLUICE_SOURCE_FOLDER) / "examples/04_loop_by_hand.txt"));
  const std::string plan = output_of("sluice inspect loop.txt --plan --feed x=5 --fetch power");
  for (const char* part :
       {"# Frame 'grow'\n", "float64 = multiply ", "# Frame 'grow', lowered\n", "poll "}) {
    BOOST_TEST(plan.find(part) != std::string::npos, part);
  }
}

BOOST_AUTO_TEST_CASE(the_sessions_in_the_docs_print_what_they_show) {
  const std::filesystem::path root = SLUICE_SOURCE_FOLDER;
  write("power.v1.pb", content_of(root / "tests/conformance/cases/programs/power.v1.pb"));
  std::filesystem::copy(root / "tests/formats/models", path());
  for (const char* page :
       {"docs/command-line.md", "docs/files.md", "docs/migrating.md", "docs/fine-tuning.md"}) {
    std::vector<std::pair<std::string, std::string>> sessions;
    std::istringstream lines(content_of(root / page));
    bool is_in_session = false;
    for (std::string line; std::getline(lines, line);) {
      if (line.starts_with("```")) {
        is_in_session = line == "```console";
      } else if (is_in_session && line.starts_with("$ ")) {
        sessions.emplace_back(line.substr(2), "");
      } else if (is_in_session) {
        sessions.back().second += line + '\n';
      }
    }
    BOOST_TEST(!sessions.empty());
    for (const auto& [command, shown] : sessions) {
      const Outcome outcome = type(command);
      BOOST_TEST(outcome.out + outcome.err == shown);
    }
  }
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace sluice::testing::text
