#pragma once

/// Checks that many tests share, for use inside BOOST_TEST.

#include <cmath>
#include <functional>
#include <iostream>
#include <sstream>
#include <string>
#include <string_view>

#include <boost/test/unit_test.hpp>

#include <sluice/error.h>
#include <sluice/tensor.h>

namespace sluice::testing {

using Verdict = boost::test_tools::predicate_result;

/// The Error that `action` throws. The test stops if it throws none.
inline Error error_from(const std::function<void()>& action) {
  try {
    action();
  } catch (const Error& failure) {
    return failure;
  }
  BOOST_FAIL("no Error was thrown");
  return Error("unreachable");
}

/// Holds if `action` throws an Error whose message contains `words`.
inline Verdict fails_with(std::string_view words, const std::function<void()>& action) {
  const std::string message = error_from(action).what();
  Verdict verdict(message.find(words) != std::string::npos);
  verdict.message() << "expected \"" << words << "\" in: " << message;
  return verdict;
}

/// What the library writes to standard error while `action` runs.
inline std::string warnings_from(const std::function<void()>& action) {
  struct Capture {
    std::ostringstream text;
    std::streambuf* former = std::cerr.rdbuf(text.rdbuf());
    ~Capture() { std::cerr.rdbuf(former); }
  } capture;
  action();
  return capture.text.str();
}

/// Holds if two tensors have the same type, shape and bits.
inline Verdict same(const Tensor& found, const Tensor& expected) {
  Verdict verdict(identical(found, expected));
  verdict.message() << describe(found) << ' ' << found << " is not " << describe(expected) << ' '
                    << expected;
  return verdict;
}

/// Holds if two tensors have the same type and shape, and each element is within
/// `tolerance * (1 + |expected|)`.
inline Verdict close(const Tensor& found, const Tensor& expected, double tolerance = 1e-6) {
  Verdict verdict = same(found, expected);
  if (verdict || found.dtype() != expected.dtype() || found.shape() != expected.shape()) {
    return verdict;
  }
  const Tensor a = found.converted(DType::float64);
  const Tensor b = expected.converted(DType::float64);
  for (std::int64_t i = 0; i < a.size(); ++i) {
    const double x = a.values<double>()[i];
    const double y = b.values<double>()[i];
    const bool is_near = std::isfinite(y) && std::abs(x - y) <= tolerance * (1 + std::abs(y));
    if (!is_near && x != y && !(std::isnan(x) && std::isnan(y))) return verdict;
  }
  return true;
}

}  // namespace sluice::testing
