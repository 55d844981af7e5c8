/// Corners of the ops on text that the recorded configurations miss.

#include "kernels/run_op.h"

namespace sluice::testing {
namespace {

Tensor texts(std::string_view literal) { return parse_tensor(literal, DType::string); }

}  // namespace

BOOST_AUTO_TEST_SUITE(text)

BOOST_AUTO_TEST_CASE(past_the_limit_of_a_split_the_rest_is_one_token) {
  const auto split = [](const char* separator, int limit) {
    return run_outputs("StringSplitV2", {texts(R"([" a  b,c ", "d"])"), texts(separator)},
                       {{"maxsplit", limit}})[1];
  };
  BOOST_TEST(same(split("''", -1), texts(R"(["a", "b,c", "d"])")));
  BOOST_TEST(same(split("''", 1), texts(R"(["a", "b,c ", "d", ""])")));
  BOOST_TEST(same(split("','", 0), texts(R"([" a  b,c ", "d"])")));
}

BOOST_AUTO_TEST_CASE(a_width_is_in_bytes_and_a_formatted_string_is_quoted) {
  BOOST_TEST(same(run_op("AsString", {texts("'é'")}, {{"width", 3}}), texts("' é'")));
  BOOST_TEST(same(run_op("StringFormat", {texts("'a'")}), texts(R"('"a"')")));
}

BOOST_AUTO_TEST_CASE(base64_is_in_the_alphabet_for_urls) {
  BOOST_TEST(same(run_op("DecodeBase64", {texts(R"(["-_8", "YQ==", ""])")}),
                  texts(R"(["\xfb\xff", "a", ""])")));
  BOOST_TEST(fails_with("write - for +", [] { run_op("DecodeBase64", {texts("'+/8'")}); }));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace sluice::testing
