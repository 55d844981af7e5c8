#include <algorithm>
#include <cmath>
#include <ostream>

#include <sluice/gradient_check.h>
#include <sluice/summary.h>

#include "core/graph/aliases.h"
#include "core/graph/variable_nodes.h"
#include "core/support/errors.h"
#include "core/values/storage.h"

namespace sluice {
namespace {

constexpr std::size_t most_failures_kept = 20;

std::vector<double> doubles_in(const Tensor& tensor) {
  const Tensor wide = tensor.converted(DType::float64);
  return {wide.values<double>().begin(), wide.values<double>().end()};
}

Tensor tensor_like(const Tensor& model, const std::vector<double>& elements) {
  return Tensor::of(model.shape(), elements).converted(model.dtype());
}

/// Gives "x[1, 0]" for an element of x, counted in row order.
std::string element_name(const std::string& name, const Shape& shape, std::int64_t position) {
  return shape.rank() == 0 ? name : name + to_string(index_of_element(shape, position));
}

/// A target or a source, with what to call it and its value at the point being checked.
struct Quantity {
  Value value;
  std::string label;
  Tensor at_point;
};

std::vector<Name> names_of(const std::vector<Quantity>& quantities) {
  return map_to_vector(quantities, [](const Quantity& quantity) { return Name(quantity.value); });
}

/// Checks one order after another, on a copy of the graph.
class GradientChecker {
 public:
  GradientChecker(const std::vector<Value>& targets, const std::vector<Value>& sources,
                  std::vector<Feed> feeds, const GradientCheckOptions& options)
      : graph_(targets.at(0).graph()),
        executor_(graph_, one_thread),
        feeds_(std::move(feeds)),
        state_(options.state != nullptr ? *options.state : State()),
        settings_{.unconnected = Unconnected::zeros,
                  .rules = options.rules,
                  .snapshots = options.snapshots},
        is_forward_(options.mode == DerivativeMode::forward) {
    for (const Value y : targets) targets_.push_back(measured(y, "target"));
    for (const Value x : sources) sources_.push_back(measured(x, "source"));
    step_ = options.step.value_or(precision_);
    result_.tolerance = options.tolerance.value_or(precision_);
  }

  const GradientCheck& result() const { return result_; }

  /// Checks the targets' derivatives, which then become the targets.
  void check_next_order() {
    std::vector<Quantity> seeds = add_seeds();
    std::vector<Quantity> slopes = add_slopes(seeds);
    executor_ = Executor(graph_, one_thread);
    compare(analytic_rows(seeds, slopes));

    for (const Quantity& seed : seeds) feeds_.push_back({seed.value, seed.at_point});
    for (Quantity& slope : slopes) slope.at_point = run(feeds_, {slope.value}, state_)[0];
    targets_ = std::move(slopes);
    sources_.insert(sources_.end(), seeds.begin(), seeds.end());
  }

 private:
  static constexpr ExecutorOptions one_thread = {.threads = 1};
  /// For a unit seed at each element in turn, the elements of all the slopes.
  using Rows = std::vector<std::vector<double>>;

  /// What gets seeds, and what the slopes are like.
  const std::vector<Quantity>& seeded() const { return is_forward_ ? sources_ : targets_; }
  const std::vector<Quantity>& sloped() const { return is_forward_ ? targets_ : sources_; }
  std::string slope_name() const { return is_forward_ ? "tangent" : "gradient"; }

  std::vector<Tensor> run(const std::vector<Feed>& feeds, const std::vector<Name>& fetches,
                          State state) const {
    return executor_.run(feeds, fetches, {}, {.state = &state});
  }

  Quantity measured(Value original, std::string_view role) {
    const Value value = graph_.value(original.name());
    const bool is_stored = role == "source" && is_handle(value);
    const Tensor tensor =
        is_stored ? state_.get(variable_name(value.node())) : run(feeds_, {value}, state_)[0];
    if (!is_floating(tensor.dtype())) {
      throw error("the {} '{}' is {}, not a float tensor", role, value.name(), tensor.dtype());
    }
    if (tensor.dtype() == DType::float32) precision_ = 5e-3;
    return {value, value.name(), tensor};
  }

  /// At the next order, the seeds hold numbers that follow no pattern.
  std::vector<Quantity> add_seeds() {
    std::vector<Quantity> seeds;
    for (const Quantity& y : seeded()) {
      const ValueType type = declared_type(y.value);
      std::vector<double> weights(y.at_point.size());
      for (double& weight : weights) weight = std::sin(phase_ += 2.4);
      seeds.push_back({graph_.placeholder("check/seed", type.dtype, type.shape),
                       "seed(" + y.label + ")", tensor_like(y.at_point, weights)});
    }
    return seeds;
  }

  std::vector<Quantity> add_slopes(const std::vector<Quantity>& seeds) {
    const auto values_of = [](const std::vector<Quantity>& quantities) {
      return map_to_vector(quantities, &Quantity::value);
    };
    GradientOptions options = settings_;
    if (!is_forward_) options.seeds = values_of(seeds);
    const Gradients found =
        is_forward_ ? tangents(values_of(targets_), values_of(sources_), values_of(seeds), options)
                    : gradients(values_of(targets_), values_of(sources_), options);
    std::vector<Quantity> slopes;
    slopes.reserve(found.size());
    for (const Quantity& x : sloped()) {
      slopes.push_back({found[slopes.size()], slope_name() + "(" + x.label + ")", {}});
    }
    return slopes;
  }

  Rows analytic_rows(const std::vector<Quantity>& seeds,
                     const std::vector<Quantity>& slopes) const {
    std::vector<Feed> feeds = feeds_;
    for (const Quantity& seed : seeds) {
      feeds.push_back({seed.value, Tensor::zeros(seed.at_point.dtype(), seed.at_point.shape())});
    }
    row_for(feeds, slopes);  // Even targets without elements have gradients of some shape.
    Rows rows;
    for (Feed& feed : std::span(feeds).last(seeds.size())) {
      const Tensor zeros = feed.value;
      for (std::int64_t i = 0; i < zeros.size(); ++i) {
        std::vector<double> unit(zeros.size());
        unit[i] = 1;
        feed.value = tensor_like(zeros, unit);
        rows.push_back(row_for(feeds, slopes));
      }
      feed.value = zeros;
    }
    return rows;
  }

  Rows::value_type row_for(const std::vector<Feed>& feeds,
                           const std::vector<Quantity>& slopes) const {
    Rows::value_type row;
    auto next = sloped().begin();
    for (const Tensor& slope : run(feeds, names_of(slopes), state_)) {
      const Quantity& x = *next++;
      if (slope.dtype() != x.at_point.dtype() || slope.shape() != x.at_point.shape()) {
        throw error("'{}' is {}, but its {} is {}", x.label, describe(x.at_point), slope_name(),
                    describe(slope));
      }
      std::ranges::copy(doubles_in(slope), std::back_inserter(row));
    }
    return row;
  }

  /// All the elements of the targets, if a source had another value.
  std::vector<double> targets_with(const Quantity& x, const Tensor& value) const {
    std::vector<Feed> feeds = feeds_;
    State state = state_;
    if (is_handle(x.value)) {
      state.set(variable_name(x.value.node()), value);
    } else {
      std::erase_if(feeds,
                    [&](const Feed& feed) { return graph_.value(feed.name.text()) == x.value; });
      feeds.push_back({x.value, value});
    }
    std::vector<double> elements;
    auto y = targets_.begin();
    for (const Tensor& result : run(feeds, names_of(targets_), std::move(state))) {
      if (result.shape() != y->at_point.shape()) {
        throw error("a small step in '{}' changes the shape of '{}'", x.label, y->label)
            .with_fix("check at another point");
      }
      const std::vector<double> more = doubles_in(result);
      elements.insert(elements.end(), more.begin(), more.end());
      ++y;
    }
    return elements;
  }

  /// The derivative of each element of the targets with respect to one element of a source.
  std::vector<double> numeric_column(const Quantity& x, std::int64_t element) const {
    const auto moved = [&](double direction) {
      std::vector<double> elements = doubles_in(x.at_point);
      elements[element] += direction * step_ * std::max(1.0, std::abs(elements[element]));
      return tensor_like(x.at_point, elements);
    };
    const Tensor above = moved(1);
    const Tensor below = moved(-1);
    const double width = doubles_in(above)[element] - doubles_in(below)[element];  // As rounded.
    std::vector<double> column = targets_with(x, above);
    const std::vector<double> lower = targets_with(x, below);
    for (std::size_t i = 0; i < column.size(); ++i) column[i] = (column[i] - lower[i]) / width;
    return column;
  }

  void compare(const Rows& rows) {
    std::size_t column = 0;
    for (const Quantity& x : sources_) {
      for (std::int64_t j = 0; j < x.at_point.size(); ++j, ++column) {
        const std::vector<double> numeric = numeric_column(x, j);
        std::size_t row = 0;
        for (const Quantity& y : targets_) {
          for (std::int64_t i = 0; i < y.at_point.size(); ++i, ++row) {
            judge(y, i, x, j, is_forward_ ? rows[column][row] : rows[row][column], numeric[row]);
          }
        }
      }
    }
  }

  void judge(const Quantity& y, std::int64_t i, const Quantity& x, std::int64_t j, double analytic,
             double numeric) {
    ++result_.entry_count;
    const double bound = result_.tolerance * (1 + std::abs(numeric));
    if (std::isfinite(numeric) && std::abs(analytic - numeric) <= bound) return;
    ++result_.failure_count;
    if (result_.failures.size() == most_failures_kept) return;
    result_.failures.push_back({element_name(y.label, y.at_point.shape(), i),
                                element_name(x.label, x.at_point.shape(), j), analytic, numeric});
  }

  Graph graph_;
  Executor executor_;
  std::vector<Feed> feeds_;
  State state_;
  GradientOptions settings_;
  bool is_forward_;
  std::vector<Quantity> targets_, sources_;
  double precision_ = 1e-6;
  double step_ = 0;
  double phase_ = 0;
  GradientCheck result_;
};

}  // namespace

GradientCheck check_gradient(const std::vector<Value>& targets, const std::vector<Value>& sources,
                             const std::vector<Feed>& feeds, const GradientCheckOptions& options) {
  if (targets.empty() || sources.empty()) throw Error("a check needs a target and a source");
  if (options.order < 1) throw error("the order must be at least 1, but is {}", options.order);
  if (const double step = options.step.value_or(1); step <= 0 || !std::isfinite(step)) {
    throw error("the step must be a positive number, but is {}", step);
  }
  for (const std::vector<Value>* values : {&targets, &sources}) {
    for (const Value value : *values) {
      if (&value.graph() == &targets[0].graph()) continue;
      throw error("'{}' belongs to another graph than '{}'", value.name(), targets[0].name());
    }
  }
  GradientChecker checker(targets, sources, feeds, options);
  for (int order = 0; order < options.order; ++order) checker.check_next_order();
  return checker.result();
}

std::string to_string(const GradientCheck& check) {
  if (check)
    return fmt::format("all {} derivatives agree with finite differences", check.entry_count);
  std::string text = fmt::format(
      "{} of {} derivatives fail |analytic - numeric| <= {} (1 + |numeric|):", check.failure_count,
      check.entry_count, check.tolerance);
  for (const GradientCheck::Entry& entry : check.failures) {
    text += fmt::format("\n  d {} / d {}: analytic {:.9g}, numeric {:.9g}, off by {:.2g}",
                        entry.target, entry.source, entry.analytic, entry.numeric,
                        std::abs(entry.analytic - entry.numeric));
  }
  const std::int64_t more = check.failure_count - std::ssize(check.failures);
  return more > 0 ? fmt::format("{}\n  and {} more", text, more) : text;
}

std::ostream& operator<<(std::ostream& out, const GradientCheck& check) {
  return out << to_string(check);
}

}  // namespace sluice
