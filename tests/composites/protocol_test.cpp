/// How composites and containers take part in gradients, loops and branches.

#include "gradients/support.h"

namespace {

/// A type that nests others, and says for itself what its components are.
struct Layer {
  std::map<std::string, sluice::Value> weights;
  std::vector<sluice::Ragged> inputs;
  sluice::Value steps;
};

}  // namespace

template <>
struct sluice::CompositeGradient<Layer> {
  static auto components(const Layer& layer) { return std::tuple(layer.weights, layer.inputs); }
  static Layer with_gradients(const Layer& layer, const auto& gradients) {
    return {std::get<0>(gradients), std::get<1>(gradients), layer.steps};
  }
};

namespace sluice::testing {
namespace {

struct Point {
  Value constant(std::string_view text) { return graph.constant(doubles(text)); }
  static Tensor value_of(Value value) { return fetch({value})[0]; }

  Graph graph = new_graph();
  Value x = constant("3");
  Value unused = constant("[1, 1]");
  Ragged rows{constant("[1, 2, 3]"), graph.constant(ints("[0, 2, 2, 3]"))};
  Masked masked{constant("[4, 5]"), graph.constant(Tensor::of({true, false}))};
};

BOOST_FIXTURE_TEST_SUITE(protocol, Point)

BOOST_AUTO_TEST_CASE(gradients_have_the_types_of_their_sources) {
  const Value y = x * sum(square(rows.values())) + sum(masked);
  const std::map<std::string, std::vector<Masked>> by_name = {{"m", {masked}}};
  const auto [dx, drows, dmasked, others] =
      gradients(y, std::tuple(x, rows, by_name, std::pair(std::array{x, unused}, unused)));
  BOOST_TEST(same(value_of(dx), 14.0));
  BOOST_TEST(same(value_of(drows.value().to_dense()), doubles("[[6, 12], [0, 0], [18, 0]]")));
  BOOST_TEST(same(value_of(dmasked.at("m")[0].value().values()), doubles("[1, 0]")));
  BOOST_TEST((others.first[0] == dx && !others.first[1] && !others.second));
}

BOOST_AUTO_TEST_CASE(taking_a_composite_apart_and_rebuilding_it_adds_no_nodes) {
  const Sparse sparse = Sparse::from_dense(unused);
  const IndexedSlices slices = IndexedSlices::placeholder(graph, "slices", DType::float64);
  const Structured fields = Structured().with("a.rows", rows).with("x", x);
  const std::tuple all(Layer{{{"w", x}}, {rows}, {}}, masked, sparse, slices, fields);
  const std::size_t count = graph.nodes().size();
  const Values components = components_of(all);
  BOOST_TEST(components.size() == 7);
  BOOST_TEST((components_of(with_components(all, components)) == components));
  BOOST_TEST(graph.nodes().size() == count);
}

BOOST_AUTO_TEST_CASE(one_unconnected_component_leaves_no_gradient_unless_zeros_are_asked_for) {
  const Layer layer{{{"used", x}, {"unused", unused}}, {rows}, graph.constant(7)};
  const Value y = x * sum(rows.values());
  BOOST_TEST(!gradients(y, layer).has_value());
  const GradientOptions options = {.unconnected = Unconnected::zeros};
  for (const Layer& slope : {gradients(y, layer, options).value(), gradient(y, layer)}) {
    BOOST_TEST(same(value_of(slope.weights.at("used")), 6.0));
    BOOST_TEST(same(value_of(slope.weights.at("unused")), doubles("[0, 0]")));
    BOOST_TEST(same(value_of(slope.inputs[0].values()), doubles("[3, 3, 3]")));
    BOOST_TEST((slope.steps == layer.steps));
  }
}

BOOST_AUTO_TEST_CASE(a_target_without_components_depends_on_nothing) {
  BOOST_TEST(!gradients(Structured(), x));
  BOOST_TEST(same(value_of(gradient(Structured(), rows).values()), doubles("[0, 0, 0]")));
}

BOOST_AUTO_TEST_CASE(seeds_may_be_composites) {
  const std::pair targets(rows.map_values([&](Value v) { return v * x; }), x * x);
  const std::pair seeds(rows.with_values(constant("[1, 10, 100]")), constant("1000"));
  BOOST_TEST(same(value_of(gradients(targets, x, seeds)), 6321.0));
}

BOOST_AUTO_TEST_CASE(a_seed_of_another_structure_is_told_where_it_differs) {
  using Named = std::map<std::string, Values>;
  const std::tuple targets(rows, Named{{"a", {x, x}}});
  const auto fails = [&](const char* words, const auto& seeds) {
    return fails_with(words, [&] { gradients(targets, x, seeds); });
  };
  BOOST_TEST(fails("at the top the targets have the parts [0, 1], but the seeds have a tensor", x));
  BOOST_TEST(
      fails("at [0] the targets have a composite, but the seeds have a tensor", std::tuple(x, x)));
  BOOST_TEST(fails("at [0] the targets have a composite, but the seeds have one of another type",
                   std::tuple(masked, x)));
  BOOST_TEST(fails("at [1] the targets have the parts [a], but the seeds have the parts [b]",
                   std::tuple(rows, Named{{"b", {x, x}}})));
  BOOST_TEST(fails("at [1][a] the targets have the parts [0, 1], but the seeds have no parts",
                   std::tuple(rows, Named{{"a", {}}})));
}

BOOST_AUTO_TEST_CASE(a_body_or_branch_cannot_rename_fields) {
  const Structured a = Structured().with("a", x);
  const Structured b = Structured().with("b", x);
  const Value yes = graph.constant(true);
  const auto give = [](const Structured& fields) { return [=](auto&&...) { return fields; }; };
  const auto step = [&](const Structured& /*state*/, Value row) { return std::pair(b, row); };
  const auto goes_on = [&](const Structured& /*state*/) { return yes; };
  const char* words = "gives parts named [b] in place of [a]";
  BOOST_TEST(fails_with(words, [&] { cond(yes, give(b), give(a)); }));
  BOOST_TEST(fails_with(words, [&] { while_loop(a, goes_on, give(b)); }));
  BOOST_TEST(fails_with(words, [&] { scan(a, unused, step); }));
}

BOOST_AUTO_TEST_CASE(what_is_fetched_can_be_fed_again) {
  in_every_form_and_way([](Form form, const ExecutorOptions& way) {
    Graph graph = new_graph();
    const Ragged input = Ragged::placeholder(graph, "input", DType::float64);
    const Value order = graph.placeholder<int>("order");
    const Ragged output = repeat(
        2, input, [&](Value /*i*/, const Ragged& now) { return gather(now, order); }, form);
    const Executor executor(graph, way);
    const auto once = [&](const std::vector<Tensor>& tensors) {
      return executor.run(feeds_for(input, tensors, {{order, ints("[1, 2, 0]")}}),
                          fetches_for(output));
    };
    const std::vector<Tensor> result = once(once(ragged_tensors<double>({{1, 2}, {}, {3}})));
    BOOST_TEST(same(result[0], doubles("[3, 1, 2]")));
    BOOST_TEST(same(result[1], ints("[0, 0, 1, 3]")));
    BOOST_TEST(fails_with("give one for each of [input/values, input/row_splits_0]",
                          [&] { once({1.0}); }));
  });
}

BOOST_AUTO_TEST_SUITE_END()

/// Builds one step of a loop, from a composite and a weight.
template <class T>
using Step = std::function<T(const T&, Value)>;

/// Checks first and second derivatives with a composite as source and as target, through a loop in
/// which a branch takes each of two steps in turn, at each of several points.
template <class T>
void check_through_loop(const std::function<T(Graph&)>& make, const Step<T>& even,
                        const Step<T>& odd, const std::vector<std::vector<Tensor>>& points) {
  in_both_forms([&](Form form) {
    Graph graph = new_graph();
    const T source = make(graph);
    const Value w = graph.placeholder<double>("w", Shape{});
    const auto body = [&](Value i, const T& now) {
      return cond(
          equal(i % 2, 0), [&] { return even(now, w); }, [&] { return odd(now, w); },
          {.form = form});
    };
    const T target = repeat(3, source, body, form);
    for (const std::vector<Tensor>& point : points) {
      const GradientCheck check = check_gradient(
          target, std::pair(source, w), feeds_for(source, point, {{w, 0.7}}), {.order = 2});
      BOOST_TEST(static_cast<bool>(check), "at " << point[0] << ": " << check);
      BOOST_TEST((check.entry_count > 0 || &point != &points.front()));
    }
  });
}

template <class T>
T bent(const T& x, Value w) {
  return x.map_values([&](Value v) { return sin(v * w); });
}

Tensor no_doubles(const Shape& shape) { return Tensor::zeros(DType::float64, shape); }
Tensor no_longs(const Shape& shape) { return Tensor::zeros(DType::int64, shape); }

Ragged mixed_within_rows(const Ragged& x, Value w) {
  const Value per_row = row_means(x) * row_maxima(x) + row_sums(x) * w;
  return x.map_values([&](Value v) { return v * gather(per_row, x.row_ids(-1)); });
}

BOOST_AUTO_TEST_SUITE(derivatives_through_a_loop_with_a_branch)

BOOST_AUTO_TEST_CASE(of_ragged) {
  const auto reshaped = [](const Ragged& x, Value w) {
    const Ragged same_again = Ragged::from_dense(x.to_dense() * w, {x.row_lengths()});
    return map_rows(same_again, [](Value row) { return concat({row, sin(row)}, 0); });
  };
  check_through_loop<Ragged>(
      [](Graph& graph) { return Ragged::placeholder(graph, "x", DType::float64); },
      mixed_within_rows, reshaped,
      {ragged_tensors<double>({{}, {0.3, -0.8}, {}, {0.5}, {}}), ragged_tensors<double>({{}, {}}),
       ragged_tensors<double>({})});
}

BOOST_AUTO_TEST_CASE(of_nested_ragged) {
  const auto reordered = [](const Ragged& x, Value w) {
    return gather(bent(x, w), w.graph().constant(ints("[1, 0, 0]")));
  };
  check_through_loop<Ragged>(
      [](Graph& graph) { return Ragged::placeholder(graph, "x", DType::float64, {2}, 2); },
      reordered, mixed_within_rows,
      {{doubles("[[0.3, -0.8], [0.5, 0.1]]"), ints("[0, 2, 2]"), ints("[0, 0, 2]")},
       {no_doubles({0, 2}), ints("[0, 0, 0]"), ints("[0]")}});
}

BOOST_AUTO_TEST_CASE(of_sparse) {
  const auto grown = [](const Sparse& x, Value w) {
    const Value product = matmul(x, sin(x.to_dense() + w));
    return transpose(x * (product + mean(x, {0}) + sum(x)), {1, 0}) + x;
  };
  check_through_loop<Sparse>(
      [](Graph& graph) { return Sparse::placeholder(graph, "x", DType::float64, 2); }, bent<Sparse>,
      grown,
      {{longs("[[2, 0], [0, 2], [2, 0]]"), doubles("[0.3, -0.8, 0.5]"), longs("[3, 3]")},
       {no_longs({0, 2}), no_doubles({0}), longs("[3, 3]")},
       {no_longs({0, 2}), no_doubles({0}), longs("[0, 0]")}});
}

BOOST_AUTO_TEST_CASE(of_indexed_slices) {
  const auto merged = [](const IndexedSlices& x, Value w) {
    const Value total = sum(x.to_dense());
    return (x + bent(x, w * total)).deduplicated();
  };
  check_through_loop<IndexedSlices>(
      [](Graph& graph) { return IndexedSlices::placeholder(graph, "x", DType::float64, {2}); },
      bent<IndexedSlices>, merged,
      {{longs("[3, 0, 3]"), doubles("[[0.3, -0.8], [0.5, 0.1], [0.2, 0.4]]"), longs("[4, 2]")},
       {no_longs({0}), no_doubles({0, 2}), longs("[4, 2]")}});
}

BOOST_AUTO_TEST_CASE(of_masked) {
  const auto normalised = [](const Masked& x, Value w) {
    const Value scale = mean(x, {1}, true) + sum(x) * w;
    return softmax(x).map_values(x, [&](Value p, Value v) { return p * v * scale; });
  };
  check_through_loop<Masked>(
      [](Graph& graph) { return Masked::placeholder(graph, "x", DType::float64); }, normalised,
      bent<Masked>,
      {{doubles("[[0.3, 9, -0.8], [9, 9, 9]]"),
        Tensor::of<bool>({2, 3}, {true, false, true, false, false, false})},
       {no_doubles({0, 3}), Tensor::zeros(DType::boolean, {0, 3})}});
}

BOOST_AUTO_TEST_CASE(of_structured) {
  const auto make = [](Graph& graph) {
    return Structured()
        .with("a.rows", Ragged::placeholder(graph, "rows", DType::float64))
        .with("a.scale", graph.placeholder<double>("scale"))
        .with("count", graph.placeholder<int>("count"))
        .with("links", Sparse::placeholder(graph, "links", DType::float64, 1));
  };
  const auto mixed = [](const Structured& x, Value w) {
    const Value scale = x["a.scale"] * sum(x.get<Sparse>("links")) + w;
    return x.with("a.scale", scale)
        .with("count", x["count"] + 1)
        .with("a.rows", mixed_within_rows(x.get<Ragged>("a.rows"), scale));
  };
  check_through_loop<Structured>(
      make, mixed, bent<Structured>,
      {{doubles("[0.3, -0.8]"), ints("[0, 0, 2]"), 0.4, 0, longs("[[1]]"), doubles("[0.6]"),
        longs("[2]")},
       {no_doubles({0}), ints("[0]"), 0.4, 0, no_longs({0, 1}), no_doubles({0}), longs("[2]")}});
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace
}  // namespace sluice::testing
