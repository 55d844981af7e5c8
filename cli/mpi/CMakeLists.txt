set(MPI_CXX_SKIP_MPICXX ON)
find_package(MPI 3.0 QUIET COMPONENTS CXX)
if(NOT MPI_FOUND)
  message(STATUS "MPI was not found, so the command will have no --mpi")
  return()
endif()

add_library(sluice_mpi MODULE world.cpp)
sluice_configure(sluice_mpi)
set_target_properties(sluice_mpi PROPERTIES
  PREFIX "" LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
target_include_directories(sluice_mpi PRIVATE ${PROJECT_SOURCE_DIR}/include ..)
target_link_libraries(sluice_mpi PRIVATE MPI::MPI_CXX)
add_dependencies(sluice_command sluice_mpi)
