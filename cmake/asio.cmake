# Defines sluice_asio, for code that includes Boost.Asio. The library needs only what Boost 1.74
# has, but <sluice/asio.h> needs cancellation slots: SLUICE_HAS_ASIO_CANCELLATION says if it builds.

add_library(sluice_asio INTERFACE)
target_link_libraries(sluice_asio INTERFACE Boost::headers)
if(SLUICE_SANITIZERS MATCHES thread)
  # GCC warns that the sanitizer cannot see Asio's fences, which at worst gives a false report.
  target_compile_options(sluice_asio INTERFACE $<$<CXX_COMPILER_ID:GNU>:-Wno-tsan>)
endif()

if(Boost_VERSION VERSION_GREATER_EQUAL 1.78)
  set(SLUICE_HAS_ASIO_CANCELLATION ON)
elseif(SLUICE_BUILD_TESTS)
  message(STATUS "Skipping the tests and the example of <sluice/asio.h>, which need Boost 1.78")
endif()
