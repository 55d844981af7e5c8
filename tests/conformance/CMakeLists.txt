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
  sluice_add_conformance(grad --checks grad,grad2)
  sluice_add_conformance(modes --checks forward,jacobian)
  sluice_add_conformance(snapshots --checks grad,grad2 "--grad-flags=--snapshots 3")
  sluice_add_conformance(convert --checks convert,convert_grad)
  sluice_add_conformance(dataflow --checks run,grad,grad2 "--run-flags=--schedule dataflow")
  sluice_add_conformance(sequential --checks run,grad2 "--run-flags=--schedule sequential")
  sluice_add_conformance(compiled --checks run,grad,grad2 "--run-flags=--without tiering")
  sluice_add_conformance(one_thread --checks run "--run-flags=--threads 1")
  sluice_add_conformance(strict --checks run,grad2 --forms functional --grad-flags=--no-optionals
    "--run-flags=--calls strict")
endif()
