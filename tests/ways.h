#pragma once

/// The ways to build and to run a graph, none of which may change what it computes.

#include <array>
#include <functional>

#include <sluice/control_flow.h>
#include <sluice/executor.h>

#include "checks.h"

namespace sluice::testing {

inline ExecutorOptions in_machine_code(std::vector<Optimization> without = {}) {
  without.push_back(Optimization::tiering);
  return {.threads = 2, .schedule = Schedule::sequential, .without = std::move(without)};
}

inline ExecutorOptions in_the_interpreter() {
  return in_machine_code({Optimization::machine_code});
}

/// Calls `check` for each schedule with 1, 2 and 8 threads, and with strict calls, and with every
/// frame compiled at once for each back end.
inline void in_every_way(const std::function<void(const ExecutorOptions&)>& check) {
  const std::array<std::pair<const char*, ExecutorOptions>, 11> ways = {{
      {"sequential, 1 thread", {1, Schedule::sequential}},
      {"sequential, 8 threads", {8, Schedule::sequential}},
      {"dataflow, 1 thread", {1, Schedule::dataflow}},
      {"dataflow, 2 threads", {2, Schedule::dataflow}},
      {"dataflow, 8 threads", {8, Schedule::dataflow}},
      {"automatic, 2 threads", {2, Schedule::automatic}},
      {"automatic, 8 threads", {8, Schedule::automatic}},
      {"strict calls, 1 thread", {1, Schedule::automatic, Calls::strict}},
      {"strict calls, dataflow, 8 threads", {8, Schedule::dataflow, Calls::strict}},
      {"machine code", in_machine_code()},
      {"interpreted", in_the_interpreter()},
  }};
  for (const auto& way : ways) {
    BOOST_TEST_CONTEXT(way.first) { check(way.second); }
  }
}

inline void in_both_forms(const std::function<void(Form)>& check) {
  BOOST_TEST_CONTEXT("v1") { check(Form::v1); }
  BOOST_TEST_CONTEXT("functional") { check(Form::functional); }
}

inline void in_every_form_and_way(const std::function<void(Form, const ExecutorOptions&)>& check) {
  in_both_forms(
      [&](Form form) { in_every_way([&](const ExecutorOptions& way) { check(form, way); }); });
}

}  // namespace sluice::testing
