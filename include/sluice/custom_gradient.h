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

/// Builds y = f(x), whose gradient is pullback(x, y, dy) in place of that of f's own ops.
///
/// x and y may be a Value or any Nest of them. The pullback gives a nest like x, in which an empty
/// Value stands for zeros; it can itself be differentiated. No gradient goes to what f captures.
///
/// The pullback is built at once and becomes part of the graph, so it holds inside loops and
/// branches of either form, and after the graph has been saved or converted.
template <Nested X, class F, class Pullback>
auto custom_gradient(const X& x, F f, Pullback pullback, const std::string& name = "custom") {
  const auto y = f(x);
  const auto flat = [&](const Values& xs, const Values& ys, const Values& dys) {
    return flatten<X>(pullback(unflatten(x, xs), unflatten(y, ys), unflatten(y, dys)));
  };
  return unflatten(y, detail::attach_gradient(flatten(x), flatten(y), flat, name));
}

}  // namespace sluice
