#include "control_flow/build/loop_variable.h"

#include "core/graph/graph_data.h"
#include "core/graph/specs.h"

namespace sluice {

LoopVariable::LoopVariable(Value entered, std::string name, Emit emit)
    : emit_(std::move(emit)),
      name_(std::move(name)),
      header_(&emit_({"Merge", {entered, entered}, {}, name_})) {}

LoopVariable::LoopVariable(const Node& header, std::string name, Emit emit)
    : emit_(std::move(emit)), name_(std::move(name)), header_(&header) {}

void LoopVariable::add_switch(Value predicate, int side) {
  use_switch(emit_(switch_spec(in_condition(), predicate, 2, name_ + "/Switch")), side);
}

void LoopVariable::use_switch(const Node& node, int side) {
  in_body_ = node.output(side);
  leaving_ = node.output(1 - side);
}

void LoopVariable::close(Value next, Dependencies after) const {
  const Node& back_edge =
      emit_({"NextIteration", {next}, {}, header_->name() + "/NextIteration", std::move(after)});
  data_of(header_->graph()).set_input(*header_, 1, back_edge.output());
}

Value LoopVariable::exit(const std::string& stem) const {
  return emit_({"Exit", {leaving_}, {}, (stem.empty() ? name_ : stem) + "/Exit"}).output();
}

}  // namespace sluice
