/// The ops that move data, on inputs small enough to check by hand.

#include <algorithm>
#include <limits>
#include <numeric>

#include "kernels/run_op.h"

namespace sluice::testing {
namespace {

/// 0, 1, 2 and so on.
Tensor counting(const Shape& shape) {
  std::vector<std::int32_t> values(shape.element_count());
  std::iota(values.begin(), values.end(), 0);
  return Tensor::of(shape, values);
}

Tensor words(const std::vector<std::string>& texts) { return Tensor::of(texts); }

struct Move {
  std::string op;
  std::vector<Tensor> inputs;
  Attrs attrs;
  std::vector<Tensor> outputs;
};

std::vector<Move> reshaping_moves() {
  const Tensor grid = counting({2, 3});
  return {
      {"Shape", {grid}, {{"out_type", DType::int64}}, {longs("[2, 3]")}},
      {"ShapeN", {grid, 1}, {}, {ints("[2, 3]"), counting({0})}},
      {"Size", {grid}, {}, {6}},
      {"Reshape", {grid, longs("[-1, 2]")}, {}, {counting({3, 2})}},
      {"Reshape", {counting({0, 6}), ints("[0, -1, 2]")}, {}, {counting({0, 3, 2})}},
      {"ExpandDims", {grid, -1}, {}, {counting({2, 3, 1})}},
      {"Squeeze",
       {counting({1, 2, 1})},
       {{"squeeze_dims", std::vector<std::int64_t>{-1}}},
       {counting({1, 2})}},
      {"Bitcast", {longs("[4294967298]")}, {{"type", DType::int32}}, {ints("[[2, 1]]")}},
      {"BroadcastArgs", {ints("[2, 1]"), ints("[0]")}, {}, {ints("[2, 0]")}},
      {"BroadcastGradientArgs", {ints("[2, 1]"), ints("[3]")}, {}, {ints("[1]"), ints("[0]")}},
      {"Fill", {ints("[2]"), Tensor::of<std::string>({}, {"a"})}, {}, {words({"a", "a"})}},
      {"OnesLike", {Tensor::of({false, true})}, {}, {Tensor::of({true, true})}},
      {"FakeParam",
       {},
       {{"dtype", DType::int32}, {"shape", PartialShape{-1, 2}}},
       {counting({0, 2})}},
      {"Range", {5, 0, -2}, {}, {ints("[5, 3, 1]")}},
      {"Range", {-2000000000, 2000000001, 2000000000}, {}, {ints("[-2000000000, 0, 2000000000]")}},
      {"OneHot", {ints("[1, -1, 0]"), 2, 7, 0}, {{"axis", 0}}, {ints("[[0, 0, 7], [7, 0, 0]]")}},
      {"Concat", {-1, grid, ints("[[8], [9]]")}, {}, {ints("[[0, 1, 2, 8], [3, 4, 5, 9]]")}},
      {"ConcatV2", {words({"a"}), words({}), words({"b"}), 0}, {}, {words({"a", "b"})}},
      {"ConcatOffset", {1, ints("[2, 3]"), ints("[2, 1]")}, {}, {ints("[0, 0]"), ints("[0, 3]")}},
      {"Pack", {ints("[1, 2]"), ints("[3, 4]")}, {{"axis", -1}}, {ints("[[1, 3], [2, 4]]")}},
      {"Unpack", {counting({2, 2})}, {{"num", 2}, {"axis", 1}}, {ints("[0, 2]"), ints("[1, 3]")}},
      {"SplitV",
       {grid, longs("[-1, 2]"), 1},
       {{"num_split", 2}},
       {ints("[[0], [3]]"), ints("[[1, 2], [4, 5]]")}},
  };
}

std::vector<Move> strided_moves() {
  const Tensor grid = counting({2, 3});
  const Tensor lowest = Tensor::of({std::numeric_limits<std::int64_t>::min()});
  const Tensor highest = Tensor::of({std::numeric_limits<std::int64_t>::max()});
  return {
      {"Slice", {grid, ints("[0, 1]"), ints("[-1, 1]")}, {}, {ints("[[1], [4]]")}},
      // grid[..., None, -1]
      {"StridedSlice",
       {grid, ints("[0, 0, -1]"), ints("[0, 0, 0]"), ints("[1, 1, 1]")},
       {{"ellipsis_mask", 1}, {"new_axis_mask", 2}, {"shrink_axis_mask", 4}},
       {ints("[[2], [5]]")}},
      // grid[1:, ::-2]
      {"StridedSlice",
       {grid, ints("[1, 0]"), ints("[0, 0]"), ints("[1, -2]")},
       {{"begin_mask", 2}, {"end_mask", 3}},
       {ints("[[5, 3]]")}},
      {"StridedSlice", {grid, highest, lowest, lowest}, {}, {ints("[[3, 4, 5]]")}},
      {"StridedSliceGrad",
       {ints("[4]"), ints("[3]"), ints("[0]"), ints("[-2]"), ints("[7, 8]")},
       {},
       {ints("[0, 8, 0, 7]")}},
      {"TensorStridedSliceUpdate",
       {ints("[1, 2, 3, 4]"), ints("[3]"), ints("[0]"), ints("[-2]"), ints("[7, 8]")},
       {},
       {ints("[1, 8, 3, 7]")}},
      {"Transpose",
       {counting({2, 1, 1, 2, 1, 2}), ints("[5, 4, 3, 2, 1, 0]")},
       {},
       {ints("[0, 4, 2, 6, 1, 5, 3, 7]").reshaped({2, 1, 2, 1, 1, 2})}},
      {"ReverseV2", {words({"a", "b", "c"}), ints("[-1]")}, {}, {words({"c", "b", "a"})}},
      {"ReverseSequence",
       {grid, longs("[2, 0, 1]")},
       {{"seq_dim", 0}, {"batch_dim", 1}},
       {ints("[[3, 1, 2], [0, 4, 5]]")}},
      {"Tile", {counting({2, 1}), ints("[2, 2]")}, {}, {ints("[[0, 0], [1, 1], [0, 0], [1, 1]]")}},
      {"Tile", {counting({0, 1}), longs("[1, 1000000000000]")}, {}, {counting({0, 1000000000000})}},
      {"BroadcastTo", {counting({2, 1}), ints("[1, 2, 2]")}, {}, {ints("[[[0, 0], [1, 1]]]")}},
      {"PadV2", {ints("[[1]]"), ints("[[1, 0], [0, 1]]"), 9}, {}, {ints("[[9, 9], [1, 9]]")}},
      {"MirrorPad",
       {grid, ints("[[1, 0], [2, 1]]")},
       {{"mode", "REFLECT"}},
       {ints("[[5, 4, 3, 4, 5, 4], [2, 1, 0, 1, 2, 1], [5, 4, 3, 4, 5, 4]]")}},
      {"MirrorPad",
       {counting({2}), ints("[[2, 1]]")},
       {{"mode", "SYMMETRIC"}},
       {ints("[1, 0, 0, 1, 1]")}},
  };
}

std::vector<Move> indexed_moves() {
  const Tensor grid = counting({2, 3});
  const Attrs ignore = {{"bad_indices_policy", "IGNORE"}};
  return {
      {"Gather", {words({"a", "b"}), longs("[1, 1]")}, {}, {words({"b", "b"})}},
      {"GatherV2",
       {grid, ints("[[2, 0], [1, 1]]"), 1},
       {{"batch_dims", -1}},
       {ints("[[2, 0], [4, 4]]")}},
      {"GatherNd", {grid, ints("[[1, 2], [2, 0]]")}, ignore, {ints("[5, 0]")}},
      {"GatherNd", {ints("[7, 8]"), counting({2, 0})}, {}, {ints("[[7, 8], [7, 8]]")}},
      {"ScatterNd",
       {ints("[[1], [1], [3]]"), ints("[5, 6, 7]"), ints("[3]")},
       ignore,
       {ints("[0, 11, 0]")}},
      {"TensorScatterUpdate",
       {grid, ints("[[0]]"), ints("[[7, 8, 9]]")},
       {},
       {ints("[[7, 8, 9], [3, 4, 5]]")}},
      {"TensorScatterSub",
       {grid, ints("[[1, 1]]"), ints("[9]")},
       {},
       {ints("[[0, 1, 2], [3, -5, 5]]")}},
      {"SparseTensorDenseAdd",
       {longs("[[0, 2]]"), ints("[9]"), longs("[2, 3]"), grid},
       {},
       {ints("[[0, 1, 11], [3, 4, 5]]")}},
      {"DynamicStitch", {ints("[3, 0]"), 0, ints("[5, 6]"), 7}, {}, {ints("[7, 0, 0, 5]")}},
      {"Where", {floats("[[0, nan], [2, -0.0]]")}, {}, {longs("[[0, 1], [1, 0]]")}},
      {"InvertPermutation", {longs("[2, 0, 1]")}, {}, {longs("[1, 2, 0]")}},
      {"ListDiff",
       {floats("[0, 1, 2, 1]"), floats("[2, nan, -0.0]")},
       {},
       {floats("[1, 1]"), ints("[1, 3]")}},
  };
}

std::vector<Move> image_moves() {
  const auto row = [](const char* text) {
    const Tensor pixels = floats(text);
    return pixels.reshaped({1, 1, pixels.size(), 1});
  };
  const Tensor image = row("[0, 12]");
  const Tensor boxes = floats("[[0, 0, 1, 4], [1, 5, 0, 1], [0, 3, 1, 7]]");
  return {
      {"ResizeBilinear", {image, ints("[1, 4]")}, {}, {row("[0, 6, 12, 12]")}},
      {"ResizeBilinear",
       {image, ints("[1, 5]")},
       {{"align_corners", true}},
       {row("[0, 3, 6, 9, 12]")}},
      {"ResizeBilinear",
       {image, ints("[1, 4]")},
       {{"half_pixel_centers", true}},
       {row("[0, 3, 9, 12]")}},
      {"ResizeNearestNeighbor", {image, ints("[1, 3]")}, {}, {row("[0, 0, 12]")}},
      {"ResizeNearestNeighbor",
       {image, ints("[1, 3]")},
       {{"align_corners", true}},
       {row("[0, 12, 12]")}},
      {"CropAndResize",
       {image, floats("[[0, 0.25, 0, 1.25]]"), ints("[0]"), ints("[1, 3]")},
       {{"extrapolation_value", -1.0}},
       {row("[3, 9, -1]")}},
      {"CropAndResize",
       {image, floats("[[0, 0.75, 0, 0.25]]"), ints("[0]"), ints("[1, 2]")},
       {{"method", "nearest"}},
       {row("[12, 0]")}},
      {"NonMaxSuppressionV2", {boxes, floats("[1, 3, 2]"), 5, 0.5F}, {}, {ints("[1, 2]")}},
      {"NonMaxSuppressionV3", {boxes, floats("[1, 3, 2]"), 5, 0.5F, 2.0F}, {}, {ints("[1]")}},
  };
}

std::vector<Move> all_moves() {
  std::vector<Move> moves;
  for (const auto& family : {reshaping_moves(), strided_moves(), indexed_moves(), image_moves()}) {
    moves.insert(moves.end(), family.begin(), family.end());
  }
  return moves;
}

PartialShape whole_shape(const Tensor& input) { return input.shape(); }
PartialShape only_rank(const Tensor& input) { return PartialShape::of_rank(input.rank()); }
PartialShape no_shape(const Tensor& /*input*/) { return {}; }

/// Runs an op on placeholders, of which `known` gives the shapes.
std::vector<Tensor> run_knowing(const std::string& op, const std::vector<Tensor>& inputs,
                                const Attrs& attrs, PartialShape (*known)(const Tensor&)) {
  Graph graph = new_graph();
  std::vector<Value> placeholders;
  std::vector<Feed> feeds;
  for (const Tensor& input : inputs) {
    placeholders.push_back(graph.placeholder("input", input.dtype(), known(input)));
    feeds.push_back({placeholders.back(), input});
  }
  return fetch(graph.add({op, placeholders, attrs}).outputs(), feeds);
}

struct BadMove {
  std::string op;
  std::vector<Tensor> inputs;
  Attrs attrs;
  std::string words;
};

std::vector<BadMove> bad_moves() {
  const Tensor grid = counting({2, 3});
  const Tensor image = floats("[[[[1]]]]");
  const Tensor huge = longs("[4000000000, 4000000000]");
  return {
      {"Reshape", {grid, ints("[-1, -1]")}, {}, "cannot take the shape [-1, -1]"},
      {"Reshape", {grid, ints("[-2, -3]")}, {}, "cannot take the shape"},
      {"Reshape", {grid, huge}, {}, "too large"},
      {"ExpandDims", {grid, 3}, {}, "axis 3 is outside"},
      {"Squeeze", {grid}, {{"squeeze_dims", std::vector<std::int64_t>{0}}}, "its size is not 1"},
      {"Bitcast", {grid}, {{"type", DType::int64}}, "a last axis of size 2"},
      {"EnsureShape", {grid}, {{"shape", PartialShape{-1, 2}}}, "does not have the shape [?, 2]"},
      {"Size", {counting({0})}, {{"out_type", DType::float32}}, "float32"},
      {"Shape", {counting({0, 4000000000})}, {}, "does not fit in int32"},
      {"Fill", {huge, 1}, {}, "any memory"},
      {"Fill", {ints("[-1]"), 1}, {}, "must not be negative"},
      {"Range", {0, 1, 0}, {}, "steps of 0"},
      {"Range", {0.0, 1.0, 1e-300}, {}, "too many steps"},
      {"OneHot", {1, -1, 1, 0}, {}, "must not be negative"},
      {"ConcatV2", {grid, counting({2, 2}), 0}, {}, "cannot be joined along axis 0"},
      {"Pack", {grid, 1}, {}, "input 1 has the shape []"},
      {"Unpack", {grid}, {{"num", 3}}, "does not have the size 3"},
      {"Split", {1, grid}, {{"num_split", 2}}, "2 equal parts"},
      {"SplitV", {grid, longs("[4, -1]"), 1}, {{"num_split", 2}}, "cannot be split"},
      {"SplitV", {grid, longs("[-1, -1]"), 1}, {{"num_split", 2}}, "cannot be split"},
      {"Slice", {grid, ints("[1, 0]"), ints("[2, 1]")}, {}, "does not lie within"},
      {"StridedSlice",
       {grid, ints("[2]"), ints("[3]"), ints("[1]")},
       {{"shrink_axis_mask", 1}},
       "index 2 is outside"},
      {"StridedSlice", {grid, ints("[0]"), ints("[1]"), ints("[0]")}, {}, "stride 0 is 0"},
      {"StridedSlice", {1, ints("[0]"), ints("[1]"), ints("[1]")}, {}, "more indices"},
      {"StridedSliceGrad",
       {ints("[4]"), ints("[0]"), ints("[2]"), ints("[1]"), grid},
       {},
       "the slice has the shape [2]"},
      {"Transpose", {grid, ints("[1, 1]")}, {}, "listed twice"},
      {"ReverseSequence", {grid, longs("[4, 0]")}, {{"seq_dim", 1}}, "length 4 is outside"},
      {"Tile", {grid, ints("[2]")}, {}, "do not list 2 axes"},
      {"BroadcastTo", {grid, ints("[1, 3]")}, {}, "cannot be broadcast"},
      {"Pad", {grid, ints("[[0, 0], [-1, 0]]")}, {}, "must not be negative"},
      {"MirrorPad", {counting({2}), ints("[[2, 0]]")}, {{"mode", "REFLECT"}}, "too short"},
      {"MirrorPad", {counting({2}), ints("[[1, 0]]")}, {{"mode", "WRAP"}}, "'WRAP'"},
      {"GatherV2", {grid, -1, 0}, {}, "index -1 is outside axis 0"},
      {"GatherV2", {grid, ints("[0]"), 1}, {{"batch_dims", 1}}, "differ"},
      {"GatherNd", {grid, ints("[0, 3]")}, {}, "the index [0, 3] is outside"},
      {"ScatterNd", {ints("[[0]]"), grid, ints("[2, 3]")}, {}, "pick the shape [1, 3]"},
      {"DynamicStitch", {ints("[-1]"), ints("[1]")}, {}, "negative"},
      {"InvertPermutation", {ints("[0, 0]")}, {}, "not a permutation"},
      {"CheckNumerics", {floats("[1, inf]")}, {{"message", "loss"}}, "loss: element 1"},
      {"ResizeBilinear", {image, ints("[0, 1]")}, {}, "positive height and width"},
      {"CropAndResize",
       {image, floats("[[0, 0, 1, 1]]"), ints("[1]"), ints("[1, 1]")},
       {},
       "on image 1"},
      {"RandomUniformInt", {ints("[1]"), 3, 3}, {}, "must be below"},
  };
}

}  // namespace

BOOST_AUTO_TEST_SUITE(moving)

BOOST_AUTO_TEST_CASE(elements_land_where_they_belong_whatever_is_known_beforehand) {
  for (const Move& move : all_moves()) {
    BOOST_TEST_CONTEXT(move.op) {
      const auto check = [&](const std::vector<Tensor>& found) {
        BOOST_TEST_REQUIRE(found.size() == move.outputs.size());
        for (std::size_t i = 0; i < found.size(); ++i) BOOST_TEST(same(found[i], move.outputs[i]));
      };
      check(run_outputs(move.op, move.inputs, move.attrs));
      for (const auto known : {whole_shape, only_rank, no_shape})
        check(run_knowing(move.op, move.inputs, move.attrs, known));
    }
  }
}

BOOST_AUTO_TEST_CASE(constant_arguments_settle_the_shape) {
  const std::vector<std::string> by_content = {"BroadcastGradientArgs", "Where", "ListDiff",
                                               "NonMaxSuppressionV2", "NonMaxSuppressionV3"};
  for (const Move& move : all_moves()) {
    const bool is_settled = std::count(by_content.begin(), by_content.end(), move.op) == 0;
    if (!is_settled || move.outputs[0].size() == 0) continue;
    Graph graph = new_graph();
    std::vector<Value> inputs;
    inputs.reserve(move.inputs.size());
    for (const Tensor& input : move.inputs) inputs.push_back(graph.constant(input));
    BOOST_TEST(graph.add({move.op, inputs, move.attrs}).output().shape().is_complete(), move.op);
  }
}

BOOST_AUTO_TEST_CASE(bad_arguments_are_named) {
  for (const BadMove& move : bad_moves()) {
    BOOST_TEST_INFO(move.op);
    BOOST_TEST(
        fails_with(move.words, [&] { run_knowing(move.op, move.inputs, move.attrs, no_shape); }));
    BOOST_CHECK_THROW(run_op(move.op, move.inputs, move.attrs), Error);
  }
}

BOOST_AUTO_TEST_CASE(a_transpose_wider_than_its_bands_moves_every_element) {
  const Tensor turned = run_op("Transpose", {counting({70, 3, 45}), ints("[2, 1, 0]")});
  std::vector<std::int32_t> expected(turned.size());
  for (int i = 0; i < turned.size(); ++i) expected[i] = i % 70 * 135 + i / 70 % 3 * 45 + i / 210;
  BOOST_TEST(same(turned, Tensor::of({45, 3, 70}, expected)));
}

BOOST_AUTO_TEST_CASE(a_contiguous_slice_is_not_copied) {
  const Tensor grid = counting({4, 8});
  const Tensor rows = run_op("Slice", {grid, ints("[1, 0]"), ints("[2, -1]")});
  BOOST_TEST(rows.data() == &grid.values<std::int32_t>()[8]);
}

BOOST_AUTO_TEST_CASE(sizes_are_followed_through_the_ops_that_compute_shapes) {
  Graph graph = new_graph();
  const Value sizes = shape_of(graph.placeholder<float>("x", {-1, 5, 7}));
  const auto vector = [&](int only) { return graph.constant(Tensor::of({only})); };
  const Value last = apply_op("StridedSlice", {sizes, vector(-1), vector(0), vector(1)},
                              {{"shrink_axis_mask", 1}});
  const Value spelled = concat({stack({last, graph.constant(2)}), sizes}, 0);
  BOOST_TEST(apply_op("Fill", {spelled, last}).shape() == PartialShape({7, 2, -1, 5, 7}));
}

BOOST_AUTO_TEST_CASE(sizes_that_change_in_a_loop_are_not_taken_for_those_it_starts_with) {
  for (const Form form : {Form::v1, Form::functional}) {
    Graph graph = new_graph();
    const Value start = graph.constant(ints("[1]"));
    const auto [trips, doubled, filled] = while_loop(
        std::tuple{graph.constant(0), start, start}, [](Value n, Value, Value) { return n < 2; },
        [](Value n, Value x, Value) {
          return std::tuple{n + 1, concat({x, x}, 0), apply_op("Fill", {shape_of(x), n})};
        },
        {.form = form});
    BOOST_TEST(same(fetch({filled})[0], ints("[1, 1]")));
  }
}

BOOST_AUTO_TEST_CASE(a_failed_assertion_shows_its_data) {
  Graph graph = new_graph();
  const Value holds = graph.placeholder<bool>("holds");
  const Value message = graph.constant(Tensor::of<std::string>({}, {"too large:"}));
  const Node& check = graph.add({"Assert", {holds, message, graph.constant(counting({9}))}});
  const Executor executor(graph);
  executor.run({{holds, true}}, {}, {check});
  BOOST_TEST(fails_with("too large: [0, 1, 2]...", [&] {
    executor.run({{holds, false}}, {}, {check});
  }));
}

BOOST_AUTO_TEST_CASE(a_constant_subscript_can_be_fed_over) {
  Graph graph = new_graph();
  const Value begin = graph.constant(ints("[0]"));
  const Value part =
      apply_op("StridedSlice", {graph.constant(ints("[5, 6, 7]")), begin,
                                graph.constant(ints("[2]")), graph.constant(ints("[1]"))});
  const Executor executor(graph);
  BOOST_TEST(same(executor.run({}, {part})[0], ints("[5, 6]")));
  BOOST_TEST(same(executor.run({{begin, ints("[1]")}}, {part})[0], ints("[6]")));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace sluice::testing
