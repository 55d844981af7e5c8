#pragma once

#include <array>
#include <concepts>
#include <map>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include <sluice/graph.h>

namespace sluice {

using Values = std::vector<Value>;

/// A trait that lets a structure of Values be a loop variable or a branch's result, like a pytree
/// in JAX. It is defined for Value, and for tuples, pairs, arrays, vectors and maps of such types.
/// For a type of your own, specialise it with one function,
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

namespace detail {

/// A flattened nest: its Values, and its keys, for checking that two nests match.
struct Contents {
  Value operator()(Value value) { return values.emplace_back(value); }

  Values values;
  std::vector<std::string> names;
};

/// A key as text, if it is a string or an integer, and otherwise nothing.
template <class Key>
std::string key_text(const Key& key) {
  if constexpr (std::constructible_from<std::string, Key>) return std::string(key);
  if constexpr (std::integral<Key>) return std::to_string(key);
  return {};
}

/// Passes the key of the next part to f, if f collects keys.
template <class F, class Key>
void announce(F& f, const Key& key) {
  if constexpr (std::same_as<F, Contents>) f.names.push_back(key_text(key));
}

template <class T>
Contents contents_of(const T& nest) {
  Contents contents;
  Nest<T>::map(nest, contents);
  return contents;
}

}  // namespace detail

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
    for (auto& [key, part] : nest) {
      detail::announce(f, key);
      part = Nest<T>::map(part, f);
    }
    return nest;
  }
};

/// The Values in a nest, in order.
template <Nested T>
Values flatten(const T& nest) {
  return detail::contents_of(nest).values;
}

/// The inverse of flatten(): a nest with the structure of `model` that holds `values`.
template <Nested T>
T unflatten(const T& model, const Values& values) {
  auto next = [&values, index = std::size_t{0}](Value /*old*/) mutable {
    return values.at(index++);
  };
  return Nest<T>::map(model, next);
}

}  // namespace sluice
