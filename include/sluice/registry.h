#pragma once

#include <concepts>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include <sluice/gradient_rule.h>
#include <sluice/graph.h>

namespace sluice {

namespace detail {

class RunContext;
struct KernelTraits;
struct OpTable;

/// Where a kernel finds one of its inputs.
struct InputSlot {
  std::uint32_t index = 0;
  bool is_last_use = false;
};

}  // namespace detail

/// One firing of a node, as its kernel sees it. Every input is live and of the declared type.
class KernelCall {
 public:
  KernelCall(detail::RunContext& context, Tensor* slots, std::span<const detail::InputSlot> inputs,
             std::span<Tensor> outputs)
      : context_(&context), slots_(slots), inputs_(inputs), outputs_(outputs) {}

  int input_count() const { return static_cast<int>(inputs_.size()); }
  const Tensor& input(int index) const { return slots_[inputs_[index].index]; }
  /// Moves an input out, after which input(index) must not be used. If no other node needs the
  /// tensor, the result is_writable(), so a kernel can compute its output in place.
  Tensor take(int index) {
    Tensor& slot = slots_[inputs_[index].index];
    if (inputs_[index].is_last_use) return std::move(slot);
    return slot;
  }

  int output_count() const { return static_cast<int>(outputs_.size()); }
  void set_output(int port, Tensor value) { outputs_[port] = std::move(value); }

  /// A tensor whose elements are yet to be written. Throws Error past the memory limit.
  Tensor allocate(DType dtype, Shape shape) const;
  /// Calls piece(0) to piece(count - 1), on as many threads as the run may use, and waits.
  void parallel_for(std::int64_t count, const std::function<void(std::int64_t)>& piece) const;

  detail::RunContext& context() const { return *context_; }

 private:
  detail::RunContext* context_;
  Tensor* slots_;
  std::span<const detail::InputSlot> inputs_;
  std::span<Tensor> outputs_;
};

/// Computes a node's outputs: a function of a KernelCall that either returns the only output or
/// sets each one. It may be called on several threads at once, and reports bad input by throwing.
class Kernel {
 public:
  Kernel() = default;
  template <std::invocable<KernelCall&> F>
  requires(!std::same_as<F, Kernel>) Kernel(F compute) {
    if constexpr (std::is_void_v<std::invoke_result_t<F, KernelCall&>>) {
      run_ = std::move(compute);
    } else {
      run_ = [compute = std::move(compute)](KernelCall& call) {
        call.set_output(0, compute(call));
      };
    }
  }

  void operator()(KernelCall& call) const { run_(call); }

 private:
  friend struct detail::KernelTraits;

  std::function<void(KernelCall&)> run_;
  std::shared_ptr<const detail::KernelTraits> traits_;
};

/// Makes a node's kernel when a run is planned. Give it either a kernel, or a function of the Node
/// that returns one. Such a function can read the attrs once, and throw Error if it does not
/// support them.
class KernelMaker {
 public:
  KernelMaker() = default;
  template <std::invocable<const Node&> F>
  requires(!std::same_as<F, KernelMaker>) KernelMaker(F make) : make_(std::move(make)) {}
  template <std::invocable<KernelCall&> F>
  KernelMaker(F compute) : KernelMaker(always(std::move(compute))) {}

  explicit operator bool() const { return static_cast<bool>(make_); }
  Kernel operator()(const Node& node) const { return make_(node); }

 private:
  static KernelMaker always(Kernel kernel);

  std::function<Kernel(const Node&)> make_;
};

/// Infers the static shapes of a node's outputs from its attrs and its inputs' types. Give it a
/// function of the Node that returns one shape for all the outputs, or one that also takes the
/// outputs' types and fills them in. What it infers must hold in every run. It may throw Error.
class ShapeRule {
 public:
  ShapeRule() = default;
  template <std::invocable<const Node&, std::span<ValueType>> F>
  requires(!std::same_as<F, ShapeRule>) ShapeRule(F infer) : infer_(std::move(infer)) {}
  template <std::invocable<const Node&> F>
  ShapeRule(F shape) : ShapeRule(for_every_output(std::move(shape))) {}

  void operator()(const Node& node, std::span<ValueType> outputs) const {
    if (infer_) infer_(node, outputs);
  }

 private:
  static ShapeRule for_every_output(std::function<PartialShape(const Node&)> shape);

  std::function<void(const Node&, std::span<ValueType>)> infer_;
};

/// Defines an op. Each input and output is written in one of these ways:
///
///     "axis: int32"     one value of a fixed type
///     "x: T"            one value, whose type is the attr T
///     "values: N * T"   as many values of one type as the attr N says
///     "args: Tin..."    one value for each type in the attr Tin
///     "ref: Ref(T)"     a reference variable
struct OpDef {
  std::string name;
  std::vector<std::string> inputs = {};
  std::vector<std::string> outputs = {};
  /// The attrs that a node may leave out.
  Attrs defaults = {};
  /// Whether the op reads or changes anything besides its inputs and outputs. A node that is not
  /// stateful may be skipped, shared or computed again.
  bool stateful = false;
  /// Without one, nothing is known of the outputs' shapes.
  ShapeRule shape = {};
  KernelMaker kernel = {};
  /// Its rule, unless the GradientRules in use have one of its name.
  std::optional<GradientRule> gradient = {};
};

/// The ops that a graph may use. A copy is cheap, and independent of the original.
class OpRegistry {
 public:
  /// Holds only constants, placeholders, Identity and the control-flow ops.
  OpRegistry();

  /// Adds an op. Throws Error if its name is taken or its signature is malformed. A standard op
  /// that Sluice 0.1.0 lacked does not take its name, but gives way to the program's own.
  void add(OpDef op);
  /// The op of that name, or null.
  const OpDef* find(std::string_view name) const;
  /// Every op's name, in order.
  std::vector<std::string> names() const;

 private:
  friend class detail::Op;
  std::shared_ptr<detail::OpTable> table_;
};

/// Every op that Sluice comes with.
OpRegistry standard_ops();

/// The vector instructions that kernels and compiled loops use: "avx512", "avx2", "sse4", "neon" or
/// "baseline". They are the processor's best, unless the environment variable
/// SLUICE_INSTRUCTION_SET names a lesser set. This and standard_ops() throw Error if it names none.
std::string_view instruction_set_name();

}  // namespace sluice
