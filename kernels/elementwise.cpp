#include "kernels/elementwise.h"

#include <cstddef>
#include <cstring>

#include "kernels/broadcast.h"

namespace sluice {
namespace {

/// Copies one element. Constant sizes make each copy a move rather than a call.
void copy_element(void* to, const void* from, std::size_t bytes) {
  switch (bytes) {
    case 1:
      std::memcpy(to, from, 1);
      break;
    case 2:
      std::memcpy(to, from, 2);
      break;
    case 4:
      std::memcpy(to, from, 4);
      break;
    default:
      std::memcpy(to, from, 8);
  }
}

/// The elements of a function's operands and result, by position.
struct Operands {
  const Elementwise& function;
  const void* x;
  const void* y;
  void* out;

  void run(std::int64_t x_at, std::int64_t y_at, std::int64_t out_at, std::int64_t count,
           Elementwise::Repeated repeated) const {
    const std::size_t bytes = function.operand_type == DType::string
                                  ? sizeof(std::string)
                                  : size_of(function.operand_type);
    function.run(static_cast<const std::byte*>(x) + x_at * bytes,
                 static_cast<const std::byte*>(y) + y_at * bytes,
                 static_cast<std::byte*>(out) + out_at * size_of(function.result_type), count,
                 repeated);
  }

  /// For operands that each have as many elements as the result, or just one.
  void run_flat(const KernelCall& call, std::int64_t count, Elementwise::Repeated repeated) const {
    if (count <= piece_cost / scalar_call_cost) return function.run(x, y, out, count, repeated);
    for_each_range(call, count, function.cost, [&](std::int64_t first, std::int64_t last) {
      run(repeated == Elementwise::first ? 0 : first, repeated == Elementwise::second ? 0 : first,
          first, last - first, repeated);
    });
  }

  void run_along(const KernelCall& call, const BroadcastWalk& walk) const {
    Elementwise::Repeated repeated = Elementwise::neither;
    if (!walk.advances(0)) repeated = Elementwise::first;
    if (!walk.advances(1)) repeated = Elementwise::second;
    const std::int64_t run_cost = walk.run_length() * function.cost + scalar_call_cost;
    for_each_range(call, walk.run_count(), run_cost, [&](std::int64_t first, std::int64_t last) {
      walk.for_each_run(first, last, [&](std::int64_t at, const BroadcastWalk::Positions& from) {
        run(from[0], from[1], at, walk.run_length(), repeated);
      });
    });
  }
};

/// Calls fill(address) on a tensor of the result's type and shape, and returns it. It is one of the
/// operands if possible.
template <class F>
Tensor fill_result(const KernelCall& call, DType dtype, const Shape& shape, Tensor& x, Tensor& y,
                   F fill) {
  for (Tensor* operand : {&x, &y}) {
    if (operand->dtype() == dtype && operand->shape() == shape && operand->is_writable()) {
      fill(operand->mutable_data());
      return std::move(*operand);
    }
  }
  Tensor result = call.allocate(dtype, shape);
  fill(result.mutable_data());
  return result;
}

Tensor apply_flat(const KernelCall& call, const Elementwise& function, Tensor& x, Tensor& y,
                  Elementwise::Repeated repeated) {
  const Tensor& whole = repeated == Elementwise::first ? y : x;
  return fill_result(call, function.result_type, whole.shape(), x, y, [&](void* out) {
    Operands{function, x.data(), y.data(), out}.run_flat(call, whole.size(), repeated);
  });
}

Tensor apply_broadcast(const KernelCall& call, const Elementwise& function, Tensor& x, Tensor& y) {
  const Shape shape = broadcast(x.shape(), y.shape());
  const std::int64_t count = shape.element_count();
  return fill_result(call, function.result_type, shape, x, y, [&](void* out) {
    if (count == 0) return;
    const Operands operands{function, x.data(), y.data(), out};
    if (x.size() == count && y.size() == count) {
      operands.run_flat(call, count, Elementwise::neither);
    } else {
      operands.run_along(call, BroadcastWalk(shape, {&x.shape(), &y.shape()}));
    }
  });
}

}  // namespace

void Elementwise::run_one_by_one(const void* x, const void* y, void* out, std::int64_t count,
                                 Repeated repeated) const {
  const std::size_t bytes = size_of(operand_type);
  const std::size_t result_bytes = size_of(result_type);
  const std::size_t x_step = repeated == first ? 0 : bytes;
  const std::size_t y_step = repeated == second ? 0 : bytes;
  const auto load = [bytes](const void* elements, std::size_t offset) {
    std::uint64_t word = 0;
    copy_element(&word, static_cast<const std::byte*>(elements) + offset, bytes);
    return word;
  };
  for (std::int64_t i = 0; i < count; ++i) {
    const std::uint64_t result = scalar(load(x, i * x_step), load(y, i * y_step));
    copy_element(static_cast<std::byte*>(out) + i * result_bytes, &result, result_bytes);
  }
}

Tensor Elementwise::apply(const KernelCall& call, Tensor x) const {
  return apply_flat(call, *this, x, x, neither);
}

Tensor Elementwise::apply(const KernelCall& call, Tensor x, Tensor y) const {
  if (x.shape() == y.shape()) return apply_flat(call, *this, x, y, neither);
  if (x.rank() == 0) return apply_flat(call, *this, x, y, first);
  if (y.rank() == 0) return apply_flat(call, *this, x, y, second);
  return apply_broadcast(call, *this, x, y);
}

Kernel elementwise_kernel(const Elementwise& function, const Node& node) {
  if (node.inputs().size() == 1) {
    return {[function](KernelCall& call) { return function.apply(call, call.take(0)); },
            function.scalar};
  }
  return {[function](KernelCall& call) {
            Tensor x = call.take(0);
            return function.apply(call, std::move(x), call.take(1));
          },
          function.scalar};
}

OpDef elementwise_op(std::string_view name, const Signature& signature, ElementwiseFamily family) {
  return {.name = std::string(name),
          .inputs = signature.inputs,
          .outputs = {signature.output},
          .shape = broadcast_inputs_shape,
          .kernel = [family](const Node& node) {
            return elementwise_kernel(family(node.input(0).dtype()), node);
          }};
}

OpDef same_shape_op(std::string_view name, const Signature& signature, ElementwiseFamily family) {
  OpDef op = elementwise_op(name, signature, family);
  op.shape = common_input_shape;
  op.kernel = [family](const Node& node) {
    const Elementwise function = family(node.input(0).dtype());
    const auto compute = [function](KernelCall& call) {
      expect_alike(call.input(0), call.input(1));
      Tensor x = call.take(0);
      return function.apply(call, std::move(x), call.take(1));
    };
    return Kernel(compute, function.scalar);
  };
  return op;
}

OpDef unary_op(std::string_view name, ElementwiseFamily family) {
  return elementwise_op(name, {{"x: T"}, "y: T"}, family);
}

OpDef binary_op(std::string_view name, ElementwiseFamily family) {
  return elementwise_op(name, {{"x: T", "y: T"}, "z: T"}, family);
}

PartialShape common_input_shape(const Node& node) {
  PartialShape shape;
  for (const Value input : node.inputs()) shape = refine(shape, input.shape());
  return shape;
}

void expect_alike(const Tensor& a, const Tensor& b) {
  if (a.dtype() == b.dtype() && a.shape() == b.shape()) return;
  throw error("the operands must have one type and shape, but are {} and {}", describe(a),
              describe(b));
}

}  // namespace sluice
