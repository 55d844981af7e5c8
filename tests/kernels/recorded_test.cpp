/// Random uses of each op, some with a damaged input, and what TensorFlow 2.19.1 gave for them.
/// tests/tensorflow/ops/compare.py recorded them.

#include "kernels/run_op.h"

namespace sluice::testing {
namespace {

void check_recorded_case(const Executor& executor, const Node& found) {
  const Graph& graph = found.graph();
  const std::string name = found.name().substr(0, found.name().rfind('/'));
  const auto run = [&](const Node& node) {
    State state;
    const Values outputs = node.outputs();
    return executor.run({}, {outputs.begin(), outputs.end()}, {}, {.state = &state});
  };
  BOOST_TEST_INFO_SCOPE(name);
  const Node* expected = graph.find(name + "/expected");
  if (expected == nullptr) {
    BOOST_CHECK_THROW(run(found), Error);
    return;
  }
  const double tolerance = run(graph.node(name + "/tolerance"))[0].values<double>()[0];
  const std::vector<Tensor> results = run(found);
  for (std::size_t i = 0; const Tensor& value : run(*expected)) {
    BOOST_TEST(found.input(static_cast<int>(i)).shape().is_compatible_with(value.shape()));
    BOOST_TEST((is_floating(value.dtype()) ? close(results[i], value, tolerance)
                                           : same(results[i], value)));
    ++i;
  }
}

void check_recorded_family(const std::string& family) {
  const Graph graph =
      load_graph(SLUICE_SOURCE_FOLDER "/tests/kernels/recorded/" + family + ".pb", standard_ops());
  const Executor executor(graph, {.threads = 1});
  int count = 0;
  for (const Node* node : graph.nodes()) {
    if (!node->name().ends_with("/found")) continue;
    check_recorded_case(executor, *node);
    ++count;
  }
  BOOST_TEST(count >= 20);
}

}  // namespace

BOOST_AUTO_TEST_SUITE(ops_give_what_tensorflow_gave)

BOOST_AUTO_TEST_CASE(for_linear_algebra) { check_recorded_family("algebra"); }
BOOST_AUTO_TEST_CASE(for_arrays) { check_recorded_family("arrays"); }
BOOST_AUTO_TEST_CASE(for_images) { check_recorded_family("images"); }
BOOST_AUTO_TEST_CASE(for_networks) { check_recorded_family("networks"); }
BOOST_AUTO_TEST_CASE(for_numerics) { check_recorded_family("numerics"); }
BOOST_AUTO_TEST_CASE(for_sequences) { check_recorded_family("sequences"); }
BOOST_AUTO_TEST_CASE(for_signals) { check_recorded_family("signals"); }
BOOST_AUTO_TEST_CASE(for_sparse_and_ragged_tensors) { check_recorded_family("sparse"); }
BOOST_AUTO_TEST_CASE(for_state_and_random_numbers) { check_recorded_family("state"); }
BOOST_AUTO_TEST_CASE(for_text) { check_recorded_family("text"); }

BOOST_AUTO_TEST_SUITE_END()

}  // namespace sluice::testing
