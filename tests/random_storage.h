#pragma once

/// Where a random program keeps values: tables of rows, and a variable. In an unrolled program
/// both are plain values, so it is a reference that owes nothing to lists, arrays or effects.

#include <sluice/control_flow.h>

namespace sluice::testing {

/// Three float64 vectors of three elements, which can be read by an index that is known only at run
/// time, any number of times and from any body.
class RandomTable {
 public:
  enum class Kind { unrolled, gathered, sliced, list, array };
  static constexpr int size = 3;

  /// Row i is row(i). A list or an array is written in a loop, if there are options for one.
  RandomTable(Graph& graph, Kind kind, const std::function<Value(Value)>& row,
              const std::optional<LoopOptions>& loop)
      : kind_(kind) {
    if (kind != Kind::list && kind != Kind::array) {
      for (int i = 0; i < size; ++i) rows_.push_back(row(graph.constant(i)));
      contents_ = stack(rows_);
      return;
    }
    reserve(graph);
    const auto fill = [&](Value i, Value now) {
      return std::tuple{i + 1, written(now, i, row(i))};
    };
    const auto has_room = [](Value i, Value /*now*/) { return i < size; };
    if (loop) {
      contents_ =
          std::get<1>(while_loop(std::tuple{graph.constant(0), contents_}, has_room, fill, *loop));
    } else {
      for (int i = 0; i < size; ++i) contents_ = std::get<1>(fill(graph.constant(i), contents_));
    }
  }

  /// The row at `count` modulo the size. Only an unrolled table looks at `known`, its value.
  Value read(Value count, int known) const {
    if (kind_ == Kind::unrolled) return rows_[known % size];
    const Value i = count % size;
    Graph& graph = i.graph();
    switch (kind_) {
      case Kind::gathered:
        return gather(contents_, i);
      case Kind::sliced:
        return apply_op("StridedSlice",
                        {contents_, stack({i}), stack({i + 1}), graph.constant(Tensor::of({1}))},
                        {{"shrink_axis_mask", 1}});
      case Kind::list:
        return apply_op("TensorListGetItem", {contents_, i, graph.constant(-1)},
                        {{"element_dtype", DType::float64}});
      default:
        return apply_op("TensorArrayReadV3", {handle_, i, contents_}, {{"dtype", DType::float64}});
    }
  }

 private:
  void reserve(Graph& graph) {
    if (kind_ == Kind::list) {
      contents_ = apply_op("TensorListReserve", {graph.constant(-1), graph.constant(size)},
                           {{"element_dtype", DType::float64}});
      return;
    }
    const Node& array = graph.add({"TensorArrayV3",
                                   {graph.constant(size)},
                                   {{"dtype", DType::float64}, {"clear_after_read", false}}});
    handle_ = array.output(0);
    contents_ = array.output(1);
  }

  Value written(Value contents, Value i, Value row) const {
    return kind_ == Kind::list ? apply_op("TensorListSetItem", {contents, i, row})
                               : apply_op("TensorArrayWriteV3", {handle_, i, row, contents});
  }

  Kind kind_;
  Values rows_;
  /// A matrix, a list, or an array's flow.
  Value contents_;
  Value handle_;
};

/// A float64 scalar variable whose reads and writes are put in order by control edges alone.
///
/// Each use waits for a *token*, and gives the token for the next use. Loops and branches carry
/// the token like any other value. In an unrolled program, the token is the variable's value.
class RandomVariable {
 public:
  enum class Kind { unrolled, resource, ref };

  RandomVariable(Graph& graph, Kind kind) : graph_(&graph), kind_(kind) {
    if (kind == Kind::resource) handle_ = graph.add({"VarHandleOp", {}, attrs(), "v"}).output();
  }

  /// Sets the variable, and returns the next token.
  Value write(Value token, Value value) const {
    if (kind_ == Kind::unrolled) return value;
    const char* op = kind_ == Kind::ref ? "Assign" : "AssignVariableOp";
    return after({graph_->add({.op = op, .inputs = {place(), value}, .after = {token}})}, token);
  }

  /// Returns the value and the next token.
  std::pair<Value, Value> read(Value token) const {
    if (kind_ == Kind::unrolled) return {token, token};
    // In TensorFlow, an Identity of a ref would see later writes.
    NodeSpec spec = kind_ == Kind::ref
                        ? NodeSpec{"Mul", {place(), graph_->constant(1.0)}}
                        : NodeSpec{"ReadVariableOp", {place()}, {{"dtype", DType::float64}}};
    spec.after = {token};
    const Value value = graph_->add(std::move(spec)).output();
    return {value, after({value}, token)};
  }

 private:
  static Attrs attrs() {
    return {{"dtype", DType::float64}, {"shape", Shape{}}, {"shared_name", "v"}};
  }

  /// The builders cannot take a ref into a body, so each use has a node of the same shared name.
  Value place() const {
    return kind_ == Kind::ref ? graph_->add({"VariableV2", {}, attrs()}).output() : handle_;
  }

  Graph* graph_;
  Kind kind_;
  Value handle_;
};

}  // namespace sluice::testing
