#pragma once

#include <string>
#include <vector>

#include "core/graph/function.h"

namespace sluice {

/// One iteration of a v1 loop, as a graph without frames. Its Switches are still there.
struct FlatLoop {
  /// The frame's nodes. The arguments are the variables, and then the loop constants.
  Function frame;
  int parallel_iterations = 1;

  Value predicate = {};
  /// The value of the predicate for which the loop goes round again.
  bool goes_on_if = true;
  /// The Switches on the predicate.
  std::vector<const Node*> switches = {};
  /// The next value of each variable, and the value of each Exit.
  std::vector<Value> next = {}, exits = {};
  /// The nodes with effects: those that run whatever the predicate says, those that run when the
  /// loop goes on, and those that run when it ends.
  std::vector<const Node*> test_effects = {}, body_effects = {}, end_effects = {};
  /// The Whiles that run whatever the predicate says.
  std::vector<const Node*> test_loops = {};
};

/// If the loop's test holds an inner While that its body needs too, moves all of the test into the
/// body, which leaves the predicate in a new variable for the condition to read. Otherwise the
/// inner While would be copied, and nested do-while loops would double in size with each level. The
/// first values of new variables are added to `inputs`.
void move_test_into_body(FlatLoop& loop, std::vector<Value>& inputs, const std::string& name);

/// Adds the loop as a While to the graph of `inputs`, which has one value for each argument, and
/// returns the values of its Exits. The While's name is `name`, and its functions join `owner`.
std::vector<Value> add_while(const FlatLoop& loop, std::vector<Value> inputs,
                             const std::string& name, Graph& owner);

}  // namespace sluice
