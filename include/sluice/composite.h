#pragma once

/// Values made of several tensors, of which only some have gradients: the values of a sparse matrix
/// do, but its indices do not.

#include <array>
#include <concepts>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <tuple>
#include <typeinfo>
#include <utility>
#include <vector>

#include <sluice/executor.h>
#include <sluice/gradient_check.h>
#include <sluice/gradients.h>
#include <sluice/nest.h>

namespace sluice {

/// A trait that lets a type be a target, a source or a seed of a gradient. Specialise it with two
/// functions:
///
///     static Components components(const T& value);
///     static T with_gradients(const T& value, const Components& gradients);
///
/// The first returns the differentiable parts: a Value, another composite, or any vector, array,
/// pair, tuple or map of those. The second returns a copy of `value` with those parts replaced.
/// Neither may add nodes.
template <class T>
struct CompositeGradient {};

/// A base class that implements CompositeGradient for a type with values() and with_values().
template <class T>
struct GradientOfValues {
  static auto components(const T& value) { return value.values(); }
  static T with_gradients(const T& value, const auto& gradients) {
    return value.with_values(gradients);
  }
};

template <class T>
concept Composite = requires(const T& value) {
  CompositeGradient<T>::components(value);
};

namespace detail {

// Each map_parts() returns a container of f(key, part), and calls f in order.

template <class T, class F>
auto map_parts(const std::vector<T>& parts, F f) {
  std::vector<decltype(f(parts.size(), parts[0]))> results;
  results.reserve(parts.size());
  for (const T& part : parts) results.push_back(f(results.size(), part));
  return results;
}
template <class Key, class T, class Less, class F>
auto map_parts(const std::map<Key, T, Less>& parts, F f) {
  std::map<Key, std::invoke_result_t<F, const Key&, const T&>, Less> results(parts.key_comp());
  for (const auto& [key, part] : parts) results.emplace(key, f(key, part));
  return results;
}
template <class... Ts, class F>
auto map_parts(const std::tuple<Ts...>& parts, F f) {
  std::size_t i = 0;
  const auto next = [&](const auto& part) { return f(i++, part); };
  const auto map_all = [&](const Ts&... part) {
    return std::tuple<decltype(next(part))...>{next(part)...};
  };
  return std::apply(map_all, parts);
}
template <class T, std::size_t N, class F>
auto map_parts(const std::array<T, N>& parts, F f) {
  std::size_t i = 0;
  const auto next = [&](const T& part) { return f(i++, part); };
  const auto map_all = [&](const auto&... part) {
    return std::array<decltype(next(parts[0])), N>{next(part)...};
  };
  return std::apply(map_all, parts);
}
template <class A, class B, class F>
auto map_parts(const std::pair<A, B>& parts, F f) {
  auto first = f(0, parts.first);
  return std::make_pair(std::move(first), f(1, parts.second));
}

struct IgnorePart {
  int operator()(const auto& /*key*/, const auto& /*part*/) const { return 0; }
};
template <class T>
concept HasParts = requires(const T& parts) {
  map_parts(parts, IgnorePart());
};

template <class T>
T map_components(const T& whole, const std::function<Value(Value)>& f) {
  if constexpr (std::same_as<T, Value>) {
    return f(whole);
  } else if constexpr (Composite<T>) {
    using Trait = CompositeGradient<T>;
    return Trait::with_gradients(whole, map_components(Trait::components(whole), f));
  } else if constexpr (HasParts<T>) {
    return map_parts(
        whole, [&](const auto& /*key*/, const auto& part) { return map_components(part, f); });
  } else {
    constexpr bool has_opted_in = Composite<T>;
    static_assert(has_opted_in,
                  "to take part in gradients, specialise sluice::CompositeGradient<T>");
    return whole;
  }
}

}  // namespace detail

/// The Values that have gradients, in order, in any mix of Values, composites and containers.
template <class T>
Values components_of(const T& whole) {
  Values components;
  detail::map_components(whole, [&](Value value) { return components.emplace_back(value); });
  return components;
}

/// A copy in which those Values are replaced by as many others.
template <class T>
T with_components(const T& whole, const Values& components) {
  std::size_t next = 0;
  return detail::map_components(whole, [&](Value /*old*/) { return components.at(next++); });
}

namespace detail {

/// The structure of a mix of Values, composites and containers, without the Values.
struct Outline {
  const std::type_info* composite = nullptr;
  /// The keys of a container.
  std::optional<std::vector<std::string>> keys = {};
  std::vector<Outline> parts = {};
};

template <class T>
Outline outline_of(const T& whole) {
  Outline outline;
  if constexpr (Composite<T>) {
    outline.composite = &typeid(T);
    outline.parts.push_back(outline_of(CompositeGradient<T>::components(whole)));
  } else if constexpr (HasParts<T>) {
    outline.keys.emplace();
    map_parts(whole, [&](const auto& key, const auto& part) {
      outline.keys->push_back(key_text(key));
      outline.parts.push_back(outline_of(part));
      return 0;
    });
  }
  return outline;
}

/// Throws Error, which says where they first differ.
void expect_seeds_like(const Outline& targets, const Outline& seeds, const std::string& path = {});

/// Takes the gradient of a source from those that start at `next`.
template <class T>
auto take_gradient(const T& source, Gradients::const_iterator& next) {
  if constexpr (std::same_as<T, Value>) {
    return *next++;
  } else if constexpr (HasParts<T> && !Composite<T>) {
    return map_parts(
        source, [&](const auto& /*key*/, const auto& part) { return take_gradient(part, next); });
  } else {
    Values parts = components_of(source);
    bool is_connected = true;
    for (Value& part : parts) {
      part = *next++;
      is_connected = is_connected && part;
    }
    return is_connected ? std::optional<T>(with_components(source, parts)) : std::nullopt;
  }
}

std::vector<Feed> add_feeds(std::vector<Feed> feeds, const Values& inputs,
                            const std::vector<Tensor>& tensors);

}  // namespace detail

/// As gradients() of Values, where the targets and the sources are each any mix of Values,
/// composites and containers.
///
/// The result is shaped like the sources, with each composite in a std::optional. That is empty if
/// any of its components is unconnected, unless zeros are asked for.
template <class Targets = Values, class Sources = Values>
auto gradients(const Targets& targets, const Sources& sources,
               const GradientOptions& options = {}) {
  const Gradients found = gradients(components_of(targets), components_of(sources), options);
  auto next = found.begin();
  return detail::take_gradient(sources, next);
}

/// Likewise, with a seed for each target. Throws Error unless the seeds have the structure of the
/// targets.
template <class Targets = Values, class Sources = Values, class Seeds>
auto gradients(const Targets& targets, const Sources& sources, const Seeds& seeds,
               GradientOptions options = {}) {
  detail::expect_seeds_like(detail::outline_of(targets), detail::outline_of(seeds));
  options.seeds = components_of(seeds);
  return gradients(targets, sources, options);
}

/// Likewise, with zeros for unconnected sources, so that the result has the same type as `sources`.
template <class Targets = Values, class Sources>
Sources gradient(const Targets& targets, const Sources& sources, GradientOptions options = {}) {
  options.unconnected = Unconnected::zeros;
  return with_components(sources,
                         gradients(components_of(targets), components_of(sources), options));
}

/// As jvp() of Values. The direction is like the sources, and the result like the targets.
template <class Targets, class Sources>
Targets jvp(const Targets& targets, const Sources& sources, const Sources& direction,
            GradientOptions options = {}) {
  detail::expect_seeds_like(detail::outline_of(sources), detail::outline_of(direction));
  options.unconnected = Unconnected::zeros;
  return with_components(targets, tangents(components_of(targets), components_of(sources),
                                           components_of(direction), options));
}

/// As hvp() of Values, where the vector and the result are like the sources.
template <class Sources>
Sources hvp(Value target, const Sources& sources, const Sources& vector,
            GradientOptions options = {}) {
  const Sources slopes = gradient(target, sources, options);
  options.seeds.clear();
  return jvp(slopes, sources, vector, options);
}

/// As check_gradient() of Values, for the components of such mixes.
template <class Targets = Values, class Sources = Values>
GradientCheck check_gradient(const Targets& targets, const Sources& sources,
                             const std::vector<Feed>& feeds,
                             const GradientCheckOptions& options = {}) {
  return check_gradient(components_of(targets), components_of(sources), feeds, options);
}

/// Adds to `others` a feed for each Value of a Nest, in the order of flatten(). Where a composite
/// checks a placeholder, it is the placeholder that is fed, so the check still runs.
template <Nested T>
std::vector<Feed> feeds_for(const T& inputs, const std::vector<Tensor>& tensors,
                            std::vector<Feed> others = {}) {
  return detail::add_feeds(std::move(others), flatten(inputs), tensors);
}

/// Fetches each Value of a Nest. The run returns tensors such as feeds_for() takes.
template <Nested T>
std::vector<Name> fetches_for(const T& outputs) {
  const Values values = flatten(outputs);
  return {values.begin(), values.end()};
}

}  // namespace sluice
