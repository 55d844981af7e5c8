sluice_add_folder(executor
  USES sluice_core sluice_control_flow TBB::tbb $<BUILD_INTERFACE:sluice_asio>)

# In a namespace of its own, this Boost.Asio cannot clash with a program's other version of Boost.
set_source_files_properties(transport/in_process_rendezvous.cpp PROPERTIES
  COMPILE_DEFINITIONS "boost=sluice_boost;BOOST_NO_USER_CONFIG" SKIP_UNITY_BUILD_INCLUSION ON)

# Its inner loop inlines all that it can see, which should be only what headers define.
set_source_files_properties(dataflow/sharing_scheduler.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

# Without asmjit, or for another processor, compiled frames run in the interpreter.
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  include(${PROJECT_SOURCE_DIR}/cmake/asmjit.cmake)
endif()
if(SLUICE_HAS_ASMJIT)
  sluice_absorb_asmjit(sluice_executor)
  target_compile_definitions(sluice_executor PRIVATE SLUICE_HAS_ASMJIT)
else()
  message(STATUS "Building without asmjit, so hot loops will be interpreted")
  file(GLOB unused_sources jit/*.cpp)
  list(FILTER unused_sources EXCLUDE REGEX no_machine_code)
  set_source_files_properties(${unused_sources} PROPERTIES HEADER_FILE_ONLY ON)
endif()
