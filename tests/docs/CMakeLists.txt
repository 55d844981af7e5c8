# Adds a test that runs check.py with the given arguments.
function(sluice_check_docs name)
  add_test(NAME ${name}
    COMMAND Python3::Interpreter tests/docs/check.py ${ARGN}
    WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
endfunction()

add_executable(ops_page ops_page.cpp)
sluice_configure(ops_page)
target_link_libraries(ops_page PRIVATE Sluice::sluice)
target_compile_options(ops_page PRIVATE -O0)

sluice_check_docs(docs_pages pages)
sluice_check_docs(docs_ops generated $<TARGET_FILE:ops_page> docs/ops.md)
