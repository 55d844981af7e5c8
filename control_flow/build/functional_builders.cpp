#include <deque>

#include "control_flow/build/builders.h"
#include "control_flow/build/function_scope.h"
#include "core/ops/shape_inference.h"

namespace sluice {
namespace {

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
    const ValueType any_shape{.dtype = start.dtype(), .held_dtype = start.type().held_dtype};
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

    GraphData& data = data_of(outer_.graph());
    const char* op = is_stateful(cond_) || is_stateful(body_) ? "While" : "StatelessWhile";
    const Attrs attrs = {{"cond", data.add_function(std::move(cond_))},
                         {"body", data.add_function(std::move(body_))},
                         {"parallel_iterations", parallel_iterations_}};
    Values outputs = outer_.add({op, inputs, attrs, name_.local, captures_.controls}).outputs();
    for (const Value output : outputs) data.set_type(output, types[output.port()]);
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
    GraphData& data = data_of(outer_.graph());
    std::vector<FunctionName> callees;
    bool stateful = false;
    for (std::size_t side = 0; side < results.size(); ++side) {
      scopes_[side].arrange_args({});
      functions_[side].results = results[side];
      stateful = stateful || is_stateful(functions_[side]);
      callees.push_back(data.add_function(std::move(functions_[side])));
    }
    NodeSpec spec = caller_of(callees, stateful);
    spec.inputs.insert(spec.inputs.end(), captures_.values.begin(), captures_.values.end());
    spec.name = name_.local;
    spec.after = captures_.controls;
    std::vector<DType> dtypes;
    for (const Value result : results[0]) dtypes.push_back(result.dtype());
    spec.attrs.set("Tout", std::move(dtypes));

    Values outputs = outer_.add(std::move(spec)).outputs();
    for (const Value output : outputs) {
      ValueType type = results[0][output.port()].type();
      for (const Values& side : results) type = generalize(type, side[output.port()].type());
      type.is_ref = false;
      data.set_type(output, std::move(type));
    }
    return outputs;
  }

 private:
  NodeSpec caller_of(const std::vector<FunctionName>& callees, bool stateful) const {
    if (!selector_) return functional_op(Role::call, callees, stateful);
    NodeSpec spec = functional_op(selector_.dtype() == DType::boolean ? Role::if_ : Role::case_,
                                  callees, stateful);
    spec.inputs = {selector_};
    return spec;
  }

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
