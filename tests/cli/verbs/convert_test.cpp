/// The verbs convert, extract and compare.

#include <nlohmann/json.hpp>

#include "cli/command.h"
#include "graph_text.h"

namespace sluice::testing::text {
namespace {

/// y = training ? -x : x * gain, where x comes from an op that Sluice lacks.
std::string model_with_gain(const std::string& gain) {
  return input("sound") + node("x", "Mystery", {"sound"}) + input("training", "BOOL") +
         constant("gain", "FLOAT", "float_val: " + gain) +
         node("switch", "Switch", {"x", "training"}, type_attr("T", "FLOAT")) +
         node("scaled", "Mul", {"switch", "gain"}) + node("negated", "Neg", {"switch:1"}) +
         node("y", "Merge", {"scaled", "negated"}) + versions();
}

struct WithBothForms : Shell {
  WithBothForms() {
    write("loop.pbtxt", counting_loop());
    write("model.pbtxt", model_with_gain("2"));
    output_of("cp '" SLUICE_SOURCE_FOLDER
              "/tests/conformance/cases/programs/power.v1.pb' power.pb");
  }

  nlohmann::json json_of(const std::string& command) const {
    return nlohmann::json::parse(output_of(command + " --json"));
  }
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(converting, WithBothForms)

BOOST_AUTO_TEST_CASE(a_loop_goes_to_the_other_form_and_back_under_its_names) {
  output_of("sluice convert loop.pbtxt --to functional -o raised.pbtxt");
  output_of("sluice convert raised.pbtxt --to v1 --keep count -o lowered.pb");
  const nlohmann::json raised = json_of("sluice inspect raised.pbtxt")["ops"];
  const nlohmann::json lowered = json_of("sluice inspect lowered.pb")["ops"];
  BOOST_TEST((raised.contains("StatelessWhile") && !raised.contains("Enter")));
  BOOST_TEST((lowered.contains("Enter") && !lowered.contains("StatelessWhile")));
  for (const std::string file : {"raised.pbtxt", "lowered.pb"}) {
    BOOST_TEST(output_of("sluice run " + file + " --feed step=3 --feed limit=10 --fetch count") ==
               "count: int32[] = 12\n");
  }
}

BOOST_AUTO_TEST_CASE(a_failed_conversion_says_why_and_leaves_the_file) {
  write("out.pb", "earlier");
  const std::string start = "sluice convert model.pbtxt -o out.pb";
  BOOST_TEST(refuses(start + " --to functional --keep scaled", 1, "'scaled' is in a branch"));
  BOOST_TEST(refuses(start + " --to v1 --keep scald", 1, "did you mean 'scaled'"));
  BOOST_TEST(refuses(start + " --to v2", 2, "functional"));
  BOOST_TEST(refuses(start, 2, "--to is required"));
  BOOST_TEST(read("out.pb") == "earlier");
}

BOOST_AUTO_TEST_CASE(extract_cuts_off_an_unsupported_op_and_folds_a_branch) {
  output_of("sluice extract model.pbtxt --input x --set training=false --keep y -o lean.pb");
  const nlohmann::json ops = {{"Const", 1}, {"Identity", 1}, {"Mul", 1}, {"Placeholder", 1}};
  BOOST_TEST(json_of("sluice inspect lean.pb")["ops"] == ops);
  BOOST_TEST(output_of("sluice run lean.pb --feed x=3 --fetch y") == "y: float32[] = 6\n");
}

BOOST_AUTO_TEST_CASE(extract_refuses_a_cut_that_makes_no_sense) {
  const std::string start = "sluice extract model.pbtxt -o out.pb";
  BOOST_TEST(refuses(start + " --set training=true --keep scaled", 1, "rule out"));
  BOOST_TEST(refuses(start + " --set 'training=[true]' --keep y", 1, "shape"));
  BOOST_TEST(refuses(start + " --input x --set x=1 --keep y", 1, "twice"));
  BOOST_TEST(refuses(start + " --set training --keep y", 2, "NAME=VALUE"));
  BOOST_TEST(refuses("sluice extract loop.pbtxt --input add --keep count -o out.pb", 1, "loop"));
}

BOOST_AUTO_TEST_CASE(compare_counts_what_each_form_does) {
  const std::string command =
      "sluice compare power.pb --feed x=1.5 --feed n=3 --fetch out0 --of out0 --wrt x";
  const nlohmann::json found = json_of(command);
  BOOST_TEST(found["agree"] == true);
  BOOST_REQUIRE(found["columns"].size() == 3);
  for (const nlohmann::json& column : found["columns"]) {
    BOOST_TEST(column["frames"] == 2);
    BOOST_TEST(column["iterations"] == 8);
    BOOST_TEST(column["stored_values"] == 3);
    BOOST_TEST(column["differences"] == nlohmann::json({{"out0", 0}, {"d out0 / d x", 0}}));
  }
  BOOST_TEST(found["columns"][0]["functions"] == 0);
  BOOST_TEST(found["columns"][0]["dead_tokens"] > 0);
  BOOST_TEST(found["columns"][2]["dead_tokens"] == 0);
  BOOST_TEST(found["columns"][2]["most_in_flight"] == 1);
  BOOST_TEST(output_of(command).find("difference in d out0 / d x") != std::string::npos);
}

BOOST_AUTO_TEST_CASE(compare_names_the_first_tensor_in_which_two_files_differ) {
  write("other.pbtxt", model_with_gain("2.5"));
  const std::string command =
      "sluice compare model.pbtxt other.pbtxt --feed x=4 --fetch training --fetch y --fetch gain";
  const Outcome outcome = type(command + " --feed training=false");
  BOOST_TEST(outcome.status == 1);
  BOOST_TEST(outcome.out.find("difference in y") != std::string::npos);
  BOOST_TEST(outcome.err.find("'y' differs") != std::string::npos);
  BOOST_TEST(outcome.err.find("is 10, not 8") != std::string::npos);
  output_of(command + " --feed training=false --rtol 0.25");
  output_of(command + " --feed training=false --rtol 0 --atol 2");
  BOOST_TEST(refuses(command + " --rtol -1", 2, "--rtol"));
  BOOST_TEST(refuses(command + " --wrt x", 2, "--of is required"));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace sluice::testing::text
