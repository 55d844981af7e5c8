#include "checks.h"

namespace sluice::testing {
BOOST_AUTO_TEST_SUITE(errors)

BOOST_AUTO_TEST_CASE(an_error_that_gains_context_keeps_its_fields_and_its_cause) {
  const Tag tag = {{"loop", 3}};
  const Error first = Error("it took too long", Error::Kind::timed_out)
                          .with_fix("wait")
                          .at_node("a", "Add")
                          .inside(tag);
  const Error last = first.with_problem("line 7: " + first.problem()).with_problem("it failed");

  BOOST_TEST((last.kind() == Error::Kind::timed_out));
  BOOST_TEST(last.what() ==
             "node 'a' (Add), frame 'loop' iteration 3:\n  it failed.\n  fix: wait.");
  BOOST_TEST(last.cause()->problem() == "line 7: it took too long");
  BOOST_TEST(last.cause()->cause()->what() == first.what());
  BOOST_TEST(first.cause() == nullptr);
}

BOOST_AUTO_TEST_SUITE_END()
}  // namespace sluice::testing
