#include "executor/compiler/tensor_programs.h"

#include <cmath>
#include <functional>
#include <limits>
#include <numeric>
#include <optional>
#include <random>
#include <utility>

#include <sluice/control_flow.h>
#include <sluice/gradients.h>
#include <sluice/registry.h>

namespace sluice::testing {
namespace {

using Sizes = std::vector<int>;

struct TensorKind {
  DType dtype;
  Sizes sizes = {};

  int rank() const { return static_cast<int>(sizes.size()); }
  int count() const { return std::accumulate(sizes.begin(), sizes.end(), 1, std::multiplies()); }
  TensorKind of(DType other) const { return {other, sizes}; }
  TensorKind with_axis(int axis, int size) const {
    TensorKind more = *this;
    more.sizes.insert(more.sizes.begin() + axis, size);
    return more;
  }
  TensorKind without_axis(int axis) const {
    TensorKind fewer = *this;
    fewer.sizes.erase(fewer.sizes.begin() + axis);
    return fewer;
  }
  TensorKind resized(int axis, int size) const { return without_axis(axis).with_axis(axis, size); }

  friend bool operator==(const TensorKind&, const TensorKind&) = default;
};

/// Builds each value from the top down, as a random op on operands of the kinds that it needs.
class TensorProgramBuilder {
 public:
  TensorProgramBuilder(int seed, TensorProgram& program)
      : random_(seed),
        program_(program),
        graph_(program.graph),
        has_gradients_(seed % 3 == 0),
        declares_shapes_(one_in(2)),
        has_odd_numbers_(one_in(6)),
        bad_indices_(one_in(8) ? 1 : 0),
        most_elements_(one_in(40) ? 40'000 : 600) {
    for (int& size : usual_sizes_)
      size = pick({1, 2, 2, 3, 3, 4, 5, 7, 8, 9, 12, 15, 16, 17, 24, 33, 70, 300});
    for (int i = 0; i < 5; ++i) add_input(i < 3 ? any_kind().of(float_type()) : any_kind());
  }

  void build() {
    Values losses;
    for (const Value result : loop({any_kind().of(float_type()), any_kind(), any_kind()}, 3)) {
      program_.fetches.emplace_back(result);
      if (is_floating(result.dtype())) losses.push_back(sum(result));
    }
    if (!has_gradients_) return;
    for (const Value slope :
         gradients(losses, float_inputs_, {.unconnected = Unconnected::zeros})) {
      program_.fetches.emplace_back(slope);
    }
  }

 private:
  // Chance.

  int below(int count) { return static_cast<int>(random_() % static_cast<unsigned>(count)); }
  bool one_in(int count) { return below(count) == 0; }
  template <class T>
  T pick(std::initializer_list<T> choices) {
    return choices.begin()[below(static_cast<int>(choices.size()))];
  }
  DType float_type() { return one_in(4) ? DType::float64 : DType::float32; }
  DType any_type() {
    return one_in(2) ? float_type()
                     : pick({DType::int32, DType::int32, DType::int64, DType::boolean});
  }
  Form any_form() { return pick({Form::v1, Form::functional}); }

  /// The size of a further axis.
  int size_beside(const TensorKind& kind) {
    const int size = usual_sizes_.at(below(3));
    return size * kind.count() <= most_elements_ ? size : 1 + below(2);
  }

  TensorKind any_kind() {
    TensorKind kind{any_type()};
    for (int rank = pick({0, 0, 1, 1, 2, 2, 3}); rank > 0; --rank)
      kind = kind.with_axis(0, size_beside(kind));
    return kind;
  }

  Tensor random_tensor(const TensorKind& kind) {
    constexpr double infinity = std::numeric_limits<double>::infinity();
    Tensor tensor = Tensor::zeros(
        DType::float64, Shape(std::vector<std::int64_t>(kind.sizes.begin(), kind.sizes.end())));
    for (double& x : tensor.mutable_values<double>()) {
      const bool is_odd = has_odd_numbers_ && one_in(8);
      if (is_floating(kind.dtype))
        x = is_odd ? pick({0.0, -0.0, infinity, -infinity, std::nan(""), 1e30, 2.5})
                   : (below(4001) - 2000) / 997.0;
      if (is_integer(kind.dtype))
        x = is_odd ? pick({2147483647, -2147483647 - 1, -1, 0}) : below(41) - 20;
      if (kind.dtype == DType::boolean) x = below(2);
    }
    return tensor.converted(kind.dtype);
  }

  // Values.

  void add_input(const TensorKind& kind) {
    const Tensor tensor = random_tensor(kind);
    const Value input =
        graph_.placeholder("x" + std::to_string(pool_.size()), kind.dtype,
                           declares_shapes_ ? PartialShape(tensor.shape()) : PartialShape());
    program_.feeds.push_back({input, tensor});
    if (is_floating(kind.dtype)) float_inputs_.push_back(input);
    pool_.emplace_back(kind, input);
  }

  Value integers(const Sizes& values) { return graph_.constant(Tensor::of(values)); }
  Value number(DType dtype, int value) { return graph_.constant(Tensor(value).converted(dtype)); }

  Value make(const TensorKind& kind, int depth) {
    for (int tries = 0; tries < 4 && depth > 0; ++tries) {
      const std::optional<Value> made = try_an_op(kind, depth - 1);
      if (made) return pool_.emplace_back(kind, *made).second;
    }
    return earlier(kind);
  }

  /// An earlier value, which is bent to the kind if need be.
  Value earlier(const TensorKind& kind) {
    const auto recent = [&] {
      return pool_.end()[-1 - below(std::min<int>(12, static_cast<int>(pool_.size())))];
    };
    for (int tries = 0; tries < 24; ++tries) {
      if (const auto& [found, value] = recent();
          found.sizes == kind.sizes && (found.dtype == kind.dtype || tries > 16)) {
        return cast(value, kind.dtype);
      }
    }
    if (one_in(3)) return graph_.constant(random_tensor(kind));
    const auto [found, value] = one_in(4) ? pool_.at(below(5)) : recent();
    const Value repeated = apply_op(
        "Tile", {reshape(value, Sizes{-1}), integers({(kind.count() - 1) / found.count() + 1})});
    return cast(
        reshape(apply_op("Slice", {repeated, integers({0}), integers({kind.count()})}), kind.sizes),
        kind.dtype);
  }

  Value broadcastable(TensorKind kind, int depth) {
    if (one_in(2)) return make(kind, depth);
    kind.sizes.erase(kind.sizes.begin(), kind.sizes.begin() + below(kind.rank() + 1));
    for (int& size : kind.sizes) size = one_in(3) ? 1 : size;
    return make(kind, depth);
  }

  /// Indices below `size`. One place in some programs is careless.
  Value indices(const Sizes& sizes, int size, int depth) {
    const Value any = make({DType::int32, sizes}, std::min(depth, 1));
    const bool is_careless = !has_gradients_ && bad_indices_ > 0 && one_in(2);
    if (is_careless) --bad_indices_;
    // The compiler can work out the range of these.
    if (sizes.empty() && counter_ && one_in(2)) {
      const Value clipped =
          minimum(maximum(counter_ + (below(5) - 2), 0), below(size) + (is_careless ? 1 : 0));
      return one_in(2) ? clipped : size - 1 - clipped;
    }
    return apply_op("FloorMod", {any, number(DType::int32, is_careless ? size + 1 : size)});
  }

  std::optional<Value> try_an_op(const TensorKind& kind, int depth) {
    const int axis = kind.rank() > 0 ? below(kind.rank()) : -1;
    switch (below(16)) {
      case 0:
      case 1:
      case 2:
      case 3:
        return kind.dtype == DType::boolean ? logic(kind, depth)
               : is_floating(kind.dtype)    ? on_floats(kind, depth)
                                            : on_integers(kind, depth);
      case 4: {
        const Values operands = {broadcastable(kind.of(DType::boolean), depth), make(kind, depth),
                                 broadcastable(kind, depth)};
        return apply_op("SelectV2", operands);
      }
      case 5:
        return cast(make(kind.of(any_type()), depth), kind.dtype);
      case 6:
      case 7:
        return reduction(kind, depth);
      case 8:
        return kind.rank() < 2 || kind.dtype == DType::boolean
                   ? std::nullopt
                   : std::optional(product(kind, depth));
      case 9:
        return indexed(kind, depth);
      case 10:
        return axis < 0 ? std::nullopt : std::optional(rearranged(kind, axis, depth));
      case 11:
        return axis < 0 ? std::nullopt : std::optional(joined(kind, axis, depth));
      case 12:
        return axis < 0 ? std::nullopt : std::optional(updated(kind, depth));
      case 13:
        return branch(kind, depth);
      case 14:
        return loops_ >= 3 ? std::nullopt
                           : std::optional(loop({kind, one_in(2) ? kind : any_kind()}, depth)[0]);
      default:
        return axis < 0 || loops_ >= 3 || kind.sizes[0] > 17 ? std::nullopt
                                                             : std::optional(scanned(kind, depth));
    }
  }

  Value logic(const TensorKind& kind, int depth) {
    if (one_in(5)) return logical_not(make(kind, depth));
    if (one_in(8))
      return apply_op(pick({"IsNan", "IsInf", "IsFinite"}), {make(kind.of(float_type()), depth)});
    const TensorKind compared = kind.of(any_type());
    const Values operands = {make(compared, depth), broadcastable(compared, depth)};
    return apply_op(
        compared.dtype == DType::boolean
            ? pick({"LogicalAnd", "LogicalOr", "Equal", "NotEqual"})
            : pick({"Less", "LessEqual", "Greater", "GreaterEqual", "Equal", "NotEqual"}),
        operands);
  }

  Value on_floats(const TensorKind& kind, int depth) {
    const Value x = make(kind, depth);
    if (kind.rank() > 0 && one_in(12)) return softmax(x);
    if (one_in(12)) return apply_op(pick({"Sqrt", "Rsqrt", "Log", "Reciprocal"}), {abs(x) + 1});
    if (one_in(16)) {
      return apply_op(pick({"Log1p", "Expm1", "Sinh", "Cosh", "Asinh", "Atanh", "Asin", "Acos",
                            "Atan", "Erfc"}),
                      {has_odd_numbers_ ? x : x / (abs(x) + 1) / 2});
    }
    if (one_in(16)) {
      const Value exponent = cast(graph_.constant((below(19) - 9) / 2.0), kind.dtype);
      return apply_op("Pow", {has_odd_numbers_ ? x : abs(x) + 1, exponent});
    }
    if (one_in(3)) {
      return apply_op(
          pick({"Neg", "Abs", "Sign", "Square", "Floor", "Ceil", "Round", "Tanh", "Tanh", "Sigmoid",
                "Sin", "Cos", "Erf", "Relu", "Relu6", "Softsign", "Elu", "LeakyRelu"}),
          {x});
    }
    Values operands = {x, broadcastable(kind, depth)};
    if (one_in(2)) std::swap(operands[0], operands[1]);
    return apply_op(pick({"AddV2", "AddV2", "AddV2", "Sub", "Mul", "Mul", "RealDiv", "Maximum",
                          "Minimum", "SquaredDifference", "DivNoNan", "Atan2"}),
                    operands);
  }

  Value on_integers(const TensorKind& kind, int depth) {
    const Value x = make(kind, depth);
    if (one_in(6)) return apply_op(pick({"Neg", "Abs", "Sign", "Square", "Invert", "Relu"}), {x});
    if (one_in(3)) {
      const Value divisor =
          one_in(3) ? apply_op("BitwiseOr", {broadcastable(kind, depth), number(kind.dtype, 1)})
                    : number(kind.dtype, pick({1, 2, 3, 7, 8, 10, 65537, 2147483647, -1, -4, -5}));
      return apply_op(pick({"FloorDiv", "FloorMod", "Div", "TruncateMod"}), {x, divisor});
    }
    const Value y = broadcastable(kind, depth);
    return apply_op(pick({"AddV2", "AddV2", "Sub", "Mul", "Maximum", "Minimum", "BitwiseAnd",
                          "BitwiseXor", "LeftShift", "RightShift"}),
                    {x, y});
  }

  Value reduction(const TensorKind& kind, int depth) {
    const int axis = below(kind.rank() + 1);
    TensorKind whole = kind.with_axis(axis, size_beside(kind));
    if (is_integer(kind.dtype) && one_in(2)) {
      const Value x = make(whole.of(pick({DType::float32, DType::float64, DType::int32})), depth);
      return apply_op(pick({"ArgMax", "ArgMin"}), {x, graph_.constant(axis)},
                      {{"output_type", kind.dtype}});
    }
    Sizes axes = {axis};
    if (one_in(3)) {
      axes.push_back(axis + 1 + below(whole.rank() - axis));
      whole = whole.with_axis(axes[1], size_beside(whole));
    }
    const char* const op =
        kind.dtype == DType::boolean
            ? pick({"All", "Any"})
            : pick({"Sum", "Sum", "Sum", "Max", "Min", "Mean", has_gradients_ ? "Sum" : "Prod"});
    return apply_op(op, {make(whole, depth), integers(axes)});
  }

  Value product(const TensorKind& kind, int depth) {
    const int last = kind.rank() - 1;
    const int inner = size_beside(
        {kind.dtype, {kind.count() / std::min(kind.sizes[last], kind.sizes[last - 1])}});
    TensorKind a = kind.resized(last, inner);
    TensorKind b = kind.resized(last - 1, inner);
    if (one_in(2)) b.sizes.erase(b.sizes.begin(), b.sizes.end() - 2);
    const std::array transposes = {one_in(3), one_in(3)};
    if (transposes[0]) std::swap(a.sizes.end()[-1], a.sizes.end()[-2]);
    if (transposes[1]) std::swap(b.sizes.end()[-1], b.sizes.end()[-2]);
    const auto operand = [&](const TensorKind& wanted) {
      return wanted.rank() == 2 && one_in(3)
                 ? transpose(make({wanted.dtype, {wanted.sizes[1], wanted.sizes[0]}}, depth),
                             {1, 0})
                 : make(wanted, depth);
    };
    const Values operands = {operand(a),
                             one_in(2) ? operand(b) : graph_.constant(random_tensor(b))};
    const Value result =
        apply_op("BatchMatMulV2", operands, {{"adj_x", transposes[0]}, {"adj_y", transposes[1]}});
    return one_in(2) ? result : result + earlier(kind);
  }

  Value indexed(const TensorKind& kind, int depth) {
    const int axis = below(kind.rank() + 1);
    const int size = size_beside(kind);
    if (axis < kind.rank() && one_in(2)) {
      const Value table = make(kind.resized(axis, size), depth);
      return gather(table, indices({kind.sizes[axis]}, size, depth), axis);
    }
    const Value table = make(kind.with_axis(axis, size), depth);
    const Value index = indices({}, size, depth);
    if (one_in(4)) return gather(table, index, axis);
    if (axis == 0 && one_in(4)) return apply_op("GatherNd", {table, stack({index})});
    Values bounds(axis, graph_.constant(0));
    bounds.push_back(one_in(3) ? index - size : index);
    const Value begin = stack(bounds);
    return apply_op("StridedSlice", {table, begin, begin + 1, integers(Sizes(axis + 1, 1))},
                    {{"begin_mask", (1 << axis) - 1},
                     {"end_mask", (1 << axis) - 1},
                     {"shrink_axis_mask", 1 << axis}});
  }

  Value rearranged(const TensorKind& kind, int axis, int depth) {
    if (one_in(4)) return apply_op("ReverseV2", {make(kind, depth), integers({axis})});
    if (one_in(4))
      return reshape(make({kind.dtype, {kind.sizes.rbegin(), kind.sizes.rend()}}, depth),
                     kind.sizes);
    if (one_in(4))
      return apply_op("BroadcastTo", {broadcastable(kind, depth), integers(kind.sizes)});
    if (one_in(2)) {
      Sizes order(kind.rank());
      std::iota(order.begin(), order.end(), 0);
      TensorKind other = kind;
      std::swap(order[axis], order.back());
      std::swap(other.sizes[axis], other.sizes.back());
      return transpose(make(other, depth), order);
    }
    Sizes begin(kind.rank(), 0);
    Sizes end = kind.sizes;
    Sizes strides(kind.rank(), 1);
    begin[axis] = below(3);
    strides[axis] = 1 + below(2);
    end[axis] = begin[axis] + kind.sizes[axis] * strides[axis];
    return apply_op("StridedSlice", {make(kind.resized(axis, end[axis] + below(2)), depth),
                                     integers(begin), integers(end), integers(strides)});
  }

  Value joined(const TensorKind& kind, int axis, int depth) {
    const int size = kind.sizes[axis];
    if (size <= 5 && one_in(2)) {
      Values parts(size);
      for (Value& part : parts) part = make(kind.without_axis(axis), depth / 2);
      return stack(parts, axis);
    }
    if (size == 1)
      return graph_
          .add({"Split",
                {graph_.constant(axis), make(kind.resized(axis, 2), depth)},
                {{"num_split", 2}}})
          .output(1);
    const int front = 1 + below(size - 1);
    const Value first = make(kind.resized(axis, front), depth);
    if (one_in(2)) return concat({first, make(kind.resized(axis, size - front), depth)}, axis);
    Sizes paddings(2 * kind.sizes.size(), 0);
    paddings[2 * axis] = below(size - front + 1);
    paddings[2 * axis + 1] = size - front - paddings[2 * axis];
    return apply_op("Pad", {first, reshape(integers(paddings), Sizes{kind.rank(), 2})});
  }

  Value updated(const TensorKind& kind, int depth) {
    const int count = 1 + below(2);
    if (kind.dtype != DType::boolean && one_in(3)) {  // An id of -1 drops its row.
      return apply_op("UnsortedSegmentSum", {make(kind.resized(0, count), depth),
                                             indices({count}, kind.sizes[0] + 1, depth) - 1,
                                             graph_.constant(kind.sizes[0])});
    }
    const Values operands = {make(kind, depth), indices({count, 1}, kind.sizes[0], depth),
                             make(kind.resized(0, count), depth)};
    return apply_op(
        kind.dtype == DType::boolean || one_in(2) ? "TensorScatterUpdate" : "TensorScatterAdd",
        operands);
  }

  // Control flow. What is made inside it leaves the pool at its end.

  Values within(const std::vector<TensorKind>& kinds, const Values& known,
                const std::function<Values()>& build) {
    const auto outside = pool_;
    for (std::size_t i = 0; i < known.size(); ++i) pool_.emplace_back(kinds[i], known[i]);
    Values results = build();
    pool_ = outside;
    return results;
  }

  Value branch(const TensorKind& kind, int depth) {
    const std::function<Value()> side = [&] {
      return within({}, {}, [&] { return Values{make(kind, below(depth + 1))}; })[0];
    };
    if (one_in(4)) {
      const Value index = make({DType::int32}, 1) % 4;
      return switch_case(index, std::vector{side, side, side}, {.form = any_form()});
    }
    const Value predicate = make({DType::boolean}, 1);
    return cond(predicate, side, side, {.form = any_form()});
  }

  Values loop(std::vector<TensorKind> kinds, int depth) {
    Values start;
    for (const TensorKind& kind : kinds) start.push_back(earlier(kind));
    const Value trips = loops_ == 0 ? graph_.constant(2 + below(10)) : make({DType::int32}, 0) % 4;
    kinds.push_back({DType::int32});
    start.push_back(graph_.constant(0));
    const auto step = [&](const Values& now) {
      return within(kinds, now, [&] {
        const Value outer_counter = std::exchange(counter_, now.back());
        Values next = now;
        for (std::size_t i = 0; i + 1 < kinds.size(); ++i)
          next[i] = make(kinds[i], one_in(6) ? 0 : depth);
        next.back() = now.back() + 1;
        counter_ = outer_counter;
        return next;
      });
    };
    ++loops_;
    Values last = while_loop(start, [&](const Values& now) { return now.back() < trips; }, step,
                             {.form = any_form()});
    --loops_;
    return last;
  }

  /// The builder makes TensorArrays for the v1 form, and lists for the functional one.
  Value scanned(const TensorKind& kind, int depth) {
    const std::vector kinds = {any_kind(), kind.without_axis(0)};
    const Values operands = {earlier(kinds[0]), make(kind, depth)};
    const auto step = [&](Value state, Value row) {
      const Values next = within(kinds, {state, row}, [&] {
        return Values{make(kinds[0], depth), make(kinds[1], depth)};
      });
      return std::pair(next[0], next[1]);
    };
    ++loops_;
    const Value rows = scan(operands[0], operands[1], step, {.form = any_form()}).second;
    --loops_;
    return rows;
  }

  std::mt19937 random_;
  TensorProgram& program_;
  Graph& graph_;
  const bool has_gradients_, declares_shapes_, has_odd_numbers_;
  int bad_indices_;
  const int most_elements_;
  std::array<int, 3> usual_sizes_ = {};
  std::vector<std::pair<TensorKind, Value>> pool_;
  Values float_inputs_;
  /// That of the innermost loop, if there is one.
  Value counter_;
  int loops_ = 0;
};

}  // namespace

TensorProgram tensor_program(int seed) {
  static const OpRegistry ops = standard_ops();
  TensorProgram program{Graph(ops)};
  TensorProgramBuilder(seed, program).build();
  return program;
}

}  // namespace sluice::testing
