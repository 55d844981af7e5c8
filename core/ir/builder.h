#pragma once

#include <optional>
#include <utility>

#include "core/ir/ir.h"

namespace sluice::ir {

/// Appends instructions to a region, and simplifies as it goes: it folds constants, composes views,
/// and breaks tiny arrays into scalars. So a method may return a value that exists already.
class Builder {
 public:
  /// An array of at most this many elements is computed in scalar registers.
  static constexpr std::int64_t most_scalars = 4;
  static bool is_tiny(const Type& type) {
    return type.shape.rank() > 0 && type.size() <= most_scalars;
  }

  explicit Builder(Function& function) : function_(function), region_(&function.body) {}

  Function& function() const { return function_; }
  Region& region() const { return *region_; }
  /// Calls build() with instructions going to the end of another region.
  template <class F>
  void in(Region& region, const F& build) {
    Region* const outer = std::exchange(region_, &region);
    build();
    region_ = outer;
  }
  /// Says which node the instructions that follow are for.
  void blame(const Node* node) { node_ = node; }
  /// Adds an instruction as it is.
  Instruction& add(Instruction instruction, std::span<const Type> results = {});
  Value* add(Instruction instruction, const Type& result);

  Value* constant(const Tensor& tensor) const { return function_.constant(tensor); }
  Value* number(DType dtype, std::int64_t value, int lanes = 1) const;
  Value* offset(std::int64_t value) const { return constant(value); }

  /// The operands must have one shape. Scalars among vectors are splatted. A shortcut needs
  /// `function`.
  Value* apply(Primitive primitive, Values operands, DType result = DType::unknown,
               ScalarFunction function = nullptr);
  Value* apply(std::string_view name, ScalarFunction function, Values scalars, DType result);

  /// An array, or a scalar, of these elements.
  Value* pack(DType dtype, const Shape& shape, const Values& elements);
  Values elements(Value* array);
  Value* undefined(const Type& type);
  Value* view(Value* base, const StridedRegion& region, Value* offset = nullptr);
  /// Null if the base is memory.
  Value* update(Value* base, const StridedRegion& region, Value* offset, Value* value);
  Value* reduce(Primitive primitive, const Values& operands, int ways);
  Value* routine(std::shared_ptr<const Routine> routine, const Values& operands,
                 const Type& result);

  Value* load(const Type& type, Value* address, Value* offset, std::int64_t start = 0,
              std::int64_t stride = 1);
  void store(Value* value, Value* address, Value* offset, std::int64_t start = 0,
             std::int64_t stride = 1);
  Value* splat(Value* scalar, int lanes);
  /// Builds what is to run if the condition is false.
  void unless(Value* condition, const std::function<void()>& build);
  /// Likewise, and gives `usual`, or in that case the scalar that build() gives.
  Value* unless(Value* condition, Value* usual, const std::function<Value*()>& build);

  /// The scalar that an array repeats, if that is known; or null.
  static Value* uniform(Value* value);

 private:
  Value* apply_to_scalars(Primitive primitive, Values operands, DType result,
                          ScalarFunction function);
  Value* element(Value* base, std::int64_t position, Value* offset);
  Value* add_view(Value* base, const StridedRegion& region, Value* offset);
  // These three give null if they do not apply. pick() chooses among the scalars of a pack.
  Value* view_at_known_offset(Value* base, const StridedRegion& region, Value* offset);
  Value* pick(Value* base, std::int64_t position, Value* offset);
  Value* view_of_view(Value* base, const StridedRegion& region, Value* offset);
  Value* update_elements(Value* base, const StridedRegion& region, Value* offset, Value* value);
  Value* unrolled_reduction(Primitive primitive, const Values& operands, int ways);

  Function& function_;
  Region* region_;
  const Node* node_ = nullptr;
};

}  // namespace sluice::ir
