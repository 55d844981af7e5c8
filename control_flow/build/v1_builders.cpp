#include <algorithm>
#include <deque>

#include <sluice/v1.h>

#include "control_flow/build/builders.h"
#include "core/ops/shape_inference.h"
#include "core/support/errors.h"

namespace sluice {
namespace {

/// The frame of a loop, as its Enters describe it.
struct FrameSettings {
  BlockName name;
  int parallel_iterations;
};

/// The condition or the body of a v1 loop. Values come in as loop constants.
class FrameScope : public Scope {
 public:
  FrameScope(Scope& outer, const FrameSettings& frame)
      : Scope(outer, outer.graph(), frame.name.full + "/"), frame_(frame) {}

  /// The node that is live in just those iterations in which this scope runs.
  void set_pivot(const Node& pivot) { pivot_ = &pivot; }

  Value enter(Value outer, bool is_constant) {
    const Active active(*parent());
    const Value entered =
        v1::enter(outer, frame_.name.full,
                  {is_constant, frame_.parallel_iterations, frame_.name.local + "/Enter"});
    return adopt(entered.node()).output();
  }

 private:
  Value capture(Value outer) override { return enter(outer, true); }

  /// A control edge cannot cross into a frame, so a constant that waits for the node enters
  /// instead.
  const Node* capture(const Node& outer) override {
    const Active active(*parent());
    return &enter(v1::constant(true, outer, frame_.name.local + "/after"), true).node();
  }

  /// Loop constants are live even in the iteration that exits, so they do not count as a tie.
  void tie(NodeSpec& spec) override {
    const auto is_loose = [](const auto& source) { return is_constant_enter(source.node()); };
    if (std::all_of(spec.inputs.begin(), spec.inputs.end(), is_loose) &&
        std::all_of(spec.after.begin(), spec.after.end(), is_loose)) {
      spec.after.emplace_back(*pivot_);
    }
  }

  const FrameSettings& frame_;
  const Node* pivot_ = nullptr;
};

class V1Loop : public LoopBuilder {
 public:
  V1Loop(Scope& outer, const LoopOptions& options)
      : outer_(outer),
        first_node_(static_cast<int>(outer.graph().nodes().size())),
        frame_{{outer, options.name}, options.parallel_iterations},
        condition_(outer, frame_),
        body_(outer, frame_) {}

  int add_variable(Value start) override {
    const Value entered = condition_.enter(start, false);
    const Scope::Active active(condition_);
    variables_.push_back({v1::header(entered)});
    if (variables_.size() == 1) condition_.set_pivot(variables_[0].header.node());
    if (goes_on_) route(variables_.back());
    return static_cast<int>(variables_.size()) - 1;
  }

  Value in_condition(int variable) override { return variables_[variable].header; }
  Value in_body(int variable) override { return variables_[variable].inside; }
  Scope& condition() override { return condition_; }
  Scope& body() override { return body_; }

  void set_predicate(Value goes_on) override {
    goes_on_ = condition_.add({"LoopCond", {goes_on}}).output();
    for (Variable& variable : variables_) route(variable);
    body_.set_pivot(variables_[0].inside.node());
  }

  Values finish(const Values& next) override {
    Values exits;
    for (std::size_t i = 0; i < variables_.size(); ++i) {
      const Scope::Active active(body_);
      v1::next_iteration(variables_[i].header, next[i]);
      exits.push_back(
          outer_.place({"Exit", {variables_[i].leaving}, {}, body_.prefix() + "Exit"}).output());
    }
    infer_shapes(outer_.graph(), first_node_);
    return exits;
  }

 private:
  struct Variable {
    Value header, inside = {}, leaving = {};
  };

  void route(Variable& variable) {
    const Node& ports = condition_.add({"Switch", {variable.header, goes_on_}});
    variable.leaving = ports.output(0);
    variable.inside =
        body_.place({"Identity", {ports.output(1)}, {}, body_.prefix() + "Identity"}).output();
  }

  Scope& outer_;
  int first_node_;
  FrameSettings frame_;
  FrameScope condition_, body_;
  std::vector<Variable> variables_;
  Value goes_on_;
};

/// One side of a v1 branch. Values come in through Switches.
class SideScope : public Scope {
 public:
  SideScope(Scope& outer, std::string prefix, Value selector, int side, int sides)
      : Scope(outer, outer.graph(), std::move(prefix)),
        selector_(selector),
        side_(side),
        sides_(sides) {}

 private:
  using Scope::capture;

  Value capture(Value outer) override {
    NodeSpec spec{"Switch", {outer, selector_}, {}, prefix() + "Switch"};
    if (selector_.dtype() != DType::boolean) {
      spec.op = "_SwitchN";
      spec.attrs.set("num_outs", sides_);
    }
    return place(std::move(spec)).output(side_);
  }

  void tie(NodeSpec& spec) override {
    if (!spec.inputs.empty()) return;
    if (pivot_ == nullptr)
      pivot_ = &place({"Identity", {import(selector_)}, {}, prefix() + "pivot"});
    spec.after.emplace_back(*pivot_);
  }

  Value selector_;
  int side_, sides_;
  const Node* pivot_ = nullptr;
};

class V1Branches : public BranchBuilder {
 public:
  V1Branches(Scope& outer, Value selector, int sides, const std::string& name)
      : outer_(outer), name_(outer, name) {
    // This copy is tied to the scope around, and so ties every Switch to it.
    const Value tied = outer.add({"Identity", {selector}, {}, name_.local + "/selector"}).output();
    for (int side = 0; side < sides; ++side) {
      sides_.emplace_back(outer, name_.full + "/" + side_name(tied.dtype(), side) + "/", tied, side,
                          sides);
    }
  }

  Scope& branch(int side) override { return sides_[side]; }

  Values finish(const std::vector<Values>& results) override {
    Values merged;
    for (std::size_t i = 0; i < results[0].size(); ++i) {
      Values alternatives;
      for (const Values& side : results) alternatives.push_back(side[i]);
      merged.push_back(outer_.place({"Merge", alternatives, {}, name_.full + "/Merge"}).output());
    }
    return merged;
  }

 private:
  Scope& outer_;
  BlockName name_;
  std::deque<SideScope> sides_;
};

}  // namespace

std::unique_ptr<LoopBuilder> v1_loop(Scope& outer, const LoopOptions& options) {
  return std::make_unique<V1Loop>(outer, options);
}

std::unique_ptr<BranchBuilder> v1_branches(Scope& outer, Value selector, int sides,
                                           const std::string& name) {
  return std::make_unique<V1Branches>(outer, selector, sides, name);
}

}  // namespace sluice
