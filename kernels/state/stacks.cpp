/// The stack ops, in which old gradient graphs keep the values of a loop.

#include <mutex>

#include "core/objects/tensor_list.h"
#include "core/ops/kernel_traits.h"
#include "core/ops/run_context.h"
#include "kernels/state/rows.h"
#include "kernels/support/arguments.h"
#include "kernels/support/families.h"
#include "kernels/support/shapes.h"

namespace sluice {
namespace {

/// A mutable stack. Each method is atomic, and none waits for room or for an element.
class TensorStack final : public Sequence {
 public:
  static constexpr DType dtype = DType::resource;
  static constexpr const char* kind = "a stack";

  /// A negative capacity means no limit.
  TensorStack(MemoryBudget* home, DType element_dtype, std::int64_t capacity)
      : Sequence(HandleKind::stack),
        element_dtype_(element_dtype),
        capacity_(capacity < 0 ? TensorList::max_size : capacity),
        elements_(home, element_dtype, PartialShape(), capacity_) {}

  std::string describe() const override { return fmt::format("stack of {}", element_dtype_); }

  void push(const Tensor& element, MemoryBudget* budget) {
    const std::scoped_lock lock(mutex_);
    expect_usable(element.dtype());
    if (elements_.size() == capacity_) {
      throw error("the stack is full: it may hold {} elements", capacity_)
          .with_fix("raise its max_size, or make that -1");
    }
    elements_.push(kept_in(HandleKind::stack, element), budget);
  }

  Tensor pop(DType wanted, MemoryBudget* budget) {
    const std::scoped_lock lock(mutex_);
    expect_usable(wanted);
    if (elements_.size() == 0) throw Error("the stack is empty, so nothing can be popped");
    return elements_.pop(budget);
  }

  void close() {
    const std::scoped_lock lock(mutex_);
    is_closed_ = true;
    elements_.clear();
  }

  bool try_lock() override { return mutex_.try_lock(); }
  void unlock() override { mutex_.unlock(); }
  std::int64_t loose_count() const override { return elements_.loose_count(); }
  std::optional<Survey> survey() const override {
    if (is_closed_ || !is_plain(element_dtype_)) return std::nullopt;
    std::optional<Survey> found = elements_.survey();
    if (found) found->facts.kind = SequenceFacts::Kind::stack;
    return found;
  }
  const PackedRows& rows() const override { return elements_.rows(); }
  PackedRows& pack(const RowType& type, PackedRows::Access access, MemoryBudget* budget) override {
    return elements_.pack(type, access, budget);
  }
  void rows_changed() override { elements_.rows_changed(); }

 private:
  void expect_usable(DType wanted) const {
    if (is_closed_) throw Error("the stack has been closed");
    if (wanted != element_dtype_) throw error("a {} holds no {}", describe(), wanted);
  }

  const DType element_dtype_;
  const std::int64_t capacity_;
  std::mutex mutex_;
  TensorList elements_;
  bool is_closed_ = false;
};

Tensor new_stack(KernelCall& call, DType dtype) {
  const std::int64_t capacity =
      call.input_count() > 0 ? read_integer(call.input(0), "max_size") : -1;
  return make_object<TensorStack>(call.context().memory(), dtype, capacity);
}

Tensor push_on_stack(KernelCall& call) {
  object_of<TensorStack>(call.input(0)).push(call.input(1), call.context().memory());
  return call.take(1);
}

Tensor pop_from_stack(KernelCall& call, DType dtype) {
  return object_of<TensorStack>(call.input(0)).pop(dtype, call.context().memory());
}

void close_stack(KernelCall& call) { object_of<TensorStack>(call.input(0)).close(); }

RowsDescriber& described_stack(Describer& op) {
  return op.rows_input(0, SequenceFacts::Kind::stack);
}

Term describe_stack_push(Describer& op) {
  RowsDescriber& stack = described_stack(op);
  stack.write(stack.push(), {.payload = op.input(1)});
  return op.input(1);
}

Wrapped describe_stack_pop(Describer& op, DType dtype) {
  RowsDescriber& stack = described_stack(op);
  if (stack.facts().element_dtype != dtype) throw Declined();
  return stack.read(stack.pop());
}

/// Adds the ops that take a stack's handle. The first version's handle is a ref, which at run time
/// holds an object just as a resource does.
void add_stack_users(OpRegistry& ops, const std::string& version, const std::string& handle) {
  ops.add({.name = "StackPush" + version,
           .inputs = {handle, "elem: T"},
           .outputs = {"output: T"},
           .defaults = {{"swap_memory", false}},
           .stateful = true,
           .shape = same_shape_as<1>,
           .kernel = described(push_on_stack, describe_stack_push)});
  ops.add({.name = "StackPop" + version,
           .inputs = {handle},
           .outputs = {"elem: elem_type"},
           .stateful = true,
           .kernel = described_with_attrs<pop_from_stack, describe_stack_pop>("elem_type")});
  ops.add({.name = "StackClose" + version,
           .inputs = {handle},
           .stateful = true,
           .kernel = close_stack});
}

}  // namespace

void add_stack_ops(OpRegistry& ops) {
  ops.add({.name = "Stack",
           .outputs = {"handle: Ref(string)"},
           .defaults = {{"stack_name", ""}},
           .stateful = true,
           .kernel = with_attrs<new_stack>("elem_type")});
  add_stack_users(ops, "", "handle: Ref(string)");
  ops.add({.name = "StackV2",
           .inputs = {"max_size: int32"},
           .outputs = {"handle: resource"},
           .defaults = {{"stack_name", ""}},
           .stateful = true,
           .shape = scalar_shape,
           .kernel = with_attrs<new_stack>("elem_type")});
  add_stack_users(ops, "V2", "handle: resource");
}

}  // namespace sluice
