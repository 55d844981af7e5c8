#include "executor/compiler/lowering/packing.h"

#include "executor/compiler/lowering/vectorizer.h"
#include "executor/compiler/passes/invariance.h"
#include "executor/compiler/passes/passes.h"

namespace sluice::ir {
namespace {

/// A copy of the distinct elements of a view, in which those along one axis are neighbours.
struct PackedRead {
  PackedRead(Instruction& view, int last_axis)
      : read(&view), from{.start = view.region.start}, to(view.region) {
    const auto keep = [&](int axis) {
      if (to.strides[axis] != 0) from.add_axis(to.sizes[axis], to.strides[axis]);
    };
    for (int axis = 0; axis < to.sizes.rank(); ++axis) {
      if (axis != last_axis) keep(axis);
    }
    keep(last_axis);
    const Shape strides = StridedRegion::whole(from.sizes).strides;
    to.start = 0;
    for (int axis = 0, next = 0; axis < to.sizes.rank(); ++axis) {
      if (to.strides[axis] != 0) to.strides[axis] = axis == last_axis ? 1 : strides[next++];
    }
  }

  std::int64_t size() const { return from.sizes.element_count(); }

  Instruction* read;
  /// Where the copy comes from, and the view as a region of the copy.
  StridedRegion from, to;
  const Instruction* once_in = nullptr;
};

class ReadPacker {
 public:
  ReadPacker(Function& function, const VectorUnit& unit, bool hoists)
      : builder_(function), invariance_(function), unit_(unit), hoists_(hoists) {}

  void run() {
    rewrite_all(builder_, builder_.function().body, [&](Instruction& nest) {
      if (is_fused_nest(nest) && nest.once_in == nullptr) {
        for (const PackedRead& packed : best_packing(nest)) add_copy(packed);
      }
      return true;
    });
  }

 private:
  std::vector<PackedRead> best_packing(const Instruction& nest) const {
    // Copying must save a good deal, since a load has to wait for the stores that it follows.
    constexpr double cost_of_waiting = 32;
    constexpr double worthwhile_share = 0.8;
    std::vector<PackedRead> best;
    std::optional<double> least;
    for (int axis = nest.regions[0].yields[0]->type.shape.rank() - 1; axis >= 0; --axis) {
      std::vector<PackedRead> packing = worth_packing(nest, axis);
      if (packing.empty()) continue;
      if (!least) least = worthwhile_share * cost_with(nest, {});
      double cost = cost_with(nest, packing);
      for (const PackedRead& packed : packing) {
        if (packed.once_in == nullptr)
          cost += cost_of_waiting + gathering_cost * static_cast<double>(packed.size());
      }
      if (cost >= *least) continue;
      least = cost;
      best = std::move(packing);
    }
    return best;
  }

  /// The reads that are gathers along an axis, and that are repeated.
  std::vector<PackedRead> worth_packing(const Instruction& nest, int axis) const {
    // Dot products are slow only to finish, which a large operand that is read in order makes up
    // for.
    const std::int64_t most_elements = nest.number > 1 ? 1 << 13 : 1 << 16;
    std::vector<PackedRead> packing;
    for (Instruction* read : nest.regions[0].code) {
      if (read->opcode != Opcode::view || !read->operands[1]->is_machine()) continue;
      const StridedRegion& region = read->region;
      if (region.sizes[axis] == 1 || region.strides[axis] == 0 || region.strides[axis] == 1)
        continue;
      PackedRead packed(*read, axis);
      if (hoists_) packed.once_in = invariance_.widest_loop_of(*read);
      const bool is_repeated =
          packed.once_in != nullptr || packed.size() < region.sizes.element_count();
      if (is_repeated && packed.size() <= most_elements) packing.push_back(std::move(packed));
    }
    return packing;
  }

  double cost_with(const Instruction& nest, const std::vector<PackedRead>& packing) const {
    const auto strides_of = [&](const Instruction& read) {
      const auto packed = std::ranges::find(packing, &read, &PackedRead::read);
      return LoopNest::Access{.strides = packed != packing.end() ? packed->to.strides
                                                                 : read.region.strides};
    };
    const std::vector<LoopNest::Access> outs(std::max<std::size_t>(nest.results.size(), 1),
                                             {.strides = nest.region.strides});
    LoopNest outline = LoopNest::of(nest, outs, std::identity(), strides_of);
    outline.coalesce();
    return plan_nest(outline, unit_).cost;
  }

  void add_copy(const PackedRead& packed) {
    Instruction& read = *packed.read;
    const Type type = Type::of(read.result()->type.dtype, packed.from.sizes);
    Instruction& copy = builder_.add({.opcode = Opcode::nest,
                                      .regions = std::vector<Region>(1),
                                      .region = StridedRegion::whole(type.shape),
                                      .once_in = packed.once_in},
                                     {&type, 1});
    builder_.in(copy.regions[0], [&] {
      copy.regions[0].yields = {builder_.add(
          {.opcode = Opcode::view, .operands = read.operands, .region = packed.from}, type)};
    });
    read.operands = {copy.result(), builder_.offset(0)};
    read.region = packed.to;
  }

  Builder builder_;
  const Invariance invariance_;
  const VectorUnit& unit_;
  bool hoists_;
};

}  // namespace

void pack_strided_reads(Function& function, const VectorUnit& unit, bool hoists) {
  ReadPacker(function, unit, hoists).run();
}

}  // namespace sluice::ir
