#include "executor/runtime/executable_graph.h"

#include <algorithm>

#include "control_flow/partition/partition.h"
#include "core/objects/variable.h"
#include "executor/runtime/run.h"

namespace sluice {
namespace {

/// The kernel of an Identity that turns a ref into a value.
Kernel read_of_ref(const Node& node) {
  const DType dtype = node.output().dtype();
  const auto read = [dtype](KernelCall& call) {
    const VariableCell* cell = object_if<VariableCell>(call.input(0));
    return cell != nullptr ? cell->read(dtype) : call.take(0);  // A ref that was fed is a value.
  };
  return described(read, [dtype](Describer& op) { return op.variable_input(0, dtype); });
}

bool reads_ref(const Node& node) {
  return role_of(node) == Role::identity && node.input(0).type().is_ref &&
         !node.output().type().is_ref;
}

/// The kernel of a placeholder that has not been fed, but may turn out dead.
Kernel unfed_placeholder() {
  return [](KernelCall& /*call*/) { throw Error("it has not been fed").with_fix("feed it"); };
}

void bind_kernel(Operation& operation, const Node& node,
                 const ExecutableGraph::KernelSource& kernel_for) try {
  operation.node = &node;
  operation.name = node.op();
  const Role role = role_of(node);
  if (role == Role::ordinary || role == Role::constant) {
    operation.role = role;
    operation.kernel = kernel_for(node);
    operation.is_asynchronous = static_cast<bool>(operation.traits().start);
  } else if (is_transfer(&node)) {
    operation.role = role;
    operation.is_asynchronous = true;
  } else if (is_functional(role)) {
    operation.kernel = kernel_for(node);
  } else if (reads_ref(node)) {
    operation.kernel = read_of_ref(node);
  } else if (role == Role::placeholder) {
    operation.kernel = unfed_placeholder();
  } else {
    operation.role = role;  // It has no kernel: each schedule implements it.
    return;
  }
  for (const Value output : node.outputs()) {
    operation.output_dtypes.push_back(output.type().is_ref ? DType::resource : output.dtype());
  }
} catch (...) {
  rethrow_at(&node, {});
}

}  // namespace

ExecutableGraph::ExecutableGraph(Function function, const KernelSource& kernel_for)
    : function_(std::move(function)),
      structure_(function_.body),
      operations_(function_.body.nodes().size()),
      frame_operations_(frames().size()),
      is_compiled_(frames().size()) {
  std::size_t most_inputs = function_.args.size();
  std::vector<std::size_t> inputs_in(
      frames().size());  // A LoopBlock has no more than its frame's nodes.
  for (const Node* node : function_.body.nodes()) {
    bind_kernel(operations_[node->id()], *node, kernel_for);
    frame_operations_[frames().frame_of(*node)].is_asynchronous |= operation(*node).is_asynchronous;
    most_inputs = std::max(most_inputs, node->inputs().size());
    inputs_in[frames().frame_of(*node)] += node->inputs().size();
  }
  for (int frame = frames().size() - 1; frame > Frame::root; --frame) {
    frame_operations_[frames()[frame].parent].is_asynchronous |= is_asynchronous(frame);
    most_inputs = std::max({most_inputs, frames()[frame].enters.size(), inputs_in[frame]});
  }
  input_slots_ = consecutive_slots(most_inputs);
}

}  // namespace sluice
