find_package(Boost 1.74 REQUIRED COMPONENTS unit_test_framework)

add_library(sluice_test_main OBJECT main.cpp)
sluice_configure(sluice_test_main)
target_compile_definitions(sluice_test_main PUBLIC BOOST_TEST_DYN_LINK)
target_include_directories(sluice_test_main PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(sluice_test_main PUBLIC Boost::unit_test_framework)

add_library(sluice_random_programs STATIC random_programs.cpp)
sluice_configure(sluice_random_programs)
target_link_libraries(sluice_random_programs PRIVATE sluice_kernels sluice_control_flow)
target_compile_options(sluice_random_programs PRIVATE -O0)

# Makes the program <folder>_tests from the files in tests/<folder>. It links the libraries that
# are named, and all of Sluice; or, if they come after ONLY, just those.
function(sluice_add_tests folder)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "ONLY")
  if(NOT arg_ONLY)
    set(arg_ONLY Sluice::sluice ${ARGN})
  endif()
  set(target ${folder}_tests)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  add_executable(${target} ${sources})
  sluice_configure(${target})
  target_link_libraries(${target} PRIVATE sluice_test_main sluice_random_programs ${arg_ONLY})
  # The time goes in the library, which is optimised; optimising the tests only slows the build.
  target_compile_options(${target} PRIVATE -O0)
  add_test(NAME ${folder} COMMAND ${target})
endfunction()

sluice_add_tests(analysis)
target_compile_definitions(analysis_tests PRIVATE SLUICE_SOURCE_FOLDER="${PROJECT_SOURCE_DIR}")
sluice_add_tests(composites)
sluice_add_tests(control_flow)
sluice_add_tests(core)
# The cgroup reader and the memory ledger are tested directly, since the public API hides them.
target_include_directories(core_tests PRIVATE ${PROJECT_SOURCE_DIR})
sluice_add_tests(formats)
target_compile_definitions(formats_tests PRIVATE SLUICE_SOURCE_FOLDER="${PROJECT_SOURCE_DIR}")
sluice_add_tests(gradients)
sluice_add_tests(kernels)
target_compile_definitions(kernels_tests PRIVATE SLUICE_SOURCE_FOLDER="${PROJECT_SOURCE_DIR}")
sluice_add_tests(rules)

add_test(NAME composites_without_trait
  COMMAND ${CMAKE_CXX_COMPILER} -std=c++20 -fsyntax-only -I${PROJECT_SOURCE_DIR}/include
          ${CMAKE_CURRENT_SOURCE_DIR}/composites/without_trait.cxx)
set_tests_properties(composites_without_trait PROPERTIES
  PASS_REGULAR_EXPRESSION "error[^\n]*specialise sluice::CompositeGradient"
  FAIL_REGULAR_EXPRESSION "error: .*error: ")

# ThreadSanitizer's build is just this program, so it links no more than it needs.
sluice_add_tests(executor ONLY sluice_executor sluice_kernels sluice_control_flow sluice_gradients
  TBB::tbb sluice_asio)
# The automatic schedule's choices are tested on made-up times, since real ones vary.
target_include_directories(executor_tests PRIVATE ${PROJECT_SOURCE_DIR})
if(NOT SLUICE_HAS_ASIO_CANCELLATION)
  set_source_files_properties(executor/asio_test.cpp PROPERTIES HEADER_FILE_ONLY ON)
endif()

# The tests above get the processor's best instruction set. These repeat some on the lesser ones.
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64" AND NOT SLUICE_NATIVE)
  foreach(set IN ITEMS baseline sse4 avx2)
    add_test(NAME kernels_${set} COMMAND kernels_tests)
    set_tests_properties(kernels_${set} PROPERTIES ENVIRONMENT SLUICE_INSTRUCTION_SET=${set})
  endforeach()
  # SSE rounds a product before adding it, and the compiler must follow the kernels in that.
  if(NOT SLUICE_SANITIZERS)
    add_test(NAME agreement_sse4 COMMAND executor_tests --run_test=agreement)
    set_tests_properties(agreement_sse4 PROPERTIES ENVIRONMENT SLUICE_INSTRUCTION_SET=sse4)
  endif()
endif()

# A program of its own, since what it tests is which Asio <sluice/asio.h> picks when it comes first.
find_path(SLUICE_STANDALONE_ASIO_DIR asio/cancellation_signal.hpp)
if(SLUICE_STANDALONE_ASIO_DIR AND NOT SLUICE_SANITIZERS)
  add_executable(standalone_asio executor/standalone_asio.cxx)
  sluice_configure(standalone_asio)
  target_include_directories(standalone_asio SYSTEM PRIVATE ${SLUICE_STANDALONE_ASIO_DIR})
  # Asio 1.22 does not know that Clang has standard coroutines, from version 14.
  target_compile_definitions(standalone_asio PRIVATE ASIO_HAS_CO_AWAIT ASIO_HAS_STD_COROUTINE)
  target_compile_options(standalone_asio PRIVATE -O0)
  target_link_libraries(standalone_asio PRIVATE sluice_executor sluice_kernels)
  add_test(NAME standalone_asio COMMAND standalone_asio)
endif()

# Likewise, since it replaces operator new, as the sanitizers do.
if(NOT SLUICE_SANITIZERS)
  add_executable(allocations executor/allocations.cxx)
  sluice_configure(allocations)
  target_compile_options(allocations PRIVATE -O0)
  target_link_libraries(allocations
    PRIVATE sluice_test_main sluice_executor sluice_kernels sluice_control_flow)
  add_test(NAME allocations COMMAND allocations)
endif()

find_package(nlohmann_json 3.10 REQUIRED)
sluice_add_tests(cli nlohmann_json::nlohmann_json)
add_dependencies(cli_tests sluice_command)
target_compile_definitions(cli_tests PRIVATE
  SLUICE_IS_NATIVE=$<BOOL:${SLUICE_NATIVE}>
  SLUICE_COMMAND_FOLDER="$<TARGET_FILE_DIR:sluice_command>"
  SLUICE_SOURCE_FOLDER="${PROJECT_SOURCE_DIR}")

sluice_add_tests(viewer nlohmann_json::nlohmann_json)
if(SLUICE_TEST_IN_BROWSER)
  add_executable(write_pages viewer/write_pages.cxx)
  sluice_configure(write_pages)
  target_compile_options(write_pages PRIVATE -O0)
  target_include_directories(write_pages PRIVATE .)
  target_link_libraries(write_pages PRIVATE sluice_random_programs Sluice::sluice)

  set(page_tests ${PROJECT_SOURCE_DIR}/viewer/page/tests)
  add_test(NAME viewer_page COMMAND node ${page_tests}/page_test.js $<TARGET_FILE:sluice_command>)
  add_test(NAME viewer_narration
    COMMAND node ${page_tests}/narration_test.js $<TARGET_FILE:write_pages>)
  add_test(NAME viewer_firefox
    COMMAND node ${page_tests}/firefox_test.js $<TARGET_FILE:sluice_command>)
  set_tests_properties(viewer_firefox PROPERTIES SKIP_RETURN_CODE 77)
endif()

# scripts/check-install builds these files elsewhere. This target only shows them to the linters.
find_package(Eigen3 REQUIRED NO_MODULE)
add_library(sluice_install_test OBJECT EXCLUDE_FROM_ALL install/host.cpp install/plugin.cpp)
sluice_configure(sluice_install_test)
target_link_libraries(sluice_install_test PRIVATE sluice_core Eigen3::Eigen)

add_test(NAME layers COMMAND Python3::Interpreter ${CMAKE_CURRENT_SOURCE_DIR}/structure/check_layers.py)

add_subdirectory(conformance)
add_subdirectory(docs)
add_subdirectory(tensorflow)
