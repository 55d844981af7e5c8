/// The functions of <sluice/ops.h> that do more than name an op.

#include "kernels/run_op.h"

namespace sluice::testing {
namespace {

struct WithMatrix {
  static Verdict gives(Value value, std::string_view expected) {
    return close(fetch({value})[0], parse_tensor(expected, value.dtype()));
  }

  Graph graph = new_graph();
  Value grid = graph.constant(floats("[[1, 5, 3], [6, 2, 4]]"));
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(everyday_ops, WithMatrix)

BOOST_AUTO_TEST_CASE(slices_are_as_in_numpy_along_any_axis) {
  BOOST_TEST(gives(slice(grid, {1}), "[[6, 2, 4]]"));
  BOOST_TEST(gives(slice(grid, {.end = -1}, 1), "[[1, 5], [6, 2]]"));
  BOOST_TEST(gives(slice(grid, {.step = -2}, -1), "[[3, 1], [4, 6]]"));
  BOOST_TEST(gives(slice(grid, {0, 1}, -2), "[[1, 5, 3]]"));
  BOOST_TEST(gives(slice(grid, {graph.constant(1), 99}, 1), "[[5, 3], [2, 4]]"));
  BOOST_TEST(slice(grid, {1, 3}, -1).shape() == (PartialShape{2, 2}));
}

BOOST_AUTO_TEST_CASE(extremes_and_their_positions_are_found_along_an_axis) {
  BOOST_TEST(gives(reduce_max(grid), "6"));
  BOOST_TEST(gives(reduce_max(grid, {0}), "[6, 5, 4]"));
  BOOST_TEST(gives(reduce_min(grid), "1"));
  BOOST_TEST(gives(reduce_min(grid, {1}, true), "[[1], [2]]"));
  BOOST_TEST(gives(argmax(grid), "[1, 0]"));
  BOOST_TEST(gives(argmin(grid, 0), "[0, 1, 0]"));
}

BOOST_AUTO_TEST_CASE(products_broadcast_their_batches) {
  BOOST_TEST(gives(matvec(grid, graph.constant(floats("[1, 0, 2]"))), "[7, 14]"));
  BOOST_TEST(gives(matvec(grid, grid), "[[35, 28], [28, 56]]"));
  BOOST_TEST(gives(batch_matmul(expand_dims(grid, 0), grid, {.transpose_b = true}),
                   "[[[35, 28], [28, 56]]]"));
  const Value i = graph.constant(parse_tensor("[[1j]]", DType::complex64));
  BOOST_TEST(gives(batch_matmul(i, i, {.transpose_a = true}), "[[-1]]"));
}

BOOST_AUTO_TEST_CASE(linear_algebra_works_on_square_matrices) {
  const Value a = graph.constant(floats("[[4, 2], [2, 2]]"));
  BOOST_TEST(gives(determinant(a), "4"));
  BOOST_TEST(gives(inverse(a), "[[0.5, -0.5], [-0.5, 1]]"));
  BOOST_TEST(gives(cholesky(a), "[[2, 0], [1, 1]]"));
  BOOST_TEST(gives(linear_solve(a, a), "[[1, 0], [0, 1]]"));
}

BOOST_AUTO_TEST_CASE(a_scalar_and_any_shape_can_be_named) {
  BOOST_TEST(graph.placeholder<float>("s", PartialShape::scalar()).shape().rank() == 0);
  BOOST_TEST(!graph.placeholder<float>("t", PartialShape::any()).shape().has_rank());
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace sluice::testing
