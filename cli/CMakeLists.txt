include(GNUInstallDirs)
find_package(CLI11 2.1 REQUIRED)
find_package(nlohmann_json 3.10 REQUIRED)
find_package(Threads REQUIRED)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
list(FILTER sources EXCLUDE REGEX "/mpi/[^/]+$")  # That is a module of its own.
add_executable(sluice_command ${sources})
sluice_configure(sluice_command)
target_include_directories(sluice_command PRIVATE .)
set_target_properties(sluice_command PROPERTIES
  OUTPUT_NAME sluice RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
file(RELATIVE_PATH module_folder ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR}/sluice)
target_compile_definitions(sluice_command PRIVATE
  SLUICE_VERSION="${PROJECT_VERSION}" SLUICE_MODULE_FOLDER="${module_folder}")

# Loading these as shared libraries would take a tenth of a small run.
foreach(name IN ITEMS protobuf minizip z re2 farmhash utf8proc)
  find_library(SLUICE_${name}_ARCHIVE lib${name}.a)
  list(APPEND archives ${SLUICE_${name}_ARCHIVE})
endforeach()
if(SLUICE_STATIC_COMMAND AND NOT archives MATCHES NOTFOUND)
  # The group comes first and settles their symbols, so the shared ones that follow are not needed.
  list(TRANSFORM folders REPLACE ".+" "$<TARGET_FILE:\\0>" OUTPUT_VARIABLE own_archives)
  target_link_libraries(sluice_command PRIVATE
    -Wl,--start-group ${own_archives} ${archives} -Wl,--end-group -Wl,--as-needed)
endif()
target_link_libraries(sluice_command PRIVATE
  Sluice::sluice CLI11::CLI11 nlohmann_json::nlohmann_json fmt::fmt Threads::Threads
  ${CMAKE_DL_LIBS})

if(SLUICE_MPI)
  add_subdirectory(mpi)
endif()
