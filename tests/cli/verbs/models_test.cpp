#include "models.h"

#include <sluice/checkpoint.h>

#include "cli/command.h"
#include "graph_text.h"

namespace sluice::testing::text {
namespace {

struct WithModels : Shell {
  WithModels() {
    std::filesystem::copy(saved(""), path(), std::filesystem::copy_options::recursive);
    save_npy(Tensor::of<double>({1, 2, 4}), path("rows.npy"));
  }
};

constexpr const char* training = "sluice run sharded.meta --target train --checkpoint ";

}  // namespace

BOOST_FIXTURE_TEST_SUITE(models, WithModels)

BOOST_AUTO_TEST_CASE(a_signature_names_the_feeds_and_the_default_fetches) {
  BOOST_TEST(output_of("sluice run tf2 --feed x=1 --feed n=3") == "y: float32[] = 8.5\n");
  BOOST_TEST(output_of("sluice run tf1 --signature shift --feed 'x=[[1, 2]]' --fetch x") ==
             "x: float32[1, 2] = [[11, 12]]\n");
  BOOST_TEST(refuses("sluice run tf2 --signature sub", 1, "it has 'add', 'serving_default'"));
}

BOOST_AUTO_TEST_CASE(the_command_that_inspect_suggests_runs_each_kind_of_model) {
  for (const std::string model : {"tf1", "tf2 --signature add", "sharded.meta"}) {
    const Outcome outcome = type("eval \"$(sluice inspect " + model + " | tail -n 1)\"");
    BOOST_TEST(outcome.status == 0, model << ": " << outcome.err);
  }
}

BOOST_AUTO_TEST_CASE(examples_are_given_as_json_or_in_a_file) {
  write("ages.listing", R"(
    examples: string[?] = Placeholder()
    none: string[0] = Const() {value = string[0] []}
    key: string[] = Const() {value = "age"}
    unknown: int64[] = Const() {value = -1}
    ages = ParseExample(examples, none, key, unknown) {Nsparse = 0, sparse_types = [], dense_shapes = [shape[]]}
  )");
  write("people.jsonl", "{\"age\": 41}\n{}\n");
  const std::string run = "sluice run ages.listing --example examples=";
  BOOST_TEST(output_of(run + R"('{"age": 7}')") == "ages: int64[1] = [7]\n");
  BOOST_TEST(output_of(run + "people.jsonl") == "ages: int64[2] = [41, -1]\n");
  BOOST_TEST(refuses(run + R"('{"age": "old"}')", 1, "the feature 'age' of example 0"));
  BOOST_TEST(refuses(run + "absent.json", 1, "absent.json"));
}

BOOST_AUTO_TEST_CASE(an_input_pipeline_is_fed_over_in_the_shapes_that_it_declares) {
  const std::string shapes = attr("output_shapes", "list { shape { } shape " + dims({-1, 3}) + "}");
  write("batches.pbtxt", node("next", "IteratorGetNext", {}, shapes) +
                             node("y", "Shape", {"next:1"}, type_attr("T", "FLOAT")));
  BOOST_TEST(output_of("eval \"$(sluice inspect batches.pbtxt | tail -n 1)\"") ==
             "y: int32[2] = [1, 3]\n");
}

BOOST_AUTO_TEST_CASE(steps_share_their_variables_and_streams_stack_their_results) {
  const std::string add = "sluice run tf2 --signature add ";
  BOOST_TEST(output_of(add + "--feed x=2 --steps 5") == "sum: float32[] = 110\n");
  BOOST_TEST(output_of(add + "--stream x=rows.npy") == "sum: float32[3] = [101, 103, 107]\n");
  BOOST_TEST(output_of(add + "--stream x=rows.npy --steps 1") == "sum: float32[1] = [101]\n");
}

BOOST_AUTO_TEST_CASE(training_goes_on_from_the_checkpoint_that_it_saved) {
  // Each step halves the distance from the weight, which starts at 8, to the goal.
  output_of(training + std::string("sharded --feed goal=0 --steps 2 --save next"));
  output_of(training + std::string("next.index --feed goal=0 --save next"));
  BOOST_TEST(same(load_checkpoint(path("next")).at("renamed"), 1.0f));
}

BOOST_AUTO_TEST_CASE(bad_steps_are_refused_and_nothing_is_saved) {
  save_npy(Tensor::of({1, 2}), path("two.npy"));
  save_npy(3, path("scalar.npy"));
  write("range.pbtxt", constant("one", "INT32", "int_val: 1") + input("n", "INT32") +
                           node("y", "Range", {"one", "n", "one"}) + versions());
  const std::string train = training + std::string("sharded --save out ");
  const std::vector<std::tuple<std::string, int, std::string>> cases = {
      {train + "--steps 0", 2, "--steps takes"},
      {train + "--stream goal", 2, "NAME=FILE.npy"},
      {train + "--stream goal=scalar.npy", 1, "no rows"},
      {train + "--stream goal=rows.npy --steps 4", 1, "has 3 rows, but there are 4 steps"},
      {train + "--feed goal=0 --steps 9000000000000 --timeout 0.05", 1, "timed out"},
      {training + std::string("sharded --save absent/out"), 1, "folder does not exist"},
      {training + std::string("later --feed goal=0"), 1, "none of the graph's variables"},
      {"sluice run tf2 --stream x=rows.npy --stream n=two.npy", 1, "has 2 rows"},
      {"sluice run range.pbtxt --stream n=two.npy", 1, "in step 2: it gave int32[1]"},
      {"sluice run range.pbtxt --feed n=1 --save out", 1, "no variable has a value"},
      {"sluice run tf1 --random-feeds 0 --shape x=10000000000000,2", 1, "memory limit"},
      {"sluice run sharded.index", 1, "--checkpoint"}};
  for (const auto& [command, status, words] : cases) BOOST_TEST(refuses(command, status, words));
  BOOST_TEST(!std::filesystem::exists(path("out.index")));
}

BOOST_AUTO_TEST_CASE(a_graph_that_is_written_stands_alone) {
  output_of("sluice grad sharded.meta --checkpoint sharded --of loss --wrt weight -o slope.pb");
  BOOST_TEST(output_of("sluice run slope.pb --feed goal=5") ==
             "loss: float32[] = 9\ngrad/weight: float32[] = 6\n");
}

BOOST_AUTO_TEST_CASE(a_variable_that_is_written_carries_its_value_into_each_verbs_output) {
  for (const std::string verb :
       {"convert tf2 --to v1", "grad tf2 --of sum --wrt x", "extract tf2 --keep sum"}) {
    const Outcome outcome = type("sluice " + verb + " --signature add -o out.pb");
    BOOST_TEST(outcome.status == 0);
    BOOST_TEST(outcome.err.find("run the node 'restore_variables' first") != std::string::npos);
    BOOST_TEST(output_of("sluice run out.pb --feed add_x=2 --steps 2 --fetch "
                         "StatefulPartitionedCall") ==
               "StatefulPartitionedCall: float32[] = 104\n");
  }
}

BOOST_AUTO_TEST_CASE(a_written_graph_starts_from_what_the_models_initialiser_leaves) {
  for (const std::string verb :
       {"convert tf1 --to v1", "grad tf1 --of x --wrt x", "extract tf1 --keep x"}) {
    output_of("sluice " + verb + " --signature shift -o out.pb");
    BOOST_TEST(output_of("sluice run out.pb --feed 'features=[[1, 2]]' --fetch add") ==
               "add: float32[1, 2] = [[11, 12]]\n");
  }
}

BOOST_AUTO_TEST_CASE(a_gradient_still_takes_the_signatures_inputs_that_it_does_not_need) {
  output_of("sluice grad tf2 --of serving_default_x --wrt x -o out.pb");
  BOOST_TEST(output_of("sluice run out.pb --feed serving_default_x=1 --feed serving_default_n=3 "
                       "--fetch grad/x") == "grad/x: float32[] = 1\n");
}

BOOST_AUTO_TEST_CASE(convert_names_the_training_ops_that_it_drops) {
  const std::string start = "sluice convert sharded.meta --checkpoint sharded --to v1 -o out.pb";
  const Outcome outcome = type(start);
  BOOST_TEST(outcome.status == 0);
  BOOST_TEST(outcome.err.find("dropped: 'train'. ") != std::string::npos, outcome.err);
  BOOST_TEST(outcome.err.find("what to keep") != std::string::npos);
  output_of(start + " --keep loss");
  output_of("sluice convert tf2 --to v1 -o out.pb");

  BOOST_TEST(type(start + " --keep loss --keep train").status == 0);
  output_of("sluice run out.pb --feed goal=0 --target train --steps 2 --save next");
  BOOST_TEST(same(load_checkpoint(path("next")).at("weight"), 2.0f));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace sluice::testing::text
