# Defines sluice_asio, for standalone Asio, which has no CMake package of its own.

find_path(SLUICE_ASIO_INCLUDE_DIR asio/cancellation_signal.hpp REQUIRED)
add_library(sluice_asio INTERFACE)
target_include_directories(sluice_asio SYSTEM INTERFACE ${SLUICE_ASIO_INCLUDE_DIR})
# Asio 1.22 does not know that Clang and clang-tidy have standard coroutines, from version 14.
target_compile_definitions(sluice_asio INTERFACE ASIO_HAS_CO_AWAIT ASIO_HAS_STD_COROUTINE)
if(SLUICE_SANITIZERS MATCHES thread)
  # GCC warns that the sanitizer cannot see Asio's fences, which at worst gives a false report.
  target_compile_options(sluice_asio INTERFACE $<$<CXX_COMPILER_ID:GNU>:-Wno-tsan>)
endif()
