#pragma once

/// The uses of each op on which its gradient rule is tried.

#include <functional>
#include <string>
#include <vector>

#include <sluice/executor.h>
#include <sluice/nest.h>

namespace sluice::testing {

/// Each input is a type and a literal, as in "int32 [0, 1]", or a kind of float and its sizes:
/// "any 2 3" has either sign, "positive" stays clear of 0, "small" is within (-1, 1), and "single"
/// is any float32. Every float input is a source, and every float output a target.
struct RuleCase {
  /// The op to apply to the inputs; or, if there is a program, what that shows.
  std::string op;
  std::vector<const char*> inputs;
  Attrs attrs = {};
  std::function<Values(const Values& inputs)> program = nullptr;
  int order = 2;
};

std::vector<RuleCase> elementwise_cases();
std::vector<RuleCase> reduction_cases();
std::vector<RuleCase> network_cases();
std::vector<RuleCase> moving_cases();
std::vector<RuleCase> container_cases();
std::vector<RuleCase> special_function_cases();
std::vector<RuleCase> complex_cases();
std::vector<RuleCase> matrix_cases();
std::vector<RuleCase> segment_cases();
std::vector<RuleCase> sparse_cases();
std::vector<RuleCase> block_cases();
std::vector<RuleCase> window_cases();
std::vector<RuleCase> sequence_cases();

/// What the graph is told of a case's inputs. Until the last, integers and bools are constants.
enum class Known { shapes, ranks, integers, nothing };

/// A case as a graph.
struct Trial {
  Trial(const RuleCase& rule_case, Known known);

  Graph graph;
  Values sources, targets;
  std::vector<Feed> feeds;
};

}  // namespace sluice::testing
