/// Translates one firing of a node.

#include <algorithm>
#include <deque>

#include "core/objects/optional.h"
#include "core/support/errors.h"
#include "core/values/tensor_buffer.h"
#include "executor/compiler/translation/packed_sequence.h"

namespace sluice::ir {
namespace {

using Symbols = std::vector<Symbol>;

bool is_constant_symbol(const Symbol& symbol) {
  return symbol.kind == Symbol::Kind::value && symbol.value->is_constant();
}

/// An array that is too large is left to the kernels, which hold it to the memory limit. Fused, it
/// might never be stored, and take any time.
bool is_too_large(const Shape& shape) {
  constexpr double most_elements = 1 << 28;
  double count = 1;
  for (const std::int64_t size : shape) count *= std::max(static_cast<double>(size), 1.0);
  return count > most_elements;
}

/// Calls a kernel outside any frame's slots.
std::vector<Tensor> run_kernel(const Operation& operation, Run& run, std::vector<Tensor> inputs) {
  std::vector<Tensor> outputs(operation.output_dtypes.size());
  const std::vector<detail::InputSlot> slots = consecutive_slots(inputs.size());
  KernelCall call(run, inputs.data(), slots, outputs);
  operation.run(call, outputs);
  return outputs;
}

/// Makes an input for a kernel that is called only for its error. The call has the real operands.
using StandIn = std::function<Tensor(Activation&, KernelCall&)>;

StandIn stand_in_for(const Symbol& symbol) {
  if (symbol.kind == Symbol::Kind::sequence) {
    return [input = symbol.input](Activation& activation, KernelCall&) {
      return activation.give_up_sequence(input);
    };
  }
  if (is_constant_symbol(symbol)) {
    return [value = symbol.value->constant](Activation&, KernelCall&) { return value; };
  }
  if (!symbol.is_typed())
    return [](Activation&, KernelCall&) { return make_object<Optional>(nullptr); };
  return [type = symbol.value->type](Activation&, KernelCall&) {
    return Tensor::zeros(type.dtype, type.shape);
  };
}

class NodeDescriber final : public Describer {
 public:
  NodeDescriber(Attempt& attempt, const Operation& operation, const Symbols& inputs)
      : attempt_(attempt),
        operation_(operation),
        inputs_(inputs),
        outputs_(operation.output_dtypes.size()) {}

  /// Nothing if the description declines.
  std::optional<Symbols> describe() && {
    const std::size_t length = builder().region().code.size();
    try {
      operation_.traits().describe(*this);
      return std::move(outputs_);
    } catch (const Declined&) {  // NOLINT(bugprone-empty-catch)
    } catch (const Error&) {     // NOLINT(bugprone-empty-catch): the kernel will throw it too.
    }
    builder().region().code.resize(length);
    return std::nullopt;
  }

  Builder& builder() override { return attempt_.builder(); }
  std::string_view op_name() const override { return operation_.name; }
  int input_count() const override { return static_cast<int>(inputs_.size()); }
  int output_count() const override { return static_cast<int>(outputs_.size()); }

  Term input(int index) override {
    if (!inputs_[index].is_typed()) throw Declined();
    return term(inputs_[index].value);
  }

  const Tensor& known_input(int index) override {
    const Value* const value = input(index).value();
    if (value->is_constant()) return value->constant;
    attempt_.want_constant();
    throw Declined();
  }

  Wrapped wrapped_input(int index) override {
    const Symbol& symbol = inputs_[index];
    if (symbol.kind != Symbol::Kind::optional) return {.payload = input(index)};
    return {symbol.optionals, term(symbol.filled), term(symbol.value)};
  }

  RowsDescriber& rows_input(int index, SequenceFacts::Kind kind) override {
    const Symbol& symbol = inputs_[index];
    if (symbol.kind != Symbol::Kind::sequence || !attempt_.is_current(symbol)) throw Declined();
    if (attempt_.assumption(symbol.input).facts.kind != kind) throw Declined();
    attempt_.note_use_of_rows(symbol.input);
    return sequences_.emplace_back(
        attempt_, symbol.input, [this](const auto&... arguments) { call_to_fail(arguments...); });
  }

  Term variable_input(int index, DType dtype) override {
    const Symbol& symbol = inputs_[index];
    if (symbol.kind != Symbol::Kind::variable || symbol.value->type.dtype != dtype)
      throw Declined();
    return term(symbol.value);
  }

  Term prepared_input(int index, const Shape& shape, Preparation prepare) override {
    const Term given = input(index);
    const auto run = [prepare = std::move(prepare)](Activation& /*activation*/, KernelCall& call) {
      call.set_output(0, prepare(call, call.input(0)));
    };
    return term(builder().add({.opcode = Opcode::call,
                               .operands = {given.value()},
                               .name = "(packing)",
                               .callee = std::make_shared<Callee>(Callee{run}),
                               .is_pure = true},
                              Type{Form::boxed, given.dtype(), shape}));
  }

  void set_output(int port, const Wrapped& value) override {
    if (value.optionals > 0 && !attempt_.hypotheses().unwraps_optionals) throw Declined();
    if (value.optionals == 0 && value.payload.dtype() != operation_.output_dtypes[port])
      throw Declined();
    if (value.payload.exists() && is_too_large(value.payload.shape())) throw Declined();
    outputs_[port] = {value.optionals > 0 ? Symbol::Kind::optional : Symbol::Kind::value,
                      value.payload.value(), value.filled.value(), value.optionals};
  }

  void set_output(int port, RowsDescriber& rows) override {
    const int input = static_cast<PackedSequence&>(rows).input();
    attempt_.versions()[input] = attempt_.new_version();
    outputs_[port] = {
        .kind = Symbol::Kind::sequence, .input = input, .version = attempt_.versions()[input]};
  }

  void forward(int index, int port) override { outputs_[port] = inputs_[index]; }

  void expect(Term condition, const std::vector<int>& inputs) override {
    builder().unless(condition.value(), [&] { call_to_fail({}, inputs, {}); });
  }

 private:
  Term term(Value* value) { return {builder(), value}; }

  /// See PackedSequence::Rescue.
  void call_to_fail(Term index, const std::vector<int>& real,
                    const std::function<bool(Activation&, std::int64_t)>& rescue) {
    Values operands;
    if (index.exists()) operands.push_back(index.value());
    std::vector<StandIn> stand_ins = map_to_vector(inputs_, stand_in_for);
    for (const int input : real) {
      stand_ins[input] = [at = static_cast<int>(operands.size())](Activation&, KernelCall& call) {
        return call.input(at);
      };
      // Packed afresh, a tiny array need not be in memory unless the check fails.
      Value* const value = attempt_.boxed(inputs_[input]);
      operands.push_back(
          source_if(Opcode::pack, value) != nullptr
              ? builder().pack(value->type.dtype, value->type.shape, value->source->operands)
              : value);
    }
    const auto run = [&operation = operation_, stand_ins, rescue](Activation& activation,
                                                                  KernelCall& call) {
      if (rescue && rescue(activation, call.input(0).item<std::int64_t>())) return;
      const auto make = [&](const StandIn& stand_in) { return stand_in(activation, call); };
      run_kernel(operation, activation.context(), map_to_vector(stand_ins, make));
      throw Error("its description expects a failure, but its kernel has none");
    };
    builder().add({.opcode = Opcode::call,
                   .operands = operands,
                   .name = rescue ? "(growing)" : op_name(),
                   .callee = std::make_shared<Callee>(Callee{run})});
  }

  Attempt& attempt_;
  const Operation& operation_;
  const Symbols& inputs_;
  Symbols outputs_;
  std::deque<PackedSequence> sequences_;
};

/// What a node's shape rule says of its outputs, given all that is known of these inputs.
std::vector<ValueType> inferred_types(const Operation& operation, const Symbols& inputs,
                                      std::span<const ValueType> declared) {
  std::vector<ValueType> types(declared.begin(), declared.end());
  const auto is_known = [](const ValueType& type) {
    return type.shape.is_complete() || !is_plain(type.dtype);
  };
  if (operation.node == nullptr || role_of(*operation.node) != Role::ordinary ||
      std::ranges::all_of(types, is_known) || !std::ranges::all_of(inputs, &Symbol::is_typed)) {
    return types;
  }
  try {
    Graph scratch(operation.node->graph().ops());
    const auto stand_in = [&](const Symbol& input) {
      return input.value->is_constant()
                 ? scratch.constant(input.value->constant)
                 : scratch.placeholder("", input.value->type.dtype, input.value->type.shape);
    };
    const Node& node = scratch.add(
        {operation.node->op(), map_to_vector(inputs, stand_in), operation.node->attrs()});
    for (int port = 0; port < node.output_count(); ++port)
      types[port].shape = node.output(port).shape();
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the kernel will throw it too.
  }
  return types;
}

/// Runs a pure kernel on constants, if they and its results are small.
std::optional<Symbols> folded(Attempt& attempt, const Operation& operation, const Symbols& inputs,
                              std::span<const ValueType> declared) try {
  constexpr std::int64_t most_elements = 256;
  const auto is_small_constant = [](const Symbol& input) {
    return is_constant_symbol(input) && input.value->constant.size() <= most_elements;
  };
  const auto may_be_small = [](const ValueType& type) {
    return type.shape.is_complete() ? MachineTypes::contains(type.dtype) &&
                                          type.shape.sizes().element_count() <= most_elements
                                    : Indices::contains(type.dtype);
  };
  if (operation.node == nullptr || !sluice::is_pure(*operation.node) ||
      !std::ranges::all_of(inputs, is_small_constant) ||
      !std::ranges::all_of(inferred_types(operation, inputs, declared), may_be_small)) {
    return std::nullopt;
  }
  const auto value_of = [](const Symbol& input) { return input.value->constant; };
  return map_to_vector(
      run_kernel(operation, attempt.run(), map_to_vector(inputs, value_of)),
      [&](const Tensor& output) {
        return Symbol::of(attempt.builder().constant(copy_of_elements(output, nullptr)));
      });
} catch (const Error&) {
  return std::nullopt;
}

Type result_type(const ValueType& type) {
  if (type.is_ref || !MachineTypes::contains(type.dtype) || !type.shape.is_complete() ||
      is_too_large(type.shape.sizes())) {
    return {Form::opaque, type.is_ref ? DType::resource : type.dtype};
  }
  return {type.shape.rank() == 0 ? Form::machine : Form::boxed, type.dtype, type.shape.sizes()};
}

/// Tells whether only the values of some shapes or axes are missing for the sizes of the results to
/// be known.
bool lacks_constants(const Values& operands, const Values& results) {
  const auto is_shape = [](const Value* value) {
    return value->type.form != Form::opaque && Indices::contains(value->type.dtype) &&
           value->type.shape.rank() == 1 && value->type.size() <= Shape::max_rank;
  };
  const auto is_opaque = [](const Value* value) { return value->type.form == Form::opaque; };
  return !operands.empty() && std::ranges::all_of(operands, is_shape) &&
         std::ranges::any_of(results, is_opaque);
}

Symbols called(Attempt& attempt, const Operation& operation, const Symbols& inputs,
               std::span<const ValueType> declared) {
  const bool is_pure = operation.node != nullptr && sluice::is_pure(*operation.node);
  const Values operands =
      map_to_vector(inputs, [&](const Symbol& input) { return attempt.boxed(input); });
  const auto may_hold_handle = [](const Value* operand) {
    return is_object_type(operand->type.dtype);
  };
  const bool is_ordinary = operation.node != nullptr && role_of(*operation.node) == Role::ordinary;
  if (!is_ordinary || (!is_pure && std::ranges::any_of(operands, may_hold_handle))) {
    attempt.note_variable_write();
  }
  const auto run = [&operation](Activation& /*activation*/, KernelCall& call) {
    operation.kernel(call);
  };
  const Instruction& call = attempt.builder().add(
      {.opcode = Opcode::call,
       .operands = operands,
       .name = operation.node != nullptr ? operation.name : "(loop)",
       .callee = std::make_shared<Callee>(Callee{run}),
       .is_pure = is_pure},
      map_to_vector(inferred_types(operation, inputs, declared), result_type));
  if (is_pure && lacks_constants(operands, call.results)) attempt.want_constant();
  return map_to_vector(call.results,
                       [&](Value* result) { return unboxed(attempt.builder(), result); });
}

}  // namespace

std::vector<Symbol> translate_operation(Attempt& attempt, const Operation& operation,
                                        const std::vector<Symbol>& inputs,
                                        std::span<const ValueType> output_types) {
  attempt.builder().blame(operation.node);
  // Shapes and the like must stay constants whatever their length, so integers are folded first.
  const bool gives_integers = !output_types.empty() && Indices::contains(output_types[0].dtype);
  // Each part of a join or a split would be a loop nest of its own.
  constexpr std::size_t most_parts = 256;
  const bool may_describe = operation.traits().describe &&
                            inputs.size() + output_types.size() <= most_parts &&
                            (inputs.empty() || !inputs[0].is_opaque());
  std::optional<Symbols> outputs;
  if (gives_integers) outputs = folded(attempt, operation, inputs, output_types);
  if (!outputs && may_describe) outputs = NodeDescriber(attempt, operation, inputs).describe();
  if (!outputs && !gives_integers) outputs = folded(attempt, operation, inputs, output_types);
  attempt.gain() += outputs ? 1 : -1;
  return outputs ? *std::move(outputs) : called(attempt, operation, inputs, output_types);
}

}  // namespace sluice::ir
