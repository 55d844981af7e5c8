#include "kernels/support/elementwise.h"

#include <algorithm>
#include <cstddef>
#include <cstring>

#include "kernels/support/broadcast.h"
#include "kernels/support/shapes.h"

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
class Operands {
 public:
  Operands(const Elementwise& function, const void* x, const void* y, void* out)
      : function_(function),
        x_(static_cast<const std::byte*>(x)),
        y_(static_cast<const std::byte*>(y)),
        out_(static_cast<std::byte*>(out)) {}

  /// For operands that each have as many elements as the result, or just one.
  [[gnu::noinline]] void run_flat(const KernelCall& call, std::int64_t count,
                                  Elementwise::Repeated repeated) const {
    for_each_range(call, count, function_.cost, [&](std::int64_t first, std::int64_t last) {
      run(repeated == Elementwise::first ? 0 : first, repeated == Elementwise::second ? 0 : first,
          first, last - first, repeated);
    });
  }

  void run_along(const KernelCall& call, const BroadcastWalk& walk) const {
    Elementwise::Repeated repeated = Elementwise::neither;
    if (!walk.advances(0)) repeated = Elementwise::first;
    if (!walk.advances(1)) repeated = Elementwise::second;
    const std::int64_t length = walk.run_length();
    const std::int64_t run_cost = length * function_.cost + scalar_call_cost;
    for_each_range(call, walk.run_count(), run_cost, [&](std::int64_t first, std::int64_t last) {
      walk.for_each_run(first, last, [&](std::int64_t at, const BroadcastWalk::Positions& from) {
        run(from[0], from[1], at, length, repeated);
      });
    });
  }

 private:
  void run(std::int64_t x_at, std::int64_t y_at, std::int64_t out_at, std::int64_t count,
           Elementwise::Repeated repeated) const {
    function_.run(x_ + x_at * operand_bytes_, y_ + y_at * operand_bytes_,
                  out_ + out_at * result_bytes_, count, repeated);
  }

  const Elementwise& function_;
  const std::byte* x_;
  const std::byte* y_;
  std::byte* out_;
  std::size_t operand_bytes_ =
      is_plain(function_.operand_type) ? size_of(function_.operand_type) : sizeof(std::string);
  std::size_t result_bytes_ = size_of(function_.result_type);
};

/// Tells whether a shape has the same sizes as another, apart from more leading ones.
bool only_adds_ones(const Shape& shape, const Shape& to) {
  const std::int64_t* size = shape.end();
  if (shape.rank() < to.rank()) return false;
  for (const std::int64_t *other = to.end(), *first = to.begin(); other != first;) {
    if (*--size != *--other) return false;
  }
  return std::all_of(shape.begin(), size, [](std::int64_t n) { return n == 1; });
}

// In what follows, take(0) and take(1) give up the operands x and y, which must not be used after
// that. Taking is not free, so it is done only for an operand that may become the result.

/// A tensor for the result. An operand is reused only if it owns a heap buffer: inline elements
/// would move with the Tensor, and leave the caller's pointers to them dangling.
template <class Take>
Tensor reuse_or_allocate(const KernelCall& call, DType dtype, const Shape& shape, const Tensor& x,
                         const Tensor& y, Take take) {
  const auto may_serve = [&](const Tensor& operand) {
    return TensorAccess::owner(operand) != nullptr && operand.is_writable() &&
           operand.dtype() == dtype && (&operand.shape() == &shape || operand.shape() == shape);
  };
  if (may_serve(x)) {
    if (Tensor taken = take(0); taken.is_writable()) return taken;
  }
  if (&y != &x && may_serve(y)) {
    if (Tensor taken = take(1); taken.is_writable()) return taken;
  }
  return call.allocate(dtype, shape);
}

template <class Take>
[[gnu::noinline]] Tensor apply_broadcast(const KernelCall& call, const Elementwise& function,
                                         const Tensor& x, const Tensor& y, Take take) {
  const Shape shape = broadcast(x.shape(), y.shape());
  if (shape.element_count() == 0) return call.allocate(function.result_type, shape);
  const BroadcastWalk walk(shape, {&x.shape(), &y.shape()});
  const void* xs = x.data();
  const void* ys = y.data();
  Tensor out = reuse_or_allocate(call, function.result_type, shape, x, y, take);
  Operands(function, xs, ys, out.mutable_data()).run_along(call, walk);
  return out;
}

template <class Take>
Tensor apply_function(const KernelCall& call, const Elementwise& function, const Tensor& x,
                      const Tensor& y, Take take) {
  Elementwise::Repeated repeated = Elementwise::neither;
  if (&x != &y && !only_adds_ones(x.shape(), y.shape())) {
    if (x.rank() != 0 && y.rank() != 0) return apply_broadcast(call, function, x, y, take);
    repeated = x.rank() == 0 ? Elementwise::first : Elementwise::second;
  }
  const Tensor& whole = repeated == Elementwise::first ? y : x;
  const std::int64_t count = whole.size();
  const void* xs = x.data();
  const void* ys = y.data();
  Tensor out = reuse_or_allocate(call, function.result_type, whole.shape(), x, y, take);
  if (count <= piece_cost / scalar_call_cost) {
    function.run(xs, ys, out.mutable_data(), count, repeated);
  } else {
    Operands(function, xs, ys, out.mutable_data()).run_flat(call, count, repeated);
  }
  return out;
}

/// Inlining all that small tensors need saves moving them from one temporary to the next.
[[gnu::flatten]] void apply_to_inputs(KernelCall& call, const Elementwise& function) {
  const int last = call.input_count() - 1;
  const auto take = [&call](int index) { return call.take(index); };
  call.set_output(0, apply_function(call, function, call.input(0), call.input(last), take));
}

Term call_on_scalars(Describer& op, const Elementwise& function, Term x, Term y) {
  ir::Builder& builder = op.builder();
  const ir::Values xs = builder.elements(x.value());
  const ir::Values ys = builder.elements(y.value());
  ir::Values results;
  for (std::size_t i = 0; i < xs.size(); ++i) {
    const ir::Values operands = xs[i] == ys[i] ? ir::Values{xs[i]} : ir::Values{xs[i], ys[i]};
    results.push_back(builder.apply(op.op_name(), function.scalar, operands, function.result_type));
  }
  return x.with(builder.pack(function.result_type, x.shape(), results));
}

Term call_on_arrays(Describer& op, const Elementwise& function, Term x, Term y) {
  const std::int64_t count = x.size();
  const bool is_unary = x.value() == y.value();
  ir::Value* const scalar = is_unary ? nullptr : ir::Builder::uniform(y.value());
  const auto run = [=, repeated = scalar != nullptr ? Elementwise::second : Elementwise::neither](
                       const KernelCall& call, const void* const* operands, void* out) {
    const void* const second = operands[is_unary ? 0 : 1];
    if (count <= piece_cost / scalar_call_cost) {
      return function.run(operands[0], second, out, count, repeated);
    }
    Operands(function, operands[0], second, out).run_flat(call, count, repeated);
  };
  ir::Values operands = {x.value()};
  if (!is_unary) operands.push_back(scalar != nullptr ? scalar : y.value());
  const ir::Routine routine{
      op.op_name(), run, count * function.cost / 8, /*works_in_place=*/true,
      fmt::format("{} {} {}", op.op_name(), function.operand_type, scalar != nullptr)};
  return x.with(op.builder().routine(std::make_shared<ir::Routine>(routine), operands,
                                     ir::Type::of(function.result_type, x.shape())));
}

}  // namespace

Term Elementwise::apply(Describer& op, Term x, Term y) const {
  Describer::machine_type(result_type);
  const Shape shape = broadcast(x.shape(), y.shape());
  if (const Term result = formula != nullptr ? formula(x, y) : Term(); result.exists()) {
    return result.broadcast_to(shape);
  }
  if (!is_floating(operand_type)) throw Declined();  // Only a function of integers can throw.
  const bool is_unary = x.value() == y.value();
  x = x.broadcast_to(shape);
  y = is_unary ? x : y.broadcast_to(shape);
  return (x.size() <= ir::Builder::most_scalars ? call_on_scalars : call_on_arrays)(op, *this, x,
                                                                                    y);
}

[[gnu::noinline]] void Elementwise::run_one_by_one(const void* x, const void* y, void* out,
                                                   std::int64_t count, Repeated repeated) const {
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
  return apply_function(call, *this, x, x, [&](int /*index*/) { return std::move(x); });
}

Tensor Elementwise::apply(const KernelCall& call, Tensor x, Tensor y) const {
  return apply_function(call, *this, x, y,
                        [&](int index) { return std::move(index == 0 ? x : y); });
}

Kernel elementwise_kernel(const Elementwise& function) {
  const auto describe = [function](Describer& op) {
    return function.apply(op, op.input(0), op.input(op.input_count() - 1));
  };
  return with_traits([function](KernelCall& call) { apply_to_inputs(call, function); },
                     {describe, function.scalar});
}

void expect_alike(Term a, Term b) {
  if (a.shape() != b.shape()) throw Declined();
}

OpDef elementwise_op(std::string_view name, const Signature& signature, ElementwiseFamily family) {
  return {.name = std::string(name),
          .inputs = signature.inputs,
          .outputs = {signature.output},
          .shape = broadcast_inputs_shape,
          .kernel = [family](const Node& node) {
            return elementwise_kernel(family(node.input(0).dtype()));
          }};
}

OpDef same_shape_op(std::string_view name, const Signature& signature, ElementwiseFamily family) {
  OpDef op = elementwise_op(name, signature, family);
  op.shape = common_input_shape;
  op.kernel = [family](const Node& node) {
    const Elementwise function = family(node.input(0).dtype());
    const auto compute = [function](KernelCall& call) {
      expect_alike(call.input(0), call.input(1));
      apply_to_inputs(call, function);
    };
    const auto describe = [function](Describer& op) {
      expect_alike(op.input(0), op.input(1));
      return function.apply(op, op.input(0), op.input(1));
    };
    return with_traits(compute, {describe, function.scalar});
  };
  return op;
}

OpDef unary_op(std::string_view name, ElementwiseFamily family) {
  return elementwise_op(name, {{"x: T"}, "y: T"}, family);
}

OpDef binary_op(std::string_view name, ElementwiseFamily family) {
  return elementwise_op(name, {{"x: T", "y: T"}, "z: T"}, family);
}

}  // namespace sluice
