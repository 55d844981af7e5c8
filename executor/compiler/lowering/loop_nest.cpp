#include "executor/compiler/lowering/loop_nest.h"

#include <algorithm>
#include <bit>
#include <map>
#include <unordered_map>

#include "core/support/containers.h"
#include "executor/compiler/lowering/vectorizer.h"

namespace sluice::ir {
namespace {

/// A loop is unrolled if that makes no more than about this many instructions.
constexpr std::int64_t most_unrolled = 64;

class NestEmitter {
 public:
  NestEmitter(Builder& builder, const LoopNest& nest, NestPlan plan)
      : builder_(builder), nest_(nest), plan_(std::move(plan)), counters_(nest.sizes.rank()) {}

  Value* run() {
    Point origin;
    while (origin.rank() < nest_.sizes.rank()) origin.push_back(0);
    emit_axis(0, {origin}, 1);
    return scalar_result_;
  }

 private:
  /// An index, less the counters of the loops that are open.
  using Point = Shape;
  using Points = std::vector<Point>;

  /// The points of one tile are worked on together, as vectors of `lanes` along the vector axis.
  void emit_axis(int axis, const Points& tile, int lanes) {
    if (axis == nest_.outer_rank())
      return nest_.ways == 0 ? emit_elements(tile, lanes) : emit_reductions(tile, lanes);
    const std::int64_t size = nest_.sizes[axis];
    const auto emit_one = [&](std::int64_t first, int width) {
      emit_axis(axis + 1, spread(tile, axis, first, 1, width), std::max(lanes, width));
    };
    std::int64_t done = misaligned_head(axis);
    if (done > 0) emit_one(0, plan_.lanes);
    for (int width = plan_.lanes_along(axis); width > 0; width /= 2) {
      while (size - done >= width)
        done += emit_tiles(axis, tile, done, width, std::max(lanes, width));
      // One more vector that overlaps the last is quicker than several ever shorter ones.
      const auto left = static_cast<unsigned>(size - done);
      if (!nest_.is_in_place && std::popcount(left) > 1)
        return emit_one(size - std::bit_ceil(left), static_cast<int>(std::bit_ceil(left)));
    }
  }

  /// Emits as many tiles of one size as fit after `first`, and gives the length that they cover.
  std::int64_t emit_tiles(int axis, const Points& tile, std::int64_t first, int width, int lanes) {
    const std::int64_t left = nest_.sizes[axis] - first;
    const std::int64_t count = std::min(plan_.tiles[axis], left / width);
    const std::int64_t trips = left / (count * width);
    const std::int64_t size = std::ssize(tile) * count * size_within(axis + 1);
    repeat(axis, first, trips, count * width, size, {}, [&](std::int64_t start, const Values&) {
      emit_axis(axis + 1, spread(tile, axis, start, count, width), lanes);
      return Values();
    });
    return trips * count * width;
  }

  /// How many elements of each long row come before the first whose store would not straddle two
  /// cache lines.
  std::int64_t misaligned_head(int axis) const {
    constexpr std::int64_t least_vectors = 8;
    const LoopNest::Access& out = nest_.outs[0];
    const int lanes = plan_.lanes_along(axis);
    if (nest_.is_in_place || out.strides[axis] != 1 || nest_.sizes[axis] < least_vectors * lanes)
      return 0;
    const auto keeps_alignment = [&](std::int64_t stride) {
      return stride == 1 || stride % lanes == 0;
    };
    return std::ranges::all_of(out.strides, keeps_alignment) ? -out.start & (lanes - 1) : 0;
  }

  static Points spread(const Points& tile, int axis, std::int64_t first, std::int64_t count,
                       int step) {
    Points points;
    for (Point point : tile) {
      for (std::int64_t i = 0; i < count; ++i) {
        point[axis] = first + i * step;
        points.push_back(point);
      }
    }
    return points;
  }

  /// How many instructions one point needs for the axes from this one on, if all were unrolled.
  std::int64_t size_within(int axis) const {
    std::int64_t size = nest_.work() + 1;
    for (; axis < nest_.sizes.rank() && size <= most_unrolled; ++axis) {
      size *= (nest_.sizes[axis] - 1) / plan_.lanes_along(axis) + 1;
    }
    return size;
  }

  /// Emits body(position, values) for `trips` positions along an axis. Each gives the next values.
  Values repeat(int axis, std::int64_t first, std::int64_t trips, std::int64_t step,
                std::int64_t size, Values values,
                const std::function<Values(std::int64_t, const Values&)>& body) {
    if (trips <= 1 || (size <= most_unrolled && trips * size <= most_unrolled)) {
      for (std::int64_t trip = 0; trip < trips; ++trip) values = body(first + trip * step, values);
      return values;
    }
    Values operands = {builder_.offset(0), builder_.offset((trips - 1) * step)};
    operands.insert(operands.end(), values.begin(), values.end());
    Instruction& loop = builder_.add({.opcode = Opcode::for_,
                                      .operands = operands,
                                      .regions = std::vector<Region>(1),
                                      .number = step},
                                     map_to_vector(values, &Value::type));
    Region& region = loop.regions[0];
    region.parameters = {counters_[axis] = builder_.function().new_value(Type::of(DType::int64))};
    for (Value*& value : values)
      value = region.parameters.emplace_back(builder_.function().new_value(value->type));
    builder_.in(region, [&] { region.yields = body(first, values); });
    counters_[axis] = nullptr;
    return loop.results;
  }

  // Elements.

  /// The operands of a load or a store. Only the innermost counter is left out of the address, so
  /// that all else can be hoisted, and shared between neighbours.
  struct Location {
    Value *address, *offset;
    std::int64_t start, stride;
  };

  Location locate(const LoopNest::Access& access, DType dtype, const Point& point, Value* offset) {
    Location at{access.address, offset, access.start,
                plan_.vector_axis < 0 ? 0 : access.strides[plan_.vector_axis]};
    for (int axis = 0; axis < point.rank(); ++axis) {
      at.start += point[axis] * access.strides[axis];
      if (counters_[axis] == nullptr || access.strides[axis] == 0) continue;
      Value* const bytes =
          builder_.apply(Primitive::multiply, {at.offset, builder_.offset(bytes_of(dtype))});
      at.address = builder_.apply(Primitive::add, {at.address, bytes});
      at.offset = builder_.apply(Primitive::multiply,
                                 {counters_[axis], builder_.offset(access.strides[axis])});
    }
    return at;
  }

  /// The yields at each point. The points go through the steps together, so that the processor has
  /// work while one waits. A step that is the same in every lane stays a scalar.
  std::vector<Values> evaluate(std::span<const Point> points, int lanes) {
    std::vector<Values> values(points.size());
    for (const LoopNest::Step& step : nest_.steps) {
      for (std::size_t i = 0; i < points.size(); ++i)
        values[i].push_back(evaluate(step, values[i], points[i], lanes));
    }
    return map_to_vector(values, [&](const Values& steps) {
      return map_to_vector(nest_.yields,
                           [&](int step) { return builder_.splat(steps[step], lanes); });
    });
  }

  Value* evaluate(const LoopNest::Step& step, const Values& earlier, const Point& point,
                  int lanes) {
    if (step.kind == LoopNest::Step::Kind::scalar) return step.scalar;
    const Values operands =
        map_to_vector(step.operands, [&](int operand) { return earlier[operand]; });
    if (step.kind == LoopNest::Step::Kind::primitive)
      return builder_.apply(step.primitive, operands, step.dtype, step.function);
    return read(step, operands.empty() ? builder_.offset(0) : operands[0], point, lanes);
  }

  Value* read(const LoopNest::Step& step, Value* offset, const Point& point, int lanes) {
    const Location at = locate(step.access, step.dtype, point, offset);
    Value*& loaded = loaded_[{&step, offset, at.start}];
    if (loaded == nullptr) {
      loaded = builder_.load(Type::vector(step.dtype, at.stride == 0 ? 1 : lanes), at.address,
                             at.offset, at.start, at.stride);
    }
    return loaded;
  }

  void write(Value* value, const LoopNest::Access& out, const Point& point) {
    if (out.address == nullptr) {
      scalar_result_ = value;
      return;
    }
    const Location at = locate(out, value->type.dtype, point, builder_.offset(0));
    builder_.store(value, at.address, at.offset, at.start, at.stride);
  }

  void emit_elements(const Points& tile, int lanes) {
    loaded_.clear();
    const std::vector<Values> results = evaluate(tile, lanes);
    for (std::size_t out = 0; out < nest_.outs.size(); ++out) {
      for (std::size_t i = 0; i < tile.size(); ++i)
        write(results[i][out], nest_.outs[out], tile[i]);
    }
  }

  // Reductions, in the order of reduce_in_order(). Each point has the same number of partial
  // results, and if the vector axis is the reduced one, each of those holds several ways.

  void emit_reductions(const Points& tile, int lanes) {
    const int axis = nest_.outer_rank();
    const std::int64_t length = nest_.sizes[axis];
    int ways = nest_.ways;
    const int ways_in_each = plan_.lanes_along(axis);
    Values partials(tile.size() * ways / ways_in_each);
    lanes = std::max(lanes, ways_in_each);
    std::int64_t next = 0;
    if (nest_.yields.size() == 1) {
      partials = take(tile, partials, std::exchange(next, ways), ways, lanes);
    } else {
      std::ranges::fill(partials, builder_.number(nest_.dtype(), 0, lanes));
    }
    for (; ways > 0; ways /= 2) {
      const std::int64_t trips = (length - next) / ways;
      const std::int64_t size = std::ssize(partials) * (nest_.work() + 1);
      partials = repeat(axis, next, trips, ways, size, partials,
                        [&](std::int64_t first, const Values& old) {
                          return take(tile, old, first, ways, old[0]->type.lanes);
                        });
      next += trips * ways;
      if (ways > 1) partials = halve(partials, partials.size() / tile.size());
    }
    for (std::size_t i = 0; i < tile.size(); ++i) write(partials[i], nest_.outs[0], tile[i]);
  }

  /// Adds the `ways` elements from `first` on to the partial results, or starts those with them.
  Values take(const Points& tile, Values partials, std::int64_t first, int ways, int lanes) {
    const auto count = static_cast<std::int64_t>(partials.size() / tile.size());
    const Points points =
        spread(tile, nest_.outer_rank(), first, count, ways / static_cast<int>(count));
    loaded_.clear();
    for (std::size_t i = 0; i < points.size(); ++i) {
      const Values terms = evaluate({&points[i], 1}, lanes)[0];
      if (nest_.combine == Primitive::multiply_add) {
        partials[i] = builder_.apply(nest_.combine, {terms[0], terms[1], partials[i]});
        continue;
      }
      Value* const term = terms.size() > 1 ? builder_.apply(Primitive::multiply, terms) : terms[0];
      partials[i] =
          partials[i] == nullptr ? term : builder_.apply(nest_.combine, {partials[i], term});
    }
    return partials;
  }

  /// Adds the upper half of each point's ways to the lower. Each has `count` partial results.
  Values halve(const Values& partials, std::size_t count) {
    const Primitive merge = nest_.yields.size() > 1 ? Primitive::add : nest_.combine;
    const auto half = [&](Value* vector, int which) {
      const int lanes = vector->type.lanes / 2;
      if (vector->is_constant()) return builder_.function().constant(vector->constant, lanes);
      return builder_.add({.opcode = Opcode::half, .operands = {vector}, .number = which},
                          Type::vector(vector->type.dtype, lanes));
    };
    Values merged;
    for (std::size_t i = 0; i < partials.size(); ++i) {
      if (count == 1)
        merged.push_back(builder_.apply(merge, {half(partials[i], 0), half(partials[i], 1)}));
      if (i % count < count / 2)
        merged.push_back(builder_.apply(merge, {partials[i], partials[i + count / 2]}));
    }
    return merged;
  }

  Builder& builder_;
  const LoopNest& nest_;
  NestPlan plan_;
  /// For each axis, the counter of its loop, if one is open.
  Values counters_;
  /// What the points of the current tile have loaded.
  std::map<std::tuple<const LoopNest::Step*, Value*, std::int64_t>, Value*> loaded_;
  Value* scalar_result_ = nullptr;
};

}  // namespace

LoopNest LoopNest::of(const Instruction& instruction, std::vector<Access> outs,
                      const std::function<Value*(Value*)>& scalar,
                      const std::function<Access(const Instruction&)>& read) {
  const Region& region = instruction.regions[0];
  if (instruction.opcode == Opcode::reduce) outs[0].strides.push_back(0);
  LoopNest nest{region.yields[0]->type.shape,        {}, {}, std::move(outs), instruction.primitive,
                static_cast<int>(instruction.number)};
  std::unordered_map<const Value*, int> steps;
  const auto step_of = [&](const Value* value) { return steps.at(value); };
  for (const Instruction* part : region.code) {
    Step step{.dtype = part->result()->type.dtype,
              .primitive = part->primitive,
              .function = part->function};
    Value* const base = part->operands[0];
    if (part->opcode == Opcode::primitive) {
      step.kind = Step::Kind::primitive;
      step.operands = map_to_vector(part->operands, step_of);
    } else if (base->is_machine()) {
      step.scalar = scalar(base);
    } else {
      step.kind = Step::Kind::read;
      step.access = read(*part);
      if (!part->operands[1]->is_machine()) step.operands = {step_of(part->operands[1])};
      nest.is_in_place |= std::ranges::count(instruction.operands, base) > 0;
    }
    steps[part->result()] = static_cast<int>(nest.steps.size());
    nest.steps.push_back(std::move(step));
  }
  nest.yields = map_to_vector(region.yields, step_of);
  return nest;
}

void LoopNest::for_each_access(const std::function<void(Access&, DType)>& visit) {
  for (std::size_t i = 0; i < outs.size(); ++i) visit(outs[i], steps[yields[i]].dtype);
  for (Step& step : steps) {
    if (step.kind == Step::Kind::read) visit(step.access, step.dtype);
  }
}

void LoopNest::coalesce() {
  const auto drop = [](Shape& shape, int axis) {
    Shape rest;
    for (int other = 0; other < shape.rank(); ++other) {
      if (other != axis) rest.push_back(shape[other]);
    }
    shape = rest;
  };
  for (int axis = outer_rank() - 1; axis >= 0; --axis) {
    bool merges = axis + 1 < outer_rank();
    for_each_access([&](Access& access, DType /*dtype*/) {
      merges = merges && access.strides[axis] == access.strides[axis + 1] * sizes[axis + 1];
    });
    if (!merges && sizes[axis] != 1) continue;
    if (merges) sizes[axis + 1] *= sizes[axis];
    for_each_access([&](Access& access, DType /*dtype*/) { drop(access.strides, axis); });
    drop(sizes, axis);
  }
}

Value* emit_nest(Builder& builder, LoopNest nest, const VectorUnit& unit) {
  nest.coalesce();
  return NestEmitter(builder, nest, plan_nest(nest, unit)).run();
}

}  // namespace sluice::ir
