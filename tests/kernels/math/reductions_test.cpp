#include <cmath>

#include "checks.h"
#include "kernels/numbers.h"

namespace sluice::testing {

BOOST_AUTO_TEST_SUITE(reductions)

BOOST_AUTO_TEST_CASE(axes_need_not_be_neighbours) {
  const Tensor x = Tensor::of<int>({2, 2, 2}, {1, 2, 3, 4, 5, 6, 7, 8});
  BOOST_TEST(same(run_op("Sum", {x, Tensor::of({-1, 0})}), Tensor::of({14, 22})));
  BOOST_TEST(same(run_op("Max", {x, Tensor::of<std::int64_t>({0, 2})}, {{"keep_dims", true}}),
                  Tensor::of<int>({1, 2, 1}, {6, 8})));
  BOOST_TEST(fails_with("axis 3 is outside", [&] { run_fed("Sum", {x, 3}); }));
}

BOOST_AUTO_TEST_CASE(the_sum_of_all_elements_is_known_to_be_a_scalar_whatever_the_rank) {
  Graph graph = new_graph();
  BOOST_TEST(sum(graph.placeholder<float>("x")).shape().rank() == 0);
}

BOOST_AUTO_TEST_CASE(no_elements_give_the_identity) {
  const Tensor none = noise({0, 1});
  BOOST_TEST(same(run_op("Sum", {none, 0}), Tensor::of({0.0F})));
  BOOST_TEST(same(run_op("Prod", {none, 0}), Tensor::of({1.0F})));
  BOOST_TEST(same(run_op("Max", {none, 0}), Tensor::of({-infinity})));
  BOOST_TEST(close(run_op("Mean", {none, 0}), Tensor::of({not_a_number})));
  BOOST_TEST(same(run_op("Mean", {Tensor::zeros(DType::int32, {0}), 0}), 0));
  BOOST_TEST(same(run_op("All", {Tensor::zeros(DType::boolean, {0}), 0}), true));
  BOOST_TEST(fails_with("is empty", [&] { run_fed("ArgMax", {none, 0}); }));
}

BOOST_AUTO_TEST_CASE(long_sums_stay_accurate_along_either_axis) {
  const Tensor tenths = Tensor::of(std::vector<float>(400'000, 0.1F));
  BOOST_TEST(close(run_op("Sum", {tenths, 0}), 40'000.0F, 1e-5));
  BOOST_TEST(close(run_op("Sum", {tenths.reshaped({200'000, 2}), 0}),
                   Tensor::of({20'000.0F, 20'000.0F}), 1e-5));
}

BOOST_AUTO_TEST_CASE(a_short_row_gives_the_same_bits_among_many_as_among_few) {
  const auto first_rows = [](const Tensor& matrix) {
    return run_op("Slice", {matrix, ints("[0, 0]"), ints("[3, -1]")});
  };
  for (std::int64_t length = 1; length <= 17; ++length) {
    const Tensor many = noise({100, length});
    for (const std::string op : {"Sum", "Prod", "Max", "Softmax"}) {
      const auto reduce = [&](const Tensor& x) {
        return op == "Softmax" ? run_op(op, {x}) : run_op(op, {x, 1}, {{"keep_dims", true}});
      };
      BOOST_TEST(identical(first_rows(reduce(many)), reduce(first_rows(many))), op << length);
    }
  }
}

BOOST_AUTO_TEST_CASE(the_mean_of_integers_survives_a_sum_that_would_overflow) {
  BOOST_TEST(same(run_op("Mean", {Tensor::of<std::int8_t>({100, 100, 103}), 0}), std::int8_t{101}));
}

BOOST_AUTO_TEST_CASE(nan_spreads_through_max_but_is_passed_over_by_arg_max) {
  Tensor x = Tensor::of(std::vector<float>(40, 1.0F));
  x.mutable_values<float>()[0] = not_a_number;
  BOOST_TEST(close(run_op("Max", {x, 0}), not_a_number));
  BOOST_TEST(same(run_op("ArgMax", {x, 0}, {{"output_type", DType::int32}}), 1));
}

BOOST_AUTO_TEST_CASE(running_totals_can_be_exclusive_and_reversed) {
  const Tensor x = Tensor::of({2, 3, 4});
  BOOST_TEST(same(run_op("Cumprod", {x, 0}, {{"exclusive", true}}), Tensor::of({1, 2, 6})));
  BOOST_TEST(same(run_op("Cumsum", {x, -1}, {{"reverse", true}}), Tensor::of({9, 7, 4})));
  BOOST_TEST(same(run_op("Cumsum", {x, 0}, {{"exclusive", true}, {"reverse", true}}),
                  Tensor::of({7, 4, 0})));
}

BOOST_AUTO_TEST_CASE(top_k_puts_the_first_of_equal_elements_first) {
  const Tensor x = Tensor::of<float>({-1, 5, -3, 5, -infinity});
  const std::vector<Tensor> top = run_outputs("TopKV2", {x, 3});
  BOOST_TEST(same(top[0], Tensor::of<float>({5, 5, -1})));
  BOOST_TEST(same(top[1], Tensor::of({1, 3, 0})));
  BOOST_TEST(fails_with("k is 6", [&] { run_fed("TopKV2", {x, 6}); }));
}

BOOST_AUTO_TEST_CASE(segment_sums_drop_negative_ids_and_refuse_large_ones) {
  const Tensor data = Tensor::of({1, 2, 4});
  BOOST_TEST(
      same(run_op("UnsortedSegmentSum", {data, Tensor::of({2, -1, 2}), 3}), Tensor::of({0, 0, 5})));
  BOOST_TEST(fails_with("outside [0, 2)", [&] {
    run_fed("UnsortedSegmentSum", {data, Tensor::of({2, -1, 2}), 2});
  }));
  BOOST_TEST(fails_with("must start with", [&] {
    run_fed("UnsortedSegmentSum", {data, Tensor::of({0}), 2});
  }));
}

BOOST_AUTO_TEST_CASE(softmax_copes_with_huge_and_masked_logits) {
  const Tensor logits = Tensor::of<float>({1, 3}, {1e4F, -infinity, 1e4F});
  BOOST_TEST(same(run_op("Softmax", {logits}), Tensor::of<float>({1, 3}, {0.5, 0, 0.5})));
  const auto sparse = run_outputs("SparseSoftmaxCrossEntropyWithLogits", {logits, Tensor::of({2})});
  BOOST_TEST(close(sparse[0], Tensor::of({std::log(2.0F)})));
  BOOST_TEST(same(sparse[1], Tensor::of<float>({1, 3}, {0.5, 0, -0.5})));
  BOOST_TEST(fails_with("outside [0, 3)", [&] {
    run_fed("SparseSoftmaxCrossEntropyWithLogits", {logits, Tensor::of({3})});
  }));
}

BOOST_AUTO_TEST_CASE(cross_entropy_broadcasts_its_labels) {
  const Tensor logits = noise({3, 2});
  const auto dense =
      run_outputs("SoftmaxCrossEntropyWithLogits", {logits, Tensor::of({0.0F, 1.0F})});
  const auto sparse =
      run_outputs("SparseSoftmaxCrossEntropyWithLogits", {logits, Tensor::of({1, 1, 1})});
  BOOST_TEST(close(dense[0], sparse[0]));
  BOOST_TEST(close(dense[1], sparse[1]));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace sluice::testing
