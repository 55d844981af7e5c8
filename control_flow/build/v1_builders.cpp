#include <algorithm>
#include <deque>

#include "control_flow/build/builders.h"
#include "control_flow/build/loop_variable.h"
#include "core/graph/specs.h"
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
    return adopt(parent()->add(enter_spec(outer, frame_.name.full, frame_.parallel_iterations,
                                          is_constant, frame_.name.local + "/Enter")))
        .output();
  }

 private:
  Value capture(Value outer) override { return enter(outer, true); }

  /// A control edge cannot cross into a frame, so a constant that waits for the node enters
  /// instead.
  const Node* capture(const Node& outer) override {
    const Node& signal = parent()->add(constant_spec(true, frame_.name.local + "/after", {outer}));
    return &enter(signal.output(), true).node();
  }

  /// Loop constants are live even in the iteration that exits, so they do not count as a tie.
  void tie(NodeSpec& spec) override {
    const auto is_loose = [](const auto& source) { return is_constant_enter(source.node()); };
    if (std::ranges::all_of(spec.inputs, is_loose) && std::ranges::all_of(spec.after, is_loose)) {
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
    const LoopVariable& variable = variables_.emplace_back(
        condition_.enter(start, false), "",
        [this](NodeSpec spec) -> const Node& { return emit(std::move(spec)); });
    data_of(outer_.graph())
        .set_type(variable.in_condition(), without_shapes(variable.in_condition().type()));
    if (variables_.size() == 1) condition_.set_pivot(variable.header());
    if (goes_on_) route(variables_.back());
    return static_cast<int>(variables_.size()) - 1;
  }

  Value in_condition(int variable) override { return variables_[variable].in_condition(); }
  Value in_body(int variable) override { return in_body_[variable]; }
  Scope& condition() override { return condition_; }
  Scope& body() override { return body_; }

  void set_predicate(Value goes_on) override {
    goes_on_ = condition_.add({"LoopCond", {goes_on}}).output();
    for (LoopVariable& variable : variables_) route(variable);
    body_.set_pivot(in_body_[0].node());
  }

  Values finish(const Values& next) override {
    Values exits;
    for (std::size_t i = 0; i < variables_.size(); ++i) {
      variables_[i].close(next[i]);
      exits.push_back(variables_[i].exit());
    }
    infer_shapes(outer_.graph(), first_node_);
    return exits;
  }

 private:
  /// Puts each node of a variable in the scope that may use it, named after the loop and its op.
  const Node& emit(NodeSpec spec) {
    spec.name = spec.op == "Exit" ? body_.prefix() + spec.op : spec.op;
    if (spec.op == "Exit") return outer_.place(std::move(spec));
    return (spec.op == "NextIteration" ? body_ : condition_).add(std::move(spec));
  }

  void route(LoopVariable& variable) {
    variable.add_switch(goes_on_);
    in_body_.push_back(
        body_.place(pivot_spec(variable.in_body(), body_.prefix() + "Identity")).output());
  }

  Scope& outer_;
  int first_node_;
  FrameSettings frame_;
  FrameScope condition_, body_;
  std::vector<LoopVariable> variables_;
  Values in_body_;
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
    return place(switch_spec(outer, selector_, sides_, prefix() + "Switch")).output(side_);
  }

  void tie(NodeSpec& spec) override {
    if (!spec.inputs.empty()) return;
    if (pivot_ == nullptr) pivot_ = &place(pivot_spec(import(selector_), prefix() + "pivot"));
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
      const Values alternatives =
          map_to_vector(results, [&](const Values& side) { return side[i]; });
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
