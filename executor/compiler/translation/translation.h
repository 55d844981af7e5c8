#pragma once

/// Translates a frame's CallList into the IR, by running it on symbols in place of tensors.
///
/// It starts from all that could be assumed. When something proves not to hold, such as that a
/// variable keeps its shape or that a list is only pushed and popped, it assumes less and starts
/// again. What an op cannot describe becomes a call of its kernel, so every frame ends up
/// somewhere.

#include <functional>
#include <memory>
#include <set>
#include <vector>

#include "core/ir/builder.h"
#include "executor/baseline/call_list.h"
#include "executor/compiler/activation.h"

namespace sluice::ir {

/// What is to be compiled.
struct Source {
  const ExecutableGraph& graph;
  int frame;
  const CallList& list;
  /// Gives the list of an inner loop, or null if that is not to be inlined.
  std::function<const CallList*(int frame)> inner_list;
};

struct Translated {
  /// Its parameters are the arena and a Tensor for each input. It yields the root's outputs, or the
  /// last values of `variables`.
  std::unique_ptr<Function> function;
  Signature signature;
  /// The inputs that a loop changes, other than its sequences, in order.
  std::vector<int> variables;
  /// Whether it spares more calls of kernels than it makes. Each that it makes is slower than in
  /// the baseline, since the operands must be boxed.
  bool is_worthwhile = false;
};

/// Gives nothing if the frame is too large, or is a loop of an unusual form. Kernels of constants
/// are run in `run`.
std::optional<Translated> translate(const Source& source, Signature observed, Run& run);

// The rest is for the files of this folder.

/// What a slot holds.
struct Symbol {
  enum class Kind : std::uint8_t {
    missing,
    value,     ///< `value`, which may be opaque.
    optional,  ///< As Wrapped, whose payload is `value`.
    sequence,  ///< The packed rows of `input`.
    variable,  ///< The handle of `input`, whose value is `value`.
  };

  Kind kind = Kind::missing;
  Value* value = nullptr;
  Value* filled = nullptr;
  int optionals = 0;
  int input = 0;
  /// Rows are changed in place, so a list is valid only until the next change.
  int version = 0;

  static Symbol of(Value* value) { return {Kind::value, value}; }
  bool is_opaque() const { return kind == Kind::value && value->type.form == Form::opaque; }
  bool is_typed() const { return kind == Kind::value && !is_opaque(); }
};

/// What is assumed, which each attempt revises for the next.
struct Hypotheses {
  Signature signature;
  /// The loop variables whose types change, by frame and slot.
  std::set<std::pair<int, Slot>> opaque_variables = {};
  /// The lists that cannot have an Assumption::step.
  std::set<int> irregular_lists = {};
  bool unwraps_optionals = true;
  /// Inputs are taken for constants if they have a noted value and at least this rank. That is done
  /// only once a description has needed a constant, and first for what could be a shape.
  int least_constant_rank = 2;
};

/// The state of one attempt.
class Attempt {
 public:
  Attempt(Hypotheses& hypotheses, Function& function, Run& run);

  Builder& builder() { return builder_; }
  Run& run() const { return run_; }
  Value* arena() const { return builder_.function().body.parameters[0]; }
  Hypotheses& hypotheses() const { return hypotheses_; }
  Assumption& assumption(int input) const { return hypotheses_.signature[input]; }
  /// The value that is noted for an input, if that is taken for a constant; or null.
  const Tensor* assumed_value(int input) const;

  /// Says that this attempt has relied on something that no longer stands.
  void retry() { must_retry_ = true; }
  /// Called at the end. Tells whether there must be another attempt.
  bool conclude();
  /// After the last attempt: the assumptions, less those that its code has no need of.
  Signature relied_on() const;

  /// A symbol as a kernel needs it. If it cannot be that, it stays opaque in the next attempt.
  Value* boxed(const Symbol& symbol);
  void give_up(int input);
  void want_constant() { wants_constant_ = true; }
  /// The calls of kernels that it spares, less those that it makes.
  std::int64_t& gain() { return gain_; }
  void note_variable_write() { may_write_variables_ = true; }

  /// Of the outermost loop, if there is one.
  struct Trips {
    const Region* body = nullptr;
    /// What is to run before the loop, and the most trips that it may make then.
    Region prologue = {};
    Value* limit = nullptr;
  };
  Trips& trips() { return trips_; }

  /// The inputs for which the code relies on Assumption::is_natural.
  std::set<int>& counters() { return counters_; }

  /// The version of each input's rows.
  std::vector<int>& versions() { return versions_; }
  int new_version() { return ++last_version_; }
  bool is_current(const Symbol& symbol) const { return symbol.version == versions_[symbol.input]; }
  /// Whether some code has read an input's rows, and so depends on what is assumed of them.
  std::vector<bool>::reference was_read(int input) { return was_read_[input]; }
  void note_use_of_rows(int input) { is_used_[input] = true; }

 private:
  Hypotheses& hypotheses_;
  Builder builder_;
  Run& run_;
  Trips trips_;
  std::set<int> counters_;
  std::vector<int> versions_;
  std::vector<bool> was_read_, is_used_, is_given_up_;
  int last_version_ = 0;
  std::int64_t gain_ = 0;
  bool must_retry_ = false, wants_constant_ = false, may_write_variables_ = false;
};

/// Translates one firing: by its description, by running it on constants, or else as a call.
std::vector<Symbol> translate_operation(Attempt& attempt, const Operation& operation,
                                        const std::vector<Symbol>& inputs,
                                        std::span<const ValueType> output_types);

/// The symbol of a tensor that has come from a kernel, or is an input.
Symbol unboxed(Builder& builder, Value* tensor);

}  // namespace sluice::ir
