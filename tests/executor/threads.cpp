#include <boost/test/unit_test.hpp>
#include <oneapi/tbb/global_control.h>

namespace sluice::testing {

/// TBB gives a thread to each core unless it is told otherwise, and the tests need 8 anywhere.
struct EightThreads {
  tbb::global_control limit{tbb::global_control::max_allowed_parallelism, 8};
};

BOOST_TEST_GLOBAL_FIXTURE(EightThreads);

}  // namespace sluice::testing
