#include "control_flow/raising/flat_loop.h"

#include <algorithm>
#include <unordered_set>

#include "control_flow/analysis/trip_bound.h"
#include "control_flow/build/functional_ops.h"
#include "control_flow/raising/raising.h"
#include "control_flow/rewrites/folding.h"
#include "core/edit/copier.h"
#include "core/graph/specs.h"
#include "core/support/errors.h"
#include "core/values/storage.h"

namespace sluice {
namespace {

/// Marks, by id, the nodes whose values some other node takes.
std::vector<bool> mark_inputs(const Graph& graph) {
  std::vector<bool> marked(graph.nodes().size());
  for (const Node* node : graph.nodes()) {
    for (const Value input : node->inputs()) marked[input.node().id()] = true;
  }
  return marked;
}

/// TensorFlow 2 differentiates a While only if its first two variables are a count of its trips and
/// their maximum. The condition tests neither, so a run without a gradient prunes them.
constexpr int counting_variables = 2;

bool counts_trips_first(const Function& body, std::span<const Value> inputs) {
  const Tensor* first = constant_value(inputs[0]);
  return is_counter(body, 0) && first != nullptr && identical(*first, Tensor(0));
}

Value add_constant(Graph& graph, const Tensor& number, const std::string& name) {
  return data_of(graph).append(constant_spec(number, name)).output();
}

/// Inserts an int32 scalar variable that never changes.
void insert_variable(Function& cond, Function& body, int position, const std::string& name) {
  for (Function* function : {&cond, &body}) {
    function->add_arg({DType::int32, Shape{}}, name);
    std::rotate(function->args.begin() + position, function->args.end() - 1, function->args.end());
  }
  body.results.insert(body.results.begin() + position, body.args[position]);
}

void add_counter(Function& cond, Function& body, std::vector<Value>& inputs,
                 const std::string& loop) {
  inputs.insert(inputs.begin(), add_constant(inputs[0].graph(), 0, loop + "/counter"));
  insert_variable(cond, body, 0, "counter");
  const std::vector<Value> terms = {body.args[0], add_constant(body.body, 1, "counter/one")};
  body.results[0] = data_of(body.body).append({"AddV2", terms, {}, "counter/next"}).output();
}

void add_maximum(Function& cond, Function& body, std::vector<Value>& inputs,
                 const std::string& loop) {
  const TripBound bound = trip_bound(cond, body, inputs);
  const Value maximum =
      bound.input ? bound.input
                  : add_constant(inputs[0].graph(), bound.number, loop + "/maximum_iterations");
  inputs.insert(inputs.begin() + 1, maximum);
  insert_variable(cond, body, 1, "maximum_iterations");
}

/// TensorFlow's gradient takes any argument that the body returns for an invariant, even one that
/// it returns in another position. It does not look through an Identity.
void copy_moved_variables(Function& body) {
  for (std::size_t i = 0; i < body.results.size(); ++i) {
    Value& result = body.results[i];
    if (role_of(result) == Role::argument && result != body.args[i])
      result = data_of(body.body).append({"Identity", {result}, {}, "moved"}).output();
  }
}

/// Builds a While from three functions of the same arguments: its condition, its body, and its end,
/// which gives the Exits' values.
///
/// The nodes before the loop's Switches serve all three. Those without effects are just computed
/// again. If the value of one that has an effect is needed after the test, the loop is rotated: the
/// test runs before the loop and at the end of each iteration, and its *findings* become variables.
/// Arguments are set aside for those from the start, and dropped like any others if unused.
class WhileBuilder {
 public:
  WhileBuilder(const FlatLoop& loop, std::vector<Value> inputs, std::string name, Graph& owner)
      : loop_(loop),
        inputs_(std::move(inputs)),
        name_(std::move(name)),
        owner_(owner),
        outer_(data_of(inputs_[0].graph())),
        findings_({loop.predicate}) {
    for (const Node* effect : loop.test_effects) {
      for (const Value output : effect->outputs()) findings_.push_back(output);
    }
    is_used_.resize(inputs_.size() + findings_.size());
    is_awaited_.resize(is_used_.size());
  }

  std::vector<Value> run() && {
    Function body = after_test(loop_.goes_on_if, "body");
    Function end = after_test(!loop_.goes_on_if, "end");
    const std::size_t variables = body.results.size();
    body.results.insert(body.results.end(), body.args.begin() + variables, body.args.end());
    note_uses(body, true);
    note_uses(end, false);
    const bool needs_findings =
        std::find(is_used_.begin() + inputs_.size(), is_used_.end(), true) != is_used_.end();
    Function cond = needs_findings ? rotate(body) : test("cond", {loop_.predicate});
    if (!loop_.goes_on_if) {
      cond.results[0] = data_of(cond.body).append({"LogicalNot", {cond.results[0]}}).output();
    }
    note_uses(cond, false);
    // A While needs at least one variable.
    if (std::ranges::find(is_used_, true) == is_used_.end()) is_used_[0] = true;
    body.results = used_of(body.results);
    return add_end(end, add_loop(cond, body));
  }

 private:
  Function finished(const Function& function, const char* part) {
    Function result = pruned(function, owner_);
    result.name = function_name_for(loop_.frame.name, part);
    return without_branches(result, owner_);
  }

  /// What runs in every iteration, the last included.
  Function test(const char* part, std::vector<Value> results) {
    // If and While do this for themselves.
    const Node& source = results[0].node();
    if (results.size() == 1 && loop_.goes_on_if && source.op() == "ToBool" &&
        source.control_inputs().empty()) {
      results[0] = source.input(0);
    }
    const Function& frame = loop_.frame;
    const Function whole =
        extract_function(frame.body, frame.args, results, loop_.test_effects, owner_);
    for (const auto* effects : {&loop_.body_effects, &loop_.end_effects}) {
      for (const Node* effect : *effects) {
        if (whole.body.find(effect->name()) == nullptr) continue;
        throw error_at(*effect,
                       "it runs on one side of the predicate of the loop '{}', and an "
                       "effect that runs on both sides waits for it",
                       frame.name);
      }
    }
    return finished(whole, part);
  }

  /// What runs once the predicate has turned out as `outcome`.
  Function after_test(bool outcome, const char* part) {
    Function function(part, owner_);
    Copier copier(loop_.frame.body, function.body);
    copier.copy_args(loop_.frame, function);
    for (const Value found : findings_) copier.map(found, function.add_arg(found.type(), "found"));
    const Node& known = data_of(function.body).append(constant_spec(outcome, "known"));
    copier.map(loop_.predicate, known.output());
    for (const Node* has_run : loop_.test_effects) copier.map(*has_run, known);
    copier.copy_rest(loop_.frame.body.nodes());
    const std::vector<const Node*> switches = copier(loop_.switches);
    const std::unordered_set<const Node*> decided(switches.begin(), switches.end());
    fold_branches(function.body, [&](const Node& node) {
      return decided.contains(&node) ? std::optional<int>(outcome ? 1 : 0) : std::nullopt;
    });
    const bool goes_on = outcome == loop_.goes_on_if;
    function.results = copier(goes_on ? loop_.next : loop_.exits);
    function.effects = copier(goes_on ? loop_.body_effects : loop_.end_effects);
    return finished(function, part);
  }

  /// Notes the arguments that a function uses, and those that it waits for. The While will wait for
  /// the latter instead, since an earlier iteration's effects are always over.
  void note_uses(Function& function, bool is_body) {
    std::vector<bool> is_read = mark_inputs(function.body);
    for (std::size_t i = 0; i < function.results.size(); ++i) {
      if (is_body && function.results[i] == function.args[i]) continue;
      is_read[function.results[i].node().id()] = true;
      if (is_body) is_used_[i] = true;
    }
    std::vector<bool> is_waited_for(is_read.size());
    for (const Node* node : function.body.nodes()) {
      std::vector<const Node*> controls;
      for (const Node* control : node->control_inputs()) {
        is_waited_for[control->id()] = true;
        if (role_of(*control) != Role::argument) controls.push_back(control);
      }
      data_of(function.body).set_control_inputs(*node, std::move(controls));
    }
    for (std::size_t i = 0; i < function.args.size(); ++i) {
      const int id = function.args[i].node().id();
      is_used_[i] = is_used_[i] || is_read[id];
      is_awaited_[i] = is_awaited_[i] || is_waited_for[id];
    }
  }

  static NodeSpec call_of(Function function, std::vector<Value> inputs, const std::string& name) {
    NodeSpec spec = functional_spec(Role::call, {&function}, std::move(inputs));
    spec.name = name;
    return spec;
  }

  /// Moves the test to the end of the body, and returns a condition that looks at its finding.
  Function rotate(Function& body) {
    const std::size_t count = inputs_.size();
    Function tested = test("test", findings_);
    note_uses(tested, false);
    NodeSpec first = call_of(std::move(tested), inputs_, name_ + "/first_test");
    NodeSpec next{
        first.op, {body.results.begin(), body.results.begin() + count}, first.attrs, "test"};
    next.after = dependencies_on(body.effects);
    // The call takes every argument, and the first must not start before the loop may.
    std::fill(is_used_.begin(), is_used_.end(), true);
    for (const Value input : inputs_) first.after.emplace_back(input);

    const Node& before = outer_.append(std::move(first));
    const Node& again = data_of(body.body).append(std::move(next));
    body.effects.push_back(&again);
    for (int i = 0; i < std::ssize(findings_); ++i) {
      inputs_.push_back(before.output(i));
      body.results[count + i] = again.output(i);
    }
    Function cond(function_name_for(loop_.frame.name, "cond"), owner_);
    cond.add_args_like(body.args);
    cond.results = {cond.args[count]};
    return cond;
  }

  std::vector<Value> used_of(std::span<const Value> values) const {
    std::vector<Value> used;
    for (std::size_t i = 0; i < values.size(); ++i) {
      if (is_used_[i]) used.push_back(values[i]);
    }
    return used;
  }

  Function trimmed(Function& function) {
    function.args = used_of(function.args);
    return pruned(function, owner_);
  }

  const Node& add_loop(Function& whole_cond, Function& whole_body) {
    Function cond = trimmed(whole_cond);
    Function body = trimmed(whole_body);
    std::vector<Value> inputs = used_of(inputs_);
    has_own_counter_ = counts_trips_first(body, inputs);
    if (!has_own_counter_) add_counter(cond, body, inputs, name_);
    add_maximum(cond, body, inputs, name_);
    copy_moved_variables(body);
    const std::vector<ValueType> types = types_of(body.args);
    NodeSpec spec =
        while_spec(std::move(cond), std::move(body), std::move(inputs), loop_.parallel_iterations);
    spec.name = name_;
    for (std::size_t i = 0; i < inputs_.size(); ++i) {
      // An input that is dropped may still be what keeps the loop in its branch.
      if (is_awaited_[i] || !is_used_[i]) spec.after.emplace_back(inputs_[i]);
    }
    std::vector<ValueType> declared = types;
    for (ValueType& type : declared) {
      if (is_object_type(type.dtype)) type.shape = {};
    }
    spec.attrs.set("output_shapes", shapes_attr(declared));
    const Node& node = outer_.append(std::move(spec), GraphData::Shapes::leave_unknown);
    outer_.set_output_types(node, types);
    return node;
  }

  std::vector<Value> add_end(Function& end, const Node& loop) {
    Function function = trimmed(end);
    std::vector<Value> variables = loop.outputs();
    variables.erase(variables.begin() + (has_own_counter_ ? 1 : 0),
                    variables.begin() + counting_variables);
    if (function.body.nodes().size() > function.args.size()) {
      NodeSpec call = call_of(std::move(function), variables, name_ + "/end");
      call.after = {loop};
      return outer_.append(std::move(call)).outputs();
    }
    // It only picks some of the variables, and an argument's id is its position.
    return map_to_vector(function.results,
                         [&](Value result) { return variables[result.node().id()]; });
  }

  const FlatLoop& loop_;
  std::vector<Value> inputs_;
  std::string name_;
  Graph& owner_;
  GraphData& outer_;
  /// The predicate, and the values of the test's effects.
  std::vector<Value> findings_;
  std::vector<bool> is_used_, is_awaited_;  // By argument.
  bool has_own_counter_ = false;
};

}  // namespace

std::vector<Value> add_while(const FlatLoop& loop, std::vector<Value> inputs,
                             const std::string& name, Graph& owner) {
  return WhileBuilder(loop, std::move(inputs), name, owner).run();
}

}  // namespace sluice
