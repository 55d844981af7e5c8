#include <set>

#include <sluice/formats.h>
#include <sluice/sluice.h>

#include "cases.h"
#include "checks.h"

namespace sluice::testing {
namespace {

const GradientRules& all_rules() {
  static const GradientRules rules = standard_gradient_rules();
  return rules;
}

Verdict agrees(const Values& targets, const Values& sources, const std::vector<Feed>& feeds,
               GradientCheckOptions options) {
  options.rules = &all_rules();
  Verdict verdict(false);
  try {
    const GradientCheck check = check_gradient(targets, sources, feeds, options);
    verdict = static_cast<bool>(check);
    verdict.message() << check;
  } catch (const Error& failure) {
    verdict.message() << failure.what();
  }
  return verdict;
}

/// Or else is refused, for the few ops whose backprop ops have no rules.
Verdict works_in_forward_mode(const std::string& op, const Trial& trial) {
  const std::set<std::string> refused = {"BlockLSTM",    "BlockLSTMV2",   "LSTMBlockCell",
                                         "GRUBlockCell", "CropAndResize", "Dilation2D",
                                         "LRN"};
  Verdict verdict =
      agrees(trial.targets, trial.sources, trial.feeds, {.mode = DerivativeMode::forward});
  if (refused.contains(op) && verdict.message().str().ends_with("use reverse mode.")) return true;
  return verdict;
}

void check_cases(const std::vector<RuleCase>& cases) {
  for (const RuleCase& rule_case : cases) {
    std::string title = rule_case.op;
    for (const char* input : rule_case.inputs) title += std::string(" (") + input + ")";
    for (const auto& [known, words] :
         {std::pair{Known::shapes, "shapes"}, std::pair{Known::ranks, "ranks"},
          std::pair{Known::integers, "integers"}, std::pair{Known::nothing, "nothing"}}) {
      const Trial trial(rule_case, known);
      BOOST_TEST_INFO(title << ", knowing " << words);
      BOOST_TEST(agrees(trial.targets, trial.sources, trial.feeds, {.order = rule_case.order}));
      BOOST_TEST_INFO(title << ", knowing " << words << ", in forward mode");
      BOOST_TEST(works_in_forward_mode(rule_case.op, trial));
    }
  }
}

std::vector<RuleCase> all_cases() {
  std::vector<RuleCase> all;
  for (auto family : {elementwise_cases, reduction_cases, network_cases, moving_cases,
                      container_cases, special_function_cases, complex_cases, matrix_cases,
                      segment_cases, sparse_cases, block_cases, window_cases, sequence_cases}) {
    for (RuleCase& rule_case : family()) all.push_back(std::move(rule_case));
  }
  return all;
}

/// Every way to read a variable of either kind, and to write a reference one.
struct VariableUses {
  VariableUses() {
    const Tensor start = parse_tensor("[[0.5, -1], [2, 1.5]]", DType::float64);
    const Variable table(graph, "table", start);
    const auto rows = [&](std::string_view indices, int batch_axes) {
      return apply_op("ResourceGather", {table.handle(), graph.constant(parse_tensor(indices))},
                      {{"dtype", DType::float64}, {"batch_dims", batch_axes}});
    };
    sources = {table.handle(), graph.constant(start)};
    const Value cells = apply_op("ResourceGatherNd",
                                 {table.handle(), graph.constant(parse_tensor("[[0, 1], [1, 1]]"))},
                                 {{"dtype", DType::float64}});
    targets = {table.read() * rows("[1, 1]", 0) * rows("[[1], [0]]", 1) * cells};
    state.set("table", start);
    for (const std::string op : {"Assign", "AssignAdd", "AssignSub"}) {
      const Attrs attrs = {{"dtype", DType::float64}, {"shape", start.shape()}};
      sources.push_back(graph.add({"VariableV2", {}, attrs, "for_" + op}).output());
      const Value same = apply_op("RefIdentity", {sources.back()});
      targets.push_back(identity(apply_op(op, {same, square(sources[1])})));
      state.set("for_" + op, start);
    }
  }

  Graph graph{standard_ops()};
  Values sources, targets;
  State state;
};

}  // namespace

BOOST_AUTO_TEST_SUITE(rules_agree_with_finite_differences)

BOOST_AUTO_TEST_CASE(for_elementwise_ops) { check_cases(elementwise_cases()); }
BOOST_AUTO_TEST_CASE(for_reductions) { check_cases(reduction_cases()); }
BOOST_AUTO_TEST_CASE(for_network_ops) { check_cases(network_cases()); }
BOOST_AUTO_TEST_CASE(for_ops_that_move_data) { check_cases(moving_cases()); }
BOOST_AUTO_TEST_CASE(for_lists_and_optionals) { check_cases(container_cases()); }
BOOST_AUTO_TEST_CASE(for_special_functions) { check_cases(special_function_cases()); }
BOOST_AUTO_TEST_CASE(for_complex_numbers) { check_cases(complex_cases()); }
BOOST_AUTO_TEST_CASE(for_linear_algebra) { check_cases(matrix_cases()); }
BOOST_AUTO_TEST_CASE(for_segments) { check_cases(segment_cases()); }
BOOST_AUTO_TEST_CASE(for_sparse_and_ragged_tensors) { check_cases(sparse_cases()); }
BOOST_AUTO_TEST_CASE(for_blocks_and_diagonals) { check_cases(block_cases()); }
BOOST_AUTO_TEST_CASE(for_volumes_and_neighbourhoods) { check_cases(window_cases()); }
BOOST_AUTO_TEST_CASE(for_sequences) { check_cases(sequence_cases()); }

BOOST_FIXTURE_TEST_CASE(for_variables, VariableUses) {
  for (const DerivativeMode mode : {DerivativeMode::reverse, DerivativeMode::forward})
    BOOST_TEST(agrees(targets, sources, {}, {.order = 2, .state = &state, .mode = mode}));
}

BOOST_AUTO_TEST_SUITE_END()

BOOST_AUTO_TEST_CASE(every_rule_has_a_case) {
  const VariableUses variables;
  // These rules are not derivatives, and have tests of their own.
  std::set<std::string> tried = {"PreventGradient",         "FakeQuantWithMinMaxArgs",
                                 "FakeQuantWithMinMaxVars", "FakeQuantWithMinMaxVarsPerChannel",
                                 "QuantizeAndDequantize",   "QuantizeAndDequantizeV2",
                                 "QuantizeAndDequantizeV3", "QuantizeAndDequantizeV4"};
  for (const Node* node : variables.graph.nodes()) tried.insert(node->op());
  for (const RuleCase& rule_case : all_cases()) {
    const Trial trial(rule_case, Known::shapes);
    for (const Node* node : trial.graph.nodes()) tried.insert(node->op());
  }
  for (const std::string& op : variables.graph.ops().names()) {
    const GradientRule* rule = all_rules().find(op);
    BOOST_TEST((rule == nullptr || rule->is_none() || tried.contains(op)), op << " has no case");
  }
}

BOOST_AUTO_TEST_CASE(every_op_that_a_rule_emits_has_a_rule) {
  std::set<std::string> emitted;
  for (const RuleCase& rule_case : all_cases()) {
    if (rule_case.order == 1) continue;
    for (const Known known : {Known::shapes, Known::nothing}) {
      const Trial trial(rule_case, known);
      gradients(trial.targets, trial.sources, {.rules = &all_rules()});
      for (const Node* node : trial.graph.nodes()) emitted.insert(node->op());
    }
  }
  for (const std::string& op : emitted) {
    BOOST_TEST(all_rules().find(op) != nullptr, op << " has no rule");
  }
}

}  // namespace sluice::testing
