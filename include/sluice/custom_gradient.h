#pragma once

#include <functional>
#include <string>

#include <sluice/nest.h>

namespace sluice {

namespace detail {
using Pullback = std::function<Values(const Values&, const Values&, const Values&)>;
Values attach_gradient(const Values& x, const Values& y, const Pullback& pullback,
                       const std::string& name);
}  // namespace detail

/// Builds y = f(x), and gives it the gradient pullback(x, y, dy) in place of that of f's ops.
///
/// x and y may each be a Value or a Nest of Values. The pullback returns a nest with the structure
/// of x, in which an empty Value means zeros. It can itself be differentiated. Values that f
/// captures get no gradient.
///
/// The pullback is traced at once into a function of the graph. So it applies inside loops and
/// branches of either form, and survives saving and conversion.
template <Nested X, class F, class Pullback>
auto custom_gradient(const X& x, F f, Pullback pullback, const std::string& name = "custom") {
  const auto y = f(x);
  const auto flat = [&](const Values& xs, const Values& ys, const Values& dys) {
    return flatten<X>(pullback(unflatten(x, xs), unflatten(y, ys), unflatten(y, dys)));
  };
  return unflatten(y, detail::attach_gradient(flatten(x), flatten(y), flat, name));
}

}  // namespace sluice
