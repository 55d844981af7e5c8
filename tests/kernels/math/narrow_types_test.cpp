/// Floats of 16 bits, and the rules that simulate quantisation.

#include "kernels/run_op.h"

namespace sluice::testing {

BOOST_AUTO_TEST_SUITE(narrow_types)

BOOST_AUTO_TEST_CASE(a_cast_to_16_bits_rounds_to_even_and_overflows_to_infinity) {
  const auto through = [](DType dtype, const char* numbers) {
    return run_op("Cast", {floats(numbers)}, {{"DstT", dtype}}).converted(DType::float32);
  };
  BOOST_TEST(same(through(DType::float16, "[2049, 2051, 65519, 65520, 1e-8, -inf]"),
                  floats("[2048, 2052, 65504, inf, 0, -inf]")));
  BOOST_TEST(same(through(DType::bfloat16, "[257, 259, 3.4e38]"), floats("[256, 260, inf]")));
}

BOOST_AUTO_TEST_CASE(the_maximum_of_an_empty_segment_is_finite) {
  const auto halves = [](const char* numbers) { return parse_tensor(numbers, DType::float16); };
  BOOST_TEST(same(run_op("UnsortedSegmentMax", {halves("[1, inf]"), ints("[0, 2]"), 3}),
                  halves("[1, -65504, inf]")));
}

BOOST_AUTO_TEST_CASE(a_loop_rounds_its_halves_at_every_step) {
  Graph graph = new_graph();
  const Value start = graph.constant(parse_tensor("2040", DType::float16));
  const auto step = [](Value i, Value x) { return std::tuple{i + 1, x + 1}; };
  const auto [count, total] = while_loop(
      std::tuple{graph.constant(0), start}, [](Value i, Value) { return i < 5000; }, step);
  BOOST_TEST(same(fetch({total})[0], parse_tensor("2048", DType::float16)));
}

BOOST_AUTO_TEST_CASE(a_gradient_passes_straight_through_quantisation_within_the_range) {
  Graph graph = new_graph();
  const Value x = graph.constant(floats("[-3, 0.3, 5]"));
  const Value low = graph.constant(-1.0F);
  const Value high = graph.constant(1.0F);
  const auto slope = [&](Value y, Value source) { return fetch({gradient(y, source)})[0]; };
  const Value faked = apply_op("FakeQuantWithMinMaxVars", {x, low, high});
  BOOST_TEST(same(slope(faked, x), floats("[0, 1, 0]")));
  BOOST_TEST(same(slope(faked, high), 1.0F));
  BOOST_TEST(same(slope(apply_op("FakeQuantWithMinMaxArgs", {x}, {{"min", -1.0}, {"max", 6.0}}), x),
                  floats("[0, 1, 1]")));
  BOOST_TEST(
      same(slope(apply_op("QuantizeAndDequantizeV2", {x, low, high}, {{"range_given", true}}), x),
           floats("[1, 1, 1]")));
  BOOST_TEST(
      same(slope(apply_op("QuantizeAndDequantizeV4", {x, low, high}, {{"range_given", true}}), x),
           floats("[0, 1, 0]")));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace sluice::testing
