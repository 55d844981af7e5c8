# Finds a static asmjit, and sets SLUICE_HAS_ASMJIT.

find_package(asmjit CONFIG QUIET)
if(asmjit_FOUND)
  get_target_property(asmjit_type asmjit::asmjit TYPE)
  string(COMPARE EQUAL ${asmjit_type} STATIC_LIBRARY SLUICE_HAS_ASMJIT)
endif()

# Puts asmjit's code into a static library, so that what links to Sluice needs no asmjit.
#
# Debian's build of it cannot go into a shared library, for one reason: it reads the C library's
# `stderr` at a fixed distance. So it is given `sluice_stderr`, from jit/machine_code.cpp, instead.
function(sluice_absorb_asmjit target)
  add_custom_command(OUTPUT asmjit.o
    COMMAND ${CMAKE_LINKER} -r --whole-archive $<TARGET_FILE:asmjit::asmjit> -o asmjit.o
    COMMAND ${CMAKE_OBJCOPY} --redefine-sym stderr=sluice_stderr asmjit.o
    DEPENDS $<TARGET_FILE:asmjit::asmjit>
    VERBATIM)
  target_sources(${target} PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/asmjit.o)
  target_link_libraries(${target} PRIVATE $<BUILD_INTERFACE:asmjit::asmjit> rt)
endfunction()
