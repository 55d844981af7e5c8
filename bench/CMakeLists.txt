# One program of Google Benchmark, from every .cpp file here. The tests build it, but never run it.
find_package(benchmark REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(sluice_benchmarks ${sources})
sluice_configure(sluice_benchmarks)
target_link_libraries(sluice_benchmarks PRIVATE Sluice::sluice benchmark::benchmark_main)
# The peak of arithmetic is measured in the instruction set that the kernels use.
target_include_directories(sluice_benchmarks PRIVATE ${PROJECT_SOURCE_DIR})
