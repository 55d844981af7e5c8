#include "bindings/subscripts.h"

#include <algorithm>
#include <limits>
#include <optional>
#include <utility>

#include <fmt/core.h>

#include <sluice/error.h>

namespace sluice::python {
namespace {

/// A bound of a slice as int32. One that does not fit is past the end of any axis.
Operand as_bound(const Operand& bound) {
  constexpr int most = std::numeric_limits<int>::max();
  const Value value = bound.value();
  if (!value) {
    const auto number = bound.number().converted(DType::int64).item<std::int64_t>();
    return static_cast<int>(std::clamp<std::int64_t>(number, -most, most));
  }
  if (value.dtype() == DType::int32 || !is_integer(value.dtype())) return value;
  return cast(maximum(minimum(cast(value, DType::int64), most), -most), DType::int32);
}

/// Applies the parts of a subscript one at a time. Those before an ellipsis count their axes from
/// the first, and those after it from the last.
class Subscript {
 public:
  Subscript(GraphHandle& graph, Value x) : graph_(graph), x_(x) {}

  Value apply(const nb::tuple& parts) && {
    for (std::size_t i = 0; i < parts.size(); ++i) {
      if (!parts[i].is(nb::ellipsis())) {
        apply_part(parts[i], parts.size() == 1);
      } else if (std::exchange(is_past_ellipsis_, true)) {
        throw Error("a subscript has more than one ellipsis");
      } else {
        axis_ = static_cast<int>(i + 1) - static_cast<int>(parts.size());
        new_axes_to_come_ = count_new_axes(parts, i + 1);
      }
    }
    return x_;
  }

 private:
  static int count_new_axes(const nb::tuple& parts, std::size_t first) {
    int count = 0;
    for (std::size_t i = first; i < parts.size(); ++i) count += parts[i].is_none() ? 1 : 0;
    return count;
  }

  void apply_part(nb::handle part, bool is_alone) {
    if (part.is_none() && is_past_ellipsis_) --new_axes_to_come_;
    const int axis = axis_ + new_axes_to_come_;
    const bool keeps_axis = part.is_none() || nb::isinstance<nb::slice>(part);
    x_ = part.is_none() ? expand_dims(x_, axis)
         : keeps_axis   ? slice(x_, range_of(part), axis)
                        : pick(graph_.operand(part), axis, is_alone);
    if (keeps_axis || is_past_ellipsis_) ++axis_;
  }

  SliceRange range_of(nb::handle part) const {
    const auto bound = [&](const char* name) -> std::optional<Operand> {
      const nb::object given = part.attr(name);
      return given.is_none() ? std::nullopt : std::optional(as_bound(graph_.operand(given)));
    };
    const std::optional<Operand> step = bound("step");
    if (step && step->value()) throw Error("the step of a slice must be a number, not a Value");
    return {bound("start"), bound("stop"),
            step ? step->number().converted(DType::int32).item<int>() : 1};
  }

  Value pick(const Operand& index, int axis, bool is_alone) const {
    const Value value = index.value();
    const DType dtype = value ? value.dtype() : index.number().dtype();
    const int rank = value ? value.shape().rank() : index.number().rank();
    if (!is_integer(dtype)) throw Error(fmt::format("an index is of type {}", to_string(dtype)));
    if (rank > 0 && !is_alone)
      throw Error("an array of indices must be the whole subscript").with_fix("use gather()");
    if (rank < 0 && !is_alone) {
      const Value scalar = apply_op("EnsureShape", {value}, {{"shape", PartialShape::scalar()}});
      return gather(x_, scalar, axis);
    }
    if (value || rank > 0) return gather(x_, index, axis);
    const int place = index.number().converted(DType::int32).item<int>();
    return place >= 0 ? gather(x_, place, axis)
                      : gather(slice(x_, {.step = -1}, axis), ~place, axis);
  }

  GraphHandle& graph_;
  Value x_;
  int axis_ = 0;
  /// After the ellipsis, how many of the parts that are left have no axis yet.
  int new_axes_to_come_ = 0;
  bool is_past_ellipsis_ = false;
};

}  // namespace

ValueHandle subscript(const ValueHandle& x, nb::handle index) {
  const nb::tuple parts =
      nb::isinstance<nb::tuple>(index) ? nb::borrow<nb::tuple>(index) : nb::make_tuple(index);
  return x.graph().wrap(Subscript(x.graph(), x.get()).apply(parts));
}

}  // namespace sluice::python
