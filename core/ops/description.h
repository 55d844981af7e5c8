#pragma once

/// How an op tells the compiler what it computes, so that compiled code need not call its kernel.

#include <functional>
#include <string_view>
#include <vector>

#include "core/ir/term.h"
#include "core/objects/packed_rows.h"

namespace sluice {

/// A tensor inside some optionals, or none. A None is the outermost that is not filled.
struct Wrapped {
  /// As in RowType. `payload` does not exist where that has no dtype.
  int optionals = 0;
  /// An int32 scalar: how many of the optionals hold something. Only if there are any.
  Term filled = {};
  Term payload = {};
};

/// A Sequence whose elements are packed. Indices are int64 scalars, and are not checked.
class RowsDescriber {
 public:
  virtual ~RowsDescriber() = default;

  /// What was true of it when the frame started, and is checked whenever that starts again.
  virtual const SequenceFacts& facts() const = 0;
  virtual const RowType& type() const = 0;
  /// Tells whether it knows the whole shape of its elements. A yes is checked likewise.
  virtual bool knows_shape() = 0;
  /// Gives it the type of its elements, if it has none yet. Declines if it has another.
  virtual void expect_type(const RowType& type) = 0;

  virtual Term size() = 0;
  virtual void set_size(Term size) = 0;
  /// Makes room for an element at that index. If there can be none, it is as Describer::expect().
  virtual void make_room(Term index, const std::vector<int>& inputs) = 0;
  /// These add a place at the end of a list or a stack, or remove one, and give its index. The
  /// kernel must fail if that is full, or empty.
  virtual Term push() = 0;
  virtual Term pop() = 0;
  /// An element that is not set reads as zeros, or as None.
  virtual Wrapped read(Term index) = 0;
  virtual void write(Term index, const Wrapped& element) = 0;
  /// See PackedRows::Mark.
  virtual Term mark(Term index) = 0;
  virtual void set_mark(Term index, Term mark) = 0;
};

/// Thrown by a description that does not cover the case. The kernel is then called instead.
struct Declined {};

/// One firing of a node, as its description sees it: KernelCall, but with Terms for tensors.
///
/// A description must give the same bits as the kernel. If it throws Declined or Error, the kernel
/// is used; so it may check shapes with the kernel's own code. Each method that gives an input
/// declines unless the input is of that kind.
class Describer {
 public:
  virtual ~Describer() = default;

  virtual ir::Builder& builder() = 0;
  virtual std::string_view op_name() const = 0;
  virtual int input_count() const = 0;
  virtual int output_count() const = 0;

  virtual Term input(int index) = 0;
  /// An input whose elements are known, such as an axis or a shape.
  virtual const Tensor& known_input(int index) = 0;
  virtual Wrapped wrapped_input(int index) = 0;
  /// Declines a Sequence of any other kind.
  virtual RowsDescriber& rows_input(int index, SequenceFacts::Kind kind) = 0;
  /// The value of a variable that the frame does not write.
  virtual Term variable_input(int index, DType dtype) = 0;

  /// What a pure function makes of an input, with the same dtype and that shape. It gets the
  /// input's own Tensor, and so can keep what it has made for as long as that stays the same.
  using Preparation = std::function<Tensor(const KernelCall&, const Tensor&)>;
  virtual Term prepared_input(int index, const Shape& shape, Preparation prepare) = 0;

  virtual void set_output(int port, const Wrapped& value) = 0;
  void set_output(int port, Term value) { set_output(port, Wrapped{.payload = value}); }
  /// Gives a list that has been changed, after which the input must not be used.
  virtual void set_output(int port, RowsDescriber& rows) = 0;

  /// Gives an input of any kind as it is.
  virtual void forward(int index, int port) = 0;

  /// Says that the kernel fails unless a bool scalar holds. To get its error, it is then called
  /// with the inputs that are listed, known or lists, and with zeros or None in place of the
  /// others.
  virtual void expect(Term condition, const std::vector<int>& inputs) = 0;

  Term constant(const Tensor& tensor) { return {builder(), builder().constant(tensor)}; }
  Term offset(std::int64_t value) { return constant(value); }
  Wrapped none() { return {1, constant(0)}; }
  Term zeros(DType dtype, const Shape& shape) {
    return constant(Tensor::zeros(machine_type(dtype), {})).broadcast_to(shape);
  }
  Term undefined(DType dtype, const Shape& shape) {
    return {builder(), builder().undefined(ir::Type::of(machine_type(dtype), shape))};
  }
  static DType machine_type(DType dtype) {
    if (!ir::MachineTypes::contains(dtype)) throw Declined();
    return dtype;
  }
};

/// A function of a Describer that either returns the only output or sets each one.
class Description {
 public:
  Description() = default;
  template <std::invocable<Describer&> F>
  requires(!std::same_as<F, Description>) Description(F describe) {
    if constexpr (std::is_void_v<std::invoke_result_t<F, Describer&>>) {
      run_ = std::move(describe);
    } else {
      run_ = [describe = std::move(describe)](Describer& op) { op.set_output(0, describe(op)); };
    }
  }

  explicit operator bool() const { return static_cast<bool>(run_); }
  void operator()(Describer& op) const { run_(op); }

 private:
  std::function<void(Describer&)> run_;
};

}  // namespace sluice
