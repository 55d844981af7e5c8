find_package(Protobuf REQUIRED)

# Counting edges costs little, so the tests share these libraries. Tracing comparisons, as
# -fsanitize=fuzzer-no-link would, slows them down.
if(CMAKE_CXX_COMPILER_ID MATCHES Clang)
  foreach(folder IN LISTS folders)
    target_compile_options(${folder} PRIVATE -fsanitize-coverage=inline-8bit-counters,pc-table)
  endforeach()
endif()

# Makes the program <name>_fuzzer, and a test that runs it on a fixed number of mutations of the
# files in the given folders.
function(sluice_add_fuzzer name runs)
  set(target ${name}_fuzzer)
  add_executable(${target} ${name}.cpp)
  sluice_configure(${target})
  target_link_libraries(${target} PRIVATE Sluice::sluice Boost::headers protobuf::libprotobuf)
  target_link_options(${target} PRIVATE -fsanitize=fuzzer)

  # libFuzzer writes what it finds into the first folder that it is given. Its entropic schedule
  # would take most of the time, with as many edges as the library has.
  set(found ${CMAKE_CURRENT_BINARY_DIR}/${name}_corpus)
  list(TRANSFORM ARGN PREPEND ${PROJECT_SOURCE_DIR}/ OUTPUT_VARIABLE seeds)
  add_test(NAME fuzz_${name} COMMAND sh -c [[rm -rf "$1" && mkdir "$1" && exec "$0" "$@"]]
    $<TARGET_FILE:${target}> ${found} ${seeds} -seed=1 -runs=${runs} -max_len=16384 -timeout=60
    -entropic=0)
endfunction()

sluice_add_fuzzer(graph 10000 fuzz/seeds/graph)
target_sources(graph_fuzzer PRIVATE editable_graph.cpp graph_mutator.cpp)
sluice_add_fuzzer(model 1000 tests/conformance/cases/primitives tests/formats/models)
sluice_add_fuzzer(listing 4000 fuzz/seeds/listing)
sluice_add_fuzzer(checkpoint 5000 fuzz/seeds/checkpoint)
sluice_add_fuzzer(npy 20000 fuzz/seeds/npy)
sluice_add_fuzzer(records 3000 fuzz/seeds/records)
