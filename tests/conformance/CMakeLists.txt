# Adds the test conformance_<name>, which runs check.py on every case with the given arguments.
function(sluice_add_conformance name)
  add_test(NAME conformance_${name}
    COMMAND Python3::Interpreter check.py $<TARGET_FILE:sluice_command> cases ${ARGN}
    WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
  set_tests_properties(conformance_${name} PROPERTIES PROCESSORS 2)
endfunction()

sluice_add_conformance(run --checks run)

# The same cases again, in other ways, would take too long under a sanitizer.
if(NOT SLUICE_SANITIZERS)
  sluice_add_conformance(run_dataflow --checks run "--run-flags=--schedule dataflow")
  sluice_add_conformance(run_sequential --checks run "--run-flags=--schedule sequential")
  sluice_add_conformance(grad --checks grad,grad2)
endif()
