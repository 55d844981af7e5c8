#pragma once

/// What the tests of to_functional, to_v1 and extract share.

#include <initializer_list>
#include <string>

#include <sluice/convert.h>
#include <sluice/summary.h>

#include "checks.h"

namespace sluice::testing {

/// The nodes of these ops, those in functions included.
inline std::size_t count_ops(const Graph& graph, std::initializer_list<const char*> ops) {
  auto counts = summarize(graph).op_counts;
  std::size_t total = 0;
  for (const char* op : ops) total += counts[op];
  return total;
}

inline std::size_t count_v1_nodes(const Graph& graph) {
  return count_ops(graph, {"Switch", "_SwitchN", "Merge", "Enter", "Exit", "NextIteration",
                           "LoopCond", "ControlTrigger", "RefSwitch", "RefMerge", "RefEnter"});
}

inline std::size_t count_ifs(const Graph& graph) { return count_ops(graph, {"If", "StatelessIf"}); }

inline std::size_t count_functional_nodes(const Graph& graph) {
  return count_ifs(graph) + count_ops(graph, {"While", "StatelessWhile", "Case", "StatelessCase",
                                              "PartitionedCall", "StatefulPartitionedCall"});
}

/// A run, from fresh variables.
struct Trial {
  std::vector<Feed> feeds;
  std::vector<Name> fetches;
  std::vector<Name> initialisers = {};

  std::vector<Name> names() const {
    std::vector<Name> all = fetches;
    all.insert(all.end(), initialisers.begin(), initialisers.end());
    for (const Feed& feed : feeds) all.push_back(feed.name);
    return all;
  }

  std::vector<Tensor> run(const Graph& graph, Calls calls = Calls::inlined) const {
    const Executor executor(graph, {.threads = 1, .calls = calls});
    for (const Name& node : initialisers) executor.run({}, {}, {node});
    return executor.run(feeds, fetches);
  }

  void check(const Graph& graph, const std::vector<Tensor>& expected,
             Calls calls = Calls::inlined) const {
    const std::vector<Tensor> found = run(graph, calls);
    for (std::size_t i = 0; i < found.size(); ++i) {
      BOOST_TEST(same(found[i], expected[i]));
    }
  }
};

/// Raises a graph and lowers it again, checks that each form is pure and gives the expected bits,
/// and returns the functional one.
inline Graph check_round_trip(const Graph& graph, const Trial& trial,
                              const std::vector<Tensor>& expected) {
  Graph raised = to_functional(graph, trial.names());
  BOOST_TEST(count_v1_nodes(raised) == 0);
  BOOST_TEST_CONTEXT("raised") { trial.check(raised, expected); }
  BOOST_TEST_CONTEXT("raised, strict") { trial.check(raised, expected, Calls::strict); }
  const Graph lowered = to_v1(raised, trial.names());
  BOOST_TEST(count_functional_nodes(lowered) == 0);
  BOOST_TEST_CONTEXT("lowered again") { trial.check(lowered, expected); }
  BOOST_TEST_CONTEXT("raised again") {
    trial.check(to_functional(lowered, trial.names()), expected, Calls::strict);
  }
  return raised;
}

}  // namespace sluice::testing
