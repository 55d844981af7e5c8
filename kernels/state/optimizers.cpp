/// Ops that take one step of training: each updates a variable, and its slots, from a gradient. A
/// sparse one has a gradient for only some rows, and leaves the others alone.

#include <algorithm>
#include <array>

#include "core/objects/variable.h"
#include "kernels/math/cast.h"
#include "kernels/state/update_rules.h"
#include "kernels/support/arguments.h"
#include "kernels/support/copying.h"
#include "kernels/support/families.h"
#include "kernels/support/shapes.h"

namespace sluice {
namespace {

/// What a firing works on, once its variables are locked.
struct StepOperands {
  const Tensor& gradient;
  /// Null unless the gradient is sparse.
  const Tensor* rows;
  bool option;
  std::array<double, max_step_scalars> scalars = {};
  std::array<Tensor*, max_step_variables> variables = {};
};

template <class Rule, class T>
void apply_rule(const StepOperands& operands) {
  const std::int64_t runs = operands.rows != nullptr ? operands.rows->size() : 1;
  TrainingStep<T> step = {{},
                          operands.gradient.values<T>().data(),
                          count_in(operands.gradient.shape(), operands.rows != nullptr ? 1 : 0),
                          {},
                          operands.option};
  std::ranges::transform(operands.scalars, step.scalars.begin(),
                         [](double x) { return static_cast<T>(x); });
  for (std::int64_t run = 0; run < runs; ++run, step.gradient += step.count) {
    const std::int64_t first =
        operands.rows != nullptr ? integer_at(*operands.rows, run) * step.count : 0;
    for (std::size_t i = 0; i < max_step_variables && operands.variables[i] != nullptr; ++i) {
      step.variables[i] = static_cast<T*>(operands.variables[i]->mutable_data()) + first;
    }
    Rule{}(step);
  }
}

using StepRule = void (*)(const StepOperands&);

struct Optimizer {
  template <class Rule>
  Optimizer(std::string op, Rule /*rule*/, std::vector<std::string> slots,
            std::vector<std::string> others, Attrs options = {})
      : name(std::move(op)),
        variables(std::move(slots)),
        operands(std::move(others)),
        option(std::move(options)),
        for_float(apply_rule<Rule, float>),
        for_double(apply_rule<Rule, double>) {
    variables.insert(variables.begin(), "var");
  }

  std::string name;
  std::vector<std::string> variables, operands;
  /// The default of its bool attr, if it has one.
  Attrs option;
  StepRule for_float, for_double;
};

class StepKernel {
 public:
  StepKernel(const Optimizer& optimizer, bool is_sparse, const Node& node)
      : rule_(expect_type<Union<Floats, Halves>>(node.attr<DType>("T")) == DType::float64
                  ? optimizer.for_double
                  : optimizer.for_float),
        variables_(static_cast<int>(optimizer.variables.size())),
        gradient_(variables_ +
                  static_cast<int>(std::ranges::find_if(optimizer.operands, is_gradient) -
                                   optimizer.operands.begin())),
        is_sparse_(is_sparse) {
    for (const Attrs::Entry& attr : optimizer.option) option_ = node.attr<bool>(attr.name);
  }

  static bool is_gradient(const std::string& name) { return name == "grad" || name == "delta"; }

  void operator()(KernelCall& call) const {
    StepOperands operands = {call.input(gradient_),
                             is_sparse_ ? &call.input(gradient_ + 1) : nullptr, option_};
    for (int input = variables_, next = 0; input < call.input_count(); ++input) {
      if (input != gradient_ && &call.input(input) != operands.rows)
        operands.scalars.at(next++) = read_real(call.input(input), "each rate and setting");
    }
    lock_and_step(call, operands, nullptr);
    if (call.output_count() > 0) call.set_output(0, call.take(0));
  }

 private:
  /// Locks the variables in the order of their addresses, so that no two steps wait for each other,
  /// and steps once all of them are known to fit. `locked` is the last one so far.
  void lock_and_step(const KernelCall& call, StepOperands& operands,
                     const VariableCell* locked) const {
    VariableCell* next = nullptr;
    int input = 0;
    for (int i = 0; i < variables_; ++i) {
      auto* cell = &object_of<VariableCell>(call.input(i));
      if (cell == next) throw error("the {} is given twice", cell->describe());
      if (std::less<>()(locked, cell) && (next == nullptr || std::less<>()(cell, next))) {
        next = cell;
        input = i;
      }
    }
    if (next == nullptr)
      return Halves::contains(operands.gradient.dtype()) ? step_widened(call, operands)
                                                         : rule_(operands);
    next->update([&](Tensor& held) {
      next->expect_initialised(held, operands.gradient.dtype());
      expect_fit(*next, held, operands);
      make_writable(call, held);
      operands.variables.at(input) = &held;
      lock_and_step(call, operands, next);
    });
  }

  static void expect_fit(const VariableCell& variable, const Tensor& held,
                         const StepOperands& operands) {
    Shape shape = held.shape();
    if (operands.rows != nullptr && shape.rank() > 0) {
      expect_rank(*operands.rows, 1, "the indices");
      for (std::int64_t i = 0; i < operands.rows->size(); ++i)
        checked_index(integer_at(*operands.rows, i), shape[0], "an index");
      shape[0] = operands.rows->size();
    }
    if (shape != operands.gradient.shape() || (operands.rows != nullptr && shape.rank() == 0)) {
      throw error("the {} is {}, but the gradient is {}", variable.describe(), describe(held),
                  describe(operands.gradient));
    }
  }

  void step_widened(const KernelCall& call, const StepOperands& narrow) const {
    const Tensor gradient = cast_tensor(call, narrow.gradient, DType::float32);
    StepOperands wide = {gradient, narrow.rows, narrow.option, narrow.scalars};
    std::array<Tensor, max_step_variables> values;
    for (int i = 0; i < variables_; ++i)
      wide.variables.at(i) =
          &(values.at(i) = cast_tensor(call, *narrow.variables.at(i), DType::float32));
    rule_(wide);
    for (int i = 0; i < variables_; ++i)
      values.at(i) = cast_tensor(call, values.at(i), narrow.gradient.dtype());
    for (int i = 0; i < variables_; ++i) *narrow.variables.at(i) = std::move(values.at(i));
  }

  StepRule rule_;
  int variables_, gradient_;
  bool is_sparse_, option_ = false;
};

/// The versions in which TensorFlow has an optimiser's op.
enum StepVersions : std::uint8_t {
  on_handles = 0,
  also_on_refs = 1,
  also_sparse = 2,
  all_versions = 3
};

/// Every step is atomic, whatever use_locking says.
OpDef step_op(const std::shared_ptr<const Optimizer>& optimizer, bool takes_refs, bool is_sparse) {
  OpDef op = {.name = fmt::format("{}{}Apply{}", takes_refs ? "" : "Resource",
                                  is_sparse ? "Sparse" : "", optimizer->name),
              .defaults = optimizer->option,
              .stateful = true,
              .kernel = [=](const Node& node) { return StepKernel(*optimizer, is_sparse, node); }};
  op.defaults.set("use_locking", false);
  for (const std::string& name : optimizer->variables)
    op.inputs.push_back(name + (takes_refs ? ": Ref(T)" : ": resource"));
  for (const std::string& name : optimizer->operands) {
    op.inputs.push_back((is_sparse && name == "delta" ? "grad" : name) +
                        (name == "global_step" ? ": int64" : ": T"));
    if (is_sparse && StepKernel::is_gradient(name)) op.inputs.emplace_back("indices: Tindices");
  }
  if (takes_refs) op.outputs = {"out: Ref(T)"};
  return op;
}

}  // namespace

void add_optimizer_ops(OpRegistry& ops) {
  namespace rules = update_rules;
  const auto add = [&](StepVersions versions, Optimizer given) {
    const auto optimizer = std::make_shared<const Optimizer>(std::move(given));
    for (int version = 0; version <= all_versions; ++version) {
      if ((version & ~versions) == 0)
        ops.add(step_op(optimizer, (version & also_on_refs) != 0, (version & also_sparse) != 0));
    }
  };
  const Attrs nesterov = {{"use_nesterov", false}};
  const Attrs slots = {{"update_slots", true}};
  const Attrs by_rate = {{"multiply_linear_by_lr", false}};
  const std::vector<std::string> of_rms_prop = {"lr", "rho", "momentum", "epsilon", "grad"};
  const std::vector<std::string> of_adam = {"beta1_power", "beta2_power", "lr",  "beta1",
                                            "beta2",       "epsilon",     "grad"};
  add(also_on_refs, {"GradientDescent", rules::gradient_descent, {}, {"alpha", "delta"}});
  add(all_versions,
      {"ProximalGradientDescent", rules::proximal_descent, {}, {"alpha", "l1", "l2", "delta"}});
  add(all_versions, {"Momentum", rules::momentum, {"accum"}, {"lr", "grad", "momentum"}, nesterov});
  add(also_sparse,
      {"KerasMomentum", rules::keras_momentum, {"accum"}, {"lr", "grad", "momentum"}, nesterov});
  add(all_versions, {"Adagrad", rules::adagrad, {"accum"}, {"lr", "grad"}, slots});
  add(all_versions, {"AdagradV2", rules::adagrad, {"accum"}, {"lr", "epsilon", "grad"}, slots});
  add(all_versions,
      {"ProximalAdagrad", rules::proximal_adagrad, {"accum"}, {"lr", "l1", "l2", "grad"}});
  add(all_versions, {"AdagradDA",
                     rules::dual_averaging,
                     {"gradient_accumulator", "gradient_squared_accumulator"},
                     {"grad", "lr", "l1", "l2", "global_step"}});
  add(all_versions,
      {"Adadelta", rules::adadelta, {"accum", "accum_update"}, {"lr", "rho", "epsilon", "grad"}});
  add(all_versions, {"RMSProp", rules::rms_prop, {"ms", "mom"}, of_rms_prop});
  add(all_versions,
      {"CenteredRMSProp", rules::centered_rms_prop, {"mg", "ms", "mom"}, of_rms_prop});
  add(also_on_refs, {"Adam", rules::adam, {"m", "v"}, of_adam, nesterov});
  add(on_handles, {"AdamWithAmsgrad", rules::amsgrad, {"m", "v", "vhat"}, of_adam});
  add(also_on_refs, {"AdaMax",
                     rules::adamax,
                     {"m", "v"},
                     {"beta1_power", "lr", "beta1", "beta2", "epsilon", "grad"}});
  add(also_on_refs,
      {"AddSign", rules::by_sign<false>, {"m"}, {"lr", "alpha", "sign_decay", "beta", "grad"}});
  add(also_on_refs,
      {"PowerSign", rules::by_sign<true>, {"m"}, {"lr", "logbase", "sign_decay", "beta", "grad"}});
  add(all_versions, {"Ftrl",
                     rules::ftrl<false>,
                     {"accum", "linear"},
                     {"grad", "lr", "l1", "l2", "lr_power"},
                     by_rate});
  add(all_versions, {"FtrlV2",
                     rules::ftrl<true>,
                     {"accum", "linear"},
                     {"grad", "lr", "l1", "l2", "l2_shrinkage", "lr_power"},
                     by_rate});
}

}  // namespace sluice
