/// Raises do-while loops that hold other loops. In v1 form, all the work of a do-while loop comes
/// before its Switches, and so is part of its test.

#include <algorithm>
#include <unordered_set>

#include "control_flow/analysis/structure.h"
#include "control_flow/raising/flat_loop.h"
#include "core/graph/specs.h"
#include "core/graph/traversal.h"

namespace sluice {
namespace {

/// Tells whether a While of the test would end up in more than one function.
bool would_copy_a_loop(const FlatLoop& loop) {
  if (loop.test_loops.empty()) return false;
  if (!loop.test_effects.empty()) return true;
  std::vector<const Node*> roots = loop.body_effects;
  roots.insert(roots.end(), loop.end_effects.begin(), loop.end_effects.end());
  for (const std::vector<Value>* values : {&loop.next, &loop.exits}) {
    for (const Value value : *values) roots.push_back(&value.node());
  }
  const std::vector<bool> is_needed = mark_ancestors(
      loop.frame.body, std::move(roots), [&](Value value) { return value == loop.predicate; });
  return std::ranges::any_of(loop.test_loops,
                             [&](const Node* inner) { return is_needed[inner->id()]; });
}

/// Each pass of the new loop is one whole iteration of the old, the last included. Its Switches
/// stay, and become an If. What the Exits give is left in variables.
class TestIntoBody {
 public:
  TestIntoBody(FlatLoop& loop, std::vector<Value>& inputs, const std::string& name)
      : loop_(loop),
        inputs_(inputs),
        name_(name),
        data_(data_of(loop.frame.body)),
        structure_(loop.frame.body),
        switches_(loop.switches.begin(), loop.switches.end()) {}

  void run() {
    for (std::size_t i = 0; i < loop_.next.size(); ++i) {
      loop_.next[i] = in_every_pass(loop_.next[i], loop_.frame.args[i], loop_.goes_on_if);
    }
    for (Value& exit : loop_.exits) exit = variable_for(exit);
    const Value goes_on = add_variable(constant_spec(loop_.goes_on_if, name_ + "/first"),
                                       {DType::boolean, Shape{}}, "goes_on");
    loop_.next.push_back(std::exchange(loop_.predicate, goes_on));
    for (std::vector<const Node*>* effects : {&loop_.test_effects, &loop_.end_effects}) {
      loop_.body_effects.insert(loop_.body_effects.end(), effects->begin(), effects->end());
      effects->clear();
    }
    loop_.switches.clear();
    loop_.test_loops.clear();
  }

 private:
  /// What a value is a copy of, before the loop's Switches if need be.
  Value before_switches(Value value) const {
    return look_through(value, [&](const Node& node) {
      return node.control_inputs().empty() &&
             (role_of(node) == Role::identity || switches_.contains(&node));
    });
  }

  /// A value that is `value` when the predicate is `side`. Otherwise it is `fallback`, unless it is
  /// computed before the Switches anyway.
  Value in_every_pass(Value value, Value fallback, bool side) {
    if (const Value early = before_switches(value); structure_.guard_of(early) == Guard::always) {
      return early;
    }
    const Node& other = data_.append({"Switch", {fallback, loop_.predicate}, {}, "kept/Switch"});
    return data_.append({"Merge", {value, other.output(side ? 0 : 1)}, {}, "kept/Merge"}).output();
  }

  /// The argument that holds an Exit's value once the loop has ended.
  Value variable_for(Value exit) {
    const std::vector<Value>& args = loop_.frame.args;
    const Value early = before_switches(exit);
    for (std::size_t i = 0; i < args.size(); ++i) {
      const bool is_constant = i >= loop_.next.size();
      const bool keeps_last = is_constant || !structure_.frames().covers(loop_.next[i].node());
      if (early == (keeps_last ? args[i] : loop_.next[i])) return args[i];
    }
    const Attrs unread = {{"dtype", exit.dtype()}, {"shape", exit.shape()}};
    const Value arg = add_variable({"FakeParam", {}, unread, name_ + "/unread"},
                                   {exit.dtype(), exit.shape()}, "result");
    loop_.next.push_back(in_every_pass(exit, arg, !loop_.goes_on_if));
    return arg;
  }

  /// Adds an argument after the variables and before the constants, and its first value.
  Value add_variable(NodeSpec first, const ValueType& type, const char* name) {
    const auto position = std::ssize(loop_.next);
    const Value start = data_of(inputs_[0].graph()).append(std::move(first)).output();
    inputs_.insert(inputs_.begin() + position, start);
    const Value arg = loop_.frame.add_arg(type, name);
    std::vector<Value>& args = loop_.frame.args;
    std::rotate(args.begin() + position, args.end() - 1, args.end());
    return arg;
  }

  FlatLoop& loop_;
  std::vector<Value>& inputs_;
  const std::string& name_;
  GraphData& data_;
  Structure structure_;  // It does not cover the nodes that are added here.
  std::unordered_set<const Node*> switches_;
};

}  // namespace

void move_test_into_body(FlatLoop& loop, std::vector<Value>& inputs, const std::string& name) {
  if (would_copy_a_loop(loop)) TestIntoBody(loop, inputs, name).run();
}

}  // namespace sluice
