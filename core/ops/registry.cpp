#include <algorithm>
#include <unordered_map>

#include "core/graph/op.h"
#include "core/ops/run_context.h"
#include "core/support/errors.h"
#include "core/values/storage.h"

namespace sluice {

struct detail::OpTable {
  /// Each key is its op's own name.
  std::unordered_map<std::string_view, std::shared_ptr<Op>> by_name;
};

OpRegistry::OpRegistry() : table_(std::make_shared<detail::OpTable>()) { add_core_ops(*this); }

void OpRegistry::add(OpDef op) {
  if (!op.kernel) throw error("the op {} has no kernel", op.name).with_fix("set OpDef::kernel");
  Op::add(*this, std::move(op), Role::ordinary);
}

const OpDef* OpRegistry::find(std::string_view name) const {
  const auto op = Op::find(*this, name);
  return op ? &op->def() : nullptr;
}

std::vector<std::string> OpRegistry::names() const {
  std::vector<std::string> names =
      map_to_vector(table_->by_name, [](const auto& entry) { return std::string(entry.first); });
  std::ranges::sort(names);
  return names;
}

std::shared_ptr<const Op> Op::find(const OpRegistry& ops, std::string_view name) {
  const auto found = ops.table_->by_name.find(name);
  return found == ops.table_->by_name.end() ? nullptr : found->second;
}

void Op::add(OpRegistry& ops, OpDef def, Role role) {
  const std::shared_ptr<const Op> former = find(ops, def.name);
  if (def.name.empty() || (former && !former->is_recent())) {
    throw error("an op cannot be named '{}'", def.name).with_fix("give it a name that no op has");
  }
  auto op = std::make_shared<Op>(std::move(def), role);
  if (ops.table_.use_count() > 1) ops.table_ = std::make_shared<detail::OpTable>(*ops.table_);
  if (former) ops.table_->by_name.erase(former->def().name);
  ops.table_->by_name.emplace(op->def().name, op);
}

void Op::mark_recent(OpRegistry& ops, std::string_view first_release) {
  auto& by_name = ops.table_->by_name;
  for (const auto& [name, op] : by_name) op->is_recent_ = true;
  while (!first_release.empty()) {
    const std::string_view name = {
        first_release.begin(),
        std::ranges::find_if(first_release, [](char c) { return c <= ' '; })};
    first_release.remove_prefix(std::min(name.size() + 1, first_release.size()));
    if (const auto found = by_name.find(name); found != by_name.end())
      found->second->is_recent_ = false;
  }
}

OpRegistry Op::without_recent(const OpRegistry& ops) {
  OpRegistry older = ops;
  older.table_ = std::make_shared<detail::OpTable>(*ops.table_);
  std::erase_if(older.table_->by_name, [](const auto& entry) { return entry.second->is_recent(); });
  return older;
}

void Op::adapt_kernels(OpRegistry& ops, KernelMaker (*adapt)(KernelMaker)) {
  for (const auto& [name, op] : ops.table_->by_name) {
    if (op->role_ == Role::ordinary) op->def_.kernel = adapt(std::move(op->def_.kernel));
  }
}

KernelMaker KernelMaker::always(Kernel kernel) {
  return [kernel = std::move(kernel)](const Node& /*node*/) { return kernel; };
}

ShapeRule ShapeRule::for_every_output(std::function<PartialShape(const Node&)> shape) {
  return [shape = std::move(shape)](const Node& node, std::span<ValueType> outputs) {
    const PartialShape common = shape(node);
    for (ValueType& output : outputs) output.shape = common;
  };
}

Tensor KernelCall::allocate(DType dtype, Shape shape) const {
  return allocate_tensor(dtype, std::move(shape), context_->memory());
}

void KernelCall::parallel_for(std::int64_t count,
                              const std::function<void(std::int64_t)>& piece) const {
  context_->parallel_for(count, piece);
}

}  // namespace sluice
