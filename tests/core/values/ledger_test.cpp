#include <array>
#include <thread>

#include <boost/test/unit_test.hpp>

#include <sluice/error.h>

#include "core/values/memory.h"
#include "core/values/storage.h"

namespace sluice::testing {
namespace {

/// Leaves some bytes and blocks in the calling thread's purse.
void churn(MemoryBudget* budget) {
  for (int round = 0; round < 3; ++round) {
    const Tensor first = allocate_tensor(DType::float32, {1'000}, budget);
    const Tensor second = allocate_tensor(DType::float32, {3'000}, budget);
  }
}

}  // namespace

BOOST_AUTO_TEST_SUITE(ledger)

BOOST_AUTO_TEST_CASE(the_limit_is_exact_whatever_other_threads_have_freed) {
  constexpr std::size_t limit = 100'000;
  const MemoryBudget::Owner budget = MemoryBudget::create(limit, true);
  {
    std::array<std::jthread, 4> threads;
    for (std::jthread& thread : threads) thread = std::jthread(churn, budget.get());
  }
  Charge all(budget.get(), limit);
  BOOST_CHECK_THROW(all.grow(1), Error);
}

BOOST_AUTO_TEST_CASE(the_peak_of_one_thread_is_exact) {
  const MemoryBudget::Owner budget = MemoryBudget::create(1'000'000, true);
  churn(budget.get());
  const Charge more(budget.get(), 50'000);
  BOOST_TEST(budget->peak() == 50'000);
}

BOOST_AUTO_TEST_CASE(a_tensor_may_outlive_its_budget_and_be_freed_on_any_thread) {
  MemoryBudget::Owner budget = MemoryBudget::create(1'000'000, true);
  churn(budget.get());
  std::array kept = {allocate_tensor(DType::int32, {100}, budget.get()),
                     allocate_tensor(DType::int32, {100}, budget.get())};
  kept[1].mutable_values<int>()[99] = 7;
  budget.reset();
  std::jthread([&] { kept[0] = Tensor(); }).join();
  BOOST_TEST(kept[1].values<int>()[99] == 7);  // The sanitizers see the rest.
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace sluice::testing
