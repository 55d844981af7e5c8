#include "gradients/tape/fakes.h"

#include "gradients/tape/history.h"

namespace sluice {

Value add_fake(GuardedBuilder& builder, const ValueType& type, Guard guard) {
  if (type.dtype != DType::variant) {
    const Attrs attrs = {{"dtype", type.dtype}, {"shape", type.shape}};
    return builder.add({"FakeParam", {}, attrs}, guard).output();
  }
  // A second derivative needs zeros like it, which TensorFlow cannot make of a variant FakeParam.
  const DType held = type.held_dtype != DType::unknown ? type.held_dtype : DType::float32;
  return new_history(builder, {held, type.held_shape}, "fake", guard);
}

Value live_under(Guard wanted, Guarded value, GuardedBuilder& builder) {
  Guards& guards = builder.guards();
  const Guard both = guards.both(wanted, value.guard);
  if (both == wanted) return value.value;
  if (both == Guard::never) return add_fake(builder, value.value.type(), wanted);
  const Value exact = both == value.guard ? value.value : builder.tied(value.value, both);
  return builder.merge_out({{exact, both}}, wanted, "saved/Merge",
                           [&](const Values& live, Guard side) {
                             return live.empty() ? add_fake(builder, exact.type(), side) : live[0];
                           });
}

}  // namespace sluice
