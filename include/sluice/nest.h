#pragma once

#include <array>
#include <map>
#include <tuple>
#include <utility>
#include <vector>

#include <sluice/graph.h>

namespace sluice {

using Values = std::vector<Value>;

/// Lets a type made of Values be a loop variable or a branch's result. It is ready for Value, and
/// for tuples, pairs, arrays, vectors and maps of such types. A specialisation has one function,
///
///     template <class F> static T map(const T& nest, F& f);
///
/// which returns a copy of `nest` with each Value v replaced by f(v), always in the same order.
template <class T>
struct Nest;

template <class T>
concept Nested = requires(const T& nest, Value (&f)(Value)) {
  Nest<T>::map(nest, f);
};

template <>
struct Nest<Value> {
  template <class F>
  static Value map(Value value, F& f) {
    return f(value);
  }
};

template <Nested... Ts>
struct Nest<std::tuple<Ts...>> {
  template <class F>
  static std::tuple<Ts...> map(const std::tuple<Ts...>& nest, F& f) {
    // Braces fix the order of evaluation.
    return std::apply(
        [&](const Ts&... parts) { return std::tuple<Ts...>{Nest<Ts>::map(parts, f)...}; }, nest);
  }
};

template <Nested A, Nested B>
struct Nest<std::pair<A, B>> {
  template <class F>
  static std::pair<A, B> map(const std::pair<A, B>& nest, F& f) {
    return {Nest<A>::map(nest.first, f), Nest<B>::map(nest.second, f)};
  }
};

template <Nested T, std::size_t N>
struct Nest<std::array<T, N>> {
  template <class F>
  static std::array<T, N> map(std::array<T, N> nest, F& f) {
    for (T& part : nest) part = Nest<T>::map(part, f);
    return nest;
  }
};

template <Nested T>
struct Nest<std::vector<T>> {
  template <class F>
  static std::vector<T> map(std::vector<T> nest, F& f) {
    for (T& part : nest) part = Nest<T>::map(part, f);
    return nest;
  }
};

template <class Key, Nested T, class Less>
struct Nest<std::map<Key, T, Less>> {
  template <class F>
  static std::map<Key, T, Less> map(std::map<Key, T, Less> nest, F& f) {
    for (auto& [key, part] : nest) part = Nest<T>::map(part, f);
    return nest;
  }
};

/// The Values in a nest, in order.
template <Nested T>
Values flatten(const T& nest) {
  Values values;
  auto collect = [&](Value value) { return values.emplace_back(value); };
  Nest<T>::map(nest, collect);
  return values;
}

/// A nest like `model` that holds `values`, of which there must be as many as it has.
template <Nested T>
T unflatten(const T& model, const Values& values) {
  auto next = [&values, index = std::size_t{0}](Value /*old*/) mutable {
    return values.at(index++);
  };
  return Nest<T>::map(model, next);
}

}  // namespace sluice
