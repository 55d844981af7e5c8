/// Files that Sluice 0.1.0 wrote. They are never made again, since users have others like them.

#include <sluice/executor.h>
#include <sluice/gradients.h>
#include <sluice/model.h>
#include <sluice/registry.h>

#include "checks.h"
#include "models.h"

namespace sluice::testing {

BOOST_AUTO_TEST_SUITE(released_files)

BOOST_AUTO_TEST_CASE(a_gradient_in_either_form_or_as_a_listing_gives_its_values) {
  for (const std::string ending : {"v1.pb", "functional.pb", "listing"}) {
    const std::string said = warnings_from([&] {
      const Executor executor(
          load_graph(saved("released/power_gradient." + ending), standard_ops()));
      const std::vector<Tensor> found = executor.run({{"x", 2.0}, {"n", 3}}, {"out0", "grad/x"});
      BOOST_TEST(same(found[0], 8.0));
      BOOST_TEST(same(found[1], 12.0));
    });
    BOOST_TEST(said == "");
  }
}

BOOST_AUTO_TEST_CASE(a_custom_gradient_takes_its_argument_its_result_and_what_it_captured) {
  const Graph graph = load_graph(saved("released/custom_gradient.listing"), standard_ops());
  const Value slope = gradient(graph.value("y"), graph.value("x"));
  BOOST_TEST(same(Executor(graph).run({{"x", 3.0}, {"k", 100.0}}, {slope})[0], 100.0 + 3 + 9));
}

BOOST_AUTO_TEST_CASE(a_constant_that_was_listed_as_opaque_has_its_value) {
  const Executor executor(load_graph(saved("released/float16_constant.listing"), standard_ops()));
  BOOST_TEST(same(executor.run({}, {"halves"})[0], parse_tensor("[1.5, -2]", DType::float16)));
}

BOOST_AUTO_TEST_CASE(outputs_that_were_only_guessed_are_not_taken_for_the_real_ones) {
  for (const std::string name : {"unused_outputs", "reordered_outputs"}) {
    const std::string said = warnings_from([&] {
      const Executor executor(load_graph(saved("released/" + name + ".listing"), standard_ops()));
      BOOST_TEST(same(executor.run({{"result", 2.0F}}, {"y"})[0], 4.0F));
      BOOST_TEST(fails_with("Sluice does not have", [&] {
        executor.run({{"x", Tensor::of<float>({1, 1}, {1})}}, {"y"});
      }));
    });
    BOOST_TEST(said.find("from Sluice 0.1.0") != std::string::npos);
  }
}

BOOST_AUTO_TEST_CASE(a_checkpoint_restores_the_model_that_was_trained) {
  const Model model =
      load_model(saved("sharded.meta"), standard_ops(), {saved("released/trained")});
  BOOST_TEST(same(model.variables().get("weight"), 4.0f));
  BOOST_TEST(same(model.variables().get("words"), Tensor::of<std::string>({"", "sluice"})));
  BOOST_TEST(model.variables().get("parts/part_1").values<int>()[65] == 195);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace sluice::testing
