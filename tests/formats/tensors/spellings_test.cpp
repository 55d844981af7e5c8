/// Less usual ways to write values and attrs.

#include <limits>

#include <sluice/complex.h>
#include <sluice/formats.h>
#include <sluice/registry.h>

#include "checks.h"
#include "graph_text.h"

namespace sluice::testing {
namespace {

Tensor constant_in(const std::string& file) {
  return decode_graph(file, standard_ops()).node("c").attr<Tensor>("value");
}

std::string warnings_of_listing(const std::string& lines) {
  return warnings_from(
      [&] { decode_graph("x: float32 = Placeholder()\n" + lines, standard_ops()); });
}

}  // namespace

BOOST_AUTO_TEST_SUITE(spellings)

BOOST_AUTO_TEST_CASE(packed_strings_are_their_lengths_and_then_their_text) {
  const auto unpacked = [](const std::string& content) {
    return constant_in(text::constant("c", "STRING", "tensor_content: '" + content + "'", {3}));
  };
  BOOST_TEST(same(unpacked(R"(\003\000\002oakby)"), Tensor::of<std::string>({"oak", "", "by"})));
  for (const char* content : {R"(\003\000\002oakb)", R"(\003\000\002oakbye)", R"(\003)"}) {
    BOOST_TEST(fails_with("damaged content", [&] { unpacked(content); }));
  }
}

BOOST_AUTO_TEST_CASE(a_complex_literal_may_lack_either_part_or_be_in_parentheses) {
  const std::string literal = "[1+2j, 2j, (1-2j), 3, -1e+2-5e-1j]";
  const Tensor expected =
      Tensor::of<std::complex<float>>({{1, 2}, {0, 2}, {1, -2}, {3, 0}, {-100, -0.5}});
  BOOST_TEST(same(parse_tensor(literal, DType::complex64), expected));
  BOOST_TEST(same(constant_in("c = Const() {value = " + literal + "}"), expected));
  for (const char* bad : {"j", "1+j", "1+2", "1j+2j", "(1+2j"}) {
    BOOST_CHECK_THROW(parse_tensor(bad, DType::complex64), Error);
  }
  BOOST_CHECK_THROW(parse_tensor("1+2j", DType::float32), Error);
}

BOOST_AUTO_TEST_CASE(complex_numbers_are_read_as_they_are_printed) {
  using Limits = std::numeric_limits<float>;
  const Tensor numbers = Tensor::of<std::complex<float>>(
      {{-0.0f, -0.0f}, {1e-30f, 1e30f}, {Limits::infinity(), Limits::quiet_NaN()}});
  BOOST_TEST(same(parse_tensor(to_string(numbers), DType::complex64), numbers));
  Graph graph(standard_ops());
  graph.constant(numbers, "c");
  BOOST_TEST(same(constant_in(list_nodes(graph, unabridged)), numbers));
}

BOOST_AUTO_TEST_CASE(a_misspelt_attr_gets_a_warning_with_its_line_and_the_nearest_name) {
  for (const std::string slip : {"transpos_b", "Transpose_B", "transposeB", "trnaspose_b"}) {
    BOOST_TEST(warnings_of_listing("y = MatMul(x, x) {" + slip + " = true}") ==
               "sluice: warning: line 2: MatMul has no attr '" + slip +
                   "', so that is ignored; did you mean 'transpose_b'?\n");
  }
  const std::string said = warnings_of_listing("y = Enter(x) {frame_name = 'f', parallel = 1}");
  BOOST_TEST(said.find("'parallel_iterations'?") != std::string::npos);
}

BOOST_AUTO_TEST_CASE(attrs_that_only_tensorflow_knows_get_no_warning) {
  BOOST_TEST(warnings_of_listing("y = MatMul(x, x) {grad_a = false, _transpose_a = true}\n"
                                 "z = BatchMatMulV2(x, x) {grad_x = false, grad_y = false}") == "");
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace sluice::testing
