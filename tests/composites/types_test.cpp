/// What the operations of each type compute, and what each refuses.

#include "gradients/support.h"

namespace sluice::testing {
namespace {

struct Literals {
  Value reals(std::string_view text) { return graph.constant(doubles(text)); }
  Value whole(std::string_view text) { return graph.constant(longs(text)); }
  Value truths(std::string_view text) { return graph.constant(parse_tensor(text, DType::boolean)); }

  static Verdict is(Value value, std::string_view text) {
    return close(fetch({value})[0], parse_tensor(text, value.dtype()), 1e-12);
  }
  static Verdict run_fails(std::string_view words, Value value,
                           const std::vector<Feed>& feeds = {}) {
    return fails_with(words, [&] { fetch({value}, feeds); });
  }

  Graph graph = new_graph();
};

BOOST_FIXTURE_TEST_SUITE(ragged, Literals)

BOOST_AUTO_TEST_CASE(rows_are_padded_and_reduced) {
  const Ragged x = Ragged::from_lengths(reals("[-1, -2, 3, 4, 8]"), whole("[0, 2, 0, 3, 0]"));
  BOOST_TEST(is(x.row_splits(), "[0, 0, 2, 2, 5, 5]"));
  BOOST_TEST(is(x.row_ids(), "[1, 1, 3, 3, 3]"));
  BOOST_TEST(is(x.to_dense(9), "[[9, 9, 9], [-1, -2, 9], [9, 9, 9], [3, 4, 8], [9, 9, 9]]"));
  BOOST_TEST(is(row_sums(x), "[0, -3, 0, 15, 0]"));
  BOOST_TEST(is(row_means(x), "[0, -1.5, 0, 5, 0]"));
  BOOST_TEST(is(row_maxima(x), "[0, -1, 0, 8, 0]"));
  BOOST_TEST(is(row_maxima(x.with_values(whole("[-7, -5, 1, 3, 2]"))), "[0, -5, 0, 3, 0]"));
  BOOST_TEST(
      is(x.map_values(x, [](Value a, Value b) { return a * b; }).values(), "[1, 4, 9, 16, 64]"));
}

BOOST_AUTO_TEST_CASE(rows_nest) {
  const Value dense = reals("[[[1, 2], [0, 0]], [[0, 0], [0, 0]], [[3, 0], [0, 0]]]");
  const Ragged x = Ragged::from_dense(dense, {whole("[2, 0, 1]"), whole("[2, 0, 1]")});
  BOOST_TEST(is(x.values(), "[1, 2, 3]"));
  BOOST_TEST(is(x.to_dense(7) - dense, "[[[0, 0], [7, 7]], [[7, 7], [7, 7]], [[0, 7], [7, 7]]]"));
  BOOST_TEST(is(x.grouped(row_sums(x)).to_dense(7), "[[3, 0], [7, 7], [3, 7]]"));
  BOOST_TEST(is(gather(x, whole("[2, 0]")).to_dense(), "[[[3, 0], [0, 0]], [[1, 2], [0, 0]]]"));
  BOOST_TEST(is(Ragged(x, whole("[0, 0, 3]")).row_lengths(1), "[2, 0, 1]"));
}

BOOST_AUTO_TEST_CASE(a_map_over_rows_may_change_their_length_shape_and_type) {
  in_every_form_and_way([](Form form, const ExecutorOptions& way) {
    Graph graph = new_graph();
    const Ragged x = Ragged::placeholder(graph, "x", DType::float64, Shape{}, 2);
    const auto positives = [](Value row) { return apply_op("Where", {row > 0}); };
    const Ragged y = map_rows(x, positives, {.form = form}, DType::int64);
    const auto found = fetch(
        flatten(y),
        feeds_for(x, {doubles("[-1, 2, 3, -4]"), ints("[0, 1, 3]"), ints("[0, 3, 3, 4]")}), way);
    BOOST_TEST(same(found[0], longs("[[1], [2]]")));
    BOOST_TEST(same(found[1], ints("[0, 1, 3]")));
    BOOST_TEST(same(found[2], ints("[0, 2, 2, 2]")));
    const auto none =
        fetch(flatten(y), feeds_for(x, {doubles("[]"), ints("[0]"), ints("[0]")}), way);
    BOOST_TEST(none[0].shape() == (Shape{0, 1}));
  });
}

BOOST_AUTO_TEST_CASE(malformed_splits_are_errors) {
  const Value splits = graph.placeholder<std::int64_t>("splits");
  const Ragged x(reals("[1, 2, 3]"), splits);
  const auto fails = [&](const char* words, const char* text) {
    return run_fails(words, row_sums(x), feeds_for(x.row_splits(), {longs(text)}));
  };
  BOOST_TEST(fails("decrease, so row [1] has a negative length", "[0, 2, 1, 3]"));
  BOOST_TEST(fails("decrease", "[0, 4294967297, 3]"));
  for (const char* text : {"[1, 3]", "[0, 2]", "[0, 4]", "[]"}) {
    BOOST_TEST(fails("must run from 0 to the number of items", text));
  }
  BOOST_TEST(fails("[?]", "[[0, 3]]"));
  BOOST_TEST(fails_with("must be an int32 or int64 vector", [&] { Ragged(x, reals("[0, 1]")); }));
  BOOST_TEST(fails_with("is a scalar", [&] { Ragged(reals("1"), splits); }));
  BOOST_TEST(fails_with("has no level 1", [&] { x.row_ids(1); }));
}

BOOST_AUTO_TEST_CASE(rows_that_do_not_fit_are_errors) {
  const Value dense = reals("[[1, 2], [3, 4]]");
  const auto trimmed = [&](const char* text) { return Ragged::from_dense(dense, {whole(text)}); };
  BOOST_TEST(run_fails("row [0] is negative, or more", trimmed("[3, 0]").values()));
  BOOST_TEST(run_fails("row [1] is negative, or more", trimmed("[1, -1]").values()));
  BOOST_TEST(run_fails("there are 1 lengths for 2 rows", trimmed("[1]").values()));
  const Ragged x = trimmed("[1, 2]");
  BOOST_TEST(
      run_fails("cannot be combined", x.map_values(trimmed("[2, 1]"), std::plus<>()).values()));
  BOOST_TEST(run_fails("gave 6 values in place of 3", x.map_values([](Value v) {
                                                         return concat({v, v}, 0);
                                                       }).to_dense()));
  BOOST_TEST(run_fails("2", gather(x, whole("[2]")).values()));
  BOOST_TEST(
      fails_with("must give a row", [&] { map_rows(x, [](Value row) { return row > 0; }); }));
}

BOOST_AUTO_TEST_SUITE_END()
BOOST_FIXTURE_TEST_SUITE(sparse, Literals)

BOOST_AUTO_TEST_CASE(operations_agree_with_the_dense_matrix) {
  const Sparse x(whole("[[1, 2], [0, 0], [1, 2]]"), reals("[1, 2, 3]"), whole("[2, 3]"));
  BOOST_TEST(is(x.to_dense(), "[[2, 0, 0], [0, 0, 4]]"));
  BOOST_TEST(is(Sparse::from_dense(x.to_dense()).indices(), "[[0, 0], [1, 2]]"));
  BOOST_TEST(is(matmul(x, reals("[[1, 2], [3, 4], [5, 6]]")), "[[2, 4], [20, 24]]"));
  BOOST_TEST(is(matmul(reals("[[1, 10]]"), x), "[[2, 0, 40]]"));
  BOOST_TEST(is(transpose(x + x, {1, 0}).to_dense(), "[[4, 0], [0, 0], [0, 8]]"));
  BOOST_TEST(is((x * reals("[[1, 2, 3], [4, 5, 6]]")).to_dense(), "[[2, 0, 0], [0, 0, 24]]"));
  BOOST_TEST(is(sum(x), "6"));
  BOOST_TEST(is(sum(x, {-1}), "[2, 4]"));
  BOOST_TEST(is(sum(x, {0, 1}), "6"));
  BOOST_TEST(is(mean(x), "1"));
  BOOST_TEST(is(mean(x, {0}), "[1, 0, 2]"));
}

BOOST_AUTO_TEST_CASE(a_huge_matrix_is_never_made_dense) {
  const Sparse x(whole("[[1, 9999999999]]"), reals("[5]"), whole("[2, 10000000000]"));
  BOOST_TEST(is(sum(x, {1}), "[0, 5]"));
  BOOST_TEST(is(mean(x) * 4e9, "1"));
}

BOOST_AUTO_TEST_CASE(malformed_entries_are_errors) {
  const Sparse x = Sparse::placeholder(graph, "x", DType::float64, 2);
  const auto fails = [&](const char* words, const char* indices, const char* shape) {
    return run_fails(words, sum(x),
                     feeds_for(x, {longs(indices), doubles("[1, 2]"), longs(shape)}));
  };
  BOOST_TEST(
      fails("the index [0, 3] is outside the dense shape [2, 3]", "[[1, 2], [0, 3]]", "[2, 3]"));
  BOOST_TEST(fails("the index [-1, 0] is outside", "[[-1, 0], [0, 0]]", "[2, 3]"));
  BOOST_TEST(fails("the indices have the shape [1, 2]", "[[0, 0]]", "[2, 3]"));
  BOOST_TEST(fails("has a negative size", "[[0, 0], [0, 0]]", "[2, -3]"));
}

BOOST_AUTO_TEST_CASE(operands_that_do_not_fit_are_errors) {
  const Sparse x = Sparse::from_dense(reals("[[1, 0, 0], [0, 2, 0]]"));
  BOOST_TEST(run_fails("cannot be multiplied", matmul(x, reals("[[1], [2]]"))));
  BOOST_TEST(run_fails("cannot be multiplied", matmul(x, reals("[1, 2, 3]"))));
  BOOST_TEST(run_fails("cannot be multiplied", (x * reals("[[1, 2], [3, 4]]")).values()));
  BOOST_TEST(run_fails("cannot be added", (x + transpose(x, {1, 0})).values()));
  BOOST_TEST(run_fails("a permutation", transpose(x, {0, 0}).to_dense()));
  BOOST_TEST(run_fails("cannot be combined", x.map_values(x + x, std::plus<>()).values()));
  BOOST_TEST(run_fails("in place of [2]", sum(x.map_values([](Value v) {
                         return concat({v, v}, 0);
                       }))));
  BOOST_TEST(run_fails("2", sum(x, {2})));
}

BOOST_AUTO_TEST_CASE(slices_with_one_index_add_up) {
  const IndexedSlices x(whole("[2, 0, 2]"), reals("[[1, 2], [3, 4], [5, 6]]"), whole("[3, 2]"));
  BOOST_TEST(is(x.to_dense(), "[[3, 4], [0, 0], [6, 8]]"));
  BOOST_TEST(is((x + x).deduplicated().indices(), "[2, 0]"));
  BOOST_TEST(is((x + x).deduplicated().values(), "[[12, 16], [6, 8]]"));
}

BOOST_AUTO_TEST_CASE(malformed_slices_are_errors) {
  const auto dense = [&](const char* indices, const char* shape) {
    return IndexedSlices(whole(indices), reals("[[1, 2]]"), whole(shape)).to_dense();
  };
  BOOST_TEST(run_fails("the index [3] is outside the dense shape [3, 2]", dense("[3]", "[3, 2]")));
  BOOST_TEST(run_fails("the index [-1] is outside", dense("[-1]", "[3, 2]")));
  BOOST_TEST(run_fails("the values have the shape [1, 2]", dense("[0]", "[3, 5]")));
  BOOST_TEST(run_fails("has no axis for the rows", dense("[0]", "[]")));
}

BOOST_AUTO_TEST_SUITE_END()
BOOST_FIXTURE_TEST_SUITE(masked, Literals)

BOOST_AUTO_TEST_CASE(what_does_not_count_reaches_no_result_and_no_gradient) {
  const Masked x(reals("[[4, nan, 4], [inf, -1, nan]]"),
                 truths("[[true, false, true], [false, false, false]]"));
  BOOST_TEST(is(x.to_dense(7), "[[4, 7, 4], [7, 7, 7]]"));
  BOOST_TEST(is(sum(x, {0}), "[4, 0, 4]"));
  BOOST_TEST(is(mean(x), "4"));
  BOOST_TEST(is(mean(x, {1}), "[4, 0]"));
  BOOST_TEST(is(softmax(x).values(), "[[0.5, 0, 0.5], [0, 0, 0]]"));

  const Value w = reals("2");
  const auto [dx, dw] =
      gradient(x.map_values([&](Value v) { return w * sqrt(v); }), std::pair(x, w));
  BOOST_TEST(is(dx.values(), "[[0.5, 0, 0.5], [0, 0, 0]]"));
  BOOST_TEST(is(dw, "4"));
}

BOOST_AUTO_TEST_CASE(an_element_of_two_counts_if_it_does_in_both) {
  const Masked x(reals("[[1, 2], [3, 4]]"), truths("[[true, true], [false, true]]"));
  const Masked y(reals("[10, nan]"), truths("[true, false]"));
  BOOST_TEST(is(x.map_values(y, std::plus<>()).to_dense(-1), "[[11, -1], [-1, -1]]"));
}

BOOST_AUTO_TEST_CASE(a_mask_of_another_shape_or_type_is_an_error) {
  const Masked x = Masked::placeholder(graph, "x", DType::float64);
  BOOST_TEST(run_fails("the mask has the shape [2] but the values have [2, 2]", sum(x),
                       feeds_for(x, {doubles("[[1, 2], [3, 4]]"), Tensor::of({true, false})})));
  BOOST_TEST(fails_with("the mask must be bool[1]", [&] { Masked(reals("[1]"), reals("[1]")); }));
}

BOOST_AUTO_TEST_SUITE_END()
BOOST_FIXTURE_TEST_SUITE(structured, Literals)

BOOST_AUTO_TEST_CASE(fields_nest_and_only_floats_have_gradients) {
  const Structured inner = Structured().with("w", reals("3")).with("ids", whole("[1]"));
  const Structured x =
      Structured().with("layer", inner).with("layer2", Sparse::from_dense(reals("[0, 5]")));
  BOOST_TEST((x.contains("layer") && x.contains("layer.w") && !x.contains("lay")));
  BOOST_TEST((x.within("layer")["w"] == inner["w"]));
  BOOST_TEST(x.without("layer").fields().size() == 1);
  BOOST_TEST(x.with("layer", reals("1")).fields().size() == 2);

  const Structured slope = gradient(x["layer.w"] * sum(x.get<Sparse>("layer2")), x);
  const Structured next = x.map_values(slope, std::minus<>());
  BOOST_TEST(is(next["layer.w"], "-2"));
  BOOST_TEST(is(next.get<Sparse>("layer2").to_dense(), "[0, 2]"));
  BOOST_TEST((next["layer.ids"] == inner["ids"]));
}

BOOST_AUTO_TEST_CASE(a_wrong_path_or_type_is_an_error) {
  const Structured x = Structured().with("encoder.bias", reals("1"));
  BOOST_TEST(fails_with("did you mean 'encoder.bias'?", [&] { x["encoder.bais"]; }));
  BOOST_TEST(fails_with("holds further fields", [&] { x["encoder"]; }));
  BOOST_TEST(fails_with("use get<Value>()", [&] { x.get<Ragged>("encoder.bias"); }));
  BOOST_TEST(
      fails_with("leads through 'encoder.bias'", [&] { (void)x.with("encoder.bias.low", x); }));
  BOOST_TEST(fails_with("an empty name", [&] { (void)x.with("a..b", x); }));
  BOOST_TEST(fails_with("no values were given for the field 'encoder.bias'",
                        [&] { x.map_values(x.within("encoder"), std::plus<>()); }));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace
}  // namespace sluice::testing
