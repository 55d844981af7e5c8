#pragma once

/// The compiler's intermediate representation: typed SSA, with branches and loops as nested
/// regions. It is in core because ops describe themselves in it, beside their kernels.
///
/// One IR serves every stage. A frame starts as operations on whole arrays, passes rewrite those,
/// and lowering leaves only what a processor does. An instruction may use the values that come
/// before it in its own region, and in the regions around that.

#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#include <sluice/registry.h>

#include "core/ir/primitives.h"
#include "core/ir/strided_region.h"

namespace sluice::ir {

/// Where a value is kept.
enum class Form : std::uint8_t {
  machine,  ///< In a register: a scalar, or after lowering a vector of them.
  array,    ///< A tensor of known shape, at a fixed place in the run's arena.
  boxed,    ///< A tensor of known shape in a Tensor, since it is large or a kernel needs it.
  opaque,   ///< A Tensor of which nothing is known. Only kernels can use it.
  memory,   ///< The address of elements that something else owns, such as a packed list's.
};

/// A larger array is boxed, which lets a loop swap buffers. If it is stored, it counts towards the
/// memory limit just as a kernel's result would.
inline constexpr std::int64_t most_arena_bytes = 1 << 14;

inline std::int64_t bytes_of(DType dtype) { return static_cast<std::int64_t>(size_of(dtype)); }

struct Type {
  Form form = Form::opaque;
  DType dtype = DType::unknown;
  Shape shape = {};
  int lanes = 1;

  /// A machine scalar or an array.
  static Type of(DType dtype, Shape shape = {}) {
    return {shape.rank() == 0 ? Form::machine : Form::array, dtype, std::move(shape)};
  }
  static Type vector(DType dtype, int lanes) { return {Form::machine, dtype, {}, lanes}; }

  std::int64_t size() const { return shape.element_count(); }
  std::int64_t bytes() const { return size() * bytes_of(dtype); }

  friend bool operator==(const Type&, const Type&) = default;
};

struct Instruction;

struct Value {
  Type type;
  /// Its index in its Function.
  int id = 0;
  /// Null for a constant or a parameter.
  Instruction* source = nullptr;
  /// A constant belongs to no region. A vector has this scalar in every lane.
  Tensor constant = {};
  /// Set by a pass that wants its uses to use another value; see rewrite().
  Value* replacement = nullptr;

  bool is_constant() const { return constant.has_value(); }
  bool is_machine() const { return type.form == Form::machine; }
};

using Values = std::vector<Value*>;

/// Instructions, and the values with which they start and end.
struct Region {
  Values parameters;
  std::vector<Instruction*> code;
  Values yields;
};

/// Offsets count elements, and are int64. An operand that is *consumed* gives up its storage.
enum class Opcode : std::uint8_t {
  // At every stage.
  primitive,  ///< `primitive` of each element of operands of one shape.
  function,   ///< Calls `function` on one or two scalars.
  if_,        ///< (condition): runs region 0 or else region 1, and gives what that yields.
  /// (first values): both regions take the current values, of which the first counts the trips.
  /// While region 0 yields true, region 1 yields the next ones. Gives the last. `name` is the
  /// frame's.
  loop,
  /// (condition, scalars): gives the scalars; or if that is false, which is rare, what its region
  /// yields. What it yields must follow from the scalars and the test that gave the condition,
  /// since a later one with the same operands is left out.
  unless,
  load,   ///< (address, offset): the element `region.start` further on; lanes are `number` apart.
  store,  ///< (address, offset, value): likewise.

  // On arrays, until lowering.
  pack,       ///< (scalars): an array of them.
  undefined,  ///< An array whose elements are yet to be written.
  view,       ///< (base, offset): `region` of the base, moved by a scalar or an array of offsets.
  update,     ///< (base, offset, value): the base with that view replaced. It consumes the base. If
              ///< the base is memory, this writes to it and has no result.
  reduce,     ///< (x) or (x, y): combines x, or x * y, along the last axis with `primitive`, in
              ///< `number` ways.
  nest,       ///< (arrays of one shape): computes each into storage of its own, in one loop nest.
  routine,    ///< (base, offset, ...): calls `routine` on the elements at those places. If that
              ///< adds to its result, the first base is the total, and is consumed.
  call,       ///< (operands): calls the kernel `callee`.
  copy,       ///< (x): x in other storage, or for a Tensor, another reference to it.
  release,    ///< (x): ends the life of x.

  // After lowering.
  splat,  ///< (scalar): a vector of it.
  half,   ///< (vector): its lower lanes, or its upper if `number` is 1.
  for_,   ///< (first, last, first values): runs its region at least once, with parameter 0 going
          ///< from first up to last in steps of `number`. The other parameters are as in a loop.
  host,   ///< Calls the program's host function `number`. If that fails, the run ends.
  poll,   ///< Counts `number` nanoseconds of work, and runs its region every so often.
};

/// A way to compute the result of a Routine a few rows at a time, with the same bits.
struct RowWise {
  /// Computes the rows in [first, last), on this thread. `out` is the place of the first of those.
  using Run = std::function<void(const KernelCall&, const void* const* operands, void* out,
                                 std::int64_t first, std::int64_t last)>;

  Run run;
  std::int64_t count = 0;
  /// For speed, a range should have about `least` rows or more, and start at a multiple of `step`.
  /// None has fewer than a third of `least`.
  std::int64_t least = 1, step = 1;
  /// If not 0, a row needs of operand 0 only its own row of that many elements. The operand is then
  /// given from row `first` on.
  std::int64_t operand_row = 0;
};

/// Code that was compiled with Sluice, and works on the elements of whole arrays. It can fail only
/// for want of memory.
struct Routine {
  static constexpr std::size_t most_operands = 3;
  using Run = std::function<void(const KernelCall&, const void* const* operands, void* out)>;

  std::string_view name;
  Run run;
  /// Its rough time, in nanoseconds.
  std::int64_t cost = 0;
  /// Whether `out` may be operand 0.
  bool works_in_place = false;
  /// If not empty, routines with the same key and result type compute the same.
  std::string key = {};
  std::optional<RowWise> by_rows = {};

  /// Optional variants with the same bits. `packer` turns operand 1 into `packed_type`, which
  /// `with_packed` takes as a further operand. `adding` adds its result to what `out` holds.
  std::shared_ptr<const Routine> packer = {}, with_packed = {}, adding = {};
  Type packed_type = {};
};

struct Callee;  // The executor defines it.

struct Instruction {
  Opcode opcode = Opcode::primitive;
  Values operands = {}, results = {};
  /// After fusion, a nest, a reduce or an update has a region in place of the arrays that it reads.
  /// That yields them, and its views are all that is read from memory.
  std::vector<Region> regions = {};

  // The attributes that Opcode mentions.
  Primitive primitive = Primitive::add;
  std::int64_t number = 0;
  /// For a fused nest or reduce: where it puts the elements of each result.
  StridedRegion region = {};
  std::string_view name = {};
  ScalarFunction function = nullptr;
  std::shared_ptr<const Routine> routine = {};
  std::shared_ptr<const Callee> callee = {};

  /// The node that an error names, if any.
  const Node* node = nullptr;
  /// For a call: whether its results follow from its operands alone.
  bool is_pure = false;
  /// For a call, which operands it consumes. For a routine or a fused nest, which results are
  /// written over its first operands, in order.
  std::vector<bool> consumes = {};
  /// For a view of one element: whether it is known to be within its base without any check.
  bool is_in_bounds = false;
  /// For a routine: whether it adds to its first operand.
  bool adds = false;
  /// If not null, this runs only the first time that it is reached in each run of that loop.
  const Instruction* once_in = nullptr;

  Value* result() const { return results.front(); }
  bool is(Primitive wanted) const { return opcode == Opcode::primitive && primitive == wanted; }
};

/// A region, and the owner of all that is in it.
class Function {
 public:
  Region body;

  Value* new_value(Type type, Instruction* source = nullptr);
  /// It is in no region yet.
  Instruction& new_instruction(Instruction instruction, std::span<const Type> results);
  /// Equal scalars and vectors are one Value.
  Value* constant(const Tensor& tensor, int lanes = 1);
  int value_count() const { return static_cast<int>(values_.size()); }

 private:
  std::deque<Value> values_;
  std::deque<Instruction> instructions_;
  std::map<std::tuple<DType, int, std::uint64_t>, Value*> scalars_;
};

/// The instruction that gives a value, if it has that opcode; or null.
inline Instruction* source_if(Opcode opcode, const Value* value) {
  return value->source != nullptr && value->source->opcode == opcode ? value->source : nullptr;
}

/// The bits of a machine constant, and the value of an integer or bool one.
std::uint64_t word_of(const Value* constant);
std::int64_t integer_of(const Value* constant);
inline bool is_integer(const Value* value, std::int64_t wanted) {
  return value->is_constant() && value->is_machine() && !is_floating(value->type.dtype) &&
         integer_of(value) == wanted;
}

/// Calls visit(instruction) on all of a region in order, each before what is nested in it.
void for_each_instruction(const Region& region, const std::function<void(Instruction&)>& visit);
/// Calls visit(value) for each operand of an instruction, and each operand and yield within it.
void for_each_use(const Instruction& instruction, const std::function<void(Value*)>& visit);

/// The operand whose storage a result takes over, once ownership is assigned; or null.
Value* donor_of(const Instruction& instruction, std::size_t result);

/// Tells whether an instruction can neither fail nor change anything, nor depend on such a change.
bool is_pure(const Instruction& instruction);

}  // namespace sluice::ir
