/// The fusion pass: groups neighbouring elementwise calls, and builds a FusedKernel for each group.

#include <algorithm>
#include <map>
#include <optional>
#include <span>

#include "core/support/digraph.h"
#include "executor/compiler/compiler.h"
#include "executor/compiler/fused_kernel.h"

namespace sluice {
namespace {

using Extent = FusedKernel::Extent;
using Group = std::vector<const Instruction*>;

/// How an operand will most likely relate to the result, by what is known of their shapes.
std::optional<Extent> likely_extent(const PartialShape& operand, const PartialShape& result) {
  if (operand.rank() == 0) return Extent::scalar;
  if (!operand.has_rank()) return Extent::whole;
  const int missing = result.rank() - operand.rank();
  const auto is_stretched = [&](int axis) {
    return operand[axis] == 1 && result[axis + missing] != 1;
  };
  int axis = 0;
  bool is_whole = missing == 0;
  for (; axis < operand.rank() - 1 && operand[axis] == 1; ++axis) is_whole &= !is_stretched(axis);
  for (; axis < operand.rank(); ++axis) {
    if (is_stretched(axis)) return std::nullopt;
  }
  return is_whole ? Extent::whole : Extent::row;
}

std::optional<Extent> extent_of(const Node& node, std::size_t input) {
  return likely_extent(node.inputs()[input].shape(), node.output().shape());
}

ElementFunction::Loop loop_for(const Operation& operation) {
  const Node& node = *operation.node;
  ElementFunction::Repeated repeated = ElementFunction::neither;
  if (extent_of(node, 0) == Extent::scalar) repeated = ElementFunction::first;
  if (extent_of(node, node.inputs().size() - 1) == Extent::scalar)
    repeated = ElementFunction::second;
  return operation.traits().elementwise->loops[repeated];
}

/// Builds a group's FusedKernel: finds its inputs and outputs, and allocates its registers.
class FusedKernelBuilder {
 public:
  FusedKernelBuilder(const Group& group, std::span<const int> reads) : group_(group) {
    for (std::size_t member = 0; member < group.size(); ++member) note_values(member);
    for (const Instruction* member : group) {
      const Slot slot = member->writes[0];
      if (values_[slot].reads < reads[slot]) add_output(slot);
    }
    for (std::size_t member = 0; member < group.size(); ++member) add_member(member);
  }

  Instruction finish(FrameIR& ir) && {
    std::vector<const Operation*> members = map_to_vector(group_, &Instruction::operation);
    call_.guard = group_.front()->guard;
    call_.operation = &ir.add_operation("(fused)", group_.front()->operation->node,
                                        std::move(kernel_), std::move(members));
    return std::move(call_);
  }

 private:
  static constexpr int nowhere = -1;
  struct GroupValue {
    int place = nowhere;
    /// How often members read it, and the last that does.
    int reads = 0;
    std::size_t last_reader = 0;
    DType dtype = DType::unknown;
  };

  int first_register() const { return static_cast<int>(call_.reads.size() + call_.writes.size()); }

  void note_values(std::size_t member) {
    const Instruction& instruction = *group_[member];
    const ElementFunction& function = *instruction.operation->traits().elementwise;
    for (std::size_t i = 0; i < instruction.reads.size(); ++i) {
      const Slot slot = instruction.reads[i];
      if (!values_.contains(slot)) {
        add_input(slot, *extent_of(*instruction.operation->node, i), function.operand_type);
      }
      ++values_[slot].reads;
      values_[slot].last_reader = member;
    }
    values_[instruction.writes[0]].dtype = function.result_type;
    kernel_.widest =
        std::max({kernel_.widest, size_of(function.operand_type), size_of(function.result_type)});
    kernel_.cost += function.cost;
  }

  void add_input(Slot slot, Extent extent, DType dtype) {
    const auto place = static_cast<int>(call_.reads.size());
    values_[slot] = {.place = place, .dtype = dtype};
    call_.reads.push_back(slot);
    kernel_.inputs.push_back(
        {extent, size_of(dtype), extent == Extent::row ? kernel_.register_count++ : -1});
    if (kernel_.inputs[kernel_.shape_input].extent != Extent::whole) kernel_.shape_input = place;
  }

  void add_output(Slot slot) {
    values_[slot].place = first_register();
    call_.writes.push_back(slot);
    kernel_.outputs.push_back({values_[slot].dtype});
  }

  void add_member(std::size_t member) {
    const Instruction& instruction = *group_[member];
    GroupValue& result = values_[instruction.writes[0]];
    if (result.place == nowhere) {
      result.place = take_register();
    } else {
      kernel_.outputs[result.place - call_.reads.size()].donor = take_donor(member, result.dtype);
    }
    const GroupValue& x = values_[instruction.reads.front()];
    const GroupValue& y = values_[instruction.reads.back()];
    kernel_.members.push_back({loop_for(*instruction.operation),
                               static_cast<std::uint32_t>(x.place),
                               static_cast<std::uint32_t>(y.place),
                               static_cast<std::uint32_t>(result.place), instruction.operation});
    const auto release = [&](const GroupValue& value) {
      if (value.last_reader == member && value.place >= first_register())
        free_.push_back(value.place);
    };
    release(x);
    if (&y != &x) release(y);
  }

  int take_register() {
    if (free_.empty()) return first_register() + kernel_.register_count++;
    const int place = free_.back();
    free_.pop_back();
    return place;
  }

  /// Of the inputs that the member's result could overwrite, the one read last.
  int take_donor(std::size_t member, DType dtype) {
    const GroupValue* best = nullptr;
    for (const Slot slot : call_.reads) {
      const GroupValue& input = values_[slot];
      const auto has_it = [&](const FusedKernel::Output& other) {
        return other.donor == input.place;
      };
      if (kernel_.inputs[input.place].extent == Extent::whole && input.dtype == dtype &&
          input.last_reader <= member && std::ranges::none_of(kernel_.outputs, has_it) &&
          (best == nullptr || input.last_reader > best->last_reader)) {
        best = &input;
      }
    }
    return best != nullptr ? best->place : -1;
  }

  const Group& group_;
  std::map<Slot, GroupValue> values_;
  std::vector<int> free_;
  FusedKernel kernel_;
  Instruction call_;
};

/// Splits neighbouring fusable calls into connected components, in which two calls are linked if
/// they share a whole value. No group reads what another writes, so they may run in any order.
class Grouping {
 public:
  /// Takes the call in, unless it disagrees with the others on the extent of a value.
  bool try_add(const Instruction& call) {
    if (calls_.size() == FusedKernel::most_members) return false;
    const Node& node = *call.operation->node;
    for (std::size_t i = 0; i < call.reads.size(); ++i) {
      const auto known = extents_.find(call.reads[i]);
      if (known != extents_.end() && known->second != extent_of(node, i)) return false;
    }
    for (std::size_t i = 0; i < call.reads.size(); ++i) note(call.reads[i], *extent_of(node, i));
    note(call.writes[0], Extent::whole);
    calls_.push_back(&call);
    return true;
  }

  std::vector<Group> groups() const {
    if (calls_.empty()) return {};
    const std::vector<int> group_of = strong_components(static_cast<int>(calls_.size()), links_);
    std::vector<Group> groups(calls_.size());
    for (std::size_t i = 0; i < calls_.size(); ++i) groups[group_of[i]].push_back(calls_[i]);
    std::erase(groups, Group());
    return groups;
  }

 private:
  void note(Slot slot, Extent extent) {
    extents_[slot] = extent;
    if (extent != Extent::whole) return;
    const auto call = static_cast<int>(calls_.size());
    const int other = first_user_.try_emplace(slot, call).first->second;
    links_.insert(links_.end(), {{call, other}, {other, call}});
  }

  Group calls_;
  Needs links_;
  std::map<Slot, Extent> extents_;
  std::map<Slot, int> first_user_;
};

}  // namespace

bool is_fusable(const Operation& operation) {
  const KernelTraits& traits = operation.traits();
  if (!traits.elementwise || !is_plain(traits.elementwise->operand_type)) return false;
  const Node& node = *operation.node;
  if (node.output().shape().rank() < 1) return false;  // Scalars have their own steps.
  const std::optional<Extent> x = extent_of(node, 0);
  const std::optional<Extent> y = extent_of(node, node.inputs().size() - 1);
  if (!x || !y || loop_for(operation) == nullptr) return false;
  switch (traits.shapes) {
    case OperandShapes::equal:
      return x == Extent::whole && y == Extent::whole;
    case OperandShapes::last_axis:
      return x == Extent::whole && y == Extent::row && node.input(1).shape().rank() == 1;
    default:
      return x == Extent::whole || y == Extent::whole;
  }
}

void fuse_elementwise_calls(FrameIR& ir) {
  const std::vector<int> reads = ir.count_reads();
  const std::vector<Instruction> plain = std::exchange(ir.instructions, {});
  for (auto first = plain.begin(); first != plain.end();) {
    const auto may_join = [&](const Instruction& call) {
      return call.kind == Instruction::Kind::call && call.guard == first->guard &&
             ir.is_invariant(call) == ir.is_invariant(*first) && is_fusable(*call.operation) &&
             reads[call.writes[0]] > 0;
    };
    Grouping grouping;
    auto last = first;
    while (last != plain.end() && may_join(*last) && grouping.try_add(*last)) ++last;
    for (const Group& group : grouping.groups()) {
      ir.instructions.push_back(group.size() == 1 ? *group.front()
                                                  : FusedKernelBuilder(group, reads).finish(ir));
    }
    if (last == first) ir.instructions.push_back(*last++);
    first = last;
  }
}

}  // namespace sluice
