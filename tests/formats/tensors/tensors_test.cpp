#include <cmath>
#include <limits>

#include <sluice/formats.h>

#include "checks.h"

namespace sluice::testing {
namespace {

std::string npy_file(const std::string& descr, const std::string& shape,
                     const std::vector<int>& bytes, bool is_fortran = false, char version = 1) {
  const std::string dict = "{'descr': '" + descr +
                           "', 'fortran_order': " + (is_fortran ? "True" : "False") +
                           ", 'shape': " + shape + ", }  \n";
  std::string file = "\x93NUMPY" + std::string{version, 0, static_cast<char>(dict.size()), 0};
  if (version > 1) file.append(2, '\0');
  return file + dict + std::string(bytes.begin(), bytes.end());
}

}  // namespace

BOOST_AUTO_TEST_SUITE(npy)

BOOST_AUTO_TEST_CASE(a_file_is_written_as_numpy_writes_it) {
  std::string header = "{'descr': '<i2', 'fortran_order': False, 'shape': (2,), }";
  header.resize(117, ' ');
  BOOST_TEST(encode_npy(Tensor::of<std::int16_t>({0x0102, -1})) ==
             std::string("\x93NUMPY\1\0\x76\0", 10) + header + "\n\2\1\xff\xff");
}

BOOST_AUTO_TEST_CASE(every_type_and_rank_comes_back) {
  std::vector<Tensor> tensors = {Tensor(2.5), Tensor::zeros(DType::float32, {0, 3}),
                                 Tensor::of<std::string>({"", "ab", std::string("a\0b", 3)})};
  for (const DType dtype :
       {DType::boolean, DType::int8, DType::int16, DType::int32, DType::int64, DType::uint8,
        DType::uint16, DType::uint32, DType::uint64, DType::float32, DType::float64}) {
    tensors.push_back(Tensor::of<int>({2, 1, 3}, {1, 0, 1, 1, 0, 0}).converted(dtype));
  }
  for (const Tensor& tensor : tensors) BOOST_TEST(same(decode_npy(encode_npy(tensor)), tensor));
}

BOOST_AUTO_TEST_CASE(any_order_byte_order_and_version_is_read) {
  const std::vector<std::pair<std::string, std::string>> files = {
      {"[[[0, 1], [2, 3], [4, 5]], [[6, 7], [8, 9], [10, 11]]]",
       npy_file("|u1", "(2, 3, 2)", {0, 6, 2, 8, 4, 10, 1, 7, 3, 9, 5, 11}, true)},
      {"[[1, 3], [2, 260]]", npy_file(">i2", "(2L, 2L)", {0, 1, 0, 2, 0, 3, 1, 4}, true, 2)},
      {"1.5", npy_file(">f4", "()", {0x3f, 0xc0, 0, 0}, true, 3)},
      {"[1, -2.5, 5.9604645e-08, inf]", npy_file("<f2", "(4,)", {0, 60, 0, 193, 1, 0, 0, 124})},
      {"[false, true]", npy_file("|b1", "(2,)", {0, 9})},
      {"[\"é\"]", npy_file("<U2", "(1,)", {0xe9, 0, 0, 0, 0, 0, 0, 0})}};
  for (const auto& [values, bytes] : files) BOOST_TEST(to_string(decode_npy(bytes)) == values);
}

BOOST_AUTO_TEST_CASE(a_damaged_or_foreign_file_is_refused) {
  const std::string whole = npy_file("<i2", "(2,)", {1, 0, 2, 0});
  for (std::size_t size = 0; size < whole.size(); ++size) {
    BOOST_CHECK_THROW(decode_npy(whole.substr(0, size)), Error);
  }
  const std::vector<std::pair<std::string, std::string>> files = {
      {"but 6 follow", whole + "xx"},
      {"but 0 follow", npy_file("<f8", "(1000000, 1000000)", {})},
      {"more elements than", npy_file("<f8", "(4294967296, 4294967296)", {})},
      {"not a number", npy_file("<f8", "(-1,)", {})},
      {"cannot be read", npy_file("<f8", "(0,), 'shape': (0,)", {})},
      {"Python objects", npy_file("|O", "(0,)", {})},
      {"'<c32'", npy_file("<c32", "(0,)", {})},
      {"version 4", npy_file("<f8", "(0,)", {}, false, 4)},
      {".npz", "PK\3\4"},
      {"it is text", "1,2,3\n"}};
  for (const auto& file : files)
    BOOST_TEST(fails_with(file.first, [&] { decode_npy(file.second); }));
}

BOOST_AUTO_TEST_SUITE_END()

BOOST_AUTO_TEST_SUITE(literals)

BOOST_AUTO_TEST_CASE(a_literal_is_read_as_the_type_asked_for) {
  const std::vector<std::pair<std::string, Tensor>> literals = {
      {" [ [0.1, -2] , [+3e0,4, ] ] ", Tensor::of<float>({2, 2}, {0.1F, -2, 3, 4})},
      {"[inf, -inf, -0, .5]", Tensor::of<double>({INFINITY, -INFINITY, -0.0, 0.5})},
      {"9007199254740993", Tensor(std::int64_t{9007199254740993})},
      {"18446744073709551615", Tensor(std::numeric_limits<std::uint64_t>::max())},
      {"[3.0, 1e3]", Tensor::of({3, 1000})},
      {"[true, False, 1]", Tensor::of({true, false, true})},
      {"[[], []]", Tensor::zeros(DType::int32, {2, 0})},
      {R"(["a, b]", 'c\x00\n\''])", Tensor::of<std::string>({"a, b]", std::string("c\0\n'", 4)})}};
  for (const auto& [text, tensor] : literals) {
    BOOST_TEST(same(parse_tensor(text, tensor.dtype()), tensor));
  }
  BOOST_TEST(std::isnan(parse_tensor("nan", DType::float32).item<float>()));
}

BOOST_AUTO_TEST_CASE(without_a_type_the_first_that_suits_is_taken) {
  BOOST_TEST(describe(parse_tensor("True")) == "bool[]");
  BOOST_TEST(describe(parse_tensor("[1, 2]")) == "int32[2]");
  BOOST_TEST(describe(parse_tensor("[3000000000, 2]")) == "int64[2]");
  BOOST_TEST(describe(parse_tensor("[[1, 2.5]]")) == "float32[1, 2]");
  BOOST_TEST(describe(parse_tensor("'a'")) == "string[]");
}

BOOST_AUTO_TEST_CASE(a_literal_that_is_malformed_or_does_not_fit_is_refused) {
  const std::vector<std::pair<std::string, std::string>> literals = {
      {"2.5", "cannot be held"},    {"2147483648", "cannot be held"},
      {"nan", "cannot be held"},    {"", "expected a value"},
      {"1,5", "expected the end"},  {"[1 2]", "expected ',' or ']'"},
      {"[1, 2", "found the end"},   {"[[1], [2, 3]]", "same length"},
      {"[[1], 2]", "expected '['"}, {"[1, [2]]", "expected a value"},
      {"0x10", "not a number"},     {std::string(100'000, '['), "254"}};
  for (const auto& literal : literals) {
    BOOST_TEST(fails_with(literal.second, [&] { parse_tensor(literal.first, DType::int32); }));
  }
  BOOST_TEST(fails_with("exactly", [] { parse_tensor("9007199254740993.0", DType::int64); }));
  BOOST_TEST(fails_with("quotes", [] { parse_tensor("\"open", DType::string); }));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace sluice::testing
