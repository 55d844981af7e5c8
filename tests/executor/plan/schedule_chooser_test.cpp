#include "executor/plan/schedule_chooser.h"

#include <boost/test/unit_test.hpp>

namespace sluice::testing {
namespace {

using namespace std::chrono_literals;

/// A frame as the chooser meets it: its pace on each schedule, and what the model says of it.
struct Phase {
  Cost::Time interpreted, in_dataflow;
  bool is_promising;
};

/// Makes that many measurements, and tells how many were of dataflow.
int dataflow_steps(ScheduleChooser& chooser, const Phase& phase, int steps) {
  using Next = ScheduleChooser::Next;
  int count = 0;
  for (; steps > 0; --steps) {
    if (chooser.next() == Next::sample) {
      chooser.note_sample(phase.interpreted, phase.is_promising);
    } else if (chooser.next() == Next::burst) {
      chooser.note_burst(phase.interpreted);
    } else {
      chooser.note_dataflow(phase.in_dataflow, phase.is_promising, 4);
      ++count;
    }
  }
  return count;
}

constexpr Phase cheap{100ns, 400ns, false};
constexpr Phase parallel{100us, 30us, true};
constexpr Phase deceptive{100us, 250us, true};

}  // namespace

BOOST_AUTO_TEST_SUITE(schedule_chooser)

BOOST_AUTO_TEST_CASE(it_follows_a_change_of_cost_either_way_within_a_few_measurements) {
  ScheduleChooser chooser;
  for (int round = 0; round < 3; ++round) {
    BOOST_TEST(dataflow_steps(chooser, cheap, 100) <= 2);
    BOOST_TEST(dataflow_steps(chooser, parallel, 100) >= 97);
  }
}

BOOST_AUTO_TEST_CASE(dataflow_that_proves_slower_is_left_but_tried_again_now_and_then) {
  ScheduleChooser chooser;
  const int steps = dataflow_steps(chooser, deceptive, 10'000);
  BOOST_TEST(steps > 2);
  BOOST_TEST(steps < 50);
}

BOOST_AUTO_TEST_CASE(a_lost_trial_is_forgotten_once_the_work_has_changed) {
  ScheduleChooser chooser;
  BOOST_TEST(dataflow_steps(chooser, deceptive, 10) == 2);
  dataflow_steps(chooser, cheap, 1);
  BOOST_TEST(dataflow_steps(chooser, parallel, 10) == 7);
}

BOOST_AUTO_TEST_CASE(one_interrupted_measurement_changes_nothing) {
  ScheduleChooser chooser;
  dataflow_steps(chooser, parallel, 1);
  BOOST_TEST(dataflow_steps(chooser, cheap, 10) == 0);
  dataflow_steps(chooser, parallel, 10);
  dataflow_steps(chooser, deceptive, 1);
  BOOST_TEST(dataflow_steps(chooser, parallel, 10) == 10);
}

BOOST_AUTO_TEST_CASE(work_that_grows_in_dataflow_is_compared_afresh_and_stays_there) {
  ScheduleChooser chooser;
  dataflow_steps(chooser, parallel, 10);
  BOOST_TEST(dataflow_steps(chooser, {10ms, 3ms, true}, 100) >= 96);
}

BOOST_AUTO_TEST_CASE(work_that_shrinks_in_dataflow_is_compared_afresh_and_may_leave) {
  ScheduleChooser chooser;
  dataflow_steps(chooser, {10ms, 3ms, true}, 10);
  BOOST_TEST(dataflow_steps(chooser, deceptive, 100) <= 4);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace sluice::testing
