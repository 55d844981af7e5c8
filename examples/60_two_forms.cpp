// One loop in the v1 form, raised to the functional form, and the gradient of each.

#include <iostream>

#include <sluice/sluice.h>

int main() {
  using namespace sluice;
  Graph v1_graph(standard_ops());
  const Value x = v1_graph.placeholder<double>("x", Shape{});
  const auto goes_on = [](Value p) { return p < 100.0; };
  identity(while_loop(x, goes_on, [&](Value p) { return p * x; }, {.name = "grow"}), "y");
  const Graph functional = to_functional(v1_graph);
  std::cout << list_nodes(v1_graph) << '\n' << list_nodes(functional) << '\n';

  const Comparison comparison = compare(
      {.graph = v1_graph, .feeds = {{"x", 3.0}}, .fetches = {"y"}, .of = "y", .wrt = {"x"}});
  for (const Comparison::Column& column : comparison.columns) {
    std::cout << column.title << ": " << column.frames << " frames, " << column.iterations
              << " iterations, " << column.stored_values << " values stored\n";
  }
  std::cout << comparison.disagreement.value_or("they agree") << '\n';
}

// clang-format off
// Output:
// x: float64[] = Placeholder()
// grow/Enter: float64[] = Enter(x) {frame_name = "grow"}
// grow/Merge: float64[], int32[] = Merge(grow/Enter, grow/NextIteration)
// grow/Const: float64[] = Const(^grow/Merge) {value = float64[] 100}
// grow/Less: bool[] = Less(grow/Merge, grow/Const)
// grow/LoopCond: bool[] = LoopCond(grow/Less)
// grow/Switch: float64[], float64[] = Switch(grow/Merge, grow/LoopCond)
// grow/Identity: float64[] = Identity(grow/Switch:1)
// grow/Enter_1: float64[] = Enter(x) {frame_name = "grow", is_constant = true}
// grow/Mul: float64[] = Mul(grow/Identity, grow/Enter_1)
// grow/NextIteration: float64[] = NextIteration(grow/Mul)
// grow/Exit: float64[] = Exit(grow/Switch)
// y: float64[] = Identity(grow/Exit)
//
// x: float64[] = Placeholder()
// grow/counter: int32[] = Const() {_sluice_made_up = true, value = int32[] 0}
// grow/maximum_iterations: int32[] = Const() {_sluice_made_up = true, value = int32[] -1}
// grow: int32[], int32[], float64[], float64[] = StatelessWhile(grow/counter, grow/maximum_iterations, x, x) {_sluice_made_up = true, body = @grow_body, cond = @grow_cond, output_shapes = [shape[], shape[], shape[], shape[]]}
// grow/Exit: float64[] = Identity(grow:2)
// y: float64[] = Identity(grow/Exit)
//
// function @grow_body(counter: int32[], maximum_iterations: int32[], x: float64[], x_1: float64[]) {
//   Mul: float64[] = Mul(x, x_1)
//   counter/one: int32[] = Const() {value = int32[] 1}
//   counter/next: int32[] = AddV2(counter, counter/one)
//   return (counter/next, maximum_iterations, Mul, x_1)
// }
//
// function @grow_cond(counter: int32[], maximum_iterations: int32[], x: float64[], x_1: float64[]) {
//   Const: float64[] = Const() {value = float64[] 100}
//   Less: bool[] = Less(x, Const)
//   return (Less)
// }
//
// v1: 2 frames, 10 iterations, 4 values stored
// functional lowered: 2 frames, 10 iterations, 4 values stored
// functional strict: 2 frames, 10 iterations, 4 values stored
// they agree
