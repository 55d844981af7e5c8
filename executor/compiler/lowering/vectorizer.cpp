#include "executor/compiler/lowering/vectorizer.h"

#include <algorithm>
#include <bit>

namespace sluice::ir {
namespace {

/// Which steps differ from one element to the next along an axis.
std::vector<bool> varying_steps(const LoopNest& nest, int axis) {
  std::vector<bool> varies;
  varies.reserve(nest.steps.size());
  for (const LoopNest::Step& step : nest.steps) {
    varies.push_back(
        (step.kind == LoopNest::Step::Kind::read && step.access.strides[axis] != 0) ||
        std::ranges::any_of(step.operands, [&](int operand) { return varies[operand]; }));
  }
  return varies;
}

/// 1 if the nest cannot use vectors along that axis.
int most_lanes(const LoopNest& nest, int axis, const VectorUnit& unit) {
  const std::vector<bool> varies = varying_steps(nest, axis);
  std::size_t widest = 1;
  for (const int yielded : nest.yields)
    widest = std::max(widest, size_of(nest.steps[yielded].dtype));
  for (std::size_t i = 0; i < nest.steps.size(); ++i) {
    const LoopNest::Step& step = nest.steps[i];
    if (!varies[i]) continue;
    widest = std::max(widest, size_of(step.dtype));
    if (step.operands.empty()) continue;
    const int last = step.operands.back();
    if (step.kind == LoopNest::Step::Kind::read
            ? varies[last]
            : !unit.supports(step.primitive, nest.steps[last].dtype, step.dtype)) {
      return 1;
    }
    widest = std::max(widest, size_of(nest.steps[last].dtype));
  }
  const std::int64_t length = axis < nest.outer_rank() ? nest.sizes[axis] : nest.ways;
  const std::int64_t fitting =
      std::min<std::int64_t>(unit.most_lanes, unit.most_bytes / static_cast<int>(widest));
  return static_cast<int>(std::bit_floor(static_cast<std::uint64_t>(std::min(length, fitting))));
}

/// In instructions, roughly.
double cost_with(const LoopNest& nest, int axis, int lanes) {
  const auto access_cost = [&](const LoopNest::Access& access) {
    return lanes == 1 || access.strides[axis] == 0 || access.strides[axis] == 1
               ? 1.0
               : gathering_cost * lanes;
  };
  double each = nest.ways > 0 ? 1 : 0;
  for (const LoopNest::Step& step : nest.steps) {
    if (step.kind != LoopNest::Step::Kind::scalar)
      each += step.kind == LoopNest::Step::Kind::read ? access_cost(step.access)
              : is_slow(step.primitive)               ? 8
                                                      : 1;
  }
  const auto length = static_cast<std::uint64_t>(nest.sizes[axis]);
  const std::uint64_t vectors =
      length / lanes + std::min(std::popcount(length % lanes), nest.is_in_place ? lanes : 1);
  const double steps = static_cast<double>(nest.sizes.element_count()) /
                       static_cast<double>(length) * static_cast<double>(vectors);
  const double writes = access_cost(nest.outs[0]) * static_cast<double>(nest.outs.size());
  if (nest.ways == 0) return steps * (each + writes);
  if (axis < nest.outer_rank()) {
    // The code has a copy of the steps for each way, and costs more to make than to run.
    constexpr double cost_of_code = 8;
    return steps * (each + writes / static_cast<double>(nest.sizes[nest.outer_rank()])) +
           cost_of_code * (nest.ways - 1) * each;
  }
  return steps * (each + (1 + 3.0 * std::countr_zero(static_cast<unsigned>(lanes))) / vectors);
}

/// The most values that an element needs in registers at once.
std::int64_t most_live_steps(const LoopNest& nest) {
  std::vector<std::size_t> last_uses(nest.steps.size());
  for (std::size_t i = 0; i < nest.steps.size(); ++i) {
    for (const int operand : nest.steps[i].operands) last_uses[operand] = i;
  }
  for (const int yielded : nest.yields) last_uses[yielded] = nest.steps.size();
  std::vector<std::int64_t> ending(nest.steps.size() + 1);
  std::int64_t live = 0;
  std::int64_t most = 1;
  for (std::size_t i = 0; i < nest.steps.size(); ++i) {
    live -= ending[i];
    if (nest.steps[i].kind == LoopNest::Step::Kind::scalar) continue;
    ++ending[last_uses[i]];
    most = std::max(most, ++live);
  }
  return most;
}

void choose_tiles(const LoopNest& nest, const VectorUnit& unit, NestPlan& plan) {
  plan.tiles.assign(nest.outer_rank(), 1);
  const int last = nest.outer_rank() - 1;
  const std::int64_t size = nest.work() + 1;
  if (last < 0) return;
  if (nest.ways == 0) {
    constexpr std::int64_t most_instructions = 256;
    const std::int64_t fitting =
        std::min((unit.registers - 4) / most_live_steps(nest), most_instructions / size);
    if (plan.vector_axis == last) plan.tiles[last] = fitting >= 4 ? 4 : fitting >= 2 ? 2 : 1;
    return;
  }
  // Eight sums keep two adders busy, and leave registers for their terms.
  std::int64_t sums = std::max<std::int64_t>((size <= 5   ? 8
                                              : size <= 9 ? 4
                                                          : 2) *
                                                 plan.lanes_along(last + 1) / nest.ways,
                                             1);
  if (plan.vector_axis > last) sums = std::min<std::int64_t>(sums, 4);
  const int inner = plan.vector_axis >= 0 && plan.vector_axis <= last ? plan.vector_axis : last;
  const int other = inner == last ? last - 1 : last;
  const std::int64_t across =
      std::max<std::int64_t>(nest.sizes[inner] / plan.lanes_along(inner), 1);
  if (other >= 0) {
    plan.tiles[other] = std::min(
        nest.sizes[other],
        std::max<std::int64_t>(sums / std::min<std::int64_t>(across, across == 3 ? 3 : 2), 1));
    sums /= plan.tiles[other];
  }
  plan.tiles[inner] = std::clamp<std::int64_t>(across == 3 ? 3 : sums, 1, across);
}

}  // namespace

NestPlan plan_nest(const LoopNest& nest, const VectorUnit& unit) {
  NestPlan plan{.cost = nest.sizes.rank() > 0 ? cost_with(nest, 0, 1) : 0};
  for (int axis = nest.sizes.rank() - 1; axis >= 0; --axis) {
    const int lanes = most_lanes(nest, axis, unit);
    const double cost = cost_with(nest, axis, lanes);
    if (lanes > 1 && cost < plan.cost) plan = {axis, lanes, {}, cost};
  }
  choose_tiles(nest, unit, plan);
  return plan;
}

}  // namespace sluice::ir
