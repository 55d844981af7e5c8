#include <deque>

#include "control_flow/build/builders.h"
#include "control_flow/build/function_scope.h"
#include "control_flow/build/functional_ops.h"
#include "core/ops/shape_inference.h"

namespace sluice {
namespace {

Values add_functional_op(Scope& outer, NodeSpec spec, const BlockName& name,
                         const Captures& captures, const std::vector<ValueType>& output_types) {
  spec.name = name.local;
  spec.after = captures.controls;
  const Node& node = outer.add(std::move(spec));
  data_of(outer.graph()).set_output_types(node, output_types);
  return node.outputs();
}

class FunctionalLoop : public LoopBuilder {
 public:
  FunctionalLoop(Scope& outer, const LoopOptions& options)
      : outer_(outer),
        name_(outer, options.name),
        parallel_iterations_(options.parallel_iterations),
        cond_(function_name_for(name_.full, "cond"), outer.graph()),
        body_(function_name_for(name_.full, "body"), outer.graph()),
        cond_scope_(outer, cond_, captures_),
        body_scope_(outer, body_, captures_) {}

  int add_variable(Value start) override {
    starts_.push_back(outer_.import(start));
    const ValueType any_shape = without_shapes(start.type());
    cond_variables_.push_back(cond_.add_arg(any_shape));
    body_variables_.push_back(body_.add_arg(any_shape));
    return static_cast<int>(starts_.size()) - 1;
  }

  Value in_condition(int variable) override { return cond_variables_[variable]; }
  Value in_body(int variable) override { return body_variables_[variable]; }
  Scope& condition() override { return cond_scope_; }
  Scope& body() override { return body_scope_; }
  void set_predicate(Value goes_on) override { cond_.results = {goes_on}; }

  Values finish(const Values& next) override {
    cond_scope_.arrange_args(cond_variables_);
    body_scope_.arrange_args(body_variables_);
    // What is captured is a variable too, which the body returns unchanged.
    body_.results = body_.args;
    std::copy(next.begin(), next.end(), body_.results.begin());
    Values inputs = starts_;
    inputs.insert(inputs.end(), captures_.values.begin(), captures_.values.end());
    const std::vector<ValueType> types = settle_shapes(inputs);

    NodeSpec spec = while_spec(std::move(cond_), std::move(body_), inputs, parallel_iterations_);
    Values outputs = add_functional_op(outer_, std::move(spec), name_, captures_, types);
    outputs.resize(next.size());
    return outputs;
  }

 private:
  /// Widens the types that enter the loop until the body's results fit them.
  std::vector<ValueType> settle_shapes(const Values& inputs) {
    std::vector<ValueType> types;
    for (const Value input : inputs) types.emplace_back(input.type()).is_ref = false;
    for (std::vector<ValueType> former; types != former;) {
      former = types;
      for (std::size_t i = 0; i < types.size(); ++i)
        data_of(body_.body).set_type(body_.args[i], types[i]);
      infer_shapes(body_.body);
      for (std::size_t i = 0; i < types.size(); ++i)
        types[i] = generalize(types[i], body_.results[i].type());
    }
    return types;
  }

  Scope& outer_;
  BlockName name_;
  int parallel_iterations_;
  Captures captures_;
  Function cond_, body_;
  FunctionScope cond_scope_, body_scope_;
  Values starts_, cond_variables_, body_variables_;
};

/// An If or a Case; or, without a selector, a call.
class FunctionalBranches : public BranchBuilder {
 public:
  FunctionalBranches(Scope& outer, Value selector, int sides, const std::string& name)
      : outer_(outer), name_(outer, name), selector_(selector) {
    for (int side = 0; side < sides; ++side) {
      const std::string part = selector ? side_name(selector.dtype(), side) : "function";
      functions_.emplace_back(function_name_for(name_.full, part), outer.graph());
      scopes_.emplace_back(outer, functions_.back(), captures_);
    }
  }

  Scope& branch(int side) override { return scopes_[side]; }

  Values finish(const std::vector<Values>& results) override {
    Callees callees;
    for (std::size_t side = 0; side < results.size(); ++side) {
      scopes_[side].arrange_args({});
      functions_[side].results = results[side];
      callees.push_back(&functions_[side]);
    }
    Values inputs = captures_.values;
    if (selector_) inputs.insert(inputs.begin(), selector_);
    const Role role = selector_ ? branch_role(selector_.dtype()) : Role::call;
    const std::vector<ValueType> types = result_types(callees);
    return add_functional_op(outer_, functional_spec(role, callees, inputs), name_, captures_,
                             types);
  }

 private:
  Scope& outer_;
  BlockName name_;
  Value selector_;
  Captures captures_;
  std::deque<Function> functions_;
  std::deque<FunctionScope> scopes_;
};

}  // namespace

std::unique_ptr<LoopBuilder> functional_loop(Scope& outer, const LoopOptions& options) {
  return std::make_unique<FunctionalLoop>(outer, options);
}

std::unique_ptr<BranchBuilder> functional_branches(Scope& outer, Value selector, int sides,
                                                   const std::string& name) {
  return std::make_unique<FunctionalBranches>(outer, selector, sides, name);
}

std::unique_ptr<BranchBuilder> functional_call(Scope& outer, const std::string& name) {
  return std::make_unique<FunctionalBranches>(outer, Value(), 1, name);
}

}  // namespace sluice
