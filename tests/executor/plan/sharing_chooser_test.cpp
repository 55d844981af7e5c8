#include "executor/plan/sharing_chooser.h"

#include <boost/test/unit_test.hpp>

namespace sluice::testing {
namespace {

/// Makes a thousand runs of these times, in nanoseconds, and tells how many were shared. The work
/// of each is `growth` more than that of the last.
int shared_runs(SharingChooser& chooser, int if_shared, int if_alone, int growth = 0) {
  int count = 0;
  for (int run = 0; run < 1'000; ++run) {
    count += chooser.shares() ? 1 : 0;
    chooser.note_run(1 + growth * run, Cost::Time(chooser.shares() ? if_shared : if_alone));
  }
  return count;
}

}  // namespace

BOOST_AUTO_TEST_SUITE(sharing_chooser)

BOOST_AUTO_TEST_CASE(short_jobs_are_shared_only_while_that_makes_runs_quicker) {
  SharingChooser chooser;
  BOOST_TEST(shared_runs(chooser, 35, 45) > 980);
  BOOST_TEST(shared_runs(chooser, 55, 45) < 300);
  BOOST_TEST(shared_runs(chooser, 55, 45) < 20);
  BOOST_TEST(shared_runs(chooser, 35, 45) > 700);
}

BOOST_AUTO_TEST_CASE(runs_that_differ_in_their_work_are_no_reason_to_stop_sharing) {
  SharingChooser chooser;
  BOOST_TEST(shared_runs(chooser, 55, 45, 1) > 980);
}

BOOST_AUTO_TEST_CASE(runs_without_short_jobs_are_never_timed) {
  SharingChooser chooser;
  for (int run = 0; run < 1'000; ++run) {
    BOOST_TEST_REQUIRE(!chooser.is_on_trial());
    chooser.note_run(0, {});
  }
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace sluice::testing
