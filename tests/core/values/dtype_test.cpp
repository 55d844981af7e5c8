#include <complex>

#include <sluice/complex.h>

#include "checks.h"

namespace sluice::testing {

BOOST_AUTO_TEST_SUITE(dtypes)

BOOST_AUTO_TEST_CASE(types_have_the_numbers_that_tensorflow_gives_them) {
  std::string names;
  for (int number = 0; number <= 24; ++number) names += to_string(static_cast<DType>(number)) + ' ';
  BOOST_TEST(names ==
             "unknown float32 float64 int32 uint8 int16 int8 string complex64 int64 bool qint8 "
             "quint8 qint32 bfloat16 qint16 quint16 uint16 complex128 float16 resource variant "
             "uint32 uint64 type 24 ");
}

BOOST_AUTO_TEST_CASE(a_type_that_no_tensor_has_is_neither_plain_nor_floating) {
  for (const int number : {0, 24, 255}) {
    const auto dtype = static_cast<DType>(number);
    BOOST_TEST(!(is_plain(dtype) || is_floating(dtype) || is_integer(dtype)), dtype);
  }
}

BOOST_AUTO_TEST_CASE(only_the_types_of_elements_have_a_dtype) {
  BOOST_TEST(dtype_of<std::uint16_t> == DType::uint16);
  BOOST_TEST(size_of(dtype_of<std::complex<float>>) == 8U);
  BOOST_TEST(size_of(dtype_of<std::string>) == 0U);
  BOOST_TEST(dtype_of<std::complex<double>> == DType::complex128);
  BOOST_TEST(dtype_of<char> == DType::unknown);
  BOOST_TEST(dtype_of<void> == DType::unknown);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace sluice::testing
