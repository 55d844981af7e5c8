#pragma once

/// Random programs with variables, containers, casts and fed constants.

#include <array>

#include "checks.h"
#include "random_derivatives.h"

namespace sluice::testing {

/// Half are in the v1 form, which alone has TensorArrays and reference variables.
inline RandomProgram wide_program(int seed, int depth = 2) {
  constexpr std::array forms = {Forms::v1, Forms::functional, Forms::v1, Forms::mixed};
  return random_program(seed, {forms[seed % 4], seed % 3 != 0, depth, true});
}

/// An Error fails just its own seed.
inline void for_wide_seeds(int first, int count, const std::function<void(int)>& check) {
  for (int seed = first; seed < first + count; ++seed) {
    BOOST_TEST_CONTEXT("seed " << seed) try { check(seed); } catch (const Error& failure) {
      BOOST_ERROR(failure.what());
    }
  }
}

/// A program's gradients pass through float32, and so have only its precision.
inline Verdict all_close(const std::vector<Tensor>& found, const std::vector<Tensor>& expected) {
  for (std::size_t i = 0; i < expected.size(); ++i) {
    Verdict verdict = close(found.at(i), expected[i], 1e-5);
    verdict.message() << ", in result " << i;
    if (!verdict) return verdict;
  }
  return true;
}

}  // namespace sluice::testing
