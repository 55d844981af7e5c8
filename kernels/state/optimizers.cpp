/// Ops that take one step of training: each updates a variable, and its slots, from a gradient.

#include <algorithm>
#include <array>
#include <cmath>

#include "core/values/variable.h"
#include "kernels/support/arguments.h"
#include "kernels/support/copying.h"
#include "kernels/support/families.h"

namespace sluice {
namespace {

constexpr int max_step_variables = 3;

/// What a step works on. The inputs are the variables, and then scalars and the gradient.
struct TrainingStep {
  template <class T>
  T* variable(int input) const {
    return static_cast<T*>(values[input]->mutable_data());
  }
  template <class T>
  T scalar(int input) const {
    return call.input(input).item<T>();
  }
  template <class T>
  std::span<const T> gradient() const {
    return call.input(gradient_input).values<T>();
  }

  const KernelCall& call;
  int gradient_input;
  bool is_nesterov;
  std::array<Tensor*, max_step_variables> values = {};
};

template <class T>
void gradient_descent_step(const TrainingStep& step) {
  T* var = step.variable<T>(0);
  const T rate = step.scalar<T>(1);
  const auto grad = step.gradient<T>();
  for (std::size_t i = 0; i < grad.size(); ++i) var[i] -= rate * grad[i];
}

template <class T>
void momentum_step(const TrainingStep& step) {
  T* var = step.variable<T>(0);
  T* velocity = step.variable<T>(1);
  const T rate = step.scalar<T>(2);
  const T momentum = step.scalar<T>(4);
  const auto grad = step.gradient<T>();
  for (std::size_t i = 0; i < grad.size(); ++i) {
    velocity[i] = velocity[i] * momentum + grad[i];
    var[i] -= rate * (step.is_nesterov ? velocity[i] * momentum + grad[i] : velocity[i]);
  }
}

template <class T>
void rms_prop_step(const TrainingStep& step) {
  T* var = step.variable<T>(0);
  T* mean_square = step.variable<T>(1);
  T* velocity = step.variable<T>(2);
  const T rate = step.scalar<T>(3);
  const T decay = step.scalar<T>(4);
  const T momentum = step.scalar<T>(5);
  const T epsilon = step.scalar<T>(6);
  const auto grad = step.gradient<T>();
  for (std::size_t i = 0; i < grad.size(); ++i) {
    mean_square[i] += (grad[i] * grad[i] - mean_square[i]) * (1 - decay);
    velocity[i] = velocity[i] * momentum + rate * grad[i] / std::sqrt(mean_square[i] + epsilon);
    var[i] -= velocity[i];
  }
}

template <class T>
void adam_step(const TrainingStep& step) {
  T* var = step.variable<T>(0);
  T* mean = step.variable<T>(1);
  T* mean_square = step.variable<T>(2);
  const T rate = step.scalar<T>(5) * std::sqrt(1 - step.scalar<T>(4)) / (1 - step.scalar<T>(3));
  const T beta1 = step.scalar<T>(6);
  const T beta2 = step.scalar<T>(7);
  const T epsilon = step.scalar<T>(8);
  const auto grad = step.gradient<T>();
  for (std::size_t i = 0; i < grad.size(); ++i) {
    mean[i] += (grad[i] - mean[i]) * (1 - beta1);
    mean_square[i] += (grad[i] * grad[i] - mean_square[i]) * (1 - beta2);
    const T direction = step.is_nesterov ? grad[i] * (1 - beta1) + mean[i] * beta1 : mean[i];
    var[i] -= rate * direction / (std::sqrt(mean_square[i]) + epsilon);
  }
}

using StepRule = void (*)(const TrainingStep&);

/// Locks the variables in the order of their addresses, so that no two steps wait for each other,
/// and applies the rule once all of them are known to fit. `locked` is the last one so far.
void lock_and_step(TrainingStep& step, int variables, StepRule rule, const VariableCell* locked) {
  VariableCell* next = nullptr;
  int input = 0;
  for (int i = 0; i < variables; ++i) {
    auto* cell = &object_of<VariableCell>(step.call.input(i));
    if (cell == next) throw error("the {} is given twice", cell->describe());
    if (std::less<>()(locked, cell) && (next == nullptr || std::less<>()(cell, next))) {
      next = cell;
      input = i;
    }
  }
  if (next == nullptr) return rule(step);
  next->update([&](Tensor& held) {
    const Tensor& gradient = step.call.input(step.gradient_input);
    next->expect_initialised(held, gradient.dtype());
    if (held.shape() != gradient.shape()) {
      throw error("the {} is {}, but the gradient is {}", next->describe(), describe(held),
                  describe(gradient));
    }
    make_writable(step.call, held);
    step.values[input] = &held;
    lock_and_step(step, variables, rule, next);
  });
}

/// Picks the rule for a float type, by `[]<class T>() { return &step<T>; }`.
template <class F>
auto by_float_type(F /*pick*/) {
  return [](DType dtype) -> StepRule { return dispatch<Floats>(dtype, F{}); };
}

struct Optimizer {
  const char* name;
  std::vector<std::string> variables, operands;
  StepRule (*rule_for)(DType);
  bool has_nesterov = false;
};

Kernel make_step_kernel(const Optimizer& optimizer, const Node& node) {
  const StepRule rule = optimizer.rule_for(node.attr<DType>("T"));
  const auto variables = static_cast<int>(optimizer.variables.size());
  const auto& operands = optimizer.operands;
  const auto place = std::ranges::find_if(
      operands, [](const std::string& name) { return name == "grad" || name == "delta"; });
  const int gradient = variables + static_cast<int>(place - operands.begin());
  const bool is_nesterov = optimizer.has_nesterov && node.attr<bool>("use_nesterov");
  return [=](KernelCall& call) {
    for (int i = variables; i < call.input_count(); ++i) {
      if (i != gradient) expect_rank(call.input(i), 0, operands[i - variables]);
    }
    TrainingStep step{call, gradient, is_nesterov};
    lock_and_step(step, variables, rule, nullptr);
    if (call.output_count() > 0) call.set_output(0, call.take(0));
  };
}

/// Adds the op for refs and the op for handles. Both are atomic, whatever use_locking says.
void add_optimizer(OpRegistry& ops, const Optimizer& optimizer) {
  for (const bool takes_refs : {true, false}) {
    OpDef op = {
        .name = std::string(takes_refs ? "Apply" : "ResourceApply") + optimizer.name,
        .defaults = {{"use_locking", false}},
        .stateful = true,
        .kernel = [optimizer](const Node& node) { return make_step_kernel(optimizer, node); }};
    for (const std::string& name : optimizer.variables) {
      op.inputs.push_back(name + (takes_refs ? ": Ref(T)" : ": resource"));
    }
    for (const std::string& name : optimizer.operands) op.inputs.push_back(name + ": T");
    if (takes_refs) op.outputs = {"out: Ref(T)"};
    if (optimizer.has_nesterov) op.defaults.set("use_nesterov", false);
    ops.add(std::move(op));
  }
}

}  // namespace

void add_optimizer_ops(OpRegistry& ops) {
  add_optimizer(ops,
                {.name = "GradientDescent",
                 .variables = {"var"},
                 .operands = {"alpha", "delta"},
                 .rule_for = by_float_type([]<class T>() { return &gradient_descent_step<T>; })});
  add_optimizer(ops, {.name = "Momentum",
                      .variables = {"var", "accum"},
                      .operands = {"lr", "grad", "momentum"},
                      .rule_for = by_float_type([]<class T>() { return &momentum_step<T>; }),
                      .has_nesterov = true});
  add_optimizer(ops, {.name = "RMSProp",
                      .variables = {"var", "ms", "mom"},
                      .operands = {"lr", "rho", "momentum", "epsilon", "grad"},
                      .rule_for = by_float_type([]<class T>() { return &rms_prop_step<T>; })});
  add_optimizer(
      ops, {.name = "Adam",
            .variables = {"var", "m", "v"},
            .operands = {"beta1_power", "beta2_power", "lr", "beta1", "beta2", "epsilon", "grad"},
            .rule_for = by_float_type([]<class T>() { return &adam_step<T>; }),
            .has_nesterov = true});
}

}  // namespace sluice
