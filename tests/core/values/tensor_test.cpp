#include <limits>
#include <numeric>

#include "checks.h"

namespace sluice::testing {

BOOST_AUTO_TEST_SUITE(tensors)

BOOST_AUTO_TEST_CASE(writing_to_a_copy_leaves_the_original_alone) {
  const Tensor original = Tensor::of<double>({1, 2, 3, 4});
  Tensor copy = original;
  BOOST_TEST(copy.data() == original.data());
  copy.mutable_values<double>()[0] = 9;
  BOOST_TEST(to_string(original) == "[1, 2, 3, 4]");
  BOOST_TEST(to_string(copy) == "[9, 2, 3, 4]");
}

BOOST_AUTO_TEST_CASE(borrowed_memory_is_read_in_place_and_never_written) {
  const std::vector<float> memory(8, 1.0F);
  Tensor tensor = Tensor::borrow<float>({2, 4}, memory);
  BOOST_TEST(tensor.data() == memory.data());
  BOOST_TEST(tensor.owned().data() != memory.data());
  tensor.mutable_values<float>()[0] = 2;
  BOOST_TEST(memory[0] == 1.0F);
}

BOOST_AUTO_TEST_CASE(elements_without_a_cpp_type_can_be_borrowed_but_strings_cannot) {
  const std::vector<std::uint16_t> ones(12, 0x3c00);
  const Tensor halves = Tensor::borrow(DType::float16, {12}, ones.data(), ones.size());
  BOOST_TEST(halves.data() == ones.data());
  BOOST_TEST(halves.converted(DType::float32).values<float>()[11] == 1.0F);
  BOOST_TEST(fails_with("cannot be borrowed",
                        [&] { return Tensor::borrow(DType::string, {}, ones.data(), 1); }));
}

BOOST_AUTO_TEST_CASE(a_view_shares_its_elements_and_stays_in_bounds) {
  std::vector<int> numbers(12);
  std::iota(numbers.begin(), numbers.end(), 0);
  const Tensor whole = Tensor::of({2, 6}, numbers);
  BOOST_TEST(whole.view(6, {6}).data() == &whole.values<int>()[6]);
  BOOST_TEST(same(whole.view(11, {}), 11));
  BOOST_TEST(fails_with("outside", [&] { return whole.view(7, {6}); }));
}

BOOST_AUTO_TEST_CASE(conversion_rounds_floats_but_never_changes_an_integer) {
  BOOST_TEST(same(Tensor(0.1).converted(DType::float32), 0.1F));
  BOOST_TEST(same(Tensor(-3.0).converted(DType::int32), -3));
  BOOST_TEST(fails_with("2.5", [] { return Tensor(2.5).converted(DType::int32); }));
  BOOST_TEST(fails_with("2147483648", [] { return Tensor(2147483648.0).converted(DType::int32); }));
  BOOST_TEST(fails_with("-1", [] { return Tensor(-1).converted(DType::uint64); }));
  BOOST_TEST(fails_with("nan", [] {
    return Tensor(std::numeric_limits<double>::quiet_NaN()).converted(DType::int64);
  }));
}

BOOST_AUTO_TEST_CASE(reading_the_wrong_type_or_count_is_an_error) {
  BOOST_TEST(fails_with("float32", [] { return Tensor(1.0).item<float>(); }));
  BOOST_TEST(fails_with("2 elements", [] { return Tensor::of({1, 2}).item<int>(); }));
  BOOST_TEST(fails_with("not 3", [] { return Tensor::of<int>({2, 2}, {1, 2, 3}); }));
}

BOOST_AUTO_TEST_CASE(shapes_have_at_most_254_axes_and_countable_elements) {
  std::vector<std::int64_t> ones(254, 1);
  BOOST_TEST(Tensor::zeros(DType::int32, Shape(ones)).rank() == 254);
  ones.push_back(1);
  BOOST_TEST(fails_with("254", [&] { return Shape(ones); }));
  BOOST_TEST(fails_with("memory", [] { return Tensor::zeros(DType::int8, {1L << 40, 1L << 40}); }));
  BOOST_TEST(fails_with("negative", [] { return Tensor::zeros(DType::int8, {-1}); }));
}

BOOST_AUTO_TEST_CASE(partial_shapes_combine_what_is_known) {
  BOOST_TEST(to_string(refine({2, -1}, {-1, 3})) == "[2, 3]");
  BOOST_TEST(to_string(generalize({2, 3}, {2, 4})) == "[2, ?]");
  BOOST_TEST(to_string(generalize({2}, {2, 4})) == "[...]");
  BOOST_TEST(fails_with("do not agree", [] { return refine({2}, {3}); }));
}

BOOST_AUTO_TEST_CASE(long_tensors_print_their_ends_and_strings_are_escaped) {
  std::vector<int> numbers(100);
  std::iota(numbers.begin(), numbers.end(), 0);
  BOOST_TEST(to_string(Tensor::of(numbers), 10) == "[0, 1, 2, ..., 97, 98, 99]");
  BOOST_TEST(to_string(Tensor::of<std::string>({"a\"\n"})) == R"(["a\"\x0a"])");
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace sluice::testing
