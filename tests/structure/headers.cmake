# Defines sluice_headers, which compiles each header by itself, to show that it includes what it
# uses. A header with a .cpp file of its name is skipped, since that file includes it first.

file(GLOB headers CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}
  include/sluice/*.h core/*/*.h kernels/*.h kernels/*/*.h control_flow/*/*.h executor/*/*.h
  executor/*/*/*.h gradients/*/*.h formats/*/*.h analysis/*.h viewer/*.h cli/*.h cli/*/*.h)
add_library(sluice_headers OBJECT EXCLUDE_FROM_ALL)
foreach(header IN LISTS headers)
  cmake_path(REPLACE_EXTENSION header .cpp OUTPUT_VARIABLE source)
  if(NOT EXISTS ${PROJECT_SOURCE_DIR}/${source})
    file(CONFIGURE OUTPUT headers/${source} CONTENT "#include \"${header}\"\n")
    target_sources(sluice_headers PRIVATE ${PROJECT_BINARY_DIR}/headers/${source})
  endif()
endforeach()

sluice_configure(sluice_headers)
set_target_properties(sluice_headers PROPERTIES UNITY_BUILD OFF)
foreach(target IN LISTS folders ITEMS sluice_command)
  target_include_directories(sluice_headers PRIVATE $<TARGET_PROPERTY:${target},INCLUDE_DIRECTORIES>)
endforeach()
target_compile_options(sluice_headers PRIVATE -Wno-unused-const-variable)
add_dependencies(sluice_headers sluice_formats)  # For protobuf's generated headers.
