#include "control_flow/rewrites/arrays.h"

#include <algorithm>
#include <unordered_map>

#include "control_flow/analysis/array_flows.h"
#include "control_flow/rewrites/flow_threading.h"
#include "core/graph/graph_data.h"
#include "core/graph/specs.h"

namespace sluice {
namespace {

/// Turns the ops of one array into those of a list.
class ListRewrite {
 public:
  ListRewrite(const ArrayFlow& flow, const Structure& structure)
      : flow_(flow),
        structure_(structure),
        data_(data_of(flow.array->graph())),
        list_type_{.dtype = DType::variant,
                   .shape = Shape{},
                   .held_dtype = flow.array->attr<DType>("dtype"),
                   .held_shape = flow.array->attr<PartialShape>("element_shape")},
        grows_(flow.array->attr<bool>("dynamic_size")) {}

  void run() {
    reserve();
    for (const Value flow : flow_.flows) {
      if (&flow.node() != flow_.array) data_.set_type(flow, list_type_);
    }
    for (const Node* carrier : flow_.carriers) {
      Attrs attrs = carrier->attrs();
      attrs.set("T", DType::variant);
      std::vector<Value> inputs;
      for (const Value input : carrier->inputs()) inputs.push_back(as_list(input));
      data_.redefine(*carrier, std::move(inputs), std::move(attrs));
    }
    for (const Node* writer : flow_.writers) rewrite_writer(*writer);
    for (const Node* reader : flow_.readers) rewrite_reader(*reader);
  }

 private:
  Value as_list(Value flow) const { return flow == flow_.array->output(1) ? reserved_ : flow; }

  /// Adds a node that helps `op`, and is named after it.
  Value add(const Node& op, const char* part, NodeSpec spec) {
    spec.name = op.name() + "/" + part;
    const Node& node = data_.append(std::move(spec));
    data_.set_scope_id(node, GraphData::scope_id(op));
    return node.output();
  }

  /// A constant waits for the op's last input, so as to be in the same loop and branch. TensorFlow
  /// needs an element shape to be a constant of the op's own function.
  Value constant(const Node& op, const char* part, const Tensor& value) {
    NodeSpec spec = constant_spec(value, {});
    // A copy of a flow's node is not covered, but the nodes of its handle and its index are.
    const auto is_inside = [&](Value input) {
      return structure_.frames().output_frame_of(input.node()) != Frame::root ||
             structure_.guard_of(input) != Guard::always;
    };
    if (std::ranges::any_of(op.inputs(), is_inside) || !op.control_inputs().empty()) {
      Value last = as_list(op.inputs().back());
      if (role_of(last) == Role::switch_) last = add(op, "pivot", pivot_spec(last, {}));
      spec.after = {last};
    }
    return add(op, part, std::move(spec));
  }

  Value shape_for(const Node& op, const PartialShape& shape) {
    return constant(op, "element_shape", shape_operand(shape));
  }

  void reserve() {
    const Node& array = *flow_.array;
    NodeSpec spec{"TensorListReserve",
                  {shape_for(array, list_type_.held_shape), array.input(0)},
                  {{"element_dtype", list_type_.held_dtype}}};
    spec.after = controls_of(array);
    reserved_ = add(array, "list", std::move(spec));
    data_.set_type(reserved_, list_type_);
  }

  /// Replaces an op, and keeps what is known of its outputs.
  void replace(const Node& op, const char* list_op, std::vector<Value> inputs, Attrs attrs = {}) {
    const std::vector<ValueType> types = types_of(op.outputs());
    data_.replace(op, list_op, std::move(inputs), std::move(attrs));
    data_.set_output_types(op, types);
  }

  /// The list, made long enough to hold the indices of a scatter.
  Value grown_for(const Node& scatter, Value list) {
    const Value last =
        add(scatter, "last", {"Max", {scatter.input(1), constant(scatter, "axis", 0)}});
    const Value needed = add(scatter, "needed", {"AddV2", {last, constant(scatter, "one", 1)}});
    const Value length = add(scatter, "length", {"TensorListLength", {list}});
    const Value size = add(scatter, "size", {"Maximum", {length, needed}});
    return add(scatter, "grown", {"TensorListResize", {list, size}});
  }

  void rewrite_writer(const Node& op) {
    const Value list = as_list(op.inputs().back());
    if (op.op() == "TensorArrayWriteV3") {
      replace(op, "TensorListSetItem", {list, op.input(1), op.input(2)},
              grows_ ? Attrs{{"resize_if_index_out_of_bounds", true}} : Attrs());
    } else if (op.op() == "TensorArrayScatterV3") {
      replace(op, "TensorListScatterIntoExistingList",
              {grows_ ? grown_for(op, list) : list, op.input(2), op.input(1)});
    } else {
      // A split writes every element, so all that it needs of the old list is that it be live.
      data_.add_control_input(op, add(op, "replaced", pivot_spec(list, {})).node());
      replace(op, "TensorListSplit",
              {op.input(1), shape_for(op, list_type_.held_shape), op.input(2)});
    }
  }

  void rewrite_reader(const Node& op) {
    const Value list = as_list(op.inputs().back());
    if (op.op() == "TensorArraySizeV3") return replace(op, "TensorListLength", {list});
    const Attrs attrs = {{"element_dtype", op.attr<DType>("dtype")}};
    if (op.op() == "TensorArrayReadV3") {
      replace(op, "TensorListGetItem", {list, op.input(1), shape_for(op, list_type_.held_shape)},
              attrs);
    } else if (op.op() == "TensorArrayGatherV3") {
      replace(op, "TensorListGather",
              {list, op.input(1), shape_for(op, op.attr<PartialShape>("element_shape"))}, attrs);
    } else {
      const auto& row = op.attr<PartialShape>("element_shape_except0");
      Shape sizes = {PartialShape::unknown_size};
      for (const std::int64_t size : row.sizes()) sizes.push_back(size);
      replace(op, "TensorListConcatV2",
              {list, shape_for(op, row.has_rank() ? sizes : row),
               constant(op, "lengths", Tensor::zeros(DType::int64, {0}))},
              attrs);
    }
  }

  const ArrayFlow& flow_;
  const Structure& structure_;
  GraphData& data_;
  ValueType list_type_;
  bool grows_;
  Value reserved_;
};

/// Copies a flow's carriers and writers, and makes its readers use the copies.
ArrayFlow copied(const ArrayFlow& flow) {
  GraphData& data = data_of(flow.array->graph());
  ArrayFlow copy{flow.array, flow.carriers, flow.writers, flow.readers};
  std::unordered_map<const Node*, const Node*> twins = {{flow.array, flow.array}};
  for (std::vector<const Node*>* nodes : {&copy.carriers, &copy.writers}) {
    for (const Node*& node : *nodes) {
      const Node& twin = data.duplicate(*node, node->name() + "/list");
      node = twins[node] = &twin;
    }
  }
  const auto twin_of = [&](Value value) { return twins.at(&value.node())->output(value.port()); };
  for (const std::vector<const Node*>* nodes : {&copy.carriers, &copy.writers, &copy.readers}) {
    for (const Node* node : *nodes) {
      for (int i = 0; i < std::ssize(node->inputs()); ++i) {
        if (flow.flows.contains(node->input(i))) data.set_input(*node, i, twin_of(node->input(i)));
      }
    }
  }
  for (const Value value : flow.flows) copy.flows.insert(twin_of(value));
  return copy;
}

/// An array's flow in the whole graph, and among the needed nodes alone.
struct Candidate {
  const Node* array;
  std::optional<ArrayFlow> whole, needed;
};

std::optional<Structure> structure_around(const Graph& graph,
                                          const std::vector<Candidate>& candidates) {
  std::vector<const Node*> roots;
  for (const Candidate& candidate : candidates) {
    const ArrayFlow& flow = candidate.whole ? *candidate.whole : *candidate.needed;
    roots.push_back(flow.array);
    for (const std::vector<const Node*>* nodes : {&flow.carriers, &flow.writers, &flow.readers}) {
      roots.insert(roots.end(), nodes->begin(), nodes->end());
    }
  }
  return structure_of_ancestors(graph, std::move(roots));
}

bool makes_array(const Node* node) {
  return node->op() == "TensorArrayV3" && role_of(*node) != Role::unknown;
}

/// Rewrites the arrays that are marked in `needed`, or all if that is empty, as far as their flows
/// allow. Returns the others.
std::vector<const Node*> rewrite_marked_arrays(Graph& graph, const std::vector<bool>& needed) {
  const Uses uses(graph);
  std::vector<const Node*> left;
  std::vector<Candidate> candidates;
  for (const Node* node : graph.nodes()) {
    if (!makes_array(node) || (!needed.empty() && !needed[node->id()])) continue;
    Candidate candidate{node, trace_array(*node, uses, {}), std::nullopt};
    if (!needed.empty()) candidate.needed = trace_array(*node, uses, needed);
    // One that has been rewritten already has no ops left.
    for (std::optional<ArrayFlow>* flow : {&candidate.whole, &candidate.needed}) {
      if (*flow && (*flow)->flows.size() == 1 && (*flow)->readers.empty()) flow->reset();
    }
    if (candidate.whole || candidate.needed) {
      candidates.push_back(std::move(candidate));
    } else {
      left.push_back(node);
    }
  }
  if (candidates.empty()) return left;
  const std::optional<Structure> structure = structure_around(graph, candidates);
  if (!structure) return left;

  const FlowCheck check(graph, *structure, uses);
  for (Candidate& candidate : candidates) {
    if (candidate.whole && check.flow_tells_all(*candidate.whole)) continue;
    candidate.whole.reset();
    if (candidate.needed && !check.flow_tells_all(*candidate.needed)) candidate.needed.reset();
  }
  for (const Candidate& candidate : candidates) {
    if (candidate.whole) {
      ListRewrite(*candidate.whole, *structure).run();
    } else if (candidate.needed) {
      ListRewrite(copied(*candidate.needed), *structure).run();
    } else {
      left.push_back(candidate.array);
    }
  }
  return left;
}

/// mark_needed() gives what rewrite_marked_arrays() takes, for the graph as it then is.
void rewrite_arrays(Graph& graph, const std::function<std::vector<bool>()>& mark_needed) {
  if (!has_arrays(graph)) return;
  const std::vector<const Node*> left = rewrite_marked_arrays(graph, mark_needed());
  if (!left.empty() && thread_flows(graph, left, mark_needed())) {
    rewrite_marked_arrays(graph, mark_needed());
  }
}

}  // namespace

bool has_arrays(const Graph& graph) { return std::ranges::any_of(graph.nodes(), makes_array); }

void rewrite_arrays_as_lists(Graph& graph) {
  rewrite_arrays(graph, [] { return std::vector<bool>(); });
}

void rewrite_arrays_as_lists(Graph& graph, const std::vector<const Node*>& needed) {
  rewrite_arrays(graph, [&] { return mark_ancestors(graph, needed); });
}

}  // namespace sluice
