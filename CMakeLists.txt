cmake_minimum_required(VERSION 3.22)
project(Sluice VERSION 0.1.0 LANGUAGES CXX)

option(SLUICE_BUILD_TESTS "Build the tests and examples" OFF)
option(SLUICE_NATIVE "Use every instruction that the building machine has" ON)
option(SLUICE_WARNINGS_AS_ERRORS "Fail the build on a warning" OFF)
set(SLUICE_SANITIZERS "" CACHE STRING "What to pass to -fsanitize=, such as address,undefined")

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()

find_package(Boost 1.74 REQUIRED)
find_package(fmt REQUIRED)
find_package(TBB REQUIRED)

include(cmake/targets.cmake)

add_library(sluice INTERFACE)
add_library(Sluice::sluice ALIAS sluice)

add_subdirectory(core)
add_subdirectory(kernels)
add_subdirectory(control_flow)
add_subdirectory(executor)
add_subdirectory(gradients)
add_subdirectory(analysis)
add_subdirectory(formats)
add_subdirectory(cli)

if(SLUICE_BUILD_TESTS)
  find_package(Python3 3.10 REQUIRED COMPONENTS Interpreter)
  enable_testing()
  add_subdirectory(tests)
  add_subdirectory(examples)
endif()
